"""Lower bounds on the squared distances from sixteen queries to a tile, for many columns, where boxes prune little.

Each tile belongs to a group with a centre b, and the queries to one with a centre a.

- The plane between the centres costs almost nothing. With f(x) = |x - b|² - |x - a|², which is linear in x,
  |x - y| ≥ (f(x) - f(y)) / 2|a - b|. Each node within a group keeps its minimum of -f(y) for every a.
- Dot products of 16-bit integers cost an eighth of the definition. A row is quantized as x - b, scaled to length L
  and rounded, so neither an offset nor a far group takes its digits. Rounding moves it by at most a share
  r = √d / 2L of its length, so twice a product errs by at most (2r + r²)(|x - b|² + |y - b|²).
"""

import math
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import COLUMNS
from julei._simd.packed import WIDTH, pack_rows, tile_feature
from julei._simd.padded import get_lanes, set_lanes
from julei._simd.short_products import pack_shorts, short_products
from julei._simd.vector import Lanes, bits, fma, like, lowest_bit, maximum, min_lane, minimum, select, sqrt
from julei.distances.kernels._dispatch import fill_distances, reduced_distances
from julei.distances.kernels._euclidean import SQUARE, Euclidean
from julei.neighbors._kd_tree import MIXED, KdTree, with_labels

MAX_FEATURES = 2**18  # for which the error bounds hold
_SQUARED = Euclidean(SQUARE)
_LENGTH = 32_000.0
_UNKNOWN = -1.0
_SLACK, _TINY = 2.0**-32, 2.0**-1000  # above a float64 sum's relative error, and its squares' underflow
_TINY_32, _HUGE_32 = 2.0**-120, 2.0**110  # the same for float32, and a square that is safe from overflow


