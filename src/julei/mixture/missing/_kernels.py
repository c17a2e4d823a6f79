"""The E step for rows with missing cells, which are integrated out (Ghahramani and Jordan, 1994).

Under each component, a row's missing cells take their conditional mean, and add their conditional covariance to the
moments. The work depends on which cells are missing, so here each component has a lane, and not each row.

With U Uᵀ the precision, the conditional mean is the filling that brings the whitened row (x − mean) U nearest to 0.
Gram–Schmidt on U's rows for the missing columns solves that least-squares problem. It also gives their conditional
covariance and its determinant, and inverts nothing.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._compile.jit import inline, kernel
from julei._simd.exponential import exp, log
from julei._simd.padded import item, read, write
from julei._simd.vector import Lanes, broadcast, fma, select, sqrt, total
from julei.mixture._gaussians import peaks_of
from julei.mixture._model import Mixture
from julei.mixture._moments import Moments
from julei.mixture._posteriors import Posteriors

_WIDTH = 4  # components at a time
_LOG_ROOT_2PI = math.log(2 * math.pi) / 2


class GaussiansByLane(NamedTuple):
    """A mixture with its components along the last axis of each array, padded with some that have no weight."""

    means: Floats
    factors: Floats  # [feature, whitened feature]; a diagonal is one column
    peaks: Floats
    origins: Floats  # of the moments

    @classmethod
    def of(cls, mixture: Mixture, origins: Floats) -> "GaussiansByLane":
        k, d = mixture.means.shape
        factors = np.atleast_3d(mixture.factors)
        order = np.arange(round_up(k, _WIDTH)) % k
        means, factors, peaks, origins = (
            np.ascontiguousarray(np.moveaxis(each[order], 0, -1))
            for each in (
                mixture.means,
                np.broadcast_to(factors, (k, d, factors.shape[2])),
                peaks_of(mixture),
                origins,
            )
        )
        peaks[k:] = -np.inf
        return cls(means, factors, peaks, origins)


class _Scratch(NamedTuple):
    """One row's state and a span's sums, with the components along the last axis."""

    missing: Array  # the row's columns that are
    # A vector for each missing cell, and then the row's. Each has d whitened entries, and then a step in each of
    # the missing cells.
    vectors: Floats
    filled: Floats  # the row less the origin
    odds: Floats
    masses: Floats
    sums: Floats
    products: Floats


def expect_incomplete(
    X: Floats, weights: Floats, gaussians: GaussiansByLane, out: Posteriors, moments: Moments | None
) -> float:
    """Fill in the posteriors, add the expected moments to any that are given, and return the log-likelihood."""
    (d, height, lanes), k = gaussians.factors.shape, len(out.odds)
    scratch = _Scratch(
        np.empty(d, np.int64),
        np.empty((height + 1, 2 * height, lanes)),
        np.empty((d, lanes)),
        np.empty(lanes),
        np.zeros(lanes),
        np.zeros((d, lanes)),
        np.zeros((height, d, lanes)),
    )
    likelihood = _expect(X, weights, gaussians, out, scratch, moments is not None)
    if moments is not None:
        moments.masses[:] += scratch.masses[:k]
        moments.sums[:, :d] += scratch.sums.T[:k]
        moments.products[:, :height, :d] += np.moveaxis(scratch.products, -1, 0)[:k]
    return likelihood


@kernel
def _expect(
    X: Floats,
    weights: Floats,
    gaussians: GaussiansByLane,
    out: Posteriors,
    scratch: _Scratch,
    wants_moments: bool,
) -> float:
    likelihood, odds = 0.0, scratch.odds
    for row in range(len(X)):
        count = 0
        for feature in range(X.shape[1]):
            scratch.missing[count] = feature
            count += math.isnan(item(X, (row, feature)))
        for j in range(0, len(odds), _WIDTH):
            if gaussians.factors.shape[1] == 1:
                logarithms = _by_diagonal(X, row, gaussians, j)
            else:
                logarithms = _by_triangle(X, row, count, gaussians, j, scratch)
            write(odds, j, select(logarithms > -np.inf, logarithms, -np.inf))  # an overflow may give NaN
        for j in range(len(out.offsets)):
            odds[j] += item(out.offsets, (j, row))
        label = 0
        for j in range(len(out.odds)):
            label = j if item(odds, j) > item(odds, label) else label
        best, sums = item(odds, label), 0.0
        for j in range(0, len(odds), _WIDTH):
            write(odds, j, exp(read(odds, j, _WIDTH) - best))
            sums += total(read(odds, j, _WIDTH))
        for j in range(len(out.odds)):
            out.odds[j, row] = item(odds, j)
        sums = max(sums, 1.0)
        out.labels[row], out.confidences[row], out.scores[row] = label, 1 / sums, best + math.log(sums)
        if weights[row] > 0:
            likelihood += weights[row] * out.scores[row]
            for j in range(0, len(odds) * wants_moments, _WIDTH):
                _add_row(X, row, count, read(odds, j, _WIDTH) * (weights[row] / sums), gaussians, j, scratch)
    return likelihood


@inline
def _by_diagonal(X: Floats, row: int, gaussians: GaussiansByLane, j: int) -> Lanes:
    """Return the logarithm of weight × density of a row's present cells."""
    logarithms = read(gaussians.peaks, j, _WIDTH)
    for feature in range(X.shape[1]):
        x, factor = item(X, (row, feature)), read(gaussians.factors, (feature, 0, j), _WIDTH)
        if math.isnan(x):
            logarithms += _LOG_ROOT_2PI - log(factor)
        else:
            whitened = (x - read(gaussians.means, (feature, j), _WIDTH)) * factor
            logarithms = fma(whitened * -0.5, whitened, logarithms)
    return logarithms


