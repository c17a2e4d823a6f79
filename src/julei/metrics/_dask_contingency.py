"""The contingency table of Dask labellings: one for each block, summed in a tree."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.dask_blocks import Blocks, reduced
from julei._backends.dask_input import is_dask
from julei._backends.labels import Labels, as_integers, labels_at, united
from julei.metrics._contingency import Contingency, contingency, from_cells, from_zero

_NAMES = ("labels_true", "labels_pred")


class _LabelledTable(NamedTuple):
    """A table with the labels of its groups, by which it is matched to others."""

    table: Contingency
    class_ids: Array
    cluster_ids: Array


def dask_contingency(labels_true: Labels, labels_pred: Labels) -> Contingency:
    """Count two labellings. At least one is on Dask, and the other is cut to its blocks."""
    if is_dask(labels_true):
        blocks = Blocks.of(labels_true, _NAMES[0], 1).measured()
        tables = blocks.map(_count, blocks.beside(labels_pred, _NAMES))
    else:
        blocks = Blocks.of(labels_pred, _NAMES[1], 1).measured()
        tables = blocks.map(lambda pred, true: _count(true, pred), blocks.beside(labels_true, _NAMES[::-1]))
    if not any(blocks.lengths):
        raise ValueError("labels_true is empty; pass at least one label.")
    total: _LabelledTable = reduced(list(compress(tables, blocks.lengths)), _sum)
    return total.table


def _count(labels_true: Labels, labels_pred: Labels) -> _LabelledTable:
    true, pred = as_integers(labels_true, _NAMES[0]), as_integers(labels_pred, _NAMES[1])
    return _LabelledTable(contingency(true, pred), _ids(labels_true, true), _ids(labels_pred, pred))


def _ids(labels: Labels, integers: Array) -> Array:
    """Return the distinct labels in the order of their integers, as a table numbers them."""
    numbers, span = from_zero(integers)
    rows = np.full(span, -1)
    rows[numbers] = np.arange(len(numbers))
    return labels_at(labels, rows[rows >= 0])


def _sum(tables: list[_LabelledTable]) -> _LabelledTable:
    class_ids, classes = united([each.class_ids for each in tables])
    cluster_ids, clusters = united([each.cluster_ids for each in tables])
    width = len(cluster_ids)
    numbers = [
        down[each.table.classes] * width + across[each.table.clusters]
        for each, down, across in zip(tables, classes, clusters, strict=True)
    ]
    cells, indices = np.unique(np.concatenate(numbers), return_inverse=True)
    counts = np.zeros(len(cells), np.int64)
    np.add.at(counts, indices, np.concatenate([each.table.counts for each in tables]))
    return _LabelledTable(from_cells(cells // width, cells % width, counts), class_ids, cluster_ids)
