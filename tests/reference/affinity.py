"""Affinity propagation, by the equations of Frey and Dueck."""

import numpy as np


def exemplars(S, damping, n_iter):
    """Return the rows that are their own exemplars after some iterations."""
    R, A, n = np.zeros_like(S), np.zeros_like(S), len(S)
    for _ in range(n_iter):
        rivals = np.column_stack([np.delete(A + S, k, axis=1).max(axis=1) for k in range(n)])
        R = damping * R + (1 - damping) * (S - rivals)
        positive = np.maximum(R, 0) * (1 - np.eye(n))
        new = np.minimum(0, R.diagonal() + positive.sum(axis=0) - positive)
        np.fill_diagonal(new, positive.sum(axis=0))
        A = damping * A + (1 - damping) * new
    return np.flatnonzero((A + R).diagonal() > 0)
