"""k-means, straight from its definition."""

from fractions import Fraction

import numpy as np


def squared_distances(X, centers):
    """Summed feature by feature, in float64."""
    X, centers = np.asarray(X, float), np.asarray(centers, float)
    return sum((X[:, None, feature] - centers[None, :, feature]) ** 2 for feature in range(X.shape[1]))


def nearest(X, centers):
    return squared_distances(X, centers).argmin(axis=1)


def mean(X, weights):
    """The correctly rounded mean."""
    weights = [Fraction(weight) for weight in weights.tolist()]
    sums = (sum(w * Fraction(x) for w, x in zip(weights, column, strict=True)) for column in X.T.tolist())
    return [float(total / sum(weights)) for total in sums]


def refill(X, labels, errors, k):
    """Each empty cluster takes the farthest row, with its copies, that isn't all that its cluster has."""
    for empty in np.setdiff1d(np.arange(k), labels):
        for row in np.argsort(-errors, kind="stable"):
            copies = (X[row] == X).all(axis=1)
            if copies.sum() < (labels == labels[row]).sum():
                labels[copies] = empty
                break


def lloyd(X, centers, max_iter, weights=None):
    """Return the centres and the number of rounds. Weights are positive."""
    weights = np.ones(len(X)) if weights is None else weights
    for n_iter in range(1, max_iter + 1):
        distances = squared_distances(X, centers)
        labels = distances.argmin(axis=1)
        refill(X, labels, distances.min(axis=1), len(centers))
        used = np.unique(labels)
        previous, centers = (
            centers[used],
            np.array([mean(X[labels == j], weights[labels == j]) for j in used]),
        )
        if np.array_equal(previous, centers):
            return centers, n_iter
    return centers, max_iter


def greedy_kmeans_plus_plus(X, weights, k, random, pool_size=None):
    """With a pool, candidates for later steps are drawn early and thinned by rejection."""

    def draw(potentials, count):
        cumulative = np.cumsum(potentials)
        return cumulative.searchsorted(random.random_sample(count) * cumulative[-1], side="right")

    def potentials(chosen):
        return weights * squared_distances(X, X[chosen]).min(axis=1)

    chosen, pool, n_trials = list(draw(weights, 1)), [], 2 + int(np.log(k))
    while len(chosen) < k:
        now = potentials(chosen)
        pool = [(row, bar) for row, bar in pool if now[row] > bar]
        if len(pool) < n_trials:
            n_steps = max(min(len(chosen) - 1, k - len(chosen)), 1)
            rows = draw(now, min(pool_size or n_trials, n_trials * n_steps))
            pool = [
                (row, random.random_sample() * now[row] if i >= n_trials else 0) for i, row in enumerate(rows)
            ]
        candidates, pool = [row for row, _ in pool[:n_trials]], pool[n_trials:]
        chosen.append(min(candidates, key=lambda candidate: potentials([*chosen, candidate]).sum()))
    return X[chosen]


def mini_batch_step(X, weights, centers, masses):
    """Move each centre to the mean of all rows that it has been given, in place. Return the batch's inertia."""
    squared = squared_distances(X, centers)
    labels = squared.argmin(axis=1)
    for j in np.unique(labels[weights > 0]):
        batch_mean, before = np.array(mean(X[labels == j], weights[labels == j])), masses[j]
        masses[j] += weights[labels == j].sum()
        centers[j] = batch_mean + (centers[j] - batch_mean) * (before / masses[j])
    return squared.min(axis=1) @ weights


def mini_batch(X, centers, size, n_steps, random):
    """Return the centres after some random batches, with no reassignment. One that has no row takes a far one."""
    centers, masses = np.array(centers, float), np.zeros(len(centers))
    for _ in range(n_steps):
        mini_batch_step(X[(random.random_sample(size) * len(X)).astype(int)], np.ones(size), centers, masses)
    while len(empty := np.setdiff1d(np.arange(len(centers)), labels := nearest(X, centers))):
        refill(X, labels, squared_distances(X, centers).min(axis=1), len(centers))
        for j in np.intersect1d(empty, labels):
            centers[j] = X[labels == j][0]
        centers = centers[np.unique(labels)]
    return centers


def corners(X, k=2, random_state=None):
    """A start for a split that depends only on the set of rows."""
    return np.array([X.min(axis=0), X.max(axis=0)], float)


def bisect(X, k, max_iter, by_size=False):
    """Return each cluster's rows and centre. Every split starts from `corners`."""
    X = np.asarray(X, float)

    def priority(cluster):
        error = squared_distances(X[cluster[0]], [cluster[1]]).sum()
        return len(cluster[0]) if by_size and error else error

    clusters = [(np.arange(len(X)), mean(X, np.ones(len(X))))]
    while len(clusters) < k:
        position = np.argmax(list(map(priority, clusters)))
        rows = clusters[position][0]
        centers, _ = lloyd(X[rows], corners(X[rows]), max_iter)
        sides = nearest(X[rows], centers)
        clusters[position : position + 1] = [(rows[sides == side], centers[side]) for side in (0, 1)]
    return clusters
