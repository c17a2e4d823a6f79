"""External indices built on entropy.

Each entropy is split into the mutual information and a conditional entropy, summed separately. Each part is
exactly 0 where it should be, so scores reach 0 and 1 exactly and never leave their range.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.labels import Labels, group_rows
from julei._messages.numerals import as_float
from julei.metrics._chance import entropy_terms, expected_conditional_entropy
from julei.metrics._contingency import Contingency, contingency, from_matrix, table_of

# How far each mean of two entropies lies above the smaller one, given the smaller one and their difference.
_EXCESS: dict[str, Callable[[float, float], float]] = {
    "arithmetic": lambda low, gap: gap / 2,
    "geometric": lambda low, gap: low * gap / (math.sqrt(low * (low + gap)) + low) if low else 0.0,
    "min": lambda low, gap: 0.0,
    "max": lambda low, gap: gap,
}


class _Entropies(NamedTuple):
    """I(true; pred), H(true | pred) and H(pred | true), in nats."""

    mutual: float
    true_only: float
    pred_only: float

    @property
    def identical(self) -> bool:
        return self.true_only == self.pred_only == 0

    @property
    def min_conditional(self) -> float:
        return min(self.true_only, self.pred_only)

    def excess(self, average_method: str) -> float:
        """Return the mean of H(true) and H(pred), minus the smaller of them."""
        if not isinstance(average_method, str) or average_method not in _EXCESS:
            raise ValueError(f"average_method must be one of {', '.join(_EXCESS)}; got {average_method!r}.")
        gap = abs(self.true_only - self.pred_only)
        return _EXCESS[average_method](self.mutual + self.min_conditional, gap)


def _entropy(sizes: Array) -> float:
    counts = sizes.astype(np.float64)
    return float(entropy_terms(counts, counts.sum()).sum() / counts.sum())


def _mutual_information(table: Contingency) -> float:
    n, counts = float(table.class_sizes.sum()), table.counts.astype(np.float64)
    product = table.class_sizes[table.classes].astype(np.float64) * table.cluster_sizes[table.clusters]
    return max(0.0, float((counts * np.log1p((counts * n - product) / product)).sum()) / n)


def _entropies(table: Contingency) -> _Entropies:
    n, counts = table.n_rows, table.counts.astype(np.float64)
    in_class = table.class_sizes[table.classes].astype(np.float64)
    in_cluster = table.cluster_sizes[table.clusters].astype(np.float64)
    return _Entropies(
        mutual=_mutual_information(table),
        true_only=float(entropy_terms(counts, in_cluster).sum()) / n,
        pred_only=float(entropy_terms(counts, in_class).sum()) / n,
    )


def _share(mutual: float, rest: float) -> float:
    return mutual / (mutual + rest) if rest else 1.0


def homogeneity_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of the reference's entropy that the clustering explains.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From 0 to 1, where each cluster holds rows of one class only.

    See Also
    --------
    completeness_score : The same with the labellings swapped.
    v_measure_score : The harmonic mean of homogeneity and completeness.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: a conditional entropy-based external cluster evaluation
    measure. Proceedings of EMNLP-CoNLL, 410–420.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.homogeneity_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.667
    """
    entropies = _entropies(contingency(labels_true, labels_pred))
    return _share(entropies.mutual, entropies.true_only)


