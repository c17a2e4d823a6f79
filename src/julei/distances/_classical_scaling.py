"""Give coordinates to rows of which only distances are known."""

import numpy as np

from julei._backends.arrays import Array, Floats

LANDMARKS = 300


def scale_classically(distances: Floats, landmarks: Array, n_axes: int) -> Floats:
    """Lay out the landmark rows by classical scaling, and position each row by its distances to them.

    There are from 1 to `n_axes` axes, as many as the distances fill.
    """
    unit = distances.max() or 1.0
    products = -np.square(distances / unit) / 2
    products -= products[landmarks].mean(axis=0)
    products -= products.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(products[landmarks])
    axes = np.flatnonzero(values > 1e-9)[::-1][:n_axes]  # the rest are negative, or only rounding
    if not len(axes):
        return np.zeros((len(distances), 1))
    return np.asarray(products @ vectors[:, axes] / np.sqrt(values[axes]) * unit)
