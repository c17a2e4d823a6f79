"""The names, arguments and conventions of the hdbscan package, on julei's HDBSCAN."""

from julei.hdbscan._estimator import HDBSCAN, hdbscan
from julei.hdbscan.plots import CondensedTree, MinimumSpanningTree, SingleLinkageTree
from julei.hdbscan.prediction import (
    all_points_membership_vectors,
    approximate_predict,
    approximate_predict_scores,
    membership_vector,
)
from julei.hdbscan.validity import validity_index

__all__ = [
    "HDBSCAN",
    "CondensedTree",
    "MinimumSpanningTree",
    "SingleLinkageTree",
    "all_points_membership_vectors",
    "approximate_predict",
    "approximate_predict_scores",
    "hdbscan",
    "membership_vector",
    "validity_index",
]
