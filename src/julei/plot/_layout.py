"""Lay rows out in a plane so that neighbours stay together, where a flat projection hides their clusters.

Neighbours attract and random pairs repel, with the losses of PaCMAP (Wang, Huang, Rudin and Shaposhnik, 2021), from
the projection as a start. The layout never sees the clusters. A point is a complex number, x + iy.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.spatial import KDTree

from julei._backends.arrays import Array, Floats
from julei.tables import NOISE

N_NEIGHBORS = 10
MIN_ROWS = 100  # among fewer, ten neighbours span the clusters
CLEAR = 0.9  # the purity of a map that keeps its clusters apart

_MAX_ABOVE_WORST = 0.15
_N_REPELLED = 12  # rows for each row, drawn anew in every iteration
_N_ITERATIONS = 240
_REPULSION = 80.0  # the weight of all of a row's repelled rows, against 1 for each neighbour
_MOMENTUM, _MEMORY = 0.9, 0.99  # of Adam's two averages


def purity(neighbors: Array, labels: Array) -> float:
    """Return the share of a row's neighbours that are in its cluster, averaged so that each cluster counts alike.

    It is never far above the worst cluster's, since many clear clusters would make up for two that lie on each other.
    """
    is_clustered = labels != NOISE
    shares = (labels[neighbors] == labels[:, None]).mean(axis=1)[is_clustered]
    _, clusters, sizes = np.unique(labels[is_clustered], return_inverse=True, return_counts=True)
    if not len(own := np.bincount(clusters, shares) / sizes):
        return 1.0
    return float(min(own.mean(), own[sizes > 2 * N_NEIGHBORS].min(initial=1) + _MAX_ABOVE_WORST))


def plane_neighbors(points: Floats) -> Array:
    """Return each point's nearest others. There must be more than `N_NEIGHBORS` points."""
    points = points / (np.abs(points).max() or 1)
    return np.asarray(KDTree(points).query(points, N_NEIGHBORS + 1)[1][:, 1:])


def neighbor_layout(neighbors: Array, start: Floats) -> Floats:
    """Return the points of rows that are in random order, given each one's neighbours and a first position."""
    n_rows, random = len(start), np.random.default_rng(0)
    start = start / (np.abs(start).max() or 1)
    # The start is rounded, since its last bits depend on the number of threads. The noise parts equal rows.
    start = (start / (start.std() or 1)).round(2) + random.normal(scale=0.05, size=start.shape)
    points, linked = start.astype(np.float32), np.ascontiguousarray(neighbors.T, np.intp)
    mean, square = np.zeros_like(points), np.zeros_like(points)
    for iteration in range(1, _N_ITERATIONS + 1):
        progress = iteration / _N_ITERATIONS
        gradient = _gradient(
            points.view(np.complex64)[:, 0], linked, random.integers(1, n_rows, _N_REPELLED), 3 - 2 * progress
        )
        mean += (1 - _MOMENTUM) * (gradient - mean)
        square += (1 - _MEMORY) * (np.square(gradient) - square)
        rate = min(1.0, 3 * (1 - progress)) * (1 - _MEMORY**iteration) ** 0.5 / (1 - _MOMENTUM**iteration) / 2
        points -= rate * mean / (np.sqrt(square) + 1e-7)
    return np.asarray(points - points.mean(axis=0), np.float64)


def _gradient(points: Array, linked: Array, offsets: Array, attraction: float) -> Array:
    """Return the loss's gradient, with a column for x and one for y. Row i is repelled by the rows i + offsets."""
    gaps = points - points[linked]
    pulls = gaps * (10 * attraction / np.square(10 + np.square(gaps.real) + np.square(gaps.imag)))
    gaps = points - sliding_window_view(np.tile(points, 2), len(points))[offsets]
    pushes = gaps * (
        2 * _REPULSION / len(offsets) / np.square(2 + np.square(gaps.real) + np.square(gaps.imag))
    )
    gradient = pulls.sum(axis=0) - pushes.sum(axis=0)
    np.subtract.at(gradient, linked.ravel(), pulls.ravel())
    return np.asarray(gradient.view(np.float32).reshape(-1, 2))
