"""k-means."""

from typing import Any

from julei._catalog._method import Automatic, Method, Task
from julei._catalog._settings import SIZES, K, Values


def _starts(arguments: Values, task: Task) -> Values:
    """On one-hot columns a single start often ends in a poor optimum. Long tables get fewer, to bound the wait."""
    limit = (3 if arguments["n_clusters"] <= 10 else 1) if task.is_trial else 10
    return {"n_init": min(max(1_000_000 // task.n_rows, 1), limit)}


def _resume(model: Any) -> Values:
    is_complete = len(model.cluster_centers_) == model.n_clusters  # a sample may have too few distinct rows
    return {"init": model.cluster_centers_ if is_complete else "k-means++", "n_init": 1}


KMEANS = Method(
    "julei.kmeans:KMeans",
    "kmeans",
    "k-means",
    settings=[K, *SIZES],
    needs=["k"],
    takes=lambda metric: (
        metric.is_euclidean or metric.is_geographic or (metric.is_angular and not metric.centers_rows)
    ),
    fit_from="julei.analysis.steps._kmeans:fit_from",
    steps="julei.analysis.steps._kmeans:steps",
    arguments=_starts,
    examples=[{"k": 4}, {"k": 5, "min_size": 60}],
    automatic=Automatic("central", rank=0),
    resume=_resume,
    takes_float32=True,
)
