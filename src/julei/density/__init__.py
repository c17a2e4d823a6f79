"""Clusters as dense regions."""

from julei.density._dbscan import DBSCAN
from julei.density._hdbscan import HDBSCAN

__all__ = ["DBSCAN", "HDBSCAN"]
