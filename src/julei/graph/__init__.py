"""Clustering on a graph: that of each row's nearest neighbours, or one that the user gives."""

from julei.graph._estimator import Leiden
from julei.graph._spectral import SpectralClustering

__all__ = ["Leiden", "SpectralClustering"]
