"""The logarithm of each component's weight × density, for a tile of rows.

Each row has a lane, so no row affects another. Means are subtracted first, so that rows far from zero lose no digits.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats, round_up
from julei._compile.jit import inline
from julei._simd.host import LANES
from julei._simd.padded import item, read, write
from julei._simd.vector import Lanes, broadcast, fma
from julei.mixture._model import Mixture, diagonals

# The distance of tied means from their shared origin, in standard deviations, magnifies rounding errors.
_MAX_TIED_OFFSET = 2.0**8


class Gaussians(NamedTuple):
    """A mixture as kernels read it. Triangles are taken two rows at a time, so they are padded to an even size."""

    means: Floats
    factors: Floats  # [component, whitened feature, feature]; a diagonal is one row, and a sphere one entry
    peaks: Floats  # the logarithm of weight × density at the mean
    # Under a tied covariance rows are whitened once, from this origin by this triangle, and `means` are too.
    origin: Floats
    shared: Floats

    @classmethod
    def of(cls, mixture: Mixture) -> "Gaussians":
        weights, means, factors, peaks = mixture.weights, mixture.means, mixture.factors, peaks_of(mixture)
        k, d = means.shape
        origin, shared = means[weights.argmax()], np.empty((0, d))
        if factors.ndim == 3 and len(factors) < k:
            offsets = means - origin
            if np.einsum("ki,ij->kj", np.abs(offsets), np.abs(factors[0])).max() <= _MAX_TIED_OFFSET:
                shared = np.ascontiguousarray(factors[0].T)
                means, factors = np.einsum("ki,ij->kj", offsets, factors[0]), np.ones((k, 1))
        width = round_up(d, 2)
        padded_means = np.zeros((k, width))
        padded_means[:, :d] = means
        if factors.ndim == 3:
            padded = np.zeros((k, width, width))
            padded[:, :d, :d] = factors.transpose(0, 2, 1)
        else:
            padded = np.ascontiguousarray(factors[:, None])
        return cls(padded_means, padded, peaks, origin, shared)


def peaks_of(mixture: Mixture) -> Floats:
    """Return the logarithm of each component's weight × density at its mean."""
    with np.errstate(divide="ignore"):
        log_weights = np.log(mixture.weights) if mixture.log_weights is None else mixture.log_weights
        log_factors = np.log(diagonals(mixture.factors)).mean(axis=1)
    return np.asarray(log_weights + mixture.means.shape[1] * (log_factors - math.log(2 * math.pi) / 2))


@inline
def fill_logarithms(tile: Floats, spare: Floats, gaussians: Gaussians, out: Floats, row: int) -> None:
    """Fill `out[component, row : row + LANES]`. Both tiles may be overwritten."""
    k, means, factors = len(gaussians.peaks), gaussians.means, gaussians.factors
    if factors.shape[1] > 1:
        for j in range(k):
            write(out, (j, row), by_triangle(tile, spare, gaussians, j))
        return
    _whiten(tile, gaussians.origin, gaussians.shared)
    for j in range(0, k, 2):  # two sums at a time hide each other's latency
        other = j + (j + 1 < k)
        first = second = broadcast(0.0, LANES)
        scale = other_scale = 1.0
        if factors.shape[2] == 1:
            scale, other_scale = item(factors, (j, 0, 0)), item(factors, (other, 0, 0))
            for feature in range(len(gaussians.origin)):
                x = read(tile, (feature, 0), LANES)
                first = _add_square(first, x - item(means, (j, feature)))
                second = _add_square(second, x - item(means, (other, feature)))
        else:
            for feature in range(len(gaussians.origin)):
                x = read(tile, (feature, 0), LANES)
                first = _add_square(first, (x - item(means, (j, feature))) * item(factors, (j, 0, feature)))
                step = x - item(means, (other, feature))
                second = _add_square(second, step * item(factors, (other, 0, feature)))
        write(out, (j, row), fma(first, -0.5 * scale * scale, item(gaussians.peaks, j)))
        write(out, (other, row), fma(second, -0.5 * other_scale * other_scale, item(gaussians.peaks, other)))


@inline
def _add_square(squared: Lanes, step: Lanes) -> Lanes:
    return fma(step, step, squared)


@inline
def _whiten(tile: Floats, origin: Floats, triangle: Floats) -> None:
    for target in range(len(triangle) - 1, -1, -1):
        whitened = broadcast(0.0, LANES)
        for feature in range(target + 1):
            step = read(tile, (feature, 0), LANES) - item(origin, feature)
            whitened = fma(step, item(triangle, (target, feature)), whitened)
        write(tile, (target, 0), whitened)


@inline
def by_triangle(tile: Floats, centered: Floats, gaussians: Gaussians, j: int) -> Lanes:
    """Return the logarithms for a component with a covariance matrix of its own. `centered` is a spare tile."""
    means, factors = gaussians.means, gaussians.factors
    squared = broadcast(0.0, LANES)
    for even in range(0, means.shape[1], 2):
        odd = even + 1
        first = read(tile, (even, 0), LANES) - item(means, (j, even))
        second = read(tile, (odd, 0), LANES) - item(means, (j, odd))
        write(centered, (even, 0), first)
        write(centered, (odd, 0), second)
        second = fma(first, item(factors, (j, odd, even)), second * item(factors, (j, odd, odd)))
        first *= item(factors, (j, even, even))
        for feature in range(even):
            step = read(centered, (feature, 0), LANES)
            first = fma(step, item(factors, (j, even, feature)), first)
            second = fma(step, item(factors, (j, odd, feature)), second)
        squared = fma(second, second, fma(first, first, squared))
    return fma(squared, -0.5, item(gaussians.peaks, j))
