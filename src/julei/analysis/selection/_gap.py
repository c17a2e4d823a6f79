"""The inertia of any clustering, and the gap statistic (Tibshirani, Walther and Hastie, 2001)."""

import math
import warnings
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from julei._backends.arrays import Array, Floats

_N_REFERENCES = 5
_MAX_ROWS = 5_000  # of a reference


def inertia(X: Array, labels: Array) -> float:
    """Return the sum of the rows' squared distances from their clusters' means."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    columns = (np.subtract(column, column[0], dtype=np.float64) for column in X.T)
    return float(sum(np.square(each - (np.bincount(labels, each) / sizes)[labels]).sum() for each in columns))


def inertia_share(X: Array, labels: Array) -> float:
    """Return the inertia of a sample as a share of that of one cluster."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    centered = X - X.mean(axis=0, dtype=np.float64)
    centered /= np.abs(centered).max() or 1
    sums = sparse.csr_array((np.ones(len(X)), (labels, np.arange(len(X))))) @ centered
    between, total = (np.square(sums).sum(axis=1) / sizes).sum(), np.square(centered).sum()
    return round(float(1 - between / (total or 1)), 6)


def uniform_references(X: Array, random: np.random.RandomState) -> list[Floats]:
    """Draw tables that fill the rows' box along their principal axes evenly."""
    sample = X[random.permutation(len(X))[:_MAX_ROWS]].astype(np.float64)
    center = sample.mean(axis=0)
    axes = np.linalg.svd(sample - center, full_matrices=False)[2]
    scores = (sample - center) @ axes.T
    low, high = scores.min(axis=0), scores.max(axis=0)
    return [center + random.uniform(low, high, scores.shape) @ axes for _ in range(_N_REFERENCES)]


def gap(model: Any, mean_square: float, references: list[Floats]) -> tuple[float, float]:
    """Return by how much the logarithm of a row's inertia is below that in the references, and its standard error."""
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            squares = [inertia(X, clone(model).fit_predict(X)) / len(X) for X in references]
    except ValueError:  # the estimator's settings are bound to the real rows, or k exceeds a reference's
        return math.nan, math.nan
    if min(mean_square, *squares) == 0:
        return math.nan, math.nan
    logarithms = np.log(squares)
    error = logarithms.std() * math.sqrt(1 + 1 / len(references))
    return float(logarithms.mean() - math.log(mean_square)), float(error)
