"""Draw threshold.png in the folder above. It needs Matplotlib: python docs/figures/scripts/threshold.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull

from julei import ThresholdClustering

random = np.random.default_rng(0)
towns = [random.uniform([0, 1], [3, 3.5], (200, 2)), [5.3, 3.6] + 0.25 * random.normal(size=(50, 2))]
road = np.linspace([3, 1.2], [5.5, 0.3], 14) + 0.04 * random.normal(size=(14, 2))
X = np.concatenate([*towns, road])

figure = Figure(figsize=(10, 2), layout="constrained")
definitions = ["diameter", "sample_mean", "pair_mean", "nearest"]
for axes, definition in zip(figure.subplots(1, 4), definitions, strict=True):
    model = ThresholdClustering(1, definition=definition).fit(X)
    for label in range(model.n_clusters_):
        rows, color = X[model.labels_ == label], colormaps["tab10"](label % 10)
        outline = rows[ConvexHull(rows).vertices] if len(rows) > 2 else rows
        axes.fill(*outline.T, color=color, alpha=0.25)
        axes.scatter(*rows.T, s=6, color=color, linewidths=0)
    axes.plot([0, 1], [0.25, 0.25], color="black")
    axes.text(1.12, 0.25, "T", verticalalignment="center")
    axes.set(title=f"{definition}: {model.n_clusters_} clusters", xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "threshold.png", dpi=100, metadata={"Software": None})
