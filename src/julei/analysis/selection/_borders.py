"""Whether the rows thin out where two clusters meet.

Three tests each compare the rows at a border with those inside, and give the shortfall in standard errors. A valley
suits round clusters that overlap, a gap suits any shape, and a channel is a narrow gap that runs a long way.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.selection._density import CORE, DensityEstimate

_BINS = 80  # over twice the distance between two means
_WIDTHS = (10.0, 6.7, 4.0, 2.5, 1.5)  # of the kernels that smooth them, in bins
_LAGS = np.abs(np.subtract.outer(np.arange(_BINS), np.arange(_BINS)))
_OUTER_QUANTILE = 0.75  # the quantile that stands for a cluster's outskirts
_SLACK = 1.15  # a valley shallower than this can come from the clusters' outlines alone
_NEAR = 11  # rows within a channel's width


class BorderPartition(NamedTuple):
    """Clusters of a density estimate's rows. Labels run from 0, and each occurs."""

    labels: Array
    sizes: Array
    members: list[Array]
    means: Floats


class Borders(NamedTuple):
    """The pairs of clusters that the spanning tree joins, so they connect all."""

    pairs: Array
    significances: Floats  # in standard errors


def partition(density: DensityEstimate, labels: Array) -> BorderPartition:
    """Number the clusters by their first rows, so that equal partitions give equal bits."""
    _, firsts, indices = np.unique(labels, return_index=True, return_inverse=True)
    indices = np.argsort(np.argsort(firsts))[indices]
    sizes = np.bincount(indices)
    members = np.split(np.argsort(indices, kind="stable"), np.cumsum(sizes)[:-1])
    means = np.array([density.coordinates[each].mean(0) for each in members])
    return BorderPartition(indices, sizes, members, means)


def find_borders(density: DensityEstimate, clusters: BorderPartition) -> Borders:
    """Return the borders between two clusters or more, each with its highest significance in the three tests."""
    tree, k = density.tree, len(clusters.sizes)
    first, second = clusters.labels[tree.i], clusters.labels[tree.j]
    crossing = np.flatnonzero(first != second)
    keys, lightest = np.unique(_keys(first[crossing], second[crossing], k), return_index=True)
    pairs = np.column_stack(np.divmod(keys, k))
    tests = (
        _valleys(density, clusters, pairs),
        _gaps(density, clusters, pairs, tree.weights[crossing[lightest]]),
        _channels(density, clusters)[keys],
    )
    return Borders(pairs, np.max(tests, axis=0))


def _keys(first: Array, second: Array, k: int) -> Array:
    return np.asarray(np.minimum(first, second) * k + np.maximum(first, second))


def _shortfall(expected: Floats, counts: Array) -> Floats:
    """Return the shortfall in standard errors. That of a Poisson count's square root is a half."""
    return np.asarray(2 * (np.sqrt(expected + 0.25) - np.sqrt(counts + 0.25)))


def _gaps(density: DensityEstimate, clusters: BorderPartition, pairs: Array, saddles: Floats) -> Floats:
    """Compare the density on the best path between two clusters with the median density in the sparser.

    The logarithm of a density that is estimated from q rows has a standard error of 1 / √q. Along a curve
    a tree cuts at the widest hole, which by chance alone grows with the logarithm of the number of rows.
    """
    cores = density.radii(CORE)
    typical = np.array([np.median(cores[rows]) for rows in clusters.members])[pairs].max(axis=1)
    step = 2 * np.square(density.steps).sum(axis=1).max()  # is no gap; a category moves two columns
    widths = density.blurred(np.maximum(saddles**2 - step, 0))
    luck = np.log(np.maximum(np.log10(clusters.sizes[pairs].sum(axis=1)) / 2, 1))  # from 100 rows on
    dimension = density.dimension
    return np.asarray((np.log(widths / typical) * dimension - luck * max(2 - dimension, 0)) * np.sqrt(CORE))


def _channels(density: DensityEstimate, clusters: BorderPartition) -> Floats:
    """Of the rows that have the other cluster in their lists, count those that have it near. By `_keys`.

    With no channel their share is that of the radii, less what the border's bends take: half is allowed for those.
    """
    labels, k = clusters.labels, len(clusters.sizes)
    is_foreign = labels[density.neighbors] != labels[:, None]
    rows = np.flatnonzero(is_foreign.any(axis=1))
    positions = is_foreign[rows].argmax(axis=1)
    keys = _keys(labels[rows], labels[density.neighbors[rows, positions]], k)
    near, far = density.radii(_NEAR)[rows], density.blurred(density.squares[rows, -1])
    counts = np.bincount(keys, np.sqrt(density.squares[rows, positions]) <= near, k * k)
    # Past two dimensions a border is too ragged for the radii to tell, so the share is at most a plane's.
    shares = np.minimum(np.bincount(keys, near / far, k * k), np.bincount(keys, minlength=k * k) / 2)
    return _shortfall(shares / 2, counts)


def _valleys(density: DensityEstimate, clusters: BorderPartition, pairs: Array) -> Floats:
    """Look along the line between two means, at the two clusters and all other rows in a tube around it.

    Along a tube, a Gaussian or a uniform convex cloud has one peak (Prékopa's theorem), however it was cut up.
    """
    view, is_solid = _whiten(density, clusters), _are_solid(density, clusters)
    significances = np.zeros(len(pairs))
    for index, (a, b) in enumerate(pairs):
        line = view.means[b] - view.means[a]
        if is_solid[a] and is_solid[b] and line @ line > 0:
            counts = _counts_along(view, clusters, a, b)
            if _lean_inward(counts):
                continue
            # Along the line, the lattice has no hole that is wider than a step in one column.
            steps = np.square(view.steps @ line)
            blur = _BINS / 2 * np.sqrt(min(steps.sum(), 2 * steps.max())) / (line @ line)
            widths = {max(width, round(min(blur, _BINS), 1)) for width in _WIDTHS}
            significances[index] = max(_valley(counts @ _kernel(width)) for width in widths)
    return significances