class Prefilter(NamedTuple):
    centers: Floats  # none if the index has no prefilter
    groups: Array  # int32: each node's, or MIXED
    slopes: Floats  # (a, b): at most 1 / 2|a - b|
    margins: Floats  # (a, node): at most the minimum of -f(y)
    quantized: Array  # int32 (tile, pair of features, lane)
    factors: Array  # float32 (tile, 2, lane): -2 × scale × an integer step, and |y - b|² × scale² × shrink
    scale: float = 1.0  # a power of two that brings squares into float32's range
    shrink: float = 1.0  # 1 less the products' error, and that of the float32 steps after them
    # If all this is about projections, a bound on those is at most `stretch × the rows' squared distance + blur`.
    stretch: float = 1.0
    blur: float = 0.0

    @classmethod
    def empty(cls, centers: Floats, groups: Array, n_tiles: int) -> "Prefilter":
        n_groups, n_features = centers.shape
        slopes, margins = np.empty((n_groups, n_groups)), np.empty((n_groups, len(groups) // 2 + n_tiles))
        quantized = aligned_empty((n_tiles, (n_features + 1) // 2, WIDTH), np.int32)
        factors = aligned_empty((n_tiles, 2, WIDTH), np.float32)
        return cls(centers, groups, slopes, margins, quantized, factors)


NO_PREFILTER = Prefilter.empty(np.empty((0, 0)), np.empty(0, np.int32), 0)


class PrefilterQueries(NamedTuple):
    """The prefilter's state for the sixteen current queries."""

    groups: Array  # a, and the b that the queries are quantized about
    squares: Floats  # (b, lane): |x - b|², or _UNKNOWN in lane 0 until the traversal reaches b
    margins: Floats  # (b, lane): at most f(x)
    quantized: Array  # int32 (1, pair of features, lane)
    factors: Array  # float32 (2, lane): scale × an integer step, and scratch
    norms: Floats  # |x - b|² × scale² × shrink, less underflow
    n_products: Array  # one number: how often a query has been multiplied with a tile

    @classmethod
    def of(cls, prefilter: Prefilter) -> "PrefilterQueries":
        squares, margins = aligned_empty((2, len(prefilter.centers), WIDTH), np.float64)
        quantized = np.empty((1, *prefilter.quantized.shape[1:]), np.int32)
        factors = np.empty((2, WIDTH), np.float32)
        return cls(
            np.empty(2, np.int64),
            squares,
            margins,
            quantized,
            factors,
            np.empty(WIDTH),
            np.zeros(1, np.int64),
        )


def build_prefilter(tree: KdTree, centers: Floats, threads: Threads) -> Prefilter:
    n_tiles, n_features, _ = tree.packed.shape
    extent = max(np.abs(tree.boxes[1] - end[:, None]).max() for end in (centers.min(0), centers.max(0)))
    groups = with_labels(tree, np.repeat(tree.groups.astype(np.int32), WIDTH)).labels
    scale = 2.0 ** (40 - max(math.frexp(extent)[1], -400))
    shrink = 1 - 2.1 * math.sqrt(n_features) / (2 * _LENGTH) - 2.0**-19
    prefilter = Prefilter.empty(centers, groups, n_tiles)._replace(scale=scale, shrink=shrink)
    fill_distances(_SQUARED, pack_rows(centers, threads), centers, 0, len(centers), prefilter.slopes)
    prefilter.slopes[:] = (1 - _SLACK) / (2 * np.sqrt(prefilter.slopes + _TINY))

    def fill(block: Block) -> None:
        _fill_tiles(tree.packed, block.start, block.stop, prefilter)

    threads.map(fill, threads.blocks(n_tiles, 4 * centers.size))
    _merge_margins(prefilter.margins, len(tree.axes))
    return prefilter


def remoteness(prefilter: Prefilter) -> Array:
    """Return each position's squared distance to its group's centre, over the mean of those in its tile."""
    squares = prefilter.factors[:, 1]
    return np.asarray(squares / (squares.mean(axis=1, keepdims=True) + _TINY_32)).reshape(-1)


@inline
def _difference_below(first: Lanes, second: Lanes) -> Lanes:
    """Return a lower bound on the difference of two rounded sums of squares."""
    return first * (1 - _SLACK) - second * (1 + _SLACK) - _TINY


@inline
def _quantize(packed: Floats, tile: int, centers: Floats, b: int, squares: Lanes, quantized: Array) -> Lanes:
    """Quantize a tile's rows, given their squared distances to centre b, and return the length of one integer step."""
    factor, last = _LENGTH / sqrt(squares + _TINY), packed.shape[1] - 1
    for pair in range(quantized.shape[1]):
        first, second = np.uint64(2 * pair), np.uint64(min(2 * pair + 1, last))
        low = (tile_feature(packed, tile, first) - centers[np.uint64(b), first]) * factor
        high = (tile_feature(packed, tile, second) - centers[np.uint64(b), second]) * factor
        set_lanes(quantized, (tile, pair, 0), pack_shorts(low, high * (second - first)))
    return 1.0 / factor


@kernel
def _fill_tiles(packed: Floats, start: int, stop: int, prefilter: Prefilter) -> None:
    scale = prefilter.scale
    for tile in range(start, stop):
        node = len(prefilter.groups) // 2 + tile
        b = np.int64(prefilter.groups[node])
        own = reduced_distances(_SQUARED, packed, tile, prefilter.centers, b)
        for a in range(len(prefilter.centers)):
            other = reduced_distances(_SQUARED, packed, tile, prefilter.centers, a)
            prefilter.margins[a, node] = min_lane(_difference_below(other, own))
        units = _quantize(packed, tile, prefilter.centers, b, own, prefilter.quantized)  # type: ignore[arg-type]
        set_lanes(prefilter.factors, (tile, 0, 0), units * (-2 * scale))
        set_lanes(prefilter.factors, (tile, 1, 0), own * (scale * scale * prefilter.shrink))


@kernel
def _merge_margins(margins: Floats, n_leaves: int) -> None:
    last = margins.shape[1] - 1  # which stands in for the empty leaves
    for a in range(len(margins)):
        for node in range(n_leaves - 1, 0, -1):
            margins[a, node] = minimum(margins[a, min(2 * node, last)], margins[a, min(2 * node + 1, last)])


@inline
def reset_state(state: PrefilterQueries, a: int) -> None:
    """Start on new queries, whose group is a."""
    state.groups[0], state.groups[1] = a, MIXED
    for b in range(len(state.squares)):
        state.squares[b, 0] = _UNKNOWN


@inline
def on_rows(prefilter: Prefilter, bounds: Lanes) -> Lanes:
    """Return lower bounds for the rows themselves, from those for their projections."""
    return maximum((bounds - prefilter.blur) * (2 - prefilter.stretch), 0.0)


@inline
def plane_bounds(prefilter: Prefilter, state: PrefilterQueries, queries: Floats, node: int, b: int) -> Lanes:
    """Return lower bounds on the squared distances to a node of group b, from the plane between a and b."""
    a = state.groups[0]
    while state.squares[np.uint64(b), 0] == _UNKNOWN:
        group = a if state.squares[np.uint64(a), 0] == _UNKNOWN else b
        squares = reduced_distances(_SQUARED, queries, 0, prefilter.centers, group)
        set_lanes(state.squares, (group, 0), squares)
        set_lanes(state.margins, (group, 0), _difference_below(squares, get_lanes(state.squares, (a, 0))))
    margins = get_lanes(state.margins, (b, 0)) + prefilter.margins[np.uint64(a), node]
    gaps = margins * prefilter.slopes[np.uint64(a), np.uint64(b)]
    return on_rows(prefilter, gaps * maximum(gaps, 0.0) - _TINY)


@inline
def prune_lanes(
    prefilter: Prefilter, state: PrefilterQueries, rows: Floats, limits: Floats, tile: int, b: int, lanes: int
) -> int:
    """Drop the lanes whose products put the whole tile beyond their limits; never one that could overflow."""
    scale = prefilter.scale
    if b != state.groups[1]:
        state.groups[1], squares = b, get_lanes(state.squares, (b, 0))
        norms = squares * (scale * scale * prefilter.shrink)
        set_lanes(state.norms, 0, select(norms < _HUGE_32, norms - _TINY_32, -np.inf))
        steps = _quantize(rows, 0, prefilter.centers, b, squares, state.quantized)
        set_lanes(state.factors, (0, 0), steps * scale)
    reach = get_lanes(limits, 0) * prefilter.stretch + prefilter.blur
    set_lanes(state.factors, (1, 0), reach * (scale * scale) - get_lanes(state.norms, 0))
    waiting, survivors = lanes, 0
    while waiting:
        products = short_products(prefilter.quantized, tile, state.quantized, waiting)
        state.n_products[0] += COLUMNS
        units, norms = tile_feature(prefilter.factors, tile, 0), tile_feature(prefilter.factors, tile, 1)
        for column in range(COLUMNS):
            lane = np.uint64(lowest_bit(waiting | 1 << (WIDTH - 1)))
            scores = fma(like(products[column], units) * units, state.factors[0, lane], norms)
            survivors |= waiting & -waiting & -np.int64(bits(scores > state.factors[1, lane]) != 2**WIDTH - 1)  # type: ignore[assignment]
            waiting &= waiting - 1
    return survivors
