"""Graphs as dense matrices of weights, and their modularity (Newman, 2004)."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def rank_weights(distances, k):
    """One over the geometric mean of two rows' ranks for each other, where a rank above k counts as 2k."""
    k = min(k, len(distances) - 1)
    others = np.where(np.eye(len(distances)), np.inf, distances)
    ranks = 1 + others.argsort(axis=1, kind="stable").argsort(axis=1)
    is_near = ranks <= k
    ranks = np.where(is_near, ranks, 2 * k)
    return np.where(is_near | is_near.T, 2 * k / np.sqrt(ranks * ranks.T), 0).astype(np.float32).astype(float)


def modularity(weights, labels, resolution=1):
    shares = weights / weights.sum()
    degrees = shares.sum(axis=1)
    return (shares - resolution * np.outer(degrees, degrees))[labels[:, None] == labels].sum()


def n_pieces(weights, labels):
    """Count the connected pieces of all clusters."""
    return connected_components((weights > 0) & (labels[:, None] == labels))[0]


def best_move(weights, labels, resolution):
    """The most modularity that one node gains by moving to another cluster, or to a new one."""
    moved = (
        np.where(np.arange(len(labels)) == v, c, labels)
        for v in range(len(labels))
        for c in range(labels.max() + 2)
    )
    return max(modularity(weights, each, resolution) for each in moved) - modularity(
        weights, labels, resolution
    )
