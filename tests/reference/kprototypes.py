"""k-prototypes, straight from its definition. A table is floats with NaN for missing cells, its numbers first."""

import numpy as np

from tests.reference.kmeans import mean


def distances(X, prototypes, n_numbers, gamma):
    gaps = np.nan_to_num(X[:, None] - prototypes)
    squares = sum(gaps[:, :, column] ** 2 for column in range(n_numbers))
    return squares + gamma * np.count_nonzero(gaps[:, :, n_numbers:], axis=2)


def prototype(X, weights, n_numbers, otherwise):
    """The means, and the lowest of the heaviest categories; or `otherwise`, in a column with no value."""
    result = np.full(X.shape[1], otherwise, float)
    for column, cells in enumerate(X.T):
        values, shares = cells[counts := ~np.isnan(cells) & (weights > 0)], weights[counts]
        if len(values) and column < n_numbers:
            result[column] = mean(values[:, None], shares)[0]
        elif len(values):
            result[column] = max(np.unique(values), key=lambda value: shares[values == value].sum())
    return result


def fit(X, start, n_numbers, gamma, weights=None, max_iter=100):
    """Return the attributes of a fit. An empty cluster moves to the farthest row, or else is dropped."""
    X, is_empty = np.asarray(X, float), np.isnan(X).all(axis=1)
    weights = np.where(is_empty, 0, 1.0 if weights is None else weights)
    typical = prototype(X, weights, n_numbers, np.nan)
    prototypes, costs, previous = np.where(np.isnan(start), typical, start), [], None
    while True:
        D = distances(X, prototypes, n_numbers, gamma)
        labels, errors = D.argmin(axis=1), np.where(weights > 0, D.min(axis=1), 0)
        if len(empty := np.setdiff1d(range(len(prototypes)), labels[weights > 0])):
            if errors.any():
                prototypes[empty[0]] = np.where(np.isnan(X), typical, X)[errors.argmax()]
            else:
                prototypes = np.delete(prototypes, empty, axis=0)
            previous = None
            continue
        costs.append(weights @ errors)
        if len(costs) > max_iter or np.array_equal(labels[weights > 0], previous):
            labels[is_empty] = -1
            return {
                "cluster_centroids_": prototypes,
                "labels_": labels,
                "epoch_costs_": costs,
                "cost_": costs[-1],
            }
        previous = labels[weights > 0]
        prototypes = np.array(
            [prototype(X, weights * (labels == j), n_numbers, typical) for j in range(len(D.T))]
        )
