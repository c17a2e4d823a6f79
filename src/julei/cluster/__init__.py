"""The names of `sklearn.cluster`, so that one word of the import changes."""

from julei.density import DBSCAN, HDBSCAN
from julei.graph import SpectralClustering
from julei.hierarchy import AgglomerativeClustering
from julei.kmeans import KMeans, MiniBatchKMeans

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "AgglomerativeClustering",
    "KMeans",
    "MiniBatchKMeans",
    "SpectralClustering",
]
