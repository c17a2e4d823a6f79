"""Kohonen's learning rules, which move prototypes after every row."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.jit import inline, kernel
from julei._engine.progress import Advance
from julei._engine.threads import split
from julei.kmeans._rows import Rows
from julei.lvq._scan import Codebook, Scratch, defined_distance, estimate, move, nearest

VARIANTS = ("lvq1", "olvq1", "lvq2.1", "lvq3")
_LVQ1, _OLVQ1, _LVQ21, _LVQ3 = range(4)
_BLOCK_WORK, _BLOCK_VALUES = (
    50_000_000,
    2**15,
)  # cycles between looks at Ctrl-C; numbers that stay in the cache
_MOST_VALUE = 2.0**480  # of a prototype whose squared distances are still finite


class Rule(NamedTuple):
    variant: int  # its place in VARIANTS
    rate: float
    least_ratio: float  # of the squared distances to the two nearest prototypes, for a row inside the window
    epsilon: float

    @classmethod
    def of(cls, variant: str, rate: float, window: float, epsilon: float) -> "Rule":
        return cls(VARIANTS.index(variant), rate, ((1 - window) / (1 + window)) ** 2, epsilon)


class Learner:
    """Prototypes in training. OLVQ1 moves each at its entry of `own_rates`, in place of the common rate."""

    def __init__(self, prototypes: Floats, labels: Array, rule: Rule, own_rates: Floats) -> None:
        self._book = Codebook.of(prototypes, labels)
        self.prototypes, self.rule, self.own_rates = self._book.prototypes, rule, own_rates.copy()

    def learn(self, rows: Rows, classes: Array, order: Array, rates: Callable[[Array], Floats]) -> None:
        """Take one step for each of the listed rows. `rates` gives the common rate at some places in the list."""
        book, scratch = self._book, self._book.new_scratch()
        size = 1 + min(int(_BLOCK_WORK / book.row_work), _BLOCK_VALUES // rows.shape[1])
        for start, stop in split(len(order), size):
            chosen, common = order[start:stop], rates(np.arange(start, stop))
            _learn(book, self.rule, rows.take(chosen), classes[chosen], common, self.own_rates, scratch)

    def is_in_range(self) -> bool:
        return bool((np.abs(self.prototypes) < _MOST_VALUE).all())


class Outcome(NamedTuple):
    n_iter: int
    ran_away: bool


def train(
    learner: Learner,
    rows: Rows,
    classes: Array,
    max_iter: int,
    tol: float,
    random: np.random.RandomState,
    advance: Advance,
) -> Outcome:
    """Learn from all rows in a random order, again and again, at a rate that falls in a line to 0.

    Where most rows are misclassified, pushes outweigh pulls, and the prototypes leave the rows at an exponential
    pace. They have run away once all are outside a box three times as wide as that of the rows and the start.
    """
    n_rows, n_steps = len(classes), float(max_iter) * len(classes)
    low, high = _box(rows, learner.prototypes)
    margin = (high - low).max()

    def rates(n_done: int, places: Array) -> Floats:
        return learner.rule.rate * (n_steps - n_done - places) / n_steps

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
    return Outcome(len(moves), False)


def _box(rows: Rows, points: Floats) -> tuple[Floats, Floats]:
    """Return each column's least and greatest value."""
    low, high = points.min(axis=0), points.max(axis=0)
    for block in split(rows.shape[0], 1 + _BLOCK_VALUES // rows.shape[1]):
        columns = rows.take(np.arange(*block)).T.copy()
        low, high = np.minimum(low, columns.min(axis=1)), np.maximum(high, columns.max(axis=1))
    return low, high


@kernel
def _learn(
    book: Codebook, rule: Rule, X: Floats, classes: Array, rates: Floats, own_rates: Floats, scratch: Scratch
) -> None:
    for row in range(len(X)):
        slack = estimate(book, X, row, scratch)
        first = nearest(book, X, row, scratch.estimates, slack)
        if first < 0:  # every prototype has overflowed
            return
        if rule.variant >= _LVQ21:
            scratch.estimates[first] = np.nan
            second = nearest(book, X, row, scratch.estimates, slack)
            if second >= 0:
                _move_pair(book, rule, X, row, classes[row], rates[row], first, second)
            continue
        sign = 1.0 if book.classes[first] == classes[row] else -1.0
        rate = rates[row]
        if rule.variant == _OLVQ1:
            rate = own_rates[first]
            adapted = rate / (1 + sign * rate)
            own_rates[first] = adapted if adapted < rule.rate else rule.rate
        move(book, first, X, row, sign * rate)


@inline
def _move_pair(
    book: Codebook, rule: Rule, X: Floats, row: int, label: int, rate: float, first: int, second: int
) -> None:
    """The step of LVQ2.1 and LVQ3, for a row and its two nearest prototypes."""
    first_is_right, second_is_right = book.classes[first] == label, book.classes[second] == label
    if first_is_right != second_is_right:
        near = defined_distance(X, row, book.prototypes, first)
        if not near > rule.least_ratio * defined_distance(X, row, book.prototypes, second):
            return
    elif first_is_right and rule.variant == _LVQ3:
        rate *= rule.epsilon
    else:
        return
    move(book, first, X, row, rate if first_is_right else -rate)
    move(book, second, X, row, rate if second_is_right else -rate)
