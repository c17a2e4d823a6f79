"""Spectral clustering with dense matrices."""

import numpy as np
from scipy import linalg


def neighbor_affinities(D, k):
    """Each row links to itself and its k - 1 nearest others, the lowest on a tie."""
    links = np.zeros(D.shape)
    nearest = np.where(np.eye(len(D)), -1, D).argsort(kind="stable")[:, :k]
    np.put_along_axis(links, nearest, 1, axis=1)
    return (links + links.T) / 2


def eigenpairs(affinities, count):
    """Return the first solutions of L u = λ D u."""
    weights = affinities - np.diag(affinities.diagonal())
    degrees = np.diag(weights.sum(axis=1))
    return linalg.eigh(degrees - weights, degrees, subset_by_index=(0, count - 1))


def cluster_qr(vectors):
    pivots = linalg.qr(vectors.T, pivoting=True)[2][: vectors.shape[1]]
    left, _, right = np.linalg.svd(vectors[pivots].T)
    return np.abs(vectors @ left @ right).argmax(axis=1)
