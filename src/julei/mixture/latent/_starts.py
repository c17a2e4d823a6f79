"""Where EM starts: the best of several short runs from k-prototypes' clusters, on a sample of the rows."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import compress
from operator import add
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.dataset import Chunk, Dataset
from julei._backends.fitting import best_run
from julei._messages.progress import unreported
from julei.kmeans.prototypes._driver import k_prototypes, spread_start
from julei.kmeans.prototypes._rows import MixedCells, MixedRows
from julei.mixture._em import EM
from julei.mixture.latent._model import Classes
from julei.mixture.latent._prior import Prior, moments_of
from julei.mixture.latent._sample import CellSample, CellSampling

_SAMPLED_ROWS, _ROWS_PER_CLASS = 20_000, 50
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples pick rows evenly, and keep step with no period in the table.
_MISMATCH = 2.0  # the squared distance of two levels: that of two standardised numbers, on average
_PROTOTYPE_ITER, _SHORT_ITER = 5, 8


def draw_rows(data: Dataset, k: int) -> tuple[Floats, Floats]:
    """Return the rows of positive weight and their weights, or some of them if there are many."""
    share = max(_SAMPLED_ROWS, _ROWS_PER_CLASS * k) / data.n_present
    rows, weights = zip(*data.reduce(partial(_draw, share), add), strict=True)
    return np.concatenate(rows, dtype=np.float64), np.concatenate(weights)


def _draw(share: float, chunk: Chunk) -> list[tuple[Floats, Floats]]:
    rows = np.flatnonzero(chunk.weights)
    rows = rows[(chunk.start + np.arange(len(rows))) * _GOLDEN_RATIO % 1 < share]
    return [(chunk.X[rows], chunk.weights[rows])]


def em_step(sample: CellSampling, prior: Prior) -> Callable[[Classes], tuple[Classes, float]]:
    def step(classes: Classes) -> tuple[Classes, float]:
        sums = sample.sums(classes)
        return prior.classes(sums, classes), sums.likelihood / sample.total_weight

    return step


class ShortRun(NamedTuple):
    classes: Classes
    likelihood: float = -np.inf
    has_converged: bool = False


def best_start(
    sample: CellSample, prior: Prior, em: EM, count: int, random: np.random.RandomState
) -> Classes:
    """Run a few iterations from each of `count` starts, drop the less likely half, and so on until one is left."""
    k, table, step = sample.k, prior.table, em_step(sample, prior)
    weights, means, variances = (part.repeat(k, axis=0) for part in table[:3])
    alike = Classes(weights / k, means, variances, table.probabilities.repeat(k, axis=1))
    runs = []
    for labels in _partitions(sample, prior, count, random):
        # The second pass sums about the clusters' own means, so that little cancels.
        near = alike._replace(means=moments_of(sample.sums(alike, labels), alike.means)[0])
        runs.append(ShortRun(prior.classes(sample.sums(near, labels), near)))

    def go_on(run: ShortRun) -> ShortRun:
        if run.has_converged:
            return run
        classes, likelihoods, has_converged = short.iterate(step, run.classes, run.likelihood, unreported)
        return ShortRun(classes, likelihoods[-1], has_converged)

    short = EM(max(1, min(_SHORT_ITER, em.max_iter)), em.tolerance)
    while len(runs) > 1:
        runs = _likelier_half(list(map(go_on, runs)))
    return runs[0].classes


def _likelier_half(runs: list[ShortRun]) -> list[ShortRun]:
    """Of runs that differ only by rounding the first is kept, so that the unit of X doesn't renumber the classes."""
    rest = list(range(len(runs)))
    kept = []
    for _ in range(len(runs) // 2):
        rest.remove(best := best_run(rest, lambda number: -runs[number].likelihood, unit=1))
        kept.append(runs[best])
    return kept


def _partitions(
    sample: CellSample, prior: Prior, count: int, random: np.random.RandomState
) -> Iterator[Array]:
    """Yield the labels of brief runs of k-prototypes. Numbers and ranks are standardised.

    Every other run sees only some columns, or one that splits the rows cleanly, such as sex, would decide them all.
    """
    kinds, table, X = prior.kinds, prior.table, sample.X
    if sample.k == 1 or np.isnan(X).all():
        yield np.zeros(len(X), np.int32)
        return
    ranks, (means,), (variances,) = X[:, kinds.categories[kinds.is_ordered]], table.means, table.covariances
    for shares in compress(kinds.by_column(table.probabilities[:, 0]), kinds.is_ordered):
        means = np.append(means, shares @ np.arange(len(shares)))
        variances = np.append(variances, shares @ np.square(np.arange(len(shares)) - means[-1]))
    spreads = np.sqrt(np.where(variances > 0, variances, np.inf))
    numbers = (np.hstack([sample.numbers, ranks]) - means) / spreads
    codes = (np.fmax(X.take(kinds.categories[~kinds.is_ordered], axis=1), -1) + 1).astype(np.int32)
    cells = MixedCells(np.ascontiguousarray(numbers), codes)
    for number in range(count):
        rows = MixedRows(
            _some_columns(cells, random) if number % 2 else cells, _MISMATCH, sample.weights, sample.threads
        )
        yield k_prototypes(rows, spread_start(rows, sample.k, random), _PROTOTYPE_ITER, unreported).labels


def _some_columns(cells: MixedCells, random: np.random.RandomState) -> MixedCells:
    """Return a random half of the columns, or all if that half has no cell."""
    numbers, codes = (part.compress(random.random_sample(part.shape[1]) < 0.5, axis=1) for part in cells)
    return MixedCells(numbers, codes) if codes.any() or not np.isnan(numbers).all() else cells
