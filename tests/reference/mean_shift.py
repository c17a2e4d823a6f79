"""Mean shift by its definition, one seed after another."""

import numpy as np


def lengths(differences):
    return np.sqrt((differences**2).sum(axis=-1))


def climb(X, point, bandwidth, max_iter):
    for n_iter in range(max_iter + 1):
        near = X[lengths(X - point) <= bandwidth]
        if not len(near):
            return 0, point, n_iter
        before, point = point, near.mean(axis=0)
        if lengths(point - before) <= 1e-3 * bandwidth:
            break
    return len(near), tuple(point), n_iter


def fit(X, seeds, bandwidth, max_iter=300, cluster_all=True):
    ends, centers = [climb(X, seed, bandwidth, max_iter) for seed in seeds], np.empty((0, X.shape[1]))
    for _, point, _ in sorted((end for end in ends if end[0]), reverse=True):
        if (lengths(centers - point) > bandwidth).all():
            centers = np.vstack([centers, point])
    D = lengths(X[:, None] - centers)
    labels = np.where(cluster_all | (D.min(axis=1) <= bandwidth), D.argmin(axis=1), -1)
    return {"cluster_centers_": centers, "labels_": labels, "n_iter_": max(end[2] for end in ends)}
