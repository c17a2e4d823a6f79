"""Linkages straight from their definitions."""

import numpy as np


def between_rows(D, weights, sizes, method):
    """Return the linkage of every pair of clusters. A line of `weights` is one cluster's share in each row."""
    if method == "complete":
        farthest = np.array([D[shares > 0].max(axis=0) for shares in weights])
        return np.array([farthest[:, shares > 0].max(axis=1) for shares in weights])
    return weights @ D @ weights.T


def between_centers(X, weights, sizes, method):
    centers = weights.astype(np.longdouble) @ X
    distances = np.sqrt(np.square(centers[:, None] - centers).sum(axis=2))
    return distances * np.sqrt(2 / np.add.outer(1 / sizes, 1 / sizes)) if method == "ward" else distances


def replay(data, method, pairs):
    """Return each merge's linkage, and the least of any pair before it.

    `data` is the rows for Ward, centroid and median linkage, and a square matrix for the others.
    """
    measure = between_centers if method in ("ward", "centroid", "median") else between_rows
    weights, sizes, labels = np.eye(len(data)), np.ones(len(data)), np.arange(len(data))
    merged, least = [], []
    for a, b in (labels[pair] for pair in pairs):
        assert a != b
        values = measure(data, weights, sizes, method)
        np.fill_diagonal(values, np.inf)
        merged.append(values[a, b])
        least.append(values.min())
        share = 0.5 if method in ("weighted", "median") else sizes[a] / (sizes[a] + sizes[b])
        weights[a], sizes[a] = share * weights[a] + (1 - share) * weights[b], sizes[a] + sizes[b]
        labels[labels == b] = a
        labels[labels > b] -= 1
        weights, sizes = np.delete(weights, b, axis=0), np.delete(sizes, b)
    return np.array(merged, float), np.array(least, float)


def connected_linkage(X, graph, method):
    """Merge the closest two clusters that an edge joins. For single, complete, Ward and centroid linkage."""
    D, joined = np.linalg.norm(X[:, None] - X, axis=2), (graph + graph.T) != 0
    clusters, Z = {row: [row] for row in range(len(X))}, []

    def between(a, b):
        if method in ("single", "complete"):
            return (np.min if method == "single" else np.max)(D[np.ix_(a, b)][joined[np.ix_(a, b)]])
        factor = 2 * len(a) * len(b) / (len(a) + len(b)) if method == "ward" else 1
        return np.sqrt(factor) * np.linalg.norm(X[a].mean(axis=0) - X[b].mean(axis=0))

    while len(clusters) > 1:
        height, i, j = min(
            (between(a, b), i, j)
            for i, a in clusters.items()
            for j, b in clusters.items()
            if i < j and joined[np.ix_(a, b)].any()
        )
        union = clusters[len(X) + len(Z)] = clusters.pop(i) + clusters.pop(j)
        Z.append([i, j, height, len(union)])
    return np.array(Z)
