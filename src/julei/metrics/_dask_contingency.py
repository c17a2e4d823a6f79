"""The contingency table of Dask labellings: one for each block, summed in a tree."""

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


def block_contingency(labels_true: Labels, labels_pred: Labels) -> Contingency:
    """At least one labelling is lazy, and the other is cut to its blocks."""
    if is_dask(labels_true):
        blocks = Blocks.of(labels_true, _NAMES[0], 1).measured()
        tables = blocks.map(_count, blocks.beside(labels_pred, _NAMES))
    else:
        blocks = Blocks.of(labels_pred, _NAMES[1], 1).measured()
        tables = blocks.map(lambda pred, true: _count(true, pred), blocks.beside(labels_true, _NAMES[::-1]))
    if not any(blocks.lengths):
        raise ValueError("labels_true is empty; pass at least one label.")
    total: _LabelledTable = reduced(
        [table for table, n in zip(tables, blocks.lengths, strict=True) if n], _sum
    )
    return total.table


def _count(labels_true: Labels, labels_pred: Labels) -> _LabelledTable:
    true, pred = as_integers(labels_true, _NAMES[0]), as_integers(labels_pred, _NAMES[1])
    return _LabelledTable(contingency(true, pred), _ids(labels_true, true), _ids(labels_pred, pred))


def _ids(labels: Labels, integers: Array) -> Array:
    """Return the distinct labels in the order of their integers, as a table numbers them."""
    codes, span = from_zero(integers)
    rows = np.full(span, -1)
    rows[codes] = np.arange(len(codes))
    return labels_at(labels, rows[rows >= 0])


def _sum(parts: list[_LabelledTable]) -> _LabelledTable:
    class_ids, classes = united([part.class_ids for part in parts])
    cluster_ids, clusters = united([part.cluster_ids for part in parts])
    width = len(cluster_ids)
    numbers = [
        down[part.table.classes] * width + across[part.table.clusters]
        for part, down, across in zip(parts, classes, clusters, strict=True)
    ]
    cells, places = np.unique(np.concatenate(numbers), return_inverse=True)
    counts = np.zeros(len(cells), np.int64)
    np.add.at(counts, places, np.concatenate([part.table.counts for part in parts]))
    return _LabelledTable(from_cells(cells // width, cells % width, counts), class_ids, cluster_ids)
