"""Count many rows of integer labels into a dense table, reading them once."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, frozen
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel

_SAMPLE = 4096  # rows from which the range of the labels is guessed
_MARGIN = 4  # labels allowed for on each side of that range, where a rare noise label would be
_MAX_ROWS = 50_000_000  # in a block, so that Ctrl-C is still prompt


class _Window(NamedTuple):
    """A range of labels. The first is taken modulo 2**64."""

    first: np.uint64
    length: int


class _OutsideError(Exception):
    """A label lies outside its window."""


def tally(true: Array, pred: Array) -> Array | None:
    """Return the table, with empty rows and columns, or None where it has too many cells to be worth it.

    Reading the labels is most of the cost, so their ranges are guessed from a sample. The kernel checks each
    label, and only a wrong guess costs a pass to find the real ranges.
    """
    true, pred = frozen(true), frozen(pred)
    stride = max(1, len(true) // _SAMPLE)
    try:
        return _tally_within(true, pred, _window(true[::stride]), _window(pred[::stride]))
    except _OutsideError:
        return _tally_within(true, pred, _window(true), _window(pred))


def _tally_within(true: Array, pred: Array, classes: _Window, clusters: _Window) -> Array | None:
    threads = Threads()
    blocks = split(len(true), min(-(-len(true) // threads.count), _MAX_ROWS))
    if classes.length * clusters.length * len(blocks) > len(true):
        return None

    def count(block: Block) -> Array:
        rows, table = slice(*block), np.zeros((classes.length, clusters.length), np.uint32)
        if not _count(true[rows], pred[rows], classes.first, clusters.first, table):
            raise _OutsideError
        return table

    return sum(threads.map(count, blocks), start=np.zeros((classes.length, clusters.length), np.int64))


def _window(labels: Array) -> _Window:
    low, high = int(labels.min()) - _MARGIN, int(labels.max()) + _MARGIN
    return _Window(np.uint64(low % 2**64), high - low + 1)


@kernel
def _count(true: Array, pred: Array, true_low: np.uint64, pred_low: np.uint64, table: Array) -> bool:
    """Add the rows to the table. Return False at the first that falls outside it."""
    height, width = np.uint64(table.shape[0]), np.uint64(table.shape[1])
    for row in range(len(true)):
        # Unsigned differences wrap, so one comparison guards both ends, for labels of any integer type.
        i, j = np.uint64(true[row]) - true_low, np.uint64(pred[row]) - pred_low
        if i >= height or j >= width:
            return False
        table[i, j] += np.uint32(1)
    return True
