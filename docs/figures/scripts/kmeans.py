"""Draw kmeans.png in the folder above. It needs Matplotlib: python docs/figures/scripts/kmeans.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from julei import KMeans

grid = 8.0 * np.indices((6, 6)).reshape(2, -1).T
X = grid.repeat(20, axis=0) + np.random.default_rng(0).normal(size=(720, 2))


def centers_per_blob(model: KMeans) -> np.ndarray:
    distances = np.linalg.norm(model.cluster_centers_[:, None] - grid, axis=2)
    return np.bincount(distances.argmin(axis=1), minlength=len(grid))


plain_fits = (KMeans(36, refine=False, random_state=seed).fit(X) for seed in range(100))
plain = next(model for model in plain_fits if not centers_per_blob(model).all())
refined = KMeans(36, random_state=plain.random_state).fit(X)

figure = Figure(figsize=(9, 5), layout="tight")
titles = ["refine=False, on an unlucky seed", "The default, on the same seed"]
for axes, model, title in zip(figure.subplots(1, 2), [plain, refined], titles, strict=True):
    column, row = np.round(model.cluster_centers_ / 8).T  # colours go by place, so that neighbours differ
    order = np.lexsort((row, column)).argsort()
    axes.scatter(*X.T, s=7, c=colormaps["tab10"](order[model.labels_] % 10), linewidths=0)
    axes.scatter(*model.cluster_centers_.T, marker="+", c="black", s=55)
    axes.scatter(*grid[centers_per_blob(model) != 1].T, s=1500, facecolors="none", edgecolors="black")
    axes.set(title=f"{title}\ninertia {model.inertia_:,.0f}", xticks=[], yticks=[], aspect="equal")
    axes.set(xlim=(-5, 45), ylim=(-5, 45))
figure.savefig(
    Path(__file__).parents[1] / "kmeans.png", dpi=100, bbox_inches="tight", metadata={"Software": None}
)
