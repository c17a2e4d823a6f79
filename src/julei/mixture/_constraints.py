"""The M steps of covariances that share a volume, a shape or an orientation (Celeux and Govaert, 1995).

A covariance is λ D A Dᵀ: a volume λ, axes D, and a diagonal shape A of determinant 1. Each function takes the
components' own covariances, as matrices or as variances along some axes, with the components' shares of the rows.
It returns the likeliest covariances that keep its constraint, in the same form.
"""

import math

import numpy as np

from julei._backends.arrays import Floats
from julei._compile.jit import kernel
from julei.mixture._model import diagonals

_MAX_ITER = 100
_MIN_GAIN = 1e-14  # in the log-likelihood of a cell: less is rounding
_MIN_RATIO = 1e-12  # of the variances along two axes: turning a matrix loses any that are smaller


class Constraint:
    """The M step of one model, in one run of EM. Shared axes go on from those of the step before."""

    def __init__(self, code: str, tolerance: float) -> None:
        self._code, self._tolerance = code, tolerance  # on the log-likelihood of an average row
        self._axes: Floats | None = None

    def __call__(self, covariances: Floats, shares: Floats) -> Floats:
        if self._code[1:] == "EV":
            # Each component keeps its axes, which are matched in order of their variances.
            variances, axes = np.linalg.eigh(covariances)
            return _compose(axes, self._constrain(_floored(variances), shares))
        if self._code[1:] == "VE":
            return self._equal_axes(covariances, shares)
        return self._constrain(covariances, shares)

    def _constrain(self, covariances: Floats, shares: Floats) -> Floats:
        """Apply the code's volume and shape. The shape of a matrix takes its orientation with it."""
        volume, shape = self._code[0], self._code[1]
        if volume == "V":
            return self._equal_shapes(covariances, shares) if shape == "E" else covariances
        if shape == "V":
            volumes = _volumes(covariances)
            return _scaled(covariances, shares @ volumes / volumes)
        return _scaled(_summed(covariances, shares), np.ones(len(shares)))

    def _equal_shapes(self, covariances: Floats, shares: Floats) -> Floats:
        """Fit the shape to the volumes and the volumes to the shape, by turns."""
        volumes, cost, d = _volumes(covariances), math.inf, covariances.shape[1]
        for _ in range(_MAX_ITER):
            shape = _summed(covariances, shares / volumes)
            shape /= _volumes(shape)[0]
            inverse = np.linalg.inv(shape) if shape.ndim == 3 else 1 / shape
            volumes = (covariances * inverse).reshape(len(shares), -1).sum(axis=1) / d
            previous, cost = cost, shares @ np.log(volumes)
            if self._has_converged(previous - cost, d):
                break
        return _scaled(shape, volumes)

    def _equal_axes(self, covariances: Floats, shares: Floats) -> Floats:
        """Fit the axes to the variances along them and the variances to the axes, by turns."""
        if self._axes is None:
            self._axes = np.ascontiguousarray(np.linalg.eigh(_summed(covariances, shares)[0])[1])
        turned, cost = self._axes.T @ covariances @ self._axes, math.inf
        variances = self._constrain(_floored(diagonals(turned)), shares)
        for _ in range(_MAX_ITER):
            _rotate(self._axes, turned, shares[:, None] / variances)
            variances = self._constrain(_floored(diagonals(turned)), shares)
            previous, cost = cost, shares @ np.log(variances).mean(axis=1)
            if self._has_converged(previous - cost, len(self._axes)):
                break
        return _compose(self._axes, variances)

    def _has_converged(self, fall: float, d: int) -> bool:
        """`fall` is that of the mean logarithm of the volumes, on which alone the likelihood then depends."""
        return fall / 2 <= max(self._tolerance / d, _MIN_GAIN)


@kernel
def _rotate(axes: Floats, turned: Floats, weights: Floats) -> None:
    """Turn each pair of axes in its plane, so as to minimise the weighted sum of the variances along the axes.

    `turned` holds the covariances in the axes' coordinates, and turns with them.
    """
    k, d = weights.shape
    for first in range(d):
        for second in range(first):
            even = odd = 0.0  # Turning by θ lowers the sum by even × cos 2θ + odd × sin 2θ, less a constant.
            for j in range(k):
                contrast = weights[j, second] - weights[j, first]
                even += contrast * (turned[j, first, first] - turned[j, second, second]) / 2
                odd += contrast * turned[j, first, second]
            angle = math.atan2(odd, even) / 2
            cos, sin = math.cos(angle), math.sin(angle)
            for i in range(d):
                x, y = axes[i, first], axes[i, second]
                axes[i, first], axes[i, second] = cos * x + sin * y, cos * y - sin * x
            for j in range(k):
                for i in range(d):
                    x, y = turned[j, i, first], turned[j, i, second]
                    turned[j, i, first], turned[j, i, second] = cos * x + sin * y, cos * y - sin * x
                for i in range(d):
                    x, y = turned[j, first, i], turned[j, second, i]
                    turned[j, first, i], turned[j, second, i] = cos * x + sin * y, cos * y - sin * x


def _volumes(covariances: Floats) -> Floats:
    """Return the d-th roots of the determinants."""
    is_diagonal = covariances.ndim == 2
    logarithms = np.log(covariances).sum(axis=1) if is_diagonal else np.linalg.slogdet(covariances)[1]
    return np.asarray(np.exp(logarithms / covariances.shape[1]))


def _summed(covariances: Floats, weights: Floats) -> Floats:
    return np.asarray(np.einsum("k,k...->...", weights, covariances)[None])


def _scaled(covariances: Floats, factors: Floats) -> Floats:
    return covariances * (factors[:, None, None] if covariances.ndim == 3 else factors[:, None])


def _floored(variances: Floats) -> Floats:
    return np.asarray(np.maximum(variances, _MIN_RATIO * variances.max(axis=1, keepdims=True)))


def _compose(axes: Floats, variances: Floats) -> Floats:
    roots = axes * np.sqrt(variances)[:, None]
    return roots @ roots.transpose(0, 2, 1)
