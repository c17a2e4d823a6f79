"""OPTICS by its definition, from a matrix of distances in which infinity stands for none."""

import numpy as np


def optics(D, min_samples, max_eps=np.inf):
    D, n = np.where(max_eps >= D, D, np.inf), len(D)
    cores = np.partition(D, min_samples - 1)[:, min_samples - 1]
    reachability, predecessor, ordering = np.full(n, np.inf), np.full(n, -1), []
    is_waiting = np.ones(n, bool)
    for _ in range(n):
        ordering.append(row := np.flatnonzero(is_waiting)[reachability[is_waiting].argmin()])
        is_waiting[row] = False
        offers = np.maximum(D[row], cores[row])
        is_better = is_waiting & (offers < reachability)
        reachability[is_better], predecessor[is_better] = offers[is_better], row
    return {
        "ordering_": np.array(ordering),
        "core_distances_": cores,
        "reachability_": reachability,
        "predecessor_": predecessor,
    }
