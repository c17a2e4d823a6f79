"""A sample of rows on Dask: a `Sample` for each block, and the sum of their statistics."""

from functools import partial
from operator import add
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import Checked
from julei._backends.dask_graphs import Keyed
from julei._backends.dask_rows import Chunk, DaskRows
from julei._backends.dataset import Weighted
from julei._backends.threads import Threads
from julei.mixture._checks import check_range
from julei.mixture._model import Mixture
from julei.mixture._moments import Moments
from julei.mixture._rules import AtRandom, ByLabel, Rule
from julei.mixture._sample import Estimate, Pick, Sample, Sampling


def sample_of(data: Weighted | DaskRows, k: int, has_matrices: bool, threads: Threads) -> Sampling:
    if isinstance(data, DaskRows):
        return DaskSample(data, k, has_matrices, threads)
    return Sample(data.X, data.weights, k, has_matrices, threads)


def check_range_of(data: Weighted | DaskRows) -> None:
    if not isinstance(data, DaskRows):
        check_range(data.checked)
    elif data.checked.X.dtype != np.float32:  # which is always in range
        sizes = data.sum(_column_sizes, lambda first, second: np.maximum(first, second))
        check_range(Checked(sizes[None], sizes.max()))


def _column_sizes(part: Chunk) -> Floats:
    """Refuse great values, by their row. Small columns are masked, since other blocks may redeem them."""
    sizes: Floats = np.abs(part.X).max(axis=0)
    check_range(Checked(np.where(sizes < 1, 0, part.X), sizes.max()))
    return sizes


class DaskSample:
    """Implements `Sampling`."""

    def __init__(self, rows: DaskRows, k: int, has_matrices: bool, threads: Threads) -> None:
        self.k, self.threads, self.total_weight = k, threads, rows.total_weight
        self._rows, self._tasks = rows, _Tasks(k, has_matrices)

    def estimate(self, rule: Rule, origins: Floats, cutoffs: Floats) -> Estimate:
        labels = None
        if isinstance(rule, ByLabel):  # whose tasks share each block with ours, so that it is read once
            lazy: Any = rule.labels
            labels, rule = Keyed(dict(lazy.dask), lazy.__dask_keys__()), ByLabel(np.empty(0, np.int32))
        task = partial(self._tasks.moments, rule, origins, cutoffs)
        moments, likelihood = self._rows.sum(task, _plus, labels)
        return Estimate(moments.clusters(origins), likelihood / self.total_weight)

    def labels(self, mixture: Mixture) -> Any:
        return self._rows.labels(partial(self._tasks.labels, mixture))

    def total(self, mixture: Mixture, pick: Pick) -> float:
        return float(self._rows.sum(partial(self._tasks.total, mixture, pick), add))

    def heaviest_row(self) -> Floats:
        return self._rows.sum(_heaviest, lambda first, second: second if second[0] > first[0] else first)[1]


class _Tasks(NamedTuple):
    """What is asked of one block."""

    k: int
    has_matrices: bool

    def moments(self, rule: Rule, origins: Floats, cutoffs: Floats, part: Chunk) -> tuple[Moments, float]:
        if isinstance(rule, ByLabel):
            rule = ByLabel(part.beside)
        elif isinstance(rule, AtRandom):
            rule = AtRandom(rule.seed + part.start)
        moments, likelihood = self._sample(part).moments(rule, origins, cutoffs)
        return moments.trimmed(origins.shape[1]), likelihood

    def labels(self, mixture: Mixture, part: Chunk) -> Array:
        return self._sample(part).labels(mixture)

    def total(self, mixture: Mixture, pick: Pick, part: Chunk) -> float:
        return self._sample(part).total(mixture, pick)

    def _sample(self, part: Chunk) -> Sample:
        return Sample(part.X, part.weights, self.k, self.has_matrices, Threads(1))


def _plus(first: tuple[Moments, float], second: tuple[Moments, float]) -> tuple[Moments, float]:
    return Moments(*map(add, first[0], second[0])), first[1] + second[1]


def _heaviest(part: Chunk) -> tuple[float, Floats]:
    row = part.weights.argmax()
    return part.weights[row], part.X[row].astype(np.float64)
