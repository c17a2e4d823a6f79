"""Rows with known clusters. Each function returns the rows and their labels."""

import numpy as np


def groups(centers, n_each=60, seed=0):
    labels = np.repeat(np.arange(len(centers)), n_each)
    return np.array(centers, float)[labels] + np.random.default_rng(seed).normal(
        size=(len(labels), len(centers[0]))
    ), labels


def triangle(n_each=60):
    return groups([[0, 0], [7, 2], [2, 8]], n_each)


def rings(n_each=200):
    random, labels = np.random.default_rng(0), np.repeat([0, 1], n_each)
    angles, radii = (
        random.uniform(0, 2 * np.pi, len(labels)),
        1 + 2 * labels + 0.1 * random.normal(size=len(labels)),
    )
    return np.column_stack([np.cos(angles), np.sin(angles)]) * radii[:, None], labels


def tee():
    """Two long clusters, one of which ends near the middle of the other."""
    X, labels = groups([[0, 0], [0, 0]], 200)
    return np.where(labels[:, None], X * [1, 4] + [0, 11], X * [6, 0.5]), labels
