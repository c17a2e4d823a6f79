"""Distances between two rows, straight from their definitions."""

import itertools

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


def gower(X, Y, fitted, categorical=(), weights=None):
    """For lists of rows, with ranks in place of ordered categories and None for a missing cell."""

    def term(u, a, b):
        seen = [row[u] for row in fitted if row[u] is not None]
        if u in categorical or len(set(seen)) < 2:
            return float(a != b)
        return abs(a - b) / (max(seen) - min(seen))

    def distance(x, y):
        w = np.ones(len(x)) if weights is None else weights
        shared = [u for u in range(len(x)) if x[u] is not None and y[u] is not None and w[u] > 0]
        return (
            sum(w[u] * term(u, x[u], y[u]) for u in shared) / sum(w[u] for u in shared) if shared else np.nan
        )

    return np.array([[distance(x, y) for y in Y] for x in X])


def vdm(cells, labels, a, b, p):
    def frequency(label, value):
        among = [y for cell, y in zip(cells, labels, strict=True) if cell == value and cell is not None]
        return (among or list(labels)).count(label) / len(among or labels)

    return sum(abs(frequency(label, a) - frequency(label, b)) ** p for label in set(labels))


def minkovdm(X, Y, fitted, labels, categorical, p, weights):
    def term(u, a, b):
        return vdm([row[u] for row in fitted], labels, a, b, p) if u in categorical else abs(a - b) ** p

    return np.array(
        [[sum(w * term(u, x[u], y[u]) for u, w in enumerate(weights)) ** (1 / p) for y in Y] for x in X]
    )


def broken_triangles(D):
    """By how much each (i, via, j) of three distinct rows breaks the triangle inequality, if it does."""
    triples = itertools.permutations(range(len(D)), 3)
    return {(i, k, j): D[i, j] - (D[i, k] + D[k, j]) for i, k, j in triples if D[i, j] > D[i, k] + D[k, j]}
