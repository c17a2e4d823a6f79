"""k-medoids, straight from its definition, on a matrix of distances."""

import numpy as np


def cost(D, medoids, weights=1.0):
    return (weights * D[:, medoids].min(axis=1)).sum()


def swap_costs(D, medoids, weights=1.0):
    """Return the cost with each medoid (a row) replaced by each candidate (a column)."""
    weights = np.broadcast_to(weights, len(D))
    without = [np.delete(D[:, medoids], j, axis=1).min(axis=1, initial=np.inf) for j in range(len(medoids))]
    return np.array([(weights[:, None] * np.minimum(D, rest[:, None])).sum(axis=0) for rest in without])


def min_cost_within_a_swap(D, medoids, weights=1.0):
    """A row of weight 0 is absent, and so no candidate."""
    return swap_costs(D, medoids, weights)[:, np.broadcast_to(weights, len(D)) > 0].min()
