"""External indices that count pairs of rows. Integers stay exact until the last division."""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.labels import Labels
from julei.metrics._contingency import contingency


class PairCounts(NamedTuple):
    """The unordered pairs of rows, by which labellings put the two rows together."""

    both: int
    pred_only: int
    true_only: int
    neither: int


def _pairs_within(sizes: Array) -> int:
    distinct, repeats = np.unique(sizes, return_counts=True)  # at most √(2n), so Python's integers are cheap
    return sum(
        math.comb(size, 2) * times for size, times in zip(distinct.tolist(), repeats.tolist(), strict=True)
    )


def pair_counts(labels_true: Labels, labels_pred: Labels) -> PairCounts:
    """Count the pairs of rows that are together in both labellings, in one, or in neither.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_rows,)
        The reference and the clustering. Labels are hashable values, and none is missing.

    Returns
    -------
    PairCounts
        The Python integers `both`, `pred_only`, `true_only` and `neither`, which sum to n(n − 1)/2.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.pair_counts(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2])
    PairCounts(both=2, pred_only=1, true_only=4, neither=8)
    """
    table = contingency(labels_true, labels_pred)
    both = _pairs_within(table.counts)
    pred_only = _pairs_within(table.cluster_sizes) - both
    true_only = _pairs_within(table.class_sizes) - both
    return PairCounts(both, pred_only, true_only, math.comb(table.n_rows, 2) - both - pred_only - true_only)


def pair_jaccard_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of pairs together in both labellings, among those together in either.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_rows,)
        The reference and the clustering. Labels are hashable values, and none is missing.

    Returns
    -------
    float
        From 0 to 1, which identical partitions score.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.pair_jaccard_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.286
    """
    a, b, c, _ = pair_counts(labels_true, labels_pred)
    return a / (a + b + c) if b or c else 1.0


def fowlkes_mallows_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the geometric mean of the precision and the recall of pairs.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_rows,)
        The reference and the clustering. Labels are hashable values, and none is missing.

    Returns
    -------
    float
        From 0, where no pair is together in both, to 1, which identical partitions score.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.fowlkes_mallows_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.471
    """
    a, b, c, _ = pair_counts(labels_true, labels_pred)
    if not (b or c):
        return 1.0
    return math.sqrt(a * a / ((a + b) * (a + c))) if a else 0.0


def rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of pairs on which the labellings agree: together in both, or in neither.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_rows,)
        The reference and the clustering. Labels are hashable values, and none is missing.

    Returns
    -------
    float
        From 0 to 1, which identical partitions score.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.rand_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.667
    """
    a, b, c, d = pair_counts(labels_true, labels_pred)
    return (a + d) / (a + b + c + d) if b or c else 1.0


def adjusted_rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the Rand index, corrected for chance (Hubert and Arabie, 1985).

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_rows,)
        The reference and the clustering. Labels are hashable values, and none is missing.

    Returns
    -------
    float
        From −0.5 to 1, which identical partitions score. Shuffled labels score 0 on average.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.adjusted_rand_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.242
    """
    a, b, c, d = pair_counts(labels_true, labels_pred)
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d)) if b or c else 1.0
