"""Spaces with each kind of index that fits them, and their full matrices."""

import numpy as np
from hypothesis import strategies as st

from julei._engine.threads import Threads
from julei._neighbors._index import boxed_index, scanned_index, sifted_index
from julei.distances._euclidean import Euclidean
from julei.distances._norms import fill_distances
from julei.distances._open import open_space
from tests.samples import AWKWARD, TILE_EDGES, awkward

THREADS = Threads(2)
METRICS = [
    *[("euclidean", {})] * 4,
    ("sqeuclidean", {}),
    ("manhattan", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 0.5}),
    ("hamming", {}),
    ("cosine", {}),
    ("haversine", {}),
    ("precomputed", {}),
]


def fitting(X, metric):
    """Return rows that a metric takes."""
    if metric == "cosine":
        return np.where(X.any(axis=1, keepdims=True), X, 1)
    return np.column_stack([np.sin(X[:, 0]), X[:, -1] % 6]) if metric == "haversine" else X


def broken_triangles(X, Y):
    return np.sqrt(np.abs(X[:, None] - Y).sum(axis=2)) * (1 + 9 * (np.add.outer(X[:, 0], Y[:, 0]) % 2 < 1))


@st.composite
def spaces(draw, n_new=0, least_rows=1):
    """Return a space and, if asked for, new rows that have met it."""
    n_rows = draw(st.sampled_from([size for size in (*TILE_EDGES, 257, 300, 530) if size >= least_rows]))
    shape = n_rows + n_new, draw(st.sampled_from([1, 2, 3, 5, 9, 17]))
    metric, params = draw(st.sampled_from(METRICS))
    X = fitting(awkward(draw(st.sampled_from(AWKWARD)), *shape, draw(st.integers(0, 999))), metric)
    if metric == "precomputed":
        X = broken_triangles(X, X[:n_rows])
    space = open_space(X[:n_rows], metric, params, THREADS)
    return (space, space.meet(X[n_rows:], THREADS)) if n_new else space


def fitting_builders(space):
    count = 1 + space.fits_boxes + isinstance(space.norm, Euclidean)
    return [scanned_index, boxed_index, sifted_index][:count]


def indexes(space):
    return [build(space, THREADS) for build in fitting_builders(space)]


def reduced_matrix(space, new=None):
    """From each row, or each new row, to each row of the space."""
    rows = space if new is None else new
    if isinstance(space.norm, Euclidean):
        gaps = rows.coordinates(THREADS)[:, None] - space.coordinates(THREADS)
        return np.cumsum(gaps * gaps, axis=2)[:, :, -1]
    D = np.empty((len(rows), len(space)))
    fill_distances(rows.norm, space.stack(THREADS), rows.stack(THREADS), 0, len(D), D)
    return D
