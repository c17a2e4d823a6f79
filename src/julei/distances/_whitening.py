"""The linear map under which Mahalanobis distances are Euclidean."""

from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats, middle
from julei._backends.threads import split
from julei.distances._embeddings import Whitened


def whitening(X: Array, VI: Any, V: Any) -> Whitened:
    """Return the map for an inverse covariance `VI`, a covariance `V`, or else the rows' own covariance."""
    if VI is not None and V is not None:
        raise ValueError("Give the mahalanobis metric either V or its inverse VI, not both.")
    n_features = X.shape[1]
    origin = np.array([middle(column) for column in X.T], np.float64)
    units = np.ones(n_features)
    if VI is not None:
        matrix, fault = _given(VI, "VI", n_features), "VI must be positive semidefinite."
    elif V is not None:
        matrix, fault = _given(V, "V", n_features), "V must be positive definite."
    else:
        units = np.ldexp(1.0, np.frexp(np.maximum(X.max(axis=0) - origin, origin - X.min(axis=0)))[1])
        matrix = _covariance(X, origin, units)
        fault = (
            "The covariance of X is singular, so it has no Mahalanobis distance: a column is constant or "
            "follows from others, or there are no more rows than columns. Drop such columns, or pass VI."
        )
    # With a unit diagonal, what counts as singular doesn't depend on the columns' units.
    spreads = np.sqrt(np.abs(matrix.diagonal()))
    spreads[spreads == 0] = 1
    variances, axes = np.linalg.eigh(matrix / np.outer(spreads, spreads))
    rounding = 8 * n_features * np.finfo(float).eps * variances[-1]
    if variances[0] < -rounding or (VI is None and variances[0] <= rounding):
        raise ValueError(fault)
    if VI is not None:
        axes = axes.T * np.sqrt(variances.clip(0))[:, None] * spreads
    else:
        axes = axes.T / np.sqrt(variances)[:, None] / spreads / units
    return Whitened(origin, np.ascontiguousarray(axes))


def _given(value: Any, name: str, n_features: int) -> Floats:
    matrix = np.atleast_2d(np.array(value, np.float64))
    if matrix.shape != (n_features, n_features) or not np.isfinite(matrix).all():
        raise ValueError(f"{name} must be finite, with a row and a column for each of {n_features} columns.")
    return np.asarray((matrix + matrix.T) / 2)


def _covariance(X: Array, origin: Floats, units: Floats) -> Floats:
    sums, products = np.zeros(X.shape[1]), np.zeros((X.shape[1], X.shape[1]))
    for start, stop in split(len(X), 1 + 2**18 // X.shape[1]):
        block = (X[start:stop] - origin) / units
        sums += block.sum(axis=0)
        products += np.einsum("ij,ik->jk", block, block)
    return (products - np.outer(sums, sums) / len(X)) / max(1, len(X) - 1)
