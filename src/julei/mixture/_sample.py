"""The rows of a mixture, behind the few calls that EM makes.

A sample owns everything that has one entry for each row. The drivers send it a rule and get back statistics with one
entry for each component, which add up over disjoint rows. `Sample` maps its kernels over blocks on threads, and a
`DaskSample` has one `Sample` for each of Dask's blocks.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property, partial
from typing import Any, Protocol, cast

import numpy as np

from julei._backends.arrays import Array, Floats, frozen, round_up
from julei._backends.dataset import Dataset, Implementations
from julei._backends.threads import Block, Threads, split
from julei.mixture._accumulate import MomentScratch, accumulate
from julei.mixture._model import Mixture
from julei.mixture._moments import MomentOrigins, Moments
from julei.mixture._posteriors import Posteriors
from julei.mixture._rules import Rule, Share, Span, by_present_cells, labelling, sharing
from julei.mixture.missing._kernels import GaussiansByLane

_SPAN_VALUES = 2**16  # of rows and odds
_ROW_MULTIPLE = 64  # of LANES on every host
_BLOCKS = 32
_MIN_WORK, _MAX_WORK = 1e6, 3e7  # of a block, in rough processor cycles
_MIN_ROWS = 256  # of a block, which repay its own moments
_HELD_BYTES = 2**24  # of moments that wait for their turn to be added


# A function that takes posteriors and their number of rows, and picks one value for each row.
Pick = Callable[[Posteriors, int], Array]
# A function that adds a span to the moments, and returns its log-likelihood.
AddSpan = Callable[[Span, Posteriors, MomentScratch, Moments], float]


class Sampling(Protocol):
    """What the drivers ask of a sample, wherever its rows are."""

    k: int
    threads: Threads
    total_weight: float

    def moments(self, rule: Rule, origins: Floats, cutoffs: Floats) -> tuple[Moments, float]: ...
    def labels(self, mixture: Mixture) -> Any: ...
    def total(self, mixture: Mixture, pick: Pick) -> float: ...


class Sample:
    """Weighted rows, read in rows, for mixtures of k components."""

    def __init__(self, X: Array, weights: Floats, k: int, has_matrices: bool, threads: Threads) -> None:
        self.X, self.weights, self.k, self.threads = X, weights, k, threads
        self._has_matrices, self.total_weight = has_matrices, float(weights.sum())
        n_rows, d = X.shape
        work = k * (8 + (d * (d + 4) / 12 if has_matrices else d / 3))
        size = max(min(n_rows / _BLOCKS, _MAX_WORK / work), _MIN_WORK / work, _MIN_ROWS)
        self._blocks = split(n_rows, round_up(int(size), _ROW_MULTIPLE))
        self._span = min(round_up(1 + _SPAN_VALUES // (k + d), _ROW_MULTIPLE), self._blocks[0].stop)
        self._scratches: list[tuple[Posteriors, MomentScratch]] = []

    def moments(self, rule: Rule, origins: Floats, cutoffs: Floats) -> tuple[Moments, float]:
        """Share the rows among the components in one pass, and return their moments and log-likelihood."""
        k, d = origins.shape
        add_span = self._adding(rule, origins, cutoffs)

        def sum_block(task: tuple[Block, Moments]) -> float:
            block, moments = task
            moments.clear()
            likelihood = 0.0
            with self._scratch() as (posteriors, scratch):
                for span in self._spans(block):
                    likelihood += add_span(span, posteriors, scratch, moments)
            return likelihood

        moments, likelihood = Moments.zeros(k, d, self._has_matrices), 0.0
        for start, stop in split(len(self._blocks), len(self._block_moments)):
            tasks = list(zip(self._blocks[start:stop], self._block_moments, strict=False))
            for each, more in zip(self._block_moments, self.threads.map(sum_block, tasks), strict=False):
                moments.add(each)
                likelihood += more
        return moments, likelihood

    def fill(self, out: Array, mixture: Mixture, pick: Pick) -> Array:
        """Fill and return an array with one entry a row."""
        share = self._labelling(mixture)

        def fill_block(block: Block) -> None:
            with self._scratch() as (posteriors, _):
                for span in self._spans(block):
                    share(span, posteriors)
                    out[span.rows] = pick(posteriors, len(span.X))

        self.threads.map(fill_block, self._blocks)
        return out

    def labels(self, mixture: Mixture) -> Array:
        return self.fill(np.empty(len(self.X), np.int32), mixture, lambda found, n: found.labels[:n])

    def total(self, mixture: Mixture, pick: Pick) -> float:
        """Return the weighted sum of a value."""
        values = self.fill(np.empty(len(self.X)), mixture, pick)
        values[self.weights == 0] = 0  # an absent row's may be infinite
        return float((values * self.weights).sum())

    def _adding(self, rule: Rule, origins: Floats, cutoffs: Floats) -> AddSpan:
        share, frame = sharing(rule, cutoffs, len(self.X)), MomentOrigins.of(origins, cutoffs)

        def add_span(span: Span, posteriors: Posteriors, scratch: MomentScratch, moments: Moments) -> float:
            likelihood = share(span, posteriors)
            accumulate(span.X, span.weights, posteriors, frame, moments, scratch)
            return likelihood

        return add_span

    def _labelling(self, mixture: Mixture) -> Share:
        return labelling(mixture)

    @cached_property
    def _block_moments(self) -> list[Moments]:
        """Arrays for the moments of the blocks that are worked on at once, which are then added in order."""
        new = partial(Moments.zeros, self.k, self.X.shape[1], self._has_matrices)
        count = max(self.threads.count, _HELD_BYTES // new().products.nbytes)
        return [new() for _ in self._blocks[:count]]

    @contextmanager
    def _scratch(self) -> Iterator[tuple[Posteriors, MomentScratch]]:
        """Lend working memory. Fresh pages for every block would take a good each of its time."""
        try:
            lent = self._scratches.pop()
        except IndexError:
            d = self.X.shape[1]
            scratch = MomentScratch.empty(self._span, d, self._has_matrices)
            lent = Posteriors.empty(self._span, self.k, d), scratch
        yield lent
        self._scratches.append(lent)

    def _spans(self, block: Block) -> Iterator[Span]:
        for start in range(block.start, block.stop, self._span):
            rows = slice(start, min(start + self._span, block.stop))
            X = self.X[rows]
            X = X if X.dtype == np.float64 else frozen(X.astype(np.float64))
            yield Span(rows, X, self.weights[rows])


class IncompleteSample(Sample):
    """Rows with missing cells. Only a mixture can share them, since their moments depend on it."""

    def _adding(self, rule: Rule, origins: Floats, cutoffs: Floats) -> AddSpan:
        gaussians = GaussiansByLane.of(cast("Mixture", rule), origins)
        return lambda span, posteriors, _, moments: by_present_cells(gaussians, span, posteriors, moments)

    def _labelling(self, mixture: Mixture) -> Share:
        return partial(by_present_cells, GaussiansByLane.of(mixture, mixture.means))


_SAMPLES = Implementations[Sampling](
    threads=lambda data, cls, *settings: cls(data.X, data.weights, *settings),
    dask="julei.mixture._dask_sample:DaskSample",
)


def sample_of(
    data: Dataset, k: int, has_matrices: bool, threads: Threads, *, has_missing: bool = False
) -> Sampling:
    """Return a dataset's rows as EM reads them, for mixtures of k components."""
    return _SAMPLES[data.backend](data, IncompleteSample if has_missing else Sample, k, has_matrices, threads)
