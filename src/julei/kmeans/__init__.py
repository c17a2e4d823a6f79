"""k-means."""

from julei.kmeans._estimator import KMeans

__all__ = ["KMeans"]
