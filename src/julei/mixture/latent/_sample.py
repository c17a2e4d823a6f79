"""The rows of a latent class model, behind the few calls that EM and the predictions make."""

from collections.abc import Callable, Iterator
from functools import partial, reduce
from operator import add, methodcaller
from typing import Any, NamedTuple, Protocol

import numpy as np

from julei._backends.arrays import Array, Floats, frozen, round_up
from julei._backends.dataset import Chunk, Implementations
from julei._backends.threads import Block, Threads, split
from julei._messages import InputError
from julei.mixture.latent._kernels import WIDTH, LogTerms, accumulate, expect, padded
from julei.mixture.latent._model import Classes, ClassSums, ColumnKinds

_SPAN_VALUES = 2**15  # of odds
_BLOCKS = 32
_MIN_WORK, _MAX_WORK = 1e6, 3e7  # of a block, in rough processor cycles


class ClassPosteriors(NamedTuple):
    """The fields of `Posteriors` that predictions are picked from."""

    odds: Floats  # [class, row]
    confidences: Floats
    scores: Floats


Pick = Callable[[ClassPosteriors, int], Array]


class CellSampling(Protocol):
    """What EM and the criteria ask of the rows, wherever they are."""

    total_weight: float

    def sums(self, classes: Classes) -> ClassSums: ...
    def labels(self, classes: Classes) -> Any: ...
    def total(self, classes: Classes, pick: Pick) -> float: ...


class CellSample:
    """Weighted rows of numbers and level indices, with NaN for a missing cell, for models of k classes."""

    def __init__(self, X: Array, weights: Floats, kinds: ColumnKinds, k: int, threads: Threads) -> None:
        self.X, self.weights, self.k, self.threads = X, weights, k, threads
        self.total_weight = float(weights.sum())
        self._numbers = frozen(X.take(kinds.numbers, axis=1).astype(np.float64, copy=False))
        levels = X.take(kinds.categories, axis=1) + kinds.bounds[:-1]
        self._levels = frozen(np.fmin(levels, kinds.n_levels, out=levels).astype(np.int32))
        work = round_up(k, WIDTH) / WIDTH * (50 + 3 * len(kinds.categories) + 6 * len(kinds.numbers))
        size = max(min(len(X) / _BLOCKS, _MAX_WORK / work), _MIN_WORK / work, kinds.n_levels)
        self._blocks = split(len(X), int(size) + 1)
        self._span = min(1 + _SPAN_VALUES // round_up(k, WIDTH), self._blocks[0].stop)

    def sums(self, classes: Classes, labels: Array | None = None) -> ClassSums:
        """Share the rows among the classes, by their likelihoods or else by labels, and return the sums."""
        task = partial(self._sum_block, LogTerms.of(classes), labels)
        batches = (self._blocks[slice(*batch)] for batch in split(len(self._blocks), _BLOCKS))
        return reduce(ClassSums.plus, (each for batch in batches for each in self.threads.map(task, batch)))

    def fill(self, out: Array, classes: Classes, pick: Pick) -> Array:
        """Fill and return an array with one entry a row."""
        terms = LogTerms.of(classes)

        def fill_block(block: Block) -> None:
            for rows, odds, confidences, scores in self._expect(terms, None, block):
                out[rows] = pick(ClassPosteriors(odds[:, : self.k].T, confidences, scores), len(odds))

        self.threads.map(fill_block, self._blocks)
        return out

    def labels(self, classes: Classes) -> Array:
        return self.fill(np.empty(len(self.X), np.int32), classes, lambda found, _: found.odds.argmax(axis=0))

    def total(self, classes: Classes, pick: Pick) -> float:
        """Return the weighted sum of a value."""
        return float((self.fill(np.empty(len(self.X)), classes, pick) * self.weights).sum())

    def _sum_block(self, terms: LogTerms, labels: Array | None, block: Block) -> ClassSums:
        k, likelihood = self.k, 0.0
        counts, moments = padded(len(terms.levels) + 1, k), padded(len(terms.normals), 3, k)
        for rows, odds, confidences, scores in self._expect(terms, labels, block):
            weights = self.weights[rows]
            likelihood += float((weights * scores).sum())
            accumulate(
                self._numbers[rows], self._levels[rows], terms, odds, weights * confidences, counts, moments
            )
        return ClassSums(likelihood, counts[-1, :k], counts[:-2, :k], *moments[:, :, :k].transpose(1, 2, 0))

    def _expect(
        self, terms: LogTerms, labels: Array | None, block: Block
    ) -> Iterator[tuple[slice, Floats, Floats, Floats]]:
        """Yield spans of rows that fit in the cache, each with its `odds[row, class]`, confidences and scores."""
        all_odds, (confidences, scores) = padded(self._span, self.k), padded(2, self._span)
        for start in range(block.start, block.stop, self._span):
            n_rows = min(self._span, block.stop - start)
            rows, odds = slice(start, start + n_rows), all_odds[:n_rows]
            odds.fill(0)
            if labels is None:
                expect(self._numbers[rows], self._levels[rows], terms, odds, confidences, scores)
                _check_scores(scores[:n_rows], self.weights[rows], start)
            else:
                odds[np.arange(n_rows), labels[rows]] = confidences[:] = 1
            yield rows, odds, confidences[:n_rows], scores[:n_rows]


def _check_scores(scores: Floats, weights: Floats, start: int) -> None:
    """Refuse a row whose score overflowed, unless it is absent."""
    if not scores.min() > -np.inf:
        scores[weights == 0] = 0
        if not (is_finite := np.isfinite(scores)).all():
            text = (
                "Row {row:d} of X is so far from every class, for its scale, that its squared distances "
                "overflow. Drop the row, or take logarithms."
            )
            raise InputError(text, row=start + int(is_finite.argmin()))


class ChunkedSample:
    """Implements `CellSampling` for a dataset whose chunks are elsewhere, with a `CellSample` for each."""

    def __init__(self, data: Any, kinds: ColumnKinds, k: int, threads: Threads) -> None:
        self._data, self.total_weight = data, data.total_weight
        self._task = partial(partial, _call, kinds, k)

    def sums(self, classes: Classes) -> ClassSums:
        sums: ClassSums = self._data.reduce(self._task(methodcaller("sums", classes)), ClassSums.plus)
        return sums

    def labels(self, classes: Classes) -> Any:
        return self._data.map(self._task(methodcaller("labels", classes)))

    def total(self, classes: Classes, pick: Pick) -> float:
        return float(self._data.reduce(self._task(methodcaller("total", classes, pick)), add))


def _call(kinds: ColumnKinds, k: int, method: Callable[[CellSample], Any], chunk: Chunk) -> Any:
    return method(CellSample(chunk.X, chunk.weights, kinds, k, Threads(1)))


SAMPLES = Implementations[CellSampling](
    threads=lambda data, *settings: CellSample(data.X, data.weights, *settings), dask=ChunkedSample
)
