"""Two ways from a spectral embedding to labels, besides k-means. Each gives a cluster for each column at most."""

import numpy as np
from scipy import linalg

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import is_lower

_MAX_ITERATIONS = 30


def cluster_qr(embedding: Floats) -> Array:
    """Rotate the rows that a pivoted QR picks towards the axes (Damle, Minden and Ying, 2019)."""
    pivots = linalg.qr(embedding.T, mode="r", pivoting=True)[1][: embedding.shape[1]]
    return np.asarray(np.abs(embedding @ linalg.polar(embedding[pivots].T)[0]).argmax(axis=1))


def discretize(embedding: Floats, random: np.random.RandomState) -> Array:
    """Alternate between the nearest partition and the rotation that fits it best (Yu and Shi, 2003)."""
    n_rows, k = embedding.shape
    directions = _unit_rows(_unit_rows(embedding.T).T)
    axes, overlaps = [directions[random.randint(n_rows)]], np.zeros(n_rows)
    while len(axes) < k:  # the first axes are rows that are nearly orthogonal
        overlaps += np.abs(directions @ axes[-1])
        axes.append(directions[overlaps.argmin()])
    rotation, best = np.transpose(axes), 0.0
    for _ in range(_MAX_ITERATIONS):
        labels: Array = (directions @ rotation).argmax(axis=1)
        sums = np.array([np.bincount(labels, column, k) for column in directions.T])
        rotation = linalg.polar(sums)[0]
        before, best = best, float((rotation * sums).sum())
        if not is_lower(before, best):
            break
    return labels


def _unit_rows(rows: Floats) -> Floats:
    lengths = np.linalg.norm(rows, axis=1, keepdims=True)
    return np.asarray(rows / np.where(lengths > 0, lengths, 1))
