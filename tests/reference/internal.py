"""Cluster statistics and internal indices, straight from their definitions and the full matrix of distances."""

import numpy as np

from tests.reference.distances import pairwise

ON_SPHERE = ("cosine", "correlation", "haversine")


def members(labels):
    return [np.flatnonzero(np.asarray(labels) == label) for label in np.unique(labels)]


def matrix(X, metric="euclidean", **params):
    X = np.asarray(X, float)
    if metric == "euclidean" and not params:
        return np.sqrt(np.cumsum((X[:, None] - X) ** 2, axis=2)[:, :, -1])
    return X if metric == "precomputed" else pairwise(X, None, metric, **params) * (1 - np.eye(len(X)))


def blocks(D, labels):
    return [[D[np.ix_(first, second)] for second in members(labels)] for first in members(labels)]


def linkage(D, labels, kind):
    fold = {"single": np.min, "complete": np.max, "average": np.mean}[kind]
    table = np.array([[fold(block) for block in line] for line in blocks(D, labels)])
    return table * (1 - np.eye(len(table)))


def thresholds(D, labels, definition):
    def of(block):
        if (size := len(block)) == 1:
            return 0.0
        others = block[~np.eye(size, dtype=bool)].reshape(size, size - 1)
        return {
            "diameter": others.max(),
            "nearest": others.min(axis=1).max(),
            "sample_mean": others.mean(axis=1).max(),
            "pair_mean": others.mean(),
        }[definition]

    return np.array([of(D[np.ix_(rows, rows)]) for rows in members(labels)])


def mean(X, metric="euclidean"):
    if metric not in ON_SPHERE:
        return X.mean(axis=0)
    if metric == "haversine":
        north, east = X.T
        x, y, z = np.mean([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)], axis=1)
        return np.array([np.arctan2(z, np.hypot(x, y)), np.arctan2(y, x)])
    X = X - X.mean(axis=1, keepdims=True) if metric == "correlation" else X
    direction = (X / np.linalg.norm(X, axis=1, keepdims=True)).sum(axis=0)
    return direction / np.linalg.norm(direction)


def _centered(X, metric):
    """A plain mean far from the origin has few digits left."""
    X = np.asarray(X, float)
    return X if metric in ON_SPHERE else X - np.sort(X, axis=0)[len(X) // 2]


def silhouette_samples(X, labels, metric="euclidean", **params):
    D, clusters, values = matrix(X, metric, **params), members(labels), np.zeros(len(labels))
    for own in clusters:
        for row in own if len(own) > 1 else []:
            a = D[row, own].sum() / (len(own) - 1)
            b = min(D[row, other].mean() for other in clusters if other is not own)
            values[row] = (b - a) / max(a, b) if max(a, b) else 0
    return values


def silhouette_score(X, labels, metric="euclidean", **params):
    return silhouette_samples(X, labels, metric, **params).mean()


def _ratio(apart, wide):
    return apart / wide if wide else np.inf if apart else 0.0


def dunn_score(X, labels, metric="euclidean", **params):
    D, labels = matrix(X, metric, **params), np.asarray(labels)
    return _ratio(D[labels[:, None] != labels].min(), D[labels[:, None] == labels].max())


def davies_bouldin_score(X, labels, metric="euclidean", scatter="centroid", **params):
    parts = [_centered(X, metric)[rows] for rows in members(labels)]
    means = [mean(part, metric) for part in parts]
    if scatter == "centroid":
        s = np.array(
            [pairwise([mu], part, metric, **params).mean() for mu, part in zip(means, parts, strict=True)]
        )
    else:
        s = thresholds(matrix(X, metric, **params), labels, "pair_mean")
    between = matrix(means, metric, **params) + np.diag(np.full(len(s), np.inf))
    return ((s[:, None] + s) / between).max(axis=1).mean() if between.all() else np.inf


def calinski_harabasz_score(X, labels, metric="euclidean", **params):
    X, clusters, between, within = _centered(X, metric), members(labels), 0, 0
    for rows in clusters:
        mu = mean(X[rows], metric)
        between += len(rows) * pairwise([mu], [mean(X, metric)], metric, **params)[0, 0] ** 2
        within += (pairwise([mu], X[rows], metric, **params) ** 2).sum()
    return _ratio(between / (len(clusters) - 1), within / (len(X) - len(clusters)))
