"""The E step: how likely each row is under each component. A row has a lane, and meets no other."""

import math
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty, round_up
from julei._engine.exponential import exp, log
from julei._engine.host import LANES
from julei._engine.jit import inline, kernel
from julei._engine.memory import load_lanes
from julei._engine.padded import item, read, write
from julei._engine.tiles import pack, tile_shape
from julei._engine.vector import Lanes, broadcast, fma, maximum, select, total
from julei.mixture._model import Mixture, diagonals


class Gaussians(NamedTuple):
    """A mixture as the kernel reads it. Matrices are whitened two features at a time, so they are padded."""

    means: Floats
    factors: Floats  # [component, whitened feature, feature]; a diagonal is a single row
    peaks: Floats  # the logarithm of weight × density at the mean

    @classmethod
    def of(cls, mixture: Mixture) -> "Gaussians":
        k, d = mixture.means.shape
        width = round_up(d, 2)
        means = np.zeros((k, width))
        means[:, :d] = mixture.means
        if mixture.factors.ndim == 3:
            factors = np.zeros((k, width, width))
            factors[:, :d, :d] = mixture.factors.transpose(0, 2, 1)
        else:
            factors = np.empty((k, 1, d))
            factors[:, 0] = mixture.factors
        with np.errstate(divide="ignore"):
            peaks = np.log(mixture.weights) + d * np.log(diagonals(mixture.factors)).mean(axis=1)
        return cls(means, factors, peaks - d / 2 * math.log(2 * math.pi))


class Posteriors(NamedTuple):
    """What the E step finds for a span of rows, padded to whole tiles. A responsibility is odds × confidence."""

    odds: Floats  # [component, row]: weight × density, over that of the row's likeliest component
    confidences: Floats  # the responsibility of the likeliest component
    scores: Floats  # the logarithm of the mixture's density
    labels: Array
    tile: Floats
    centered: Floats  # the tile less a mean

    @classmethod
    def empty(cls, n_rows: int, k: int, n_features: int) -> "Posteriors":
        length = round_up(n_rows, LANES)
        odds = aligned_empty((k, length | LANES), np.float64)  # an odd number of tiles spreads over the cache
        tiles = aligned_empty((2, tile_shape(n_features, np.float64)[0], LANES), np.float64)
        return cls(odds, np.empty(length), np.empty(length), np.empty(length, np.int32), *tiles)


@kernel
def expect(X: Floats, weights: Floats, gaussians: Gaussians, out: Posteriors, wants_labels: bool) -> float:
    """Fill in the posteriors, and return the weighted sum of the scores. A score that overflows is −∞."""
    likelihood = broadcast(0.0, LANES)
    for row in range(0, len(X), LANES):
        pack(out.tile, X, None, row, None)
        best = broadcast(-np.inf, LANES)
        for j in range(len(gaussians.peaks)):
            if gaussians.factors.shape[1] == 1:
                squared = _scaled_distances(out.tile, gaussians, j)
            else:
                squared = _whitened_distances(out.tile, out.centered, gaussians, j)
            logarithm = fma(squared, -0.5, item(gaussians.peaks, j))
            write(out.odds, (j, row), logarithm)
            best = maximum(logarithm, best)
        if wants_labels:
            labels = broadcast(np.int32(0), LANES)
            for j in range(len(gaussians.peaks) - 1, -1, -1):
                labels = select(read(out.odds, (j, row), LANES) == best, j, labels)
            write(out.labels, row, labels)
        sums = broadcast(0.0, LANES)
        for j in range(len(gaussians.peaks)):
            odds = exp(read(out.odds, (j, row), LANES) - best)
            write(out.odds, (j, row), odds)
            sums += odds
        sums = maximum(sums, 1.0)
        scores, row_weights = best + log(sums), load_lanes(weights, row, LANES)
        write(out.confidences, row, 1.0 / sums)
        write(out.scores, row, scores)
        likelihood += select(row_weights > 0.0, row_weights * scores, 0.0)
    return float(total(likelihood))


@inline
def _scaled_distances(tile: Floats, gaussians: Gaussians, j: int) -> Lanes:
    """Return the squared Mahalanobis distances from a component with a diagonal covariance."""
    squared = broadcast(0.0, LANES)
    for feature in range(gaussians.factors.shape[2]):
        step = read(tile, (feature, 0), LANES) - item(gaussians.means, (j, feature))
        step *= item(gaussians.factors, (j, 0, feature))
        squared = fma(step, step, squared)
    return squared


@inline
def _whitened_distances(tile: Floats, centered: Floats, gaussians: Gaussians, j: int) -> Lanes:
    """Return the squared Mahalanobis distances from a component with a triangular factor.

    The mean is subtracted first, so that rows far from zero lose no digits.
    """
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
    return squared
