"""Draw leiden.png in the folder above. It needs Matplotlib: python docs/figures/scripts/leiden.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from julei import Leiden
from julei.neighbors import knn

random = np.random.default_rng(0)
centers = np.array([[0, 0], [4.5, 1], [2, 4.5], [11, 0], [14, 3.5], [9.5, 5]])
X = centers.repeat(90, axis=0) + 0.9 * random.normal(size=(540, 2))
edges = X[[(row, other) for row, others in enumerate(knn(X).indices) for other in others]]

figure = Figure(figsize=(10, 2.4), layout="constrained")
for axes, resolution in zip(figure.subplots(1, 3), (0.02, "auto", 2), strict=True):
    model = Leiden(resolution, random_state=0).fit(X)
    axes.add_collection(LineCollection(edges, colors="0.85", linewidths=0.3, zorder=0))
    axes.scatter(*X.T, s=9, c=np.tile(colormaps["tab10"].colors, (3, 1))[model.labels_], linewidths=0)
    axes.set(
        title=f"Leiden({resolution!r}): {model.n_clusters_} clusters", xticks=[], yticks=[], aspect="equal"
    )
figure.savefig(Path(__file__).parents[1] / "leiden.png", dpi=100, metadata={"Software": None})
