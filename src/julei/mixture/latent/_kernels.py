"""The passes of EM over rows of independent cells. Each class has a lane, so a cell is one step for eight classes."""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._compile.jit import kernel
from julei._simd.exponential import exp, log
from julei._simd.host import SUM_LANES as WIDTH
from julei._simd.padded import item, read, write
from julei._simd.vector import broadcast, fma, max_lane, maximum, total
from julei.mixture.latent._model import Classes

_MIN_PROBABILITY = 1e-300  # so that a new row has a class even if each class lacks one of its levels


def padded(*shape: int) -> Floats:
    """Return zeros whose last axis is a whole number of vectors."""
    zeros = aligned_empty((*shape[:-1], round_up(shape[-1], WIDTH)), np.float64)
    zeros.fill(0)
    return zeros


class LogTerms(NamedTuple):
    """What each cell adds to the logarithm of each class's weight × likelihood."""

    weights: Floats  # [class]
    levels: Floats  # [level, class], and a last row of zeros for a missing cell
    normals: (
        Floats  # [number, term, class]: the mean, 1 / √(2 variance), and the logarithm of the peak density
    )

    @classmethod
    def of(cls, classes: Classes) -> "LogTerms":
        """Numbers with a covariance matrix are left out."""
        weights, means, variances, probabilities = classes
        k, d = len(weights), means.shape[1] * (variances.ndim == 2)
        terms = cls(padded(k) - np.inf, padded(len(probabilities) + 1, k), padded(d, 3, k))
        terms.weights[:k] = np.log(np.maximum(weights, _MIN_PROBABILITY))
        logarithms = np.log(np.maximum(probabilities, _MIN_PROBABILITY))
        terms.levels[:-1, :k] = logarithms * probabilities.any(axis=1, keepdims=True)
        if d:
            counts = variances.T > 0
            spreads = np.where(counts, variances.T, 1)
            terms.normals[:, 0, :k] = means.T
            terms.normals[:, 1, :k] = counts / np.sqrt(2 * spreads)
            terms.normals[:, 2, :k] = counts * np.log(2 * math.pi * spreads) / -2
        return terms


@kernel
def add_logarithms(numbers: Floats, levels: Array, terms: LogTerms, out: Floats) -> None:
    """Fill `out[row, class]` with the sum of the class's weight's and the cells' terms."""
    for j in range(0, out.shape[1], WIDTH):
        for row in range(len(levels)):
            logarithms = read(terms.weights, j, WIDTH)
            for column in range(levels.shape[1]):
                logarithms += read(terms.levels, (item(levels, (row, column)), j), WIDTH)
            for column in range(len(terms.normals)):
                x = item(numbers, (row, column))
                if x == x:
                    steps = x - read(terms.normals, (column, 0, j), WIDTH)
                    z = steps * read(terms.normals, (column, 1, j), WIDTH)
                    logarithms += read(terms.normals, (column, 2, j), WIDTH) - z * z
            write(out, (row, j), logarithms)


@kernel
def normalize(odds: Floats, confidences: Floats, scores: Floats) -> None:
    """Turn the logarithms in `odds[row, class]` into the fields of `Posteriors`. A score that overflows is −∞."""
    n_rows, width = odds.shape
    for row in range(n_rows):
        best = read(odds, (row, 0), WIDTH)
        for j in range(WIDTH, width, WIDTH):
            best = maximum(read(odds, (row, j), WIDTH), best)
        scores[row] = max_lane(best)
    for row in range(n_rows):
        sums = broadcast(0.0, WIDTH)
        for j in range(0, width, WIDTH):
            ratios = exp(read(odds, (row, j), WIDTH) - item(scores, row))
            write(odds, (row, j), ratios)
            sums += ratios
        confidences[row] = total(sums)
    for row in range(0, n_rows, WIDTH):
        sums = maximum(read(confidences, row, WIDTH), 1.0)
        write(scores, row, read(scores, row, WIDTH) + log(sums))
        write(confidences, row, 1.0 / sums)


@kernel
def add_masses(
    numbers: Floats,
    levels: Array,
    terms: LogTerms,
    odds: Floats,
    scales: Floats,
    counts: Floats,
    moments: Floats,
) -> None:
    """Add each row's masses, odds × scale, to `counts[level, class]` and to `moments[number, power, class]`.

    The last row of the counts takes every row's masses, and the one before those of the missing cells.
    """
    last = len(counts) - 1
    for j in range(0, odds.shape[1], WIDTH):
        for row in range(len(levels)):
            if item(scales, row) == 0:
                continue
            masses = read(odds, (row, j), WIDTH) * item(scales, row)
            write(counts, (last, j), read(counts, (last, j), WIDTH) + masses)
            for column in range(levels.shape[1]):
                level = item(levels, (row, column))
                write(counts, (level, j), read(counts, (level, j), WIDTH) + masses)
            for column in range(len(moments)):
                x = item(numbers, (row, column))
                if x == x:
                    steps = x - read(terms.normals, (column, 0, j), WIDTH)
                    weighted = masses * steps
                    squares = fma(weighted, steps, read(moments, (column, 2, j), WIDTH))
                    write(moments, (column, 0, j), read(moments, (column, 0, j), WIDTH) + masses)
                    write(moments, (column, 1, j), read(moments, (column, 1, j), WIDTH) + weighted)
                    write(moments, (column, 2, j), squares)