def _are_solid(density: DensityEstimate, clusters: BorderPartition) -> list[bool]:
    """Whether each cluster is as dense at its mean as in its outskirts. An arc isn't, and shows false valleys."""
    cores, found = density.radii(CORE), []
    for rows, mean in zip(clusters.members, clusters.means, strict=True):
        squares = np.sort(np.square(density.coordinates[rows] - mean).sum(axis=1))
        found.append(len(rows) >= CORE and squares[CORE - 2] <= _outskirts(cores[rows]) ** 2)
    return found


def _outskirts(values: Floats) -> float:
    index = int(len(values) * _OUTER_QUANTILE)
    return float(np.partition(values, index)[index])


class _View(NamedTuple):
    """The span of the clusters' means, in which the average cluster is round."""

    columns: Floats  # a row for each axis
    squares: Floats  # the rows' squared lengths
    means: Floats
    steps: Floats
    leverages: Floats  # each row's squared distance from its mean, in all the estimate's columns


def _whiten(density: DensityEstimate, clusters: BorderPartition) -> _View:
    X = density.coordinates
    residuals = X - clusters.means[clusters.labels]
    within = _shrunk(residuals.T @ residuals / len(X), len(X)) + density.steps.T @ density.steps / 2
    axes = np.linalg.inv(np.linalg.cholesky(within)).T
    leverages = np.square(residuals @ axes).sum(axis=1)
    axes = axes @ np.linalg.qr(((clusters.means[1:] - clusters.means[0]) @ axes).T)[0]
    columns = axes.T @ X.T
    return _View(columns, np.square(columns).sum(0), clusters.means @ axes, density.steps @ axes, leverages)


def _shrunk(covariance: Floats, n_rows: int) -> Floats:
    """Return the covariance, made as much rounder as chance explains (the oracle approximating shrinkage)."""
    width, trace, square = len(covariance), covariance.trace(), np.square(covariance).sum()
    chance, excess = square + trace**2, (n_rows + 1) * (square - trace**2 / width)
    share = chance / excess if chance < excess else 1
    return np.asarray(
        (1 - share) * covariance + np.eye(width) * max(share * trace / width, np.finfo(float).eps)
    )


def _counts_along(view: _View, clusters: BorderPartition, a: int, b: int) -> Floats:
    """Return histograms of the two clusters and of the other rows, along a line with the means at 0 and 1."""
    origin, line = view.means[a], view.means[b] - view.means[a]
    square = line @ line
    positions = (line @ view.columns - line @ origin) / square
    offsets = view.squares - 2 * origin @ view.columns + origin @ origin - positions**2 * square
    radius = max(_outskirts(offsets[clusters.members[cluster]]) for cluster in (a, b))
    is_other = offsets <= radius + 1e-9 * square  # with two clusters, offsets are only rounding
    groups = []
    for cluster, home, inward in ((a, 0, 1), (b, 1, -1)):
        # A row pulls the line and the whitening its own way, which in many columns makes a valley of nothing.
        # So it is placed as if it had been left out.
        rows = clusters.members[cluster]
        pulls, leverages = inward / (square * (len(rows) - 1)), view.leverages[rows]
        spread = 1 / np.maximum(1 - leverages / len(positions), 0.05)
        groups.append(home + (positions[rows] - home + pulls * leverages) * spread)
        is_other[rows] = False
    groups.append(positions[is_other])
    bins = [np.clip((group + 0.5) * _BINS / 2 + 1, 0, _BINS + 1).astype(np.intp) for group in groups]
    return np.array([np.bincount(each, minlength=_BINS + 2)[1:-1] for each in bins], np.float64)


@lru_cache(64)
def _kernel(width: float) -> Floats:
    """A Gaussian of height 1, so that smoothed counts are counts, with 1 / √2 of the variance."""
    return np.asarray(np.exp(-0.5 * np.minimum(_LAGS / width, 20) ** 2))


def _valley(smoothed: Floats) -> float:
    """Compare the lower of the two clusters' peaks with all rows where those meet."""
    border = smoothed[:2].min(axis=0).argmax()
    return float(_shortfall(smoothed[:2].max(axis=1).min(), _SLACK * smoothed[:, border].sum()) / 2**0.25)


def _lean_inward(counts: Floats) -> bool:
    """Return whether both clusters trail off toward each other, as where rows pile up against a column's bounds.

    The low between two such piles is no valley between groups. Groups that overlap have their longer tails outside.
    """
    shares = counts[:2] / np.maximum(counts[:2].sum(axis=1, keepdims=True), 1)
    offsets = np.arange(_BINS) - (shares @ np.arange(_BINS))[:, None]
    skews = (shares * offsets**3).sum(axis=1) / np.maximum((shares * offsets**2).sum(axis=1), 1) ** 1.5
    chance = 3 * np.sqrt(6 / np.maximum(counts[:2].sum(axis=1), 1))  # three standard errors of a skewness
    return bool((skews * [1, -1] > chance).all())
