"""The k-means family."""

from julei.kmeans._estimator import KMeans
from julei.kmeans._minibatch_estimator import MiniBatchKMeans
from julei.kmeans.bisecting._estimator import BisectingKMeans
from julei.kmeans.prototypes._estimators import KModes, KPrototypes

__all__ = ["BisectingKMeans", "KMeans", "KModes", "KPrototypes", "MiniBatchKMeans"]
