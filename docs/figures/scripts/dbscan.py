"""Draw dbscan.png in the folder above. It needs Matplotlib: python docs/figures/scripts/dbscan.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from julei import DBSCAN
from julei.distances import pairwise

random = np.random.default_rng(0)
moons, _ = make_moons(700, noise=0.05, random_state=0)
blob = [2.1, 1.2] + 0.09 * random.normal(size=(200, 2))
X = np.concatenate([moons, blob, random.uniform([-1.5, -1], [2.8, 1.7], (90, 2))])
model = DBSCAN("auto", min_samples=8).fit(X)

figure = Figure(figsize=(9, 3.3), layout="constrained")
curve, plane = figure.subplots(1, 2, width_ratios=[3, 4])
curve.plot(np.sort(np.sort(pairwise(X))[:, model.min_samples - 1]), color="black")
curve.axhline(model.eps_, color="tab:red", linestyle="--", label="eps_")
curve.set(title="The knee", xlabel="Rows, sorted", ylabel="Distance to the 8th neighbour", ylim=0)
curve.legend(frameon=False)
is_noise = model.labels_ == -1
plane.scatter(*X[~is_noise].T, s=9, c=colormaps["tab10"](model.labels_[~is_noise]), linewidths=0)
plane.scatter(*X[is_noise].T, s=12, c="gray", marker="x", linewidths=0.8)
plane.set(title='DBSCAN("auto", min_samples=8)', xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "dbscan.png", dpi=100, metadata={"Software": None})
