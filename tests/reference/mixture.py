"""Expectation–maximisation, with every covariance as a matrix and every responsibility held at once."""

import numpy as np
from scipy.special import logsumexp


def as_matrices(values, covariance_type, k, d):
    if covariance_type in ("full", "tied"):
        return np.broadcast_to(values, (k, d, d))
    return np.reshape(values, (k, -1, 1)) * np.eye(d)


def log_joint(X, weights, means, roots):
    """Return the logarithm of weight × density for each row and component. R Rᵀ is a precision."""
    whitened = (np.asarray(X, float) - means[:, None]) @ roots
    constants = np.linalg.slogdet(roots)[1] - means.shape[1] * np.log(2 * np.pi) / 2
    with np.errstate(divide="ignore"):
        return np.log(weights) + constants - np.square(whitened).sum(axis=2).T / 2


def maximize(X, responsibilities, covariance_type, reg_covar):
    """Return the weights, means and covariances, given each row's weight × responsibility."""
    masses = responsibilities.sum(axis=0)
    weights, means = masses / masses.sum(), responsibilities.T @ X / masses[:, None]
    # Add what rounding left.
    means += np.einsum("nk,knd->kd", responsibilities, X - means[:, None]) / masses[:, None]
    steps = X - means[:, None]
    full = np.einsum("nk,kni,knj->kij", responsibilities / masses, steps, steps) + np.diag(reg_covar)
    variances = np.einsum("kii->ki", full)
    tied = np.einsum("k,kij->ij", weights, full)
    covariances = {"full": full, "tied": tied, "diag": variances, "spherical": variances.mean(axis=1)}
    return weights, means, covariances[covariance_type]


def fit(X, model, reg_covar, sample_weight=None):
    """Return the attributes after `model.max_iter` iterations from the model's given start."""
    X, kind, weights, means = (
        np.asarray(X, float),
        model.covariance_type,
        model.weights_init,
        model.means_init,
    )
    counts = np.ones(len(X)) if sample_weight is None else sample_weight
    precisions, likelihoods = as_matrices(model.precisions_init, kind, *means.shape), []
    for number in range(1, model.max_iter + 1):
        joint = log_joint(X, weights, means, np.linalg.cholesky(precisions))
        scores = logsumexp(joint, axis=1)
        likelihoods.append(np.average(scores, weights=counts))
        responsibilities = counts[:, None] * np.exp(joint - scores[:, None])
        weights, means, covariances = maximize(X, responsibilities, kind, reg_covar)
        if number < model.max_iter:
            precisions = np.linalg.inv(as_matrices(covariances, kind, *means.shape))
    return {"weights_": weights, "means_": means, "covariances_": covariances, "lower_bounds_": likelihoods}


def step_with_missing(X, counts, weights, means, covariances):
    """Return each row's log of weight × density, and the next weights, means and covariance matrices."""
    (n, d), k = X.shape, len(weights)
    joint, filled, spreads = np.empty((n, k)), np.empty((k, n, d)), np.empty((k, n, d, d))
    for i, j in np.ndindex(n, k):
        has = ~np.isnan(X[i])
        block, step = covariances[j][has][:, has], (X[i] - means[j])[has]
        slopes = np.linalg.solve(block, covariances[j][has]).T
        exponent = step @ np.linalg.solve(block, step) + np.linalg.slogdet(2 * np.pi * block)[1]
        joint[i, j] = np.log(weights[j]) - exponent / 2
        filled[j, i], spreads[j, i] = means[j] + slopes @ step, covariances[j] - slopes @ covariances[j][has]
    masses = counts * np.exp(joint.T - logsumexp(joint, axis=1))
    shares = masses / masses.sum(axis=1, keepdims=True)
    means = np.einsum("kn,knd->kd", shares, filled)
    steps = filled - means[:, None]
    covariances = np.einsum("kn,knij->kij", shares, steps[..., None] * steps[:, :, None] + spreads)
    return joint, masses.sum(axis=1) / masses.sum(), means, covariances
