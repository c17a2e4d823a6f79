"""Affinity propagation, which chooses rows as the clusters' exemplars."""

from julei.affinity._estimator import AffinityPropagation, affinity_propagation

__all__ = ["AffinityPropagation", "affinity_propagation"]
