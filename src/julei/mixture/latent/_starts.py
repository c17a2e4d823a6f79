"""Where EM starts: the best of several short runs from k-means' clusters, on a sample of the rows."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.dataset import Chunk, Dataset, open_dataset
from julei._backends.fitting import best_run
from julei._messages.progress import unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import points_of
from julei.mixture._em import EM
from julei.mixture.latent._model import Classes
from julei.mixture.latent._prior import Prior
from julei.mixture.latent._sample import CellSample, CellSampling

_SAMPLED_ROWS, _ROWS_PER_CLASS = 20_000, 50
_GOLDEN_RATIO = (5**0.5 - 1) / 2  # Its multiples pick rows evenly, and keep step with no period in the table.
_MAX_LEVELS = 64  # of one category that k-means tells apart
_LLOYD_ITER, _SHORT_ITER = 5, 8


def draw_rows(data: Dataset, k: int) -> tuple[Floats, Floats]:
    """Return the rows of positive weight and their weights, or some of them if there are many."""
    share = max(_SAMPLED_ROWS, _ROWS_PER_CLASS * k) / data.n_present
    rows, weights = zip(
        *data.reduce(partial(_draw, share), lambda first, second: first + second), strict=True
    )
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
    alike = Classes(*(part.repeat(k, axis=0) for part in table[:3]), table.probabilities.repeat(k, axis=1))
    points = points_of(
        open_dataset(_embed(sample.X, prior), sample.weights, sample.threads),
        "euclidean",
        None,
        sample.threads,
    )
    runs = []
    for _ in range(count if k > 1 else 1):
        partition = points.partition()
        Lloyd(_LLOYD_ITER, 0, False).run(partition, points.spread_rows(k, random, unreported), unreported)
        labels = partition.labels
        # The second pass sums about the clusters' own means, so that little cancels.
        means = prior.classes(sample.sums(alike, labels), alike).means
        near = alike._replace(means=means)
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


def _embed(X: Floats, prior: Prior) -> Floats:
    """Return standardised numbers and ranks beside one-hot categories. A missing cell is at its column's mean."""
    kinds, table = prior.kinds, prior.table
    spreads = np.sqrt(np.where(table.has_variance, table.covariances[0], np.inf))
    parts = [np.nan_to_num((X[:, kinds.numbers] - table.means) / spreads)]
    columns = zip(kinds.categories, kinds.is_ordered, kinds.by_column(table.probabilities[:, 0]), strict=True)
    for position, is_ordered, shares in columns:
        if is_ordered:
            ranks = np.arange(len(shares)) - shares @ np.arange(len(shares))
            coordinates = ranks[:, None] / (np.sqrt(shares @ ranks**2) or 1)
        else:
            common = np.argsort(-shares, kind="stable")[:_MAX_LEVELS]
            coordinates = (np.arange(len(shares))[:, None] == common) - shares[common]
        lookup = np.vstack([coordinates, np.zeros(coordinates.shape[1])])
        parts.append(lookup.take(np.fmin(X[:, position], len(shares)).astype(np.intp), axis=0))
    return np.hstack(parts)
