"""Clustering on a graph: that of each row's nearest neighbours, or one that the user gives."""

from julei.graph._estimator import Leiden

__all__ = ["Leiden"]
