"""Draw optics.png in the folder above. It needs Matplotlib: python docs/figures/scripts/optics.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.datasets import make_blobs

from julei import OPTICS

blobs, _ = make_blobs(
    600, centers=[[0, 0], [2.5, 0.5], [6, 3]], cluster_std=[0.15, 0.35, 0.7], random_state=0
)
X = np.concatenate([blobs, np.random.default_rng(0).uniform([-2, -2], [9, 6], (40, 2))])
model = OPTICS(15, xi=0.1, min_cluster_size=100).fit(X)
colors = np.where(model.labels_[:, None] < 0, (0.6, 0.6, 0.6, 1), colormaps["tab10"](model.labels_))

figure = Figure(figsize=(9, 3.3), layout="constrained")
plane, plot = figure.subplots(1, 2, width_ratios=[3, 4])
plane.scatter(*X.T, s=9, c=colors, linewidths=0)
plane.set(title="The clusters", xticks=[], yticks=[], aspect="equal")
rows = model.ordering_[1:]
plot.bar(np.arange(1, len(X)), model.reachability_[rows], width=1, color=colors[rows])
plot.set(title="The reachability plot", xlabel="Rows, in order", ylabel="Reachability", xlim=(0, len(X)))
figure.savefig(Path(__file__).parents[1] / "optics.png", dpi=100, metadata={"Software": None})
