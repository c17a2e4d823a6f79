"""The sparse contingency table of two labellings, from which every external index is computed."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.budget import require_memory
from julei._backends.dataset import Implementations, backend_of
from julei._backends.labels import Labels, as_integers, group_rows

_KERNEL_ROWS = 500_000  # NumPy counts fewer in milliseconds, which is less than it takes to load Numba


class Contingency(NamedTuple):
    """`counts[i]` rows, never 0, are in class `classes[i]` and cluster `clusters[i]`.

    Classes are the groups of `labels_true` and clusters those of `labels_pred`. Both are numbered from 0, and
    none is empty.
    """

    classes: Array
    clusters: Array
    counts: Array
    class_sizes: Array
    cluster_sizes: Array

    @property
    def n_rows(self) -> int:
        return int(self.class_sizes.sum())


def contingency(labels_true: Labels, labels_pred: Labels) -> Contingency:
    """Check two labellings and count them, in memory linear in the number of rows."""
    return _COUNTS[backend_of(labels_true, labels_pred)](labels_true, labels_pred)


def _count(labels_true: Labels, labels_pred: Labels) -> Contingency:
    true, pred = as_integers(labels_true, "labels_true"), as_integers(labels_pred, "labels_pred")
    _require_same_rows(true, pred)
    if len(true) >= _KERNEL_ROWS:
        from julei.metrics._tally import tally

        if (table := tally(true, pred)) is not None:
            classes, clusters = table.nonzero()
            return from_cells(classes, clusters, table[classes, clusters])

    (true, height), (pred, width) = from_zero(true), from_zero(pred)
    cells = true * width + pred
    if height * width <= len(cells):
        table = np.bincount(cells)
        cells, counts = np.flatnonzero(table), table[table > 0]
    else:
        cells, counts = np.unique(cells, return_counts=True)
    return from_cells(cells // width, cells % width, counts)


_COUNTS = Implementations(threads=_count, dask="julei.metrics._dask_contingency:dask_contingency")


def _require_same_rows(true: Array, pred: Array) -> None:
    if len(true) != len(pred):
        raise ValueError(
            f"labels_true has {len(true)} rows and labels_pred has {len(pred)}; label the same rows in both."
        )


def contingency_matrix(
    labels_true: Labels,
    labels_pred: Labels,
    *,
    eps: float | None = None,
    sparse: bool = False,
    dtype: Any = np.int64,
) -> Any:
    """Count the rows of each class in each cluster.

    Parameters
    ----------
    labels_true, labels_pred : sequence, array or series of shape (n_samples,)
        Each row's reference class, and its cluster. Labels are any hashable values, and none may be missing.
    eps : float, optional
        A number to add to every cell of a dense matrix.
    sparse : bool, default=False
        Whether to return a CSR matrix.
    dtype : type, default=numpy.int64
        The type of the counts.

    Returns
    -------
    array or sparse matrix of shape (n_classes, n_clusters)
        Classes and clusters are in the order of their sorted labels.

    See Also
    --------
    pair_confusion_matrix : Count pairs of rows.

    Examples
    --------
    >>> from julei import metrics
    >>> metrics.contingency_matrix(["a", "a", "a", "b", "b", "b"], [0, 0, 1, 1, 2, 2]).tolist()
    [[2, 1, 0], [0, 1, 2]]
    """
    from scipy.sparse import csr_matrix  # The indices that need only NumPy load nothing else.

    if sparse and eps is not None:
        raise ValueError("Cannot set 'eps' when sparse=True, as it would fill every cell. Leave one out.")
    true, pred = _ranks(labels_true, "labels_true"), _ranks(labels_pred, "labels_pred")
    _require_same_rows(true, pred)
    matrix = csr_matrix((np.ones(len(true), np.int64), (true, pred))).astype(dtype)
    if sparse:
        return matrix
    height, width = matrix.shape
    require_memory(8 * height * width, f"A table of {height:,} × {width:,} counts", "Pass sparse=True.")
    return matrix.toarray() if eps is None else matrix.toarray() + eps


def _ranks(labels: Labels, name: str) -> Array:
    _, sizes, order = group_rows(labels, name)
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(sizes)).repeat(sizes)
    return ranks


def table_of(labels_true: Labels, labels_pred: Labels, matrix: Any) -> Contingency:
    return contingency(labels_true, labels_pred) if matrix is None else from_matrix(matrix)


def from_matrix(matrix: Any) -> Contingency:
    """Check a user's table. Its counts stay floats, as they may be shares."""
    from scipy.sparse import coo_array
    from sklearn.utils import check_array

    if np.ndim(matrix) != 2:
        raise ValueError("contingency must be a matrix of counts, with a row for each class.")
    cells = coo_array(
        check_array(matrix, accept_sparse=True, dtype=np.float64, copy=True, input_name="contingency")
    )
    cells.sum_duplicates()
    cells.eliminate_zeros()
    if cells.nnz == 0 or cells.data.min() < 0:
        raise ValueError("contingency must hold counts of at least 0, and not only zeros.")
    return from_cells(cells.row, cells.col, cells.data)


def from_zero(labels: Array) -> tuple[Array, int]:
    """Return equivalent labels in `range(span)`, and `span`, which is at most the number of rows."""
    low = labels.min()
    span = int(labels.max()) - int(low) + 1
    if span <= len(labels):
        return np.subtract(labels, low, dtype=np.int64, casting="unsafe"), span  # exact modulo 2**64
    distinct, inverse = np.unique(labels, return_inverse=True)
    return inverse, len(distinct)


def from_cells(classes: Array, clusters: Array, counts: Array) -> Contingency:
    classes, class_sizes = _without_gaps(classes, counts)
    clusters, cluster_sizes = _without_gaps(clusters, counts)
    return Contingency(classes, clusters, counts, class_sizes, cluster_sizes)


def _without_gaps(groups: Array, counts: Array) -> tuple[Array, Array]:
    """Return each cell's group, renumbered to skip the empty ones, and each group's size."""
    sizes = np.zeros(groups.max() + 1, np.result_type(np.int64, counts))
    np.add.at(sizes, groups, counts)
    used = sizes > 0
    return (np.cumsum(used) - 1)[groups], sizes[used]
