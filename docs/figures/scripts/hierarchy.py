"""Draw hierarchy.png in the folder above. It needs Matplotlib: python docs/figures/scripts/hierarchy.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from sklearn.datasets import make_moons

from julei import AgglomerativeClustering, Genie

moons = make_moons(400, noise=0.05, shuffle=False, random_state=0)[0]
blob = [2.9, 0.6] + 0.2 * np.random.default_rng(0).normal(size=(200, 2))
X = np.concatenate([moons, blob, [[-1.3, -0.9], [1.7, 1.6], [3.4, -0.8]]])

linkages = ["single", "complete", "average", "weighted", "ward", "centroid", "median"]
models = {name: AgglomerativeClustering(3, linkage=name) for name in linkages} | {"Genie": Genie(3)}
figure = Figure(figsize=(10, 3.4), layout="constrained")
for axes, (name, model) in zip(figure.subplots(2, 4).flat, models.items(), strict=True):
    axes.scatter(*X.T, s=7, c=colormaps["tab10"](model.fit_predict(X)), linewidths=0)
    axes.set(title=name, xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "hierarchy.png", dpi=100, metadata={"Software": None})
