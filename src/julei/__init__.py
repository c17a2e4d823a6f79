"""Cluster a table, exactly and fast, and say how good the clusters are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from julei import distances, hierarchy, metrics
    from julei.density import DBSCAN, HDBSCAN
    from julei.hierarchy import AgglomerativeClustering, Genie, ThresholdClustering
    from julei.kmeans import KMeans
    from julei.kmedoids import KMedoids
    from julei.summary import describe

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "Genie",
    "KMeans",
    "KMedoids",
    "ThresholdClustering",
    "describe",
    "distances",
    "hierarchy",
    "metrics",
]
__version__ = "0.1.0"

# Names are imported on first use, so that `import julei` loads neither Numba nor scikit-learn.
_HOMES = {
    "DBSCAN": "density",
    "AgglomerativeClustering": "hierarchy",
    "Genie": "hierarchy",
    "HDBSCAN": "density",
    "KMeans": "kmeans",
    "KMedoids": "kmedoids",
    "ThresholdClustering": "hierarchy",
    "describe": "summary",
    "distances": "distances",
    "hierarchy": "hierarchy",
    "metrics": "metrics",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'julei' has no attribute {name!r}")
    home = import_module(f"julei.{_HOMES[name]}")
    return home if name == _HOMES[name] else getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
