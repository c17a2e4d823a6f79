"""Accuracy under the best one-to-one matching of clusters to classes.

SciPy is imported on use, as it takes longer to load than the other indices take to run.
"""

import numpy as np

from julei._backends.arrays import Array
from julei._backends.labels import Labels
from julei.metrics._contingency import Contingency, contingency

_DENSE_CELLS = 250_000  # the budget for a table with its zeros


def matched_accuracy_score(labels_true: Labels, labels_pred: Labels) -> float:
    """Return the share of rows that are right when clusters and classes are best paired, one to one.

    The rows of a cluster or class left without a partner count as wrong.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.

    Returns
    -------
    float
        Above 0, and at most 1, which identical partitions score.

    See Also
    --------
    adjusted_rand_score : An index of pairs that is corrected for chance.

    References
    ----------
    Kuhn, H. W. (1955). The Hungarian method for the assignment problem. Naval Research Logistics Quarterly 2,
    83–97.

    Examples
    --------
    >>> from julei import metrics
    >>> round(metrics.matched_accuracy_score(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]), 3)
    0.667
    """
    table = contingency(labels_true, labels_pred)
    small = len(table.class_sizes) * len(table.cluster_sizes) <= _DENSE_CELLS
    return (_match_dense(table) if small else _match_sparse(table)) / table.n_rows


def _match_dense(table: Contingency) -> int:
    from scipy.optimize import linear_sum_assignment

    dense = np.zeros((len(table.class_sizes), len(table.cluster_sizes)), np.int64)
    dense[table.classes, table.clusters] = table.counts
    return int(dense[linear_sum_assignment(dense, maximize=True)].sum())


def _match_sparse(table: Contingency) -> int:
    """Return the weight of the heaviest matching, by the decomposition of Kao, Lam, Sung and Ting (2001).

    That weight is the minimum total price of classes and clusters such that each cell's two prices reach its
    count. Each iteration takes the cells with the most left to pay, `level`, and raises the prices of a minimum
    cover of them. At most n / level cells take part, so all iterations together read O(n log n) cells.
    """
    n_classes = len(table.class_sizes)
    order = np.argsort(table.counts)
    counts, classes, clusters = table.counts[order], table.classes[order], table.clusters[order] + n_classes
    prices = np.zeros(n_classes + len(table.cluster_sizes), np.int64)
    level = counts[-1]
    while level > 0:
        first = np.searchsorted(counts, level)
        left, right = classes[first:], clusters[first:]
        unpaid = counts[first:] - prices[left] - prices[right]
        cover = _min_cover(left[unpaid == level], right[unpaid == level])
        # The cover stays minimal until the level falls to a cell that it doesn't touch.
        untouched = ~(np.isin(left, cover) | np.isin(right, cover))
        next_level = unpaid[untouched].max(initial=counts[first - 1] if first else 0)
        prices[cover] += level - next_level
        level = next_level
    return int(prices.sum())


def _min_cover(left: Array, right: Array) -> Array:
    """Return the fewest vertices that touch every edge (left[i], right[i]) of a bipartite graph.

    By Kőnig's theorem they are a minimum cut of the network that sends one unit through each vertex.
    """
    from scipy.sparse import csgraph, csr_array

    lefts, tails = np.unique(left, return_inverse=True)
    rights, heads = np.unique(right, return_inverse=True)
    source = len(lefts) + len(rights)
    sink = source + 1
    starts = np.r_[np.full(len(lefts), source), tails, len(lefts) : source].astype(np.int32)
    ends = np.r_[: len(lefts), heads + len(lefts), np.full(len(rights), sink)].astype(np.int32)
    network = csr_array((np.ones(len(starts), np.int32), (starts, ends)), shape=(sink + 1, sink + 1))
    spare = (network - csgraph.maximum_flow(network, source, sink).flow) > 0
    reached = np.zeros(sink + 1, bool)
    reached[csgraph.breadth_first_order(spare, source, return_predecessors=False)] = True
    return np.concatenate([lefts[~reached[: len(lefts)]], rights[reached[len(lefts) : source]]])
