"""Validity indices: how good a clustering is.

External indices compare two labellings of the same rows. A label is any hashable value, and two labels are
the same where Python says that they are equal. Missing values are refused. Identical partitions score 1.
"""

from julei.metrics._information import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from julei.metrics._matching import matched_accuracy_score
from julei.metrics._pairs import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    pair_counts,
    pair_jaccard_score,
    rand_score,
)

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "completeness_score",
    "fowlkes_mallows_score",
    "homogeneity_score",
    "matched_accuracy_score",
    "normalized_mutual_info_score",
    "pair_counts",
    "pair_jaccard_score",
    "rand_score",
    "v_measure_score",
]
