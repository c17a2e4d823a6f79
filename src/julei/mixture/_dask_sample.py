"""A mixture's rows on Dask: a `Sample` for each block, and the sum of their statistics."""

from collections.abc import Callable
from functools import partial
from operator import add, methodcaller
from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.dask_dataset import DaskDataset
from julei._backends.dask_graphs import Keyed
from julei._backends.dataset import Chunk
from julei._backends.threads import Threads
from julei.mixture._model import Mixture
from julei.mixture._moments import Moments
from julei.mixture._rules import AtRandom, ByLabel, Rule
from julei.mixture._sample import Pick, Sample

Totals = tuple[Moments, float]  # the moments, and the log-likelihood


class DaskSample:
    """Implements `Sampling`."""

    def __init__(
        self, data: DaskDataset, cls: type[Sample], k: int, has_matrices: bool, threads: Threads
    ) -> None:
        self._data, self.k, self.threads, self.total_weight = data, k, threads, data.total_weight
        self._sample_of = partial(cls, k=k, has_matrices=has_matrices, threads=Threads(1))

    def moments(self, rule: Rule, origins: Floats, cutoffs: Floats) -> Totals:
        labels = None
        if isinstance(rule, ByLabel):  # The labels' tasks share each block with ours, so it is read once.
            array: Any = rule.labels
            labels, rule = Keyed(dict(array.dask), array.__dask_keys__()), ByLabel(np.empty(0, np.int32))
        return self._data.reduce(partial(_moments, self._sample_of, rule, origins, cutoffs), _plus, labels)

    def labels(self, mixture: Mixture) -> Any:
        return self._data.map(partial(_call, self._sample_of, methodcaller("labels", mixture)))

    def total(self, mixture: Mixture, pick: Pick) -> float:
        task = partial(_call, self._sample_of, methodcaller("total", mixture, pick))
        return float(self._data.reduce(task, add))


def _call(sample_of: Callable[..., Sample], method: Callable[[Sample], Any], chunk: Chunk) -> Any:
    return method(sample_of(chunk.X, chunk.weights))


def _moments(sample_of: Any, rule: Rule, origins: Floats, cutoffs: Floats, chunk: Chunk) -> Totals:
    if isinstance(rule, ByLabel):
        rule = ByLabel(chunk.beside)
    elif isinstance(rule, AtRandom):
        rule = AtRandom(rule.seed + chunk.start)
    moments, likelihood = sample_of(chunk.X, chunk.weights).moments(rule, origins, cutoffs)
    return moments.trimmed(origins.shape[1]), likelihood


def _plus(first: Totals, second: Totals) -> Totals:
    return Moments(*map(add, first[0], second[0])), first[1] + second[1]
