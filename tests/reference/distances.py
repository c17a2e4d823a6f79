"""Distances between two rows, straight from their definitions."""

import numpy as np


def minkowski(x, y, p=2, w=None):
    w = np.ones(len(x)) if w is None else np.asarray(w)
    if p == np.inf:
        return np.abs(x - y)[w > 0].max()
    total = np.cumsum(w * np.abs(x - y) ** p)[-1]  # in the order of the columns
    return np.sqrt(total) if p == 2 else total ** (1 / p)


def cosine(x, y):
    return np.clip(1 - (x * y).sum() / np.sqrt((x * x).sum() * (y * y).sum()), 0, 2)


def haversine(x, y):
    north, east = np.sin((x - y) / 2)
    return 2 * np.arcsin(np.sqrt(min(1, north**2 + np.cos(x[0]) * np.cos(y[0]) * east**2)))


def jaccard(x, y):
    either = np.sum((x != 0) | (y != 0))
    return np.sum((x != 0) != (y != 0)) / either if either else 0.0


METRICS = {
    "euclidean": minkowski,
    "sqeuclidean": lambda x, y: np.cumsum((x - y) ** 2)[-1],
    "manhattan": lambda x, y, w=None: minkowski(x, y, 1, w),
    "chebyshev": lambda x, y, w=None: minkowski(x, y, np.inf, w),
    "minkowski": minkowski,
    "cosine": cosine,
    "correlation": lambda x, y: cosine(x - x.mean(), y - y.mean()),
    "mahalanobis": lambda x, y, VI: np.sqrt((x - y) @ VI @ (x - y)),
    "haversine": haversine,
    "hamming": lambda x, y, w=None: np.average(x != y, weights=w),
    "jaccard": jaccard,
}


def pairwise(X, Y=None, metric="euclidean", **params):
    X = np.asarray(X, float)
    Y = X if Y is None else np.asarray(Y, float)
    return np.array([[METRICS[metric](x, y, **params) for y in Y] for x in X])
