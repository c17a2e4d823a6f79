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
    return sum(math.comb(size, 2) * int(times) for size, times in zip(distinct, repeats, strict=True))


def pair_counts(labels_true: Labels, labels_pred: Labels) -> PairCounts:
    """Count the pairs of rows that are together in both labellings, in one, or in neither.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    PairCounts
        The Python integers `both`, `pred_only`, `true_only` and `neither`, which sum to n(n − 1)/2.

    See Also
    --------
    rand_score, adjusted_rand_score, pair_jaccard_score, fowlkes_mallows_score : Indices made of these counts.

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


def pair_confusion_matrix(labels_true: Labels, labels_pred: Labels) -> Array:
    """Count the ordered pairs of rows in a 2 × 2 matrix, by whether each labelling puts the two together.

    The second row has the pairs that are together in `labels_true`, and the second column those in `labels_pred`.

    See Also
    --------
    pair_counts : The same by name, for unordered pairs, and so half as many.
    """
    both, pred_only, true_only, neither = pair_counts(labels_true, labels_pred)
    return np.array([[2 * neither, 2 * pred_only], [2 * true_only, 2 * both]], np.int64)


def pair_jaccard_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of pairs together in both labellings, among those together in either.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From 0 to 1, which identical partitions score.

    See Also
    --------
    pair_counts : The counts that this index is computed from.
    adjusted_rand_score : An index of pairs that is corrected for chance.

    References
    ----------
    Jaccard, P. (1912). The distribution of the flora in the alpine zone. New Phytologist 11, 37–50.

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
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From 0, where no pair is together in both, to 1, which identical partitions score.

    See Also
    --------
    pair_counts : The counts that this index is computed from.
    adjusted_rand_score : An index of pairs that is corrected for chance.

    References
    ----------
    Fowlkes, E. B. and Mallows, C. L. (1983). A method for comparing two hierarchical clusterings. Journal of the
    American Statistical Association 78, 553–569.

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
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From 0 to 1, which identical partitions score.

    See Also
    --------
    pair_counts : The counts that this index is computed from.
    adjusted_rand_score : An index of pairs that is corrected for chance.

    References
    ----------
    Rand, W. M. (1971). Objective criteria for the evaluation of clustering methods. Journal of the American
    Statistical Association 66, 846–850.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.rand_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.667
    """
    a, b, c, d = pair_counts(labels_true, labels_pred)
    return (a + d) / (a + b + c + d) if b or c else 1.0


def adjusted_rand_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the Rand index, corrected for chance.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From −0.5 to 1, which identical partitions score. Shuffled labels score 0 on average.

    See Also
    --------
    rand_score : The same without the correction.
    adjusted_mutual_info_score : Gives small classes more weight.

    References
    ----------
    Hubert, L. and Arabie, P. (1985). Comparing partitions. Journal of Classification 2, 193–218.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.adjusted_rand_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.242
    """
    a, b, c, d = pair_counts(labels_true, labels_pred)
    return 2 * (a * d - b * c) / ((a + b) * (b + d) + (a + c) * (c + d)) if b or c else 1.0
