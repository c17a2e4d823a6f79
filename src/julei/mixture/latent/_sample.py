"""The rows of a latent class model, behind the few calls that EM and the predictions make."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from operator import add, methodcaller
from typing import Any, NamedTuple, Protocol

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, frozen, round_up
from julei._backends.dataset import Chunk, Implementations
from julei._backends.threads import Block, Threads, split
from julei._messages import InputError
from julei._simd.host import SUM_LANES as WIDTH
from julei.mixture._rules import Span
from julei.mixture.latent._kernels import LogTerms, add_logarithms, add_masses, normalize, padded
from julei.mixture.latent._matrices import MatrixPass, mixture_of
from julei.mixture.latent._model import Classes, ClassSums, ColumnKinds

_SPAN_VALUES = 2**15  # of odds
_BLOCKS = 32
_MIN_WORK, _MAX_WORK = 1e6, 1e7  # of a block, in rough processor cycles
_MIN_ROWS = 256  # of a block, which repay its own sums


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


class _Pass(NamedTuple):
    """What the blocks of one pass share."""

    terms: LogTerms
    matrices: Callable[[], MatrixPass] | None
    labels: Array | None = None


class CellSample:
    """Weighted rows of numbers and level indices, with NaN for a missing cell, for models of up to k classes."""

    def __init__(self, X: Array, weights: Floats, kinds: ColumnKinds, k: int, threads: Threads) -> None:
        self.X, self.weights, self.k, self.threads = X, weights, k, threads
        self.total_weight = float(weights.sum())
        self.numbers = frozen(X.take(kinds.numbers, axis=1).astype(np.float64, copy=False))
        levels = X.take(kinds.categories, axis=1).astype(np.float64, copy=False)
        levels += kinds.bounds[:-1]
        self._levels = frozen(np.fmin(levels, kinds.n_levels, out=levels).astype(np.int32))
        work = round_up(k, WIDTH) / WIDTH * (50 + 4 * len(kinds.categories) + 8 * len(kinds.numbers))
        size = max(min(len(X) / _BLOCKS, _MAX_WORK / work), _MIN_WORK / work, kinds.n_levels, _MIN_ROWS)
        self._blocks = split(len(X), math.ceil(len(X) / max(len(X) // size, 1)))
        self._span = min(1 + _SPAN_VALUES // round_up(k, WIDTH), self._blocks[0].stop)

    def sums(self, classes: Classes, labels: Array | None = None) -> ClassSums:
        """Share the rows among the classes, by their likelihoods or else by labels, and return the sums."""
        task = partial(
            self._sum_block, self._pass(classes, sums=True)._replace(labels=labels), len(classes.weights)
        )
        batches = (self._blocks[slice(*batch)] for batch in split(len(self._blocks), _BLOCKS))
        return reduce(ClassSums.plus, (each for batch in batches for each in self.threads.map(task, batch)))

    def fill(self, out: Array, classes: Classes, pick: Pick) -> Array:
        """Fill and return an array with one entry a row."""
        shared = self._pass(classes, sums=False)

        def fill_block(block: Block) -> None:
            for rows, found in self._expect(shared, shared.matrices and shared.matrices(), block):
                out[rows] = pick(found._replace(odds=found.odds[: self.k]), len(found.scores))

        self.threads.map(fill_block, self._blocks)
        return out

    def labels(self, classes: Classes) -> Array:
        return self.fill(np.empty(len(self.X), np.int32), classes, lambda found, _: found.odds.argmax(axis=0))

    def total(self, classes: Classes, pick: Pick) -> float:
        """Return the weighted sum of a value."""
        return float((self.fill(np.empty(len(self.X)), classes, pick) * self.weights).sum())

    @cached_property
    def _has_missing(self) -> bool:
        return bool(np.isnan(self.numbers).any())

    def _pass(self, classes: Classes, *, sums: bool) -> _Pass:
        if classes.covariances.ndim == 2:
            return _Pass(LogTerms.of(classes), None)
        if not classes.has_variance.any():
            return _Pass(LogTerms.of(classes._replace(covariances=np.zeros_like(classes.means))), None)
        mixture = mixture_of(classes, self.threads)
        matrices = partial(MatrixPass, classes, mixture, self._span, has_missing=self._has_missing, sums=sums)
        return _Pass(LogTerms.of(classes), matrices)

    def _sum_block(self, shared: _Pass, k: int, block: Block) -> ClassSums:
        terms, matrices, likelihood = shared.terms, shared.matrices and shared.matrices(), 0.0
        counts, moments = padded(len(terms.levels) + 1, k), padded(len(terms.normals), 3, k)
        for rows, (odds, confidences, scores) in self._expect(shared, matrices, block):
            weights = self.weights[rows]
            likelihood += float((weights * scores).sum())
            add_masses(
                self.numbers[rows], self._levels[rows], terms, odds.T, weights * confidences, counts, moments
            )
        numbers = matrices.moments() if matrices else moments[:, :, :k].transpose(1, 2, 0)
        return ClassSums(likelihood, counts[-1, :k], counts[:-2, :k], *numbers)

    def _expect(
        self, shared: _Pass, matrices: MatrixPass | None, block: Block
    ) -> Iterator[tuple[slice, ClassPosteriors]]:
        """Yield spans of rows that fit in the cache, each with its posteriors, padded with classes of no odds."""
        all_odds = aligned_empty((self._span, len(shared.terms.weights)), np.float64)
        confidences, scores = np.zeros((2, round_up(self._span, WIDTH)))
        for start in range(block.start, block.stop, self._span):
            n_rows = min(self._span, block.stop - start)
            rows, odds = slice(start, start + n_rows), all_odds[:n_rows]
            if shared.labels is None:
                add_logarithms(self.numbers[rows], self._levels[rows], shared.terms, odds)
                if matrices:
                    matrices.expect(
                        Span(rows, self.numbers[rows], self.weights[rows]), odds, confidences, scores
                    )
                else:
                    normalize(odds, confidences, scores)
                _check_scores(scores[:n_rows], self.weights[rows], start)
            else:
                odds.fill(0)
                odds[np.arange(n_rows), shared.labels[rows]] = confidences[:] = 1
            yield rows, ClassPosteriors(odds.T, confidences[:n_rows], scores[:n_rows])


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