def completeness_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of the clustering's entropy that the reference explains.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        From 0 to 1, where each class lies within one cluster.

    See Also
    --------
    homogeneity_score : The same with the labellings swapped.
    v_measure_score : The harmonic mean of homogeneity and completeness.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: a conditional entropy-based external cluster evaluation
    measure. Proceedings of EMNLP-CoNLL, 410–420.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.completeness_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.421
    """
    entropies = _entropies(contingency(labels_true, labels_pred))
    return _share(entropies.mutual, entropies.pred_only)


def v_measure_score(labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0) -> float:
    """Return the harmonic mean of homogeneity and completeness.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.
    beta : float, default=1.0
        The weight of completeness, where homogeneity has weight 1.

    Returns
    -------
    float
        From 0 to 1, which identical partitions score.

    See Also
    --------
    homogeneity_score, completeness_score : Its two parts.
    adjusted_mutual_info_score : Mutual information, corrected for chance.

    References
    ----------
    Rosenberg, A. and Hirschberg, J. (2007). V-measure: a conditional entropy-based external cluster evaluation
    measure. Proceedings of EMNLP-CoNLL, 410–420.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.v_measure_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.516
    """
    return homogeneity_completeness_v_measure(labels_true, labels_pred, beta=beta)[2]


def homogeneity_completeness_v_measure(
    labels_true: Labels, labels_pred: Labels, *, beta: float = 1.0
) -> tuple[float, float, float]:
    """Return the homogeneity, the completeness and the V-measure, from one count of the labels.

    See Also
    --------
    v_measure_score : The parameters, and the third of these alone.
    """
    weight = float(beta) if isinstance(beta, bool) else as_float(beta)  # as in scikit-learn
    if not 0 <= weight < math.inf:
        raise ValueError(f"beta must be a finite number, 0 or more; got {beta!r}.")
    mutual, true_only, pred_only = _entropies(contingency(labels_true, labels_pred))
    rest = true_only / (1 + weight) + pred_only * (weight / (1 + weight))
    return _share(mutual, true_only), _share(mutual, pred_only), _share(mutual, rest)


def mutual_info_score(labels_true: Labels, labels_pred: Labels, *, contingency: Any = None) -> float:
    """Return the mutual information of the labellings, in nats.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.
    contingency : array or sparse matrix of shape (n_classes, n_clusters), optional
        The counts or shares of the rows. If it is given, the labels are not read.

    Returns
    -------
    float
        From 0, for independent labellings, to the smaller of their entropies.

    See Also
    --------
    normalized_mutual_info_score, adjusted_mutual_info_score : The same on a scale that ends at 1.

    References
    ----------
    Shannon, C. E. (1948). A mathematical theory of communication. Bell System Technical Journal 27, 379–423.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.mutual_info_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.462
    """
    return _mutual_information(table_of(labels_true, labels_pred, contingency))


def entropy(labels: Labels) -> float:
    """Return the entropy of a labelling, in nats.

    See Also
    --------
    mutual_info_score : The entropy that two labellings share.
    """
    return _entropy(group_rows(labels, "labels").sizes)


def expected_mutual_information(contingency: Any, n_samples: int) -> float:
    """Return the mean mutual information, in nats, of shuffled labellings with the margins of a table of counts.

    See Also
    --------
    adjusted_mutual_info_score : Mutual information, corrected by this.
    """
    table = from_matrix(contingency)
    if (table.counts % 1).any() or table.n_rows != n_samples:
        raise ValueError(f"contingency must hold whole numbers that add up to n_samples={n_samples!r}.")
    classes, clusters = table.class_sizes.astype(np.int64), table.cluster_sizes.astype(np.int64)
    return max(0.0, _entropy(classes) - expected_conditional_entropy(classes, given=clusters))


def normalized_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: str = "arithmetic"
) -> float:
    """Return the mutual information of the labellings, over the mean of their entropies.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies that normalises the score.

    Returns
    -------
    float
        From 0, for independent labellings, to 1, which identical partitions score.

    See Also
    --------
    adjusted_mutual_info_score : Mutual information, corrected for chance.
    v_measure_score : Equal to this index under the defaults.

    References
    ----------
    Vinh, N. X., Epps, J. and Bailey, J. (2010). Information theoretic measures for clusterings comparison:
    variants, properties, normalization and correction for chance. Journal of Machine Learning Research 11,
    2837–2854.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.normalized_mutual_info_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.516
    """
    entropies = _entropies(contingency(labels_true, labels_pred))
    rest = entropies.min_conditional + entropies.excess(average_method)
    return _share(entropies.mutual, rest) if entropies.mutual or entropies.identical else 0.0


def adjusted_mutual_info_score(
    labels_true: Labels, labels_pred: Labels, *, average_method: str = "arithmetic"
) -> float:
    """Return the normalised mutual information, corrected for chance.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.
    average_method : {"arithmetic", "geometric", "min", "max"}, default="arithmetic"
        The mean of the two entropies that normalises the score.

    Returns
    -------
    float
        At most 1, which identical partitions score. Shuffled labels score 0 on average.

    See Also
    --------
    normalized_mutual_info_score : The same without the correction.
    adjusted_rand_score : An index of pairs that is corrected for chance.

    References
    ----------
    Vinh, N. X., Epps, J. and Bailey, J. (2010). Information theoretic measures for clusterings comparison:
    variants, properties, normalization and correction for chance. Journal of Machine Learning Research 11,
    2837–2854.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.adjusted_mutual_info_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.299
    """
    table = contingency(labels_true, labels_pred)
    entropies = _entropies(table)
    excess = entropies.excess(average_method)
    if entropies.identical:
        return 1.0
    # With U the labelling of lower entropy and V the other, I = H(U) − H(U | V). H(U) cancels from
    # (I − E[I]) / (mean entropy − E[I]), and with it the rounding that swamps very fine partitions.
    if entropies.true_only <= entropies.pred_only:
        expected = expected_conditional_entropy(table.class_sizes, given=table.cluster_sizes)
    else:
        expected = expected_conditional_entropy(table.cluster_sizes, given=table.class_sizes)
    # Nothing is expected against one cluster or against singletons, where every shuffle scores the same.
    return (expected - entropies.min_conditional) / (expected + excess) if expected else 0.0
