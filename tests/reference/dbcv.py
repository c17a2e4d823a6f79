"""DBCV from a full matrix of distances, with Kruskal's algorithm."""

import itertools

import numpy as np
from scipy.special import logsumexp

from tests.reference import distances


def core_distances(D, power):
    logs = [logsumexp(-power * np.log(line[line > 0])) if line.any() else np.inf for line in D]
    cores = np.exp((np.log(len(D) - 1) - np.array(logs)) / power)
    return np.array([cores[np.isclose(cores, core, rtol=1e-12, atol=0)].min() for core in cores])


def kruskal(M):
    parts, edges = np.arange(len(M)), []
    for i, j in sorted(itertools.combinations(range(len(M)), 2), key=M.__getitem__):
        if parts[i] != parts[j]:
            parts[parts == parts[j]] = parts[i]
            edges.append((i, j))
    return np.array(edges)


def dbcv_score(X, labels, metric="euclidean", noise_label=None, dimension=None):
    D, cores = distances.pairwise(X, metric=metric), np.zeros(len(X))
    clusters = [np.flatnonzero(labels == label) for label in set(labels) - {noise_label}]
    clusters = [rows for rows in clusters if len(rows) > 1]
    for rows in clusters:
        cores[rows] = core_distances(D[np.ix_(rows, rows)], dimension or X.shape[1])
    M = np.maximum(D, np.maximum.outer(cores, cores))
    interiors, sparsenesses = [], []
    for rows in clusters:
        rows = np.array(sorted(rows, key=lambda row: (cores[row], *X[row])))
        edges = rows[kruskal(M[np.ix_(rows, rows)])]
        interiors.append([row for row in rows if np.sum(edges == row) > 1] or list(rows))
        inner = [edge for edge in edges if set(edge) <= set(interiors[-1])]
        sparsenesses.append(max(M[i, j] for i, j in inner or edges))
    score = 0.0
    for rows, own, sparseness in zip(clusters, interiors, sparsenesses, strict=True):
        separation = min(M[np.ix_(own, other)].min() for other in interiors if other is not own)
        if separation != sparseness:
            score += len(rows) / len(X) * (separation - sparseness) / max(separation, sparseness)
    return score
