"""Draw mixture.png in the folder above. It needs Matplotlib: python docs/figures/scripts/mixture.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from julei import GaussianMixture

random = np.random.default_rng(0)
groups = [
    ((0, 0), [[1.6, 1.3], [-0.3, 0.4]]),
    ((5, 0), [[0.5, 0], [0, 0.5]]),
    ((0, 5), [[1.8, -0.3], [0, 0.5]]),
]
X = np.concatenate([center + random.normal(size=(250, 2)) @ shape for center, shape in groups])
angles = np.linspace(0, 2 * np.pi, 200)
circle = np.column_stack([np.cos(angles), np.sin(angles)])

figure = Figure(figsize=(11, 3.4), layout="tight")
for axes, kind in zip(figure.subplots(1, 4), ["full", "tied", "diag", "spherical"], strict=True):
    model = GaussianMixture(3, covariance_type=kind, tol=1e-6, max_iter=1000, random_state=0).fit(X)
    colors = colormaps["tab10"](model.means_[:, 1].argsort().argsort())
    axes.scatter(*X.T, s=7, c=colors[model.labels_], linewidths=0)
    for j, mean in enumerate(model.means_):
        covariance = model.covariances_ if kind == "tied" else model.covariances_[j]
        matrix = covariance if np.ndim(covariance) == 2 else covariance * np.eye(2)
        axes.plot(*(mean + 2 * circle @ np.linalg.cholesky(matrix).T).T, c="black", linewidth=1)
    axes.set(title=f'"{kind}"\nBIC {model.bic(X):,.0f}', xticks=[], yticks=[], aspect="equal")
    axes.set(xlim=(-6.5, 8), ylim=(-5.5, 8))
figure.savefig(
    Path(__file__).parents[1] / "mixture.png", dpi=100, bbox_inches="tight", metadata={"Software": None}
)
