"""Validity indices: how good a clustering is.

Internal indices judge a labelling by the rows alone. External indices compare two labellings of the same rows, and
identical partitions score 1 where an index is normalised. A label is any hashable value, and two labels are the same
where Python says that they are equal. Missing values are refused.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from julei.metrics._contingency import contingency_matrix
from julei.metrics._information import (
    adjusted_mutual_info_score,
    completeness_score,
    homogeneity_completeness_v_measure,
    homogeneity_score,
    mutual_info_score,
    normalized_mutual_info_score,
    v_measure_score,
)
from julei.metrics._matching import matched_accuracy_score
from julei.metrics._pairs import (
    adjusted_rand_score,
    fowlkes_mallows_score,
    pair_confusion_matrix,
    pair_counts,
    pair_jaccard_score,
    rand_score,
)

if TYPE_CHECKING:
    from julei.metrics._dbcv import dbcv_score
    from julei.metrics._internal import (
        calinski_harabasz_score,
        davies_bouldin_score,
        dunn_score,
        silhouette_samples,
        silhouette_score,
    )

__all__ = [
    "adjusted_mutual_info_score",
    "adjusted_rand_score",
    "calinski_harabasz_score",
    "cluster",
    "completeness_score",
    "contingency_matrix",
    "davies_bouldin_score",
    "dbcv_score",
    "dunn_score",
    "fowlkes_mallows_score",
    "homogeneity_completeness_v_measure",
    "homogeneity_score",
    "matched_accuracy_score",
    "mutual_info_score",
    "normalized_mutual_info_score",
    "pair_confusion_matrix",
    "pair_counts",
    "pair_jaccard_score",
    "rand_score",
    "silhouette_samples",
    "silhouette_score",
    "v_measure_score",
]


def __getattr__(name: str) -> Any:
    """The internal indices load Numba and scikit-learn, so they are imported on first use."""
    if name not in __all__:
        raise AttributeError(f"module 'julei.metrics' has no attribute {name!r}")
    if name == "cluster":
        return import_module("julei.metrics.cluster")
    home = "_dbcv" if name == "dbcv_score" else "_internal"
    return getattr(import_module(f"julei.metrics.{home}"), name)


def __dir__() -> list[str]:
    return __all__
