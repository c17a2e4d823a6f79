"""Draw hdbscan.png in the folder above. It needs Matplotlib: python docs/figures/scripts/hdbscan.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from julei import HDBSCAN

random = np.random.default_rng(0)
angles = random.uniform(0.3, 3.4, 500)
arc = 5 * np.stack([np.cos(angles), np.sin(angles)], axis=1) + 0.25 * random.normal(size=(500, 2))
tight = np.array([[-1.2, 0.8], [0.2, 0.8]]).repeat(200, axis=0) + 0.2 * random.normal(size=(400, 2))
wide = [5, -3] + 1.1 * random.normal(size=(300, 2))
X = np.concatenate([arc, tight, wide, random.uniform([-7, -7], [9, 7], (120, 2))])
model = HDBSCAN(60, min_samples=10).fit(X)

figure = Figure(figsize=(10, 3.1), layout="constrained")
panels = figure.subplots(1, 3)
clusterings = {
    "HDBSCAN(60, min_samples=10)": model.labels_,
    "One level, 0.7": model.dbscan_clustering(0.7, 60),
}
for axes, (title, labels) in zip(panels[:2], clusterings.items(), strict=True):
    colors = np.where(labels[:, None] < 0, [0.75, 0.75, 0.75, 1], colormaps["tab10"](labels))
    axes.scatter(*X.T, s=7, c=colors, linewidths=0)
    axes.set(title=title)
figure.colorbar(panels[2].scatter(*X.T, s=7, c=model.outlier_scores_, vmin=0, vmax=1, linewidths=0))
panels[2].set(title="outlier_scores_")
for axes in panels:
    axes.set(xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "hdbscan.png", dpi=100, metadata={"Software": None})
