"""Searches in a full matrix of distances. A tie goes to the lowest row."""

import numpy as np


def nearest(D, k):
    rows = np.argsort(D, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(D, rows, axis=1), rows


def nearest_others(D, k):
    return nearest(np.where(np.eye(len(D), dtype=bool), np.inf, D), k)


def closest_foreign_pair(D, labels):
    foreign = np.where(labels[:, None] != labels, D, np.inf)
    i, j = np.unravel_index(foreign.argmin(), D.shape)
    return foreign[i, j], i, j


def mutual_reachability(D, cores):
    return np.maximum(D, np.maximum.outer(cores, cores))


def spanning_tree(D):
    """Prim's algorithm, with edges ordered by weight, lower row, higher row. Returns the pairs in that order."""
    rows = np.arange(len(D))
    weights, partners, outside, edges = D[0].copy(), np.zeros(len(D), int), rows[1:], []
    while len(outside):
        low, high = np.minimum(outside, partners[outside]), np.maximum(outside, partners[outside])
        best = np.lexsort((high, low, weights[outside]))[0]
        row = outside[best]
        edges.append((weights[row], low[best], high[best]))
        outside = np.delete(outside, best)
        closer = (D[row] < weights) | ((D[row] == weights) & (row < partners))
        weights[closer], partners[closer] = D[row, closer], row
    return [(i, j) for _, i, j in sorted(edges)]
