"""DBSCAN, straight from its definition, on a full matrix of distances."""

import numpy as np
from scipy.sparse.csgraph import connected_components


def core_labels(D, eps, min_samples, weights=None):
    """Number the core rows' components by their first rows. Other rows get -1."""
    weights = np.ones(len(D)) if weights is None else weights
    near = (eps >= D) | np.eye(len(D), dtype=bool)
    cores = np.flatnonzero((near @ weights >= min_samples) & (weights > 0))
    labels = np.full(len(D), -1)
    labels[cores] = connected_components(near[np.ix_(cores, cores)], directed=False)[1]
    return labels


def attach(D, eps, cores, border="first", rows=None):
    """Label each line of D by the core columns in reach. A tie goes to the cluster that has the least row."""
    least = {c: min(rows[cores == c].tolist()) if rows is not None else c for c in set(cores) - {-1}}

    def label(line):
        reach = np.flatnonzero((line <= eps) & (cores >= 0))
        if border == "first":
            return min(cores[reach], default=-1)
        return min(cores[reach[line[reach] == line[reach].min(initial=np.inf)]], key=least.get, default=-1)

    return np.array([label(line) for line in D])


def dbscan(D, eps, min_samples, weights=None, border="first", rows=None):
    """Return the labels and the core rows."""
    cores = core_labels(D, eps, min_samples, weights)
    return np.where(cores >= 0, cores, attach(D, eps, cores, border, rows)), np.flatnonzero(cores >= 0)


def knee(D, min_samples):
    curve = np.sort(np.sort(D, axis=1)[:, max(2, min_samples) - 1])
    curve = curve[curve > 0]
    if len(curve) == 0:
        return 0.0
    height = min(curve[-1], 100 * curve[(len(curve) - 1) // 2])
    return curve[np.argmax(np.arange(1, len(curve) + 1) / len(curve) - curve / height)]
