"""Ruling out components for a row in 16-bit integers, which are four times as fast as float64.

A row x becomes whole numbers ỹ within a box around the components, and a component's whitening triangle A, in the box's
steps, becomes Ã, a scale times whole numbers. The row's Mahalanobis radius r = |A (y − m)| is then within

    ε r + b,    where ε = |Ã − A| |A⁻¹| and b = |Ã| |y − ỹ|,

of r̃ = |Ã (ỹ − m)|. No root is taken, as (1 − t) r̃² − b² / t ≤ (r̃ ∓ b)² ≤ (1 + t) (r̃² + b² / t) for t in (0, 1).
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._compile.jit import inline, kernel
from julei._simd.host import LANES
from julei._simd.padded import item, read, write
from julei._simd.quantized import multiply_add_halves
from julei._simd.short_products import pack_shorts
from julei._simd.tiles import pack
from julei._simd.vector import Lanes, broadcast, fma, like, maximum, minimum, widen
from julei.mixture._model import Mixture, diagonals
from julei.mixture._posteriors import Posteriors, prefetch_tile

_TOP = 32000.0  # of a quantized row's values, and of the sum of sizes along a triangle's row: so Ã (ỹ − m) fits 32 bits
_MARGIN = 8.0  # of the box around each mean, in standard deviations
_T = 2.0**-7


class ComponentFilter(NamedTuple):
    """Full covariances, quantized. Triangles are taken four rows at a time, and padded for that."""

    origin: Floats
    inverse_steps: Floats
    triangles: Array  # int32 [component, whitened feature, pair of features]
    offsets: Array  # int32: minus the whitened mean
    peaks: Floats
    # With s the quantized squared radius, r² / 2 is from shrink × (s − slack × loss) to growth × (s + slack × loss).
    shrinks: Floats
    growths: Floats
    slacks: Floats
    limits: Floats  # the logarithms of the odds that don't count

    @classmethod
    def of(cls, mixture: Mixture, peaks: Floats, cutoffs: Floats) -> "ComponentFilter":
        (k, d), means = mixture.means.shape, mixture.means
        spreads = np.sqrt(diagonals(mixture.covariances))
        width = round_up(d, 4)
        box = np.zeros((2, width))
        origin = means[mixture.weights.argmax()]
        steps = (np.abs(means - origin) + _MARGIN * spreads).max(axis=0) / _TOP
        box[:, :d] = origin, 1 / steps
        exact = np.broadcast_to(mixture.factors, (k, d, d)).transpose(0, 2, 1) * steps
        scales = np.abs(exact).sum(axis=2).max(axis=1) / _TOP
        exact /= scales[:, None, None]
        quantized = np.rint(exact)
        triangles, offsets = np.zeros((k, width, width), np.int16), np.zeros((k, width), np.int32)
        triangles[:, :d, :d] = quantized
        offsets[:, :d] = np.rint(np.einsum("kij,kj->ki", quantized, (origin - means) / steps))
        # A bound that overflows, or is NaN, rules nothing out.
        with np.errstate(all="ignore"):
            inverse_sizes = np.sqrt(_squared_norms(spreads / steps * scales[:, None]))
            errors = np.sqrt(_squared_norms(exact - quantized)) * inverse_sizes
            errors += (1 + errors) * d * 2.0**-22  # for the sum of squares in float32
            shrinks = (1 - _T) / 2 * np.square(scales / (1 + errors))
            growths = (1 + _T) / 2 * np.square(scales / np.maximum(1 - errors, 0))
            limits = np.log(cutoffs)
        slacks = _squared_norms(quantized) / (_T * (1 - _T))
        pairs = triangles.view(np.int32)
        return cls(box[0], box[1], pairs, offsets, peaks, shrinks, growths, slacks, limits)


def _squared_norms(arrays: Floats) -> Floats:
    rows = arrays.reshape(len(arrays), -1)
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


@kernel
def fill_margins(X: Floats, prefilter: ComponentFilter, out: Posteriors) -> None:
    """Fill the odds with numbers that are positive wherever the true odds may be above their cutoff."""
    for row in range(0, len(X), LANES):
        pack(out.tile, X, None, row, None)
        prefetch_tile(X, row + LANES)
        loss, best = _encode(out.tile, prefilter, out.quantized), broadcast(-np.inf, LANES)
        for j in range(len(prefilter.peaks)):
            squared, slack = _squared_radii(out.quantized, prefilter, j), loss * item(prefilter.slacks, j)
            lower = maximum((squared - slack) * item(prefilter.shrinks, j), 0.0)
            best = maximum(item(prefilter.peaks, j) - (squared + slack) * item(prefilter.growths, j), best)
            write(out.odds, (j, row), item(prefilter.peaks, j) - item(prefilter.limits, j) - lower)
        for j in range(len(prefilter.peaks)):
            write(out.odds, (j, row), read(out.odds, (j, row), LANES) - best)


@inline
def _encode(tile: Floats, prefilter: ComponentFilter, quantized: Array) -> Lanes:
    """Return each row's loss: a bound on |y − ỹ|², with room to spare for the rounding of the offsets."""
    width, outside = len(prefilter.origin), broadcast(0.0, LANES)
    for pair in range(width // 2):
        even, outside = _in_box(tile, prefilter, 2 * pair, outside)
        odd, outside = _in_box(tile, prefilter, 2 * pair + 1, outside)
        write(quantized, (pair, 0), pack_shorts(even, odd))
    return fma(outside, 4.0, 2.0 * width)


@inline
def _in_box(tile: Floats, prefilter: ComponentFilter, feature: int, outside: Lanes) -> tuple[Lanes, Lanes]:
    offset = read(tile, (feature, 0), LANES) - item(prefilter.origin, feature)
    y = offset * item(prefilter.inverse_steps, feature)
    inside = maximum(minimum(y, _TOP), -_TOP)
    return inside, fma(y - inside, y - inside, outside)


@inline
def _squared_radii(quantized: Array, prefilter: ComponentFilter, j: int) -> Lanes:
    offsets, triangles = prefilter.offsets, prefilter.triangles
    squared = broadcast(np.float32(0), LANES)
    for top in range(0, offsets.shape[1], 4):
        a, b = broadcast(item(offsets, (j, top)), LANES), broadcast(item(offsets, (j, top + 1)), LANES)
        c, d = broadcast(item(offsets, (j, top + 2)), LANES), broadcast(item(offsets, (j, top + 3)), LANES)
        for pair in range(top // 2 + 2):
            y = read(quantized, (pair, 0), LANES)
            a = multiply_add_halves(a, y, broadcast(item(triangles, (j, top, pair)), LANES))
            b = multiply_add_halves(b, y, broadcast(item(triangles, (j, top + 1, pair)), LANES))
            c = multiply_add_halves(c, y, broadcast(item(triangles, (j, top + 2, pair)), LANES))
            d = multiply_add_halves(d, y, broadcast(item(triangles, (j, top + 3, pair)), LANES))
        squared = _add_square(_add_square(_add_square(_add_square(squared, a), b), c), d)
    return widen(squared)


@inline
def _add_square(squared: Lanes, whole: Lanes) -> Lanes:
    return fma(like(whole, squared), like(whole, squared), squared)
