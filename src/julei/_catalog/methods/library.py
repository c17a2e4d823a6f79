"""Estimators of scikit-learn's that only the library offers, and that so have no name here."""

from julei._catalog._method import Method

AFFINITY_PROPAGATION = Method("julei.affinity:AffinityPropagation", examples=[{"random_state": 0}])
BIRCH = Method("julei.birch:Birch", examples=[{}])
BISECTING = Method("julei.kmeans:BisectingKMeans", examples=[{"random_state": 0}])
# It has no kernel of its own.
FEATURE_AGGLOMERATION = Method("julei.hierarchy:FeatureAgglomeration", examples=[])
