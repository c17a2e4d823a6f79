"""k-prototypes, and k-modes, which it is on a table with no numbers."""

from julei._catalog._method import Method
from julei._catalog._settings import K, Setting

KPROTOTYPES = Method(
    "julei.kmeans:KPrototypes",
    "kprototypes",
    "k-prototypes",
    settings=[
        K,
        Setting("gamma", float, "what a differing category costs, as a squared distance of numbers"),
    ],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean and not metric.learns_from_classes,
    reports=lambda model: {"gamma": float(f"{model.gamma_:.3g}")},
    takes_cells=True,
)
KMODES = Method("julei.kmeans:KModes", examples=[])  # k-prototypes has the same kernels
