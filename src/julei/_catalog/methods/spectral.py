"""Spectral clustering, on the graph of nearest neighbours."""

from julei._catalog._method import Method, Task
from julei._catalog._settings import K, Setting, Values

_N_NEIGHBORS = Setting("n_neighbors", int, "the nearest rows that each is linked to", default=10, min=1)


def _graph(arguments: Values, task: Task) -> Values:
    """The estimator counts a row among its own neighbours, and a short table links every pair."""
    return {"affinity": "nearest_neighbors", "n_neighbors": min(arguments["n_neighbors"] + 1, task.n_rows)}


SPECTRAL = Method(
    "julei.graph:SpectralClustering",
    "spectral",
    "spectral clustering",
    settings=[K, _N_NEIGHBORS],
    needs=["k"],
    takes=lambda metric: metric.is_euclidean,
    arguments=_graph,
    predicts_from_rows=True,
)
