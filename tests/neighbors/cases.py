"""Datasets with each kind of index that fits them, and their full matrices."""

import numpy as np
from hypothesis import strategies as st

from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.distances.kernels._dispatch import fill_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._index import boxed_index, prefiltered_index, scanned_index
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
def datasets(draw, n_new=0, min_rows=1):
    """Return a dataset and, if asked for, new rows that have met it."""
    n_rows = draw(st.sampled_from([size for size in (*TILE_EDGES, 257, 300, 530) if size >= min_rows]))
    shape = n_rows + n_new, draw(st.sampled_from([1, 2, 3, 5, 9, 17]))
    metric, params = draw(st.sampled_from(METRICS))
    X = fitting(awkward(draw(st.sampled_from(AWKWARD)), *shape, draw(st.integers(0, 999))), metric)
    if metric == "precomputed":
        X = broken_triangles(X, X[:n_rows])
    data = open_data(X[:n_rows], metric, params, THREADS)
    return (data, data.meet(X[n_rows:], THREADS)) if n_new else data


def fitting_builders(data):
    count = 1 + data.fits_boxes + isinstance(data.distance_kernel, Euclidean)
    return [scanned_index, boxed_index, prefiltered_index][:count]


def indexes(data):
    return [build(data, THREADS) for build in fitting_builders(data)]


def reduced_matrix(data, new=None):
    """From each row, or each new row, to each row of the dataset."""
    rows = data if new is None else new
    if isinstance(data.distance_kernel, Euclidean):
        gaps = rows.coordinates(THREADS)[:, None] - data.coordinates(THREADS)
        return np.cumsum(gaps * gaps, axis=2)[:, :, -1]
    D = np.empty((len(rows), len(data)))
    fill_distances(rows.distance_kernel, data.packed(THREADS), rows.packed(THREADS), 0, len(D), D)
    return D