@inline
def _by_triangle(
    X: Floats, row: int, count: int, gaussians: GaussiansByLane, j: int, scratch: _Scratch
) -> Lanes:
    """Do as `_by_diagonal`, and leave the conditional distribution of the `count` missing cells in the vectors.

    The row's steps lead to its mean, and the outer products of the other vectors' steps add up to its covariance.
    """
    d, vectors, zero = X.shape[1], scratch.vectors, broadcast(0.0, _WIDTH)
    for target in range(d):
        x, whitened = item(X, (row, target)), zero
        step = zero if math.isnan(x) else x - read(gaussians.means, (target, j), _WIDTH)
        write(scratch.filled, (target, j), step)
        for feature in range(target + 1):
            factor = read(gaussians.factors, (feature, target, j), _WIDTH)
            whitened = fma(read(scratch.filled, (feature, j), _WIDTH), factor, whitened)
        write(vectors, (count, target, j), whitened)
    for cell in range(count):
        for target in range(d):
            write(
                vectors,
                (cell, target, j),
                read(gaussians.factors, (item(scratch.missing, cell), target, j), _WIDTH),
            )
        for other in range(count + 1):
            write(vectors, (other, d + cell, j), zero + (1.0 if other == cell else 0.0))
    logarithms = read(gaussians.peaks, j, _WIDTH)
    for cell in range(count):
        scale = 1.0 / sqrt(_dot(vectors, cell, cell, d, j))
        logarithms += _LOG_ROOT_2PI + log(scale)
        for entry in range(d + cell + 1):
            write(vectors, (cell, entry, j), read(vectors, (cell, entry, j), _WIDTH) * scale)
        for later in range(cell + 1, count + 1):
            overlap = zero - _dot(vectors, cell, later, d, j)
            for entry in range(d + cell + 1):
                rest = read(vectors, (later, entry, j), _WIDTH)
                write(vectors, (later, entry, j), fma(read(vectors, (cell, entry, j), _WIDTH), overlap, rest))
    return fma(_dot(vectors, count, count, d, j), -0.5, logarithms)


@inline
def _dot(vectors: Floats, first: int, second: int, d: int, j: int) -> Lanes:
    sums = broadcast(0.0, _WIDTH)
    for entry in range(d):
        sums = fma(read(vectors, (first, entry, j), _WIDTH), read(vectors, (second, entry, j), _WIDTH), sums)
    return sums


@inline
def _add_row(
    X: Floats, row: int, count: int, mass: Lanes, gaussians: GaussiansByLane, j: int, scratch: _Scratch
) -> None:
    d, has_matrices, vectors, cell = X.shape[1], gaussians.factors.shape[1] > 1, scratch.vectors, 0
    write(scratch.masses, j, read(scratch.masses, j, _WIDTH) + mass)
    for feature in range(d):
        x, origin = item(X, (row, feature)), read(gaussians.origins, (feature, j), _WIDTH)
        step = x - origin
        if math.isnan(x):
            step = read(gaussians.means, (feature, j), _WIDTH) - origin
            if has_matrices:
                step += select(mass > 0.0, read(vectors, (count, d + cell, j), _WIDTH), 0.0)
                for later in range(cell, count):
                    weighted = mass * read(vectors, (later, d + cell, j), _WIDTH)
                    for other in range(cell + 1):
                        spread = read(vectors, (later, d + other, j), _WIDTH)
                        _add_product(
                            scratch.products, feature, item(scratch.missing, other), j, weighted, spread
                        )
            else:
                spread = 1.0 / read(gaussians.factors, (feature, 0, j), _WIDTH)
                _add_product(scratch.products, 0, feature, j, mass * spread, spread)
            cell += 1
        weighted = mass * step
        write(scratch.filled, (feature, j), step)
        write(scratch.sums, (feature, j), read(scratch.sums, (feature, j), _WIDTH) + weighted)
        for other in range(0 if has_matrices else feature, feature + 1):
            filled = read(scratch.filled, (other, j), _WIDTH)
            _add_product(scratch.products, feature * has_matrices, other, j, weighted, filled)


@inline
def _add_product(products: Floats, row: int, column: int, j: int, first: Lanes, second: Lanes) -> None:
    write(products, (row, column, j), fma(first, second, read(products, (row, column, j), _WIDTH)))
