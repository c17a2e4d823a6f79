"""The sparse contingency table of two labellings, from which every external index is computed."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.dataset import Implementations, backend_of
from julei._backends.labels import Labels, as_integers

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
    if len(true) != len(pred):
        raise ValueError(
            f"labels_true has {len(true)} rows and labels_pred has {len(pred)}; label the same rows in both."
        )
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
    sizes = np.zeros(groups.max() + 1, np.int64)
    np.add.at(sizes, groups, counts)
    used = sizes > 0
    return (np.cumsum(used) - 1)[groups], sizes[used]
