"""Test whether rows are more than one cloud, by comparing them with copies that are one."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from julei._backends.arrays import Array, Floats
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import MAX_AXES, principal_axes
from julei.analysis.selection._learn import near_bounds
from julei.analysis.selection._sample import one_hot
from julei.analysis.selection._score import neighbors_of

_MAX_ROWS = 1500
_N_COPIES = 8
_N_NEIGHBORS = 15
_MIN_SHORTFALL = 0.04  # by this share the neighbours must be nearer than in the copies, and
_MIN_ERRORS = 4  # by so many of the copies' standard deviations


def is_lumpy(points: TablePoints, seed: int) -> bool:
    """Return whether the rows lie nearer to their neighbours than their columns' values and correlations explain."""
    random = np.random.default_rng(seed)
    rows = random.permutation(len(points.matrix))[:_MAX_ROWS]
    X, owners = one_hot(points.take(rows))
    is_vector = np.array([each.vectors is not None for each in points.encoding.encoders])[owners]
    owners = owners + np.cumsum(is_vector)  # each axis of a vector is a column of its own
    # A copy would deal the cells of one far row out to several rows, and so seem less lumpy than any cloud.
    X = np.clip(X, *near_bounds(X), dtype=np.float64)
    X -= X[0].copy()
    varied = np.unique(owners[X.any(axis=0)])
    if len(varied) < 2 or len(rows) <= _N_NEIGHBORS:
        return False
    X /= max(X.max(), -X.min())
    if len(varied) > (count := min(2 * MAX_AXES, len(rows) // 2)):
        X = X.compress(np.isin(owners, varied), axis=1)
        X -= X.mean(axis=0)
        columns = list((X @ principal_axes(X, min(count, MAX_AXES))).T[:, :, None])
    else:
        columns = [X.compress(owners == owner, axis=1) for owner in varied]
    expected = [_mean_distance(copy) for copy in _copies(columns, random)]
    shortfall = np.mean(expected) - _mean_distance(np.hstack(columns))
    return bool(shortfall > max(_MIN_SHORTFALL * np.mean(expected), _MIN_ERRORS * np.std(expected, ddof=1)))


def _copies(columns: list[Floats], random: np.random.Generator) -> Iterator[Floats]:
    """Yield tables with the same cells in each column, joined by a Gaussian copula (Iman and Conover, 1982)."""
    keys = np.column_stack(
        [block[:, 0] if block.shape[1] == 1 else block.argmax(axis=1) for block in columns]
    )
    order = np.argsort(keys, axis=0, kind="stable")
    scores = ndtri((rankdata(keys, axis=0) - 0.5) / len(keys))
    sorted_scores = np.take_along_axis(scores, order, axis=0)

    def draw(correlations: Floats) -> Array:
        variances, axes = np.linalg.eigh(correlations)
        noise = np.asarray(random.standard_normal(keys.shape))
        noise = np.linalg.qr(noise - noise.mean(axis=0))[0]  # so that it has these very correlations
        return np.argsort(np.argsort(noise @ (axes * np.sqrt(variances.clip(0)) @ axes.T), axis=0), axis=0)

    correlations = wanted = _correlations(scores)
    for _ in range(2):  # Ties weaken the correlations, so those of the noise are raised to make up for it.
        found = [
            _correlations(np.take_along_axis(sorted_scores, draw(correlations), axis=0)) for _ in range(4)
        ]
        correlations = correlations + wanted - np.mean(found, axis=0)
    for _ in range(_N_COPIES):
        rows = np.take_along_axis(order, draw(correlations), axis=0)
        yield np.hstack([block[positions] for block, positions in zip(columns, rows.T, strict=True)])


def _correlations(X: Floats) -> Floats:
    X = X - X.mean(axis=0)
    X /= np.maximum(np.linalg.norm(X, axis=0), np.finfo(float).tiny)
    return np.asarray(X.T @ X)


def _mean_distance(X: Floats) -> float:
    return float(np.mean([np.linalg.norm(X - X[rank], axis=1) for rank in neighbors_of(X, _N_NEIGHBORS).T]))
