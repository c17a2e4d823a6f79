"""The k-means family."""

from julei.kmeans._estimator import KMeans
from julei.kmeans._minibatch_estimator import MiniBatchKMeans
from julei.kmeans.prototypes._estimators import KModes, KPrototypes

__all__ = ["KMeans", "KModes", "KPrototypes", "MiniBatchKMeans"]
