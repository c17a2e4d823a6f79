"""Clusters as dense regions."""

from julei.density._dbscan import DBSCAN, dbscan
from julei.density._hdbscan import HDBSCAN
from julei.density.modes._estimator import MeanShift, mean_shift
from julei.density.modes._seeds import estimate_bandwidth, get_bin_seeds
from julei.density.optics._estimator import OPTICS, compute_optics_graph
from julei.density.optics._extraction import cluster_optics_dbscan, cluster_optics_xi

__all__ = [
    "DBSCAN",
    "HDBSCAN",
    "OPTICS",
    "MeanShift",
    "cluster_optics_dbscan",
    "cluster_optics_xi",
    "compute_optics_graph",
    "dbscan",
    "estimate_bandwidth",
    "get_bin_seeds",
    "mean_shift",
]
