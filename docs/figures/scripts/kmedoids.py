"""Draw kmedoids.png in the folder above. It needs Matplotlib: python docs/figures/scripts/kmedoids.py"""

from pathlib import Path

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from julei import KMeans, KMedoids

random = np.random.default_rng(0)
groups = np.array([[0, 0], [6, 0], [3, 6]]).repeat(100, axis=0) + random.normal(size=(300, 2))
X = np.concatenate([groups, [32, 9] + 2 * random.normal(size=(6, 2))])

figure = Figure(figsize=(9, 2.7), layout="constrained")
for axes, kind in zip(figure.subplots(1, 2), [KMeans, KMedoids], strict=True):
    model = kind(3, random_state=0).fit(X)
    from_the_left = model.cluster_centers_[:, 0].argsort().argsort()
    axes.scatter(*X.T, s=9, c=colormaps["tab10"](from_the_left[model.labels_]), linewidths=0)
    axes.scatter(*model.cluster_centers_.T, marker="+", c="black", s=90)
    axes.set(title=f"{kind.__name__}(3)", xticks=[], yticks=[], aspect="equal")
figure.savefig(Path(__file__).parents[1] / "kmedoids.png", dpi=100, metadata={"Software": None})
