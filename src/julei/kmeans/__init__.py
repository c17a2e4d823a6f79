"""The k-means family."""

from julei.kmeans._estimator import KMeans
from julei.kmeans._minibatch_estimator import MiniBatchKMeans

__all__ = ["KMeans", "MiniBatchKMeans"]
