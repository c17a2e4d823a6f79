"""Which fits may be compared by BIC.

The likelihood has no upper bound: a component gains without limit by closing in on a few rows that happen to lie
near a point or a plane. BIC assumes many rows for each estimate, and can't charge for that. So a component is
*degenerate* if it collapsed, or if its covariance has under twice the rows that keep it from being singular.
"""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.mixture._factors import factorize
from julei.mixture._model import MODELS, CovarianceType, Mixture
from julei.mixture._regularization import Regularizer

_MARGIN = 2


def candidates(k: int, d: int, n_rows: float) -> list[CovarianceType]:
    """Return the distinct models for which there may be enough rows, in mclust's order. "EII" is always one."""
    codes = [code for code in MODELS if (k > 1 or "V" not in code) and (d > 1 or code.endswith("II"))]
    kinds = [MODELS[code] for code in codes]
    return [kind for kind in kinds if _has_enough_rows(kind, np.full(k, n_rows / k), d).all()] or kinds[:1]


def degenerate(mixture: Mixture, regularizer: Regularizer, n_rows: float) -> Array:
    """Return a mask of the degenerate components."""
    has_enough = _has_enough_rows(regularizer.kind, n_rows * mixture.weights, mixture.means.shape[1])
    return np.asarray(~has_enough | regularizer.collapsed(mixture))


def repaired(mixture: Mixture, is_degenerate: Array) -> Mixture:
    """Give the degenerate components the others' mean covariance, with which they gain only by their places."""
    if len(mixture.covariances) == 1 or not is_degenerate.any():
        return mixture
    covariances, is_sound = mixture.covariances.copy(), ~is_degenerate
    covariances[is_degenerate] = np.average(covariances[is_sound], 0, mixture.weights[is_sound])
    return mixture._replace(covariances=covariances, factors=factorize(covariances, Threads(1))[0])


def _has_enough_rows(kind: CovarianceType, counts: Floats, d: int) -> Array:
    """A mean takes one row, a variance one more, and a matrix d more."""
    shared = d if kind.has_matrices else 1
    own = 1 if kind.code == "VEE" else shared
    has_own = counts >= _MARGIN * (1 + own) * ("V" in kind.code)
    return np.asarray(has_own & (counts.sum() >= _MARGIN * (len(counts) + shared)))
