"""Latent classes, one row and one cell at a time. A category's cells are level indices, and NaN is missing."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax, logsumexp, softmax
from scipy.stats import multivariate_normal


def as_matrices(covariances, covariance_type, k):
    if covariance_type == "diag":
        return np.array([np.diag(row) for row in covariances])
    return np.broadcast_to(covariances, (k, *np.shape(covariances)[-2:]))


def log_joint(X, start, covariance_type="diag"):
    """Return the logarithm of weight × likelihood for each row and class. `start` is a value of `init`."""
    k, categories = len(start["weights"]), start.get("probabilities", {})
    numbers = np.delete(X, list(categories), axis=1)
    result = np.tile(np.log(start["weights"]), (len(X), 1))
    for column, probabilities in categories.items():
        for row in np.flatnonzero(~np.isnan(X[:, column])):
            result[row] += np.log(probabilities[:, int(X[row, column])])
    for seen in np.unique(~np.isnan(numbers), axis=0) if numbers.size else ():
        rows = (np.isnan(numbers) != seen).all(axis=1)
        for j, matrix in (
            enumerate(as_matrices(start["covariances"], covariance_type, k)) if seen.any() else ()
        ):
            spreads = np.sqrt(matrix.diagonal()[seen])
            normal = multivariate_normal(cov=matrix[seen][:, seen] / np.outer(spreads, spreads))
            standard = (numbers[rows][:, seen] - start["means"][j, seen]) / spreads
            result[rows, j] += normal.logpdf(standard) - np.log(spreads).sum()
    return result


def adjacent_logits(counts):
    """Return the likeliest probabilities exp(a[level] + b[class] × level), given `counts[class, level]`."""
    k, size = counts.shape

    def logits(values):
        return values[:size] + np.outer(values[size:], np.arange(size))

    def loss(values):
        excess = counts.sum(axis=1, keepdims=True) * softmax(logits(values), axis=1) - counts
        gradient = np.concatenate([excess.sum(axis=0), excess @ np.arange(size)])
        return -(counts * log_softmax(logits(values), axis=1)).sum(), gradient

    return softmax(logits(minimize(loss, np.zeros(size + k), jac=True, tol=1e-10).x), axis=1)


def _moments(numbers, masses, mean, matrix, is_diagonal):
    """Return a class's new mean and covariance, and the mass behind each column."""
    if is_diagonal:
        present = masses @ ~np.isnan(numbers)
        mean = masses @ np.nan_to_num(numbers) / present
        return mean, np.diag(masses @ np.nan_to_num(numbers - mean) ** 2 / present), present
    filled, spread = numbers.copy(), np.zeros_like(matrix)
    for row, mass in zip(filled, masses, strict=True):
        lost, seen = np.isnan(row), ~np.isnan(row)
        slopes = np.linalg.solve(matrix[seen][:, seen], matrix[seen][:, lost]).T
        row[lost] = mean[lost] + slopes @ (row[seen] - mean[seen])
        spread[np.ix_(lost, lost)] += mass * (matrix[lost][:, lost] - slopes @ matrix[seen][:, lost])
    mean = masses @ filled / masses.sum()
    covariance = ((filled - mean).T * masses @ (filled - mean) + spread) / masses.sum()
    return mean, covariance, np.full(len(mean), masses.sum())


def iteration(X, start, covariance_type="diag", *, ordinal=(), prior=0, reg_covar=0):
    """Return the parameters after one iteration of EM, and the mean log-likelihood before it."""
    joint = log_joint(X, start, covariance_type)
    masses, k = softmax(joint, axis=1), joint.shape[1]
    result = {"weights": (masses.sum(axis=0) + prior) / (len(X) + k * prior), "probabilities": {}}
    for column, old in start.get("probabilities", {}).items():
        is_level = X[:, [column]] == np.arange(old.shape[1])
        counts = masses.T @ is_level + prior * is_level.sum(axis=0) / is_level.sum()
        shares = adjacent_logits(counts) if column in ordinal else counts / counts.sum(axis=1, keepdims=True)
        result["probabilities"][column] = shares
    if (numbers := np.delete(X, list(result["probabilities"]), axis=1)).size:
        is_diagonal = covariance_type == "diag"
        olds = zip(
            masses.T, start["means"], as_matrices(start["covariances"], covariance_type, k), strict=True
        )
        means, own, present = map(
            np.array, zip(*(_moments(numbers, *old, is_diagonal) for old in olds), strict=True)
        )
        if covariance_type == "tied":
            own, present = np.average(own, 0, present[:, 0])[None], present.sum(axis=0, keepdims=True)
        logarithms = np.log(own.diagonal(axis1=1, axis2=2) + reg_covar)
        typical = np.exp(np.average(logarithms, 0, present)) - reg_covar
        imaginary = prior * (1 if is_diagonal else numbers.shape[1])
        covariances = (present[:, :, None] * own + imaginary * np.diag(typical)) / (
            present[:, :, None] + imaginary
        )
        covariances += reg_covar * np.eye(numbers.shape[1])
        public = {"diag": covariances.diagonal(axis1=1, axis2=2), "tied": covariances[0], "full": covariances}
        result |= {"means": means, "covariances": public[covariance_type]}
    return result, logsumexp(joint, axis=1).mean()
