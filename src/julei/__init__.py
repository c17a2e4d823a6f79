"""Cluster a table, exactly and fast, and say how good the clusters are."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from julei import cluster, distances, hdbscan, hierarchy, metrics, mixture, neighbors, plot, vq
    from julei.affinity import AffinityPropagation
    from julei.analysis import analyze
    from julei.analysis.selection._select import select_k
    from julei.birch import Birch
    from julei.density import DBSCAN, HDBSCAN, OPTICS, MeanShift
    from julei.graph import Leiden, SpectralClustering
    from julei.hierarchy import AgglomerativeClustering, FeatureAgglomeration, Genie, ThresholdClustering
    from julei.kmeans import BisectingKMeans, KMeans, KModes, KPrototypes, MiniBatchKMeans
    from julei.kmedoids import KMedoids
    from julei.lvq import GLVQ, LVQ
    from julei.mixture import BayesianGaussianMixture, GaussianMixture, LatentClass
    from julei.storage import load, save
    from julei.summary import describe
    from julei.tables.encode._encoder import TableEncoder
    from julei.tables.read._source import read_table

__all__ = [
    "DBSCAN",
    "GLVQ",
    "HDBSCAN",
    "LVQ",
    "OPTICS",
    "AffinityPropagation",
    "AgglomerativeClustering",
    "BayesianGaussianMixture",
    "Birch",
    "BisectingKMeans",
    "FeatureAgglomeration",
    "GaussianMixture",
    "Genie",
    "KMeans",
    "KMedoids",
    "KModes",
    "KPrototypes",
    "LatentClass",
    "Leiden",
    "MeanShift",
    "MiniBatchKMeans",
    "SpectralClustering",
    "TableEncoder",
    "ThresholdClustering",
    "analyze",
    "cluster",
    "describe",
    "distances",
    "hdbscan",
    "hierarchy",
    "load",
    "metrics",
    "mixture",
    "neighbors",
    "plot",
    "read_table",
    "save",
    "select_k",
    "vq",
]
__version__ = "0.1.0"

# Names are imported on first use, so that `import julei` loads neither Numba nor scikit-learn.
# The catalog says where each method's estimator is.
_HOMES = {
    "TableEncoder": "tables.encode._encoder",
    "analyze": "analysis",
    "cluster": "cluster",
    "describe": "summary",
    "distances": "distances",
    "hdbscan": "hdbscan",
    "hierarchy": "hierarchy",
    "load": "storage",
    "metrics": "metrics",
    "mixture": "mixture",
    "neighbors": "neighbors",
    "plot": "plot",
    "read_table": "tables.read._source",
    "save": "storage",
    "select_k": "analysis.selection._select",
    "vq": "vq",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'julei' has no attribute {name!r}")
    if name not in _HOMES:
        catalog = import_module("julei._catalog").CATALOG
        return next(method for method in catalog if method.estimator.endswith(f":{name}")).load()
    home = import_module(f"julei.{_HOMES[name]}")
    return home if name == _HOMES[name] else getattr(home, name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
