"""The E step: how probable each component is, given a row."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._compile.jit import inline, kernel
from julei._simd.exponential import exp, log
from julei._simd.host import LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load_lanes, prefetch
from julei._simd.padded import item, read, write
from julei._simd.tiles import pack, tile_shape
from julei._simd.vector import Lanes, broadcast, maximum, select, total
from julei.mixture._gaussians import Gaussians, by_triangle, fill_logarithms


class Posteriors(NamedTuple):
    """What the E step finds for a span of rows, padded to whole tiles. A responsibility is odds × confidence."""

    odds: Floats  # [component, row]: weight × density, over that of the row's likeliest component
    confidences: Floats  # the responsibility of the likeliest component
    scores: Floats  # the logarithm of the mixture's density
    labels: Array
    tile: Floats
    spare: Floats
    quantized: Array  # the tile as pairs of 16-bit integers
    offsets: (
        Floats  # like the odds, or empty: what the caller adds to the logarithms, for other kinds of column
    )

    @classmethod
    def empty(cls, n_rows: int, k: int, n_features: int) -> "Posteriors":
        length = round_up(n_rows, LANES) | LANES  # an odd number of tiles spreads the odds over the cache
        odds = aligned_empty((k, length), np.float64)
        tiles = aligned_empty((2, tile_shape(n_features, np.float64)[0], LANES), np.float64)
        quantized = aligned_empty((tiles.shape[1] // 2, LANES), np.int32)
        labels = np.empty(length, np.int32)
        return cls(odds, np.empty(length), np.empty(length), labels, tiles[0], tiles[1], quantized, odds[:0])


@kernel
def expect(X: Floats, weights: Floats, gaussians: Gaussians, out: Posteriors, wants_labels: bool) -> float:
    """Fill in the posteriors, and return the weighted sum of the scores. A score that overflows is −∞."""
    likelihood = broadcast(0.0, LANES)
    for row in range(0, len(X), LANES):
        pack(out.tile, X, None, row, None)
        prefetch_tile(X, row + LANES)
        fill_logarithms(out.tile, out.spare, gaussians, out.odds, row)
        for j in range(len(out.offsets)):
            write(out.odds, (j, row), read(out.odds, (j, row), LANES) + read(out.offsets, (j, row), LANES))
        likelihood += _normalize(weights, out, row, wants_labels)
    return total(likelihood)  # type: ignore[no-any-return]


@kernel
def expect_filtered(X: Floats, weights: Floats, gaussians: Gaussians, out: Posteriors) -> float:
    """Do as `expect` for full covariances, where the odds hold the prefilter's margins. Those ruled out become 0."""
    rows = out.labels  # The labels are not wanted, so their array lists rows.
    for j in range(len(out.odds)):
        count = 0
        for row in range(0, len(X), LANES):
            is_open = (read(out.odds, (j, row), LANES) > 0.0) & (load_lanes(weights, row, LANES) > 0.0)
            count = append_lanes(rows, count, row, is_open)
            write(out.odds, (j, row), broadcast(-np.inf, LANES))
        for first in range(0, count, LANES):
            pack(out.tile, X, rows[:count], first, None)
            write(out.scores, first, by_triangle(out.tile, out.spare, gaussians, j))
        for position in range(count):
            out.odds[j, np.uint32(item(rows, position))] = item(out.scores, position)
    likelihood = broadcast(0.0, LANES)
    for row in range(0, len(X), LANES):
        likelihood += _normalize(weights, out, row, False)
    return total(likelihood)  # type: ignore[no-any-return]


@inline
def _normalize(weights: Floats, out: Posteriors, row: int, wants_labels: bool) -> Lanes:
    """Turn a tile's logarithms into posteriors, and return its weighted scores."""
    k, best = len(out.odds), broadcast(-np.inf, LANES)
    for j in range(k):
        best = maximum(read(out.odds, (j, row), LANES), best)
    if wants_labels:
        labels = broadcast(np.int32(0), LANES)
        for j in range(k - 1, -1, -1):
            labels = select(read(out.odds, (j, row), LANES) == best, j, labels)
        write(out.labels, row, labels)
    sums = broadcast(0.0, LANES)
    for j in range(k):
        odds = exp(read(out.odds, (j, row), LANES) - best)
        write(out.odds, (j, row), odds)
        sums += odds
    sums = maximum(sums, 1.0)
    scores, row_weights = best + log(sums), load_lanes(weights, row, LANES)
    write(out.confidences, row, 1.0 / sums)
    write(out.scores, row, scores)
    return select(row_weights > 0.0, row_weights * scores, 0.0)


@inline
def prefetch_tile(X: Floats, first: int) -> None:
    if first + LANES <= len(X) and X.shape[1] >= 8:
        for row in range(first, first + LANES):
            for feature in range(0, X.shape[1], 8):
                prefetch(X, (row, feature))
