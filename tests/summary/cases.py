"""Clusterings, and metrics to measure them with."""

import numpy as np
from hypothesis import strategies as st

from tests.samples import blobs, tables

WITH_MEAN = [
    ("euclidean", {}),
    ("euclidean", {"w": [2, 0, 0.5]}),
    ("sqeuclidean", {}),
    ("manhattan", {}),
    ("chebyshev", {}),
    ("minkowski", {"p": 3}),
    ("minkowski", {"p": 0.5}),
    ("cosine", {}),
    ("correlation", {}),
    ("mahalanobis", {"VI": np.array([[2, 1, 0], [1, 2, 0], [0, 0, 1.0]])}),
    ("haversine", {}),
]
WITHOUT_MEAN = [("hamming", {}), ("jaccard", {})]


def nearest_row_labels(X, k):
    """Label each row by the nearest of the first k."""
    return np.argmin([np.square(X - row, dtype=float).sum(axis=1) for row in X[:k]], axis=0)


def clustering_for(metric, n_rows=70, k=6):
    """Return rows that suit the metric, and labels that follow them but for a single row and a stray one."""
    X = blobs(n_rows, 3, 4, spread=2.0)
    labels = nearest_row_labels(X, k)
    labels[-2:] = k, 0
    if metric == "haversine":
        X = np.tanh(X[:, :2] / 4) * [1.5, 3]
    if metric in dict(WITHOUT_MEAN):
        X = np.round(np.hstack([X, X**2 / 4]) / 2)
    return X, labels


def broken_triangle(n_rows):
    """Return a symmetric matrix of dissimilarities that is far from a metric."""
    upper = np.triu(np.random.default_rng(0).exponential(size=(n_rows, n_rows)) ** 3, 1)
    return upper + upper.T


@st.composite
def clusterings(draw):
    """Awkward rows with 2 to n - 1 labels, which follow the rows or don't."""
    X = draw(tables().filter(lambda X: len(X) > 2))
    k = min(draw(st.sampled_from([2, 3, 4, 5, 17, 60])), len(X) - 1)
    labels = np.random.default_rng(draw(st.integers(0, 99))).integers(k, size=len(X))
    if draw(st.booleans()):
        labels = nearest_row_labels(X, k)
    labels[:2] = 0, 1
    return X, labels
