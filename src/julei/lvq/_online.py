"""Kohonen's learning rules, which move prototypes after every row."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.threads import Threads, split
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei._simd.host import COLUMNS
from julei.kmeans._dense import DenseRows
from julei.kmeans._partition import Partition
from julei.kmeans._rows import RowMatrix
from julei.lvq._scan import Batch, Codebook, defined_distance, estimate, move, nearest

VARIANTS = ("lvq1", "olvq1", "lvq2.1", "lvq3")
_LVQ1, _OLVQ1, _LVQ21, _LVQ3 = range(4)
_BLOCK_WORK = 50_000_000  # cycles between checks for Ctrl-C
_BLOCK_VALUES = 2**15  # values that fit in the cache
_MAX_VALUE = 2.0**480  # of a prototype whose squared distances are still finite
_FAR = 2.0**10  # widths of the rows' box: a prototype there is nearest to no row, and still within float32
_SAMPLE_ROWS = 1000  # rows on which the trained prototypes are compared with the starting ones


class UpdateRule(NamedTuple):
    variant: int  # its index in VARIANTS
    rate: float
    min_ratio: float  # of the squared distances to the two nearest prototypes, for a row inside the window
    epsilon: float

    @classmethod
    def of(cls, variant: str, rate: float, window: float, epsilon: float) -> "UpdateRule":
        return cls(VARIANTS.index(variant), rate, ((1 - window) / (1 + window)) ** 2, epsilon)


class Learner:
    """Prototypes in training. OLVQ1 moves each at its entry of `own_rates`, in place of the common rate."""

    def __init__(self, prototypes: Floats, labels: Array, rule: UpdateRule, own_rates: Floats) -> None:
        self._book, self.labels = Codebook.of(prototypes, labels), labels
        self.prototypes, self.rule, self.own_rates = self._book.prototypes, rule, own_rates.copy()

    def learn(self, rows: RowMatrix, classes: Array, order: Array, rates: Callable[[Array], Floats]) -> None:
        """Take one step for each of the listed rows. `rates` gives the common rate for some steps, numbered from 0."""
        book, batch = self._book, self._book.new_batch()
        size = COLUMNS + min(int(_BLOCK_WORK / book.row_work), _BLOCK_VALUES // rows.shape[1])
        for start, stop in split(len(order), size):
            chosen, common = order[start:stop], rates(np.arange(start, stop))
            _learn(book, self.rule, rows.take(chosen), classes[chosen], common, self.own_rates, batch)

    def is_in_range(self) -> bool:
        return bool((np.abs(self.prototypes) < _MAX_VALUE).all())


class Outcome(NamedTuple):
    n_iter: int
    ran_away: bool


def train(
    learner: Learner,
    rows: RowMatrix,
    classes: Array,
    max_iter: int,
    tol: float,
    random: np.random.RandomState,
    advance: Advance,
) -> Outcome:
    """Run epochs over all rows, each in a new random order, at a rate that falls linearly to 0.

    Where most rows are misclassified, pushes outweigh pulls, and the prototypes leave the rows at an exponential
    pace. They have run away once all are outside a box three times as wide as that of the rows and the start.
    If only some leave, or an outlier widens the box, it shows at the end: they classify far worse than the start.
    """
    n_rows, n_steps = len(classes), float(max_iter) * len(classes)
    low, high = _box(rows, learner.prototypes)
    margin, start = (high - low).max(), learner.prototypes.copy()

    def rates(n_done: int, steps: Array) -> Floats:
        return learner.rule.rate * (n_steps - n_done - steps) / n_steps

    moves = []
    for epoch in range(max_iter):
        before = learner.prototypes.copy()
        learner.learn(rows, classes, random.permutation(n_rows), partial(rates, epoch * n_rows))
        advance(1)
        is_near = (low - margin <= learner.prototypes) & (learner.prototypes <= high + margin)
        if not is_near.all(axis=1).any() or not learner.is_in_range():
            return Outcome(epoch + 1, True)
        moves.append(np.square(learner.prototypes - before).sum())
        if moves[-1] == 0 or (epoch and moves[-1] <= tol * moves[0]):
            break
    end = learner.prototypes.clip(low - _FAR * margin, high + _FAR * margin)
    return Outcome(len(moves), _is_far_worse(end, start, learner.labels, rows, classes))


def _is_far_worse(end: Floats, start: Floats, labels: Array, rows: RowMatrix, classes: Array) -> bool:
    """Return whether training has lost over a fifth of the right answers, and more than chance explains."""
    chosen = np.random.default_rng(0).choice(len(classes), min(len(classes), _SAMPLE_ROWS), replace=False)
    partition = Partition(DenseRows(frozen(rows.take(chosen))), np.ones(len(chosen)), Threads(1))

    def n_right(prototypes: Floats) -> int:
        partition.assign(prototypes)
        return int(np.count_nonzero(labels[partition.labels] == classes[chosen]))

    before = n_right(start)
    return before - n_right(end) > max(before / 5, 2 * math.sqrt(len(chosen)))


def _box(rows: RowMatrix, points: Floats) -> tuple[Floats, Floats]:
    """Return each column's minimum and maximum."""
    low, high = points.min(axis=0), points.max(axis=0)
    for block in split(rows.shape[0], 1 + _BLOCK_VALUES // rows.shape[1]):
        columns = rows.take(np.arange(*block)).T.copy()
        low, high = np.minimum(low, columns.min(axis=1)), np.maximum(high, columns.max(axis=1))
    return low, high


@kernel
def _learn(
    book: Codebook, rule: UpdateRule, X: Floats, y: Array, rates: Floats, own_rates: Floats, batch: Batch
) -> None:
    for row in range(len(X)):
        slot = row % COLUMNS
        if slot == 0:
            estimate(book, X, row, batch)
        estimates, slack, rate = batch.estimates[slot], batch.slacks[slot], rates[row]
        first = nearest(book, X, row, estimates, slack)
        if first < 0:  # every prototype has overflowed
            return
        sign = 1.0 if book.classes[first] == y[row] else -1.0
        if rule.variant == _OLVQ1:
            rate = own_rates[first]
            adapted = rate / (1 + sign * rate)
            own_rates[first] = adapted if adapted < rule.rate else rule.rate
        elif rule.variant != _LVQ1:
            estimates[first] = np.nan
            second = nearest(book, X, row, estimates, slack)
            if second < 0:
                continue
            second_sign = 1.0 if book.classes[second] == y[row] else -1.0
            if rule.variant == _LVQ3 and sign + second_sign == 2:
                rate *= rule.epsilon
            elif sign == second_sign or not _is_in_window(book, rule, X, row, first, second):
                continue
            move(book, second, X, row, second_sign * rate, batch)
        move(book, first, X, row, sign * rate, batch)


@inline
def _is_in_window(book: Codebook, rule: UpdateRule, X: Floats, row: int, first: int, second: int) -> bool:
    near = defined_distance(X, row, book.prototypes, first)
    return near > rule.min_ratio * defined_distance(X, row, book.prototypes, second)
