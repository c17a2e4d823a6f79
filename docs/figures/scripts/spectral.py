"""Draw spectral.png in the folder above. It needs Matplotlib: python docs/figures/scripts/spectral.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.datasets import make_circles

from julei import KMeans, SpectralClustering

rings, _ = make_circles(900, noise=0.06, factor=0.45, random_state=0)
X = np.concatenate([rings, np.linspace([0.35, 0.35], [0.65, 0.65], 6)])
model = SpectralClustering(2, affinity="nearest_neighbors", random_state=0).fit(X)

figure = Figure(figsize=(10, 3.4), layout="constrained")
panels = figure.subplots(1, 3)
panels[0].plot(*X[np.array(model.affinity_matrix_.nonzero())].transpose(2, 0, 1), color="0.4", linewidth=0.3)
for axes, labels in zip(panels[1:], [model.labels_, KMeans(2, random_state=0).fit_predict(X)], strict=True):
    axes.scatter(*X.T, s=7, c=colormaps["tab10"](labels), linewidths=0)
for axes, title in zip(panels, ["The graph of neighbours", "Spectral clustering", "k-means"], strict=True):
    axes.set(title=title, xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "spectral.png", dpi=100, metadata={"Software": None})
