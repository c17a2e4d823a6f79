"""The names of `sklearn.cluster`, so that one word of the import changes."""

from julei.affinity import AffinityPropagation, affinity_propagation
from julei.birch import Birch
from julei.cluster._forms import k_means, kmeans_plusplus, spectral_clustering
from julei.cluster._trees import linkage_tree, ward_tree
from julei.density import (
    DBSCAN,
    HDBSCAN,
    OPTICS,
    MeanShift,
    cluster_optics_dbscan,
    cluster_optics_xi,
    compute_optics_graph,
    dbscan,
    estimate_bandwidth,
    get_bin_seeds,
    mean_shift,
)
from julei.graph import SpectralClustering
from julei.hierarchy import AgglomerativeClustering, FeatureAgglomeration
from julei.kmeans import BisectingKMeans, KMeans, MiniBatchKMeans

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "AffinityPropagation",
    "AgglomerativeClustering",
    "Birch",
    "BisectingKMeans",
    "FeatureAgglomeration",
    "KMeans",
    "MeanShift",
    "MiniBatchKMeans",
    "SpectralClustering",
    "affinity_propagation",
    "cluster_optics_dbscan",
    "cluster_optics_xi",
    "compute_optics_graph",
    "dbscan",
    "estimate_bandwidth",
    "get_bin_seeds",
    "k_means",
    "kmeans_plusplus",
    "linkage_tree",
    "mean_shift",
    "spectral_clustering",
    "ward_tree",
]
