"""Lower bounds on the squared distances from sixteen queries to a tile, where boxes have too many sides.

Each tile belongs to a group with a centre b, and the queries to one with a centre a.

- The plane between the centres costs almost nothing. With f(x) = |x - b|² - |x - a|², which is linear in x,
  |x - y| ≥ (f(x) - f(y)) / 2|a - b|. Each tile keeps its least -f(y) for every a.
- Dot products in float32 cost a quarter of the definition. They are taken about b, so neither an offset nor a far
  group takes their digits.
"""

import math
from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats, aligned_empty
from julei._engine.host import COLUMNS
from julei._engine.jit import inline, kernel
from julei._engine.memory import load_lanes, store
from julei._engine.stacks import WIDTH, row_feature, tile_feature
from julei._engine.threads import Block, Threads
from julei._engine.tiles import register_tile
from julei._engine.vector import Lanes, broadcast, fma, least, maximum, minimum, select, sqrt, widen
from julei._neighbors._tree import Tree
from julei.distances._euclidean import Euclidean
from julei.distances._norms import reduced_distances

MOST_FEATURES = 2**18  # for which the error bounds hold
_SLACK, _TINY = 2.0**-32, 2.0**-1000  # above a float64 sum's relative error, and its squares' underflow
_TINY_32, _HUGE_32 = 2.0**-120, 2.0**110  # the same for float32, and a square that is safe from overflow


class Sieve(NamedTuple):
    centers: Floats  # none if the index has no sieve
    margins: Floats  # (a, tile): at most the least -f(y)
    points: Array  # float32: -2 (y - b) × scale
    norms: Array  # float32: |y - b|² × scale² × shrink
    scale: float  # a power of two

    # A product errs by less than (1 - shrink)(|x - b|² + |y - b|²), with the roundings to float32 and the last sum.
    shrink: float


NO_SIEVE = Sieve(
    np.empty((0, 0)), np.empty((0, 0)), np.empty((0, 0), np.float32), np.empty(0, np.float32), 1.0, 1.0
)


class Probe(NamedTuple):
    """The queries, as seen from the group that a walk is in."""

    groups: Array  # a and b
    points: Array  # float32 (feature, lane): (x - b) × scale
    norms: Floats  # |x - b|² × scale² × shrink, less underflow
    margins: Floats  # at most f(x)
    slope: Floats  # one number: at most 1 / 2|a - b|

    @classmethod
    def of(cls, sieve: Sieve) -> "Probe":
        points = aligned_empty((sieve.centers.shape[1], WIDTH), np.float32)
        return cls(np.empty(2, np.int64), points, np.empty(WIDTH), np.empty(WIDTH), np.empty(1))


def build_sieve(tree: Tree, centers: Floats, threads: Threads) -> Sieve:
    n_tiles, n_features, _ = tree.stack.shape
    reach = max(np.abs(tree.boxes[1] - center[:, None]).max() for center in (centers.min(0), centers.max(0)))
    sieve = Sieve(
        centers,
        np.empty((len(centers), n_tiles)),
        aligned_empty((n_tiles * WIDTH, n_features), np.float32),
        np.empty(n_tiles * WIDTH, np.float32),
        2.0 ** (40 - max(math.frexp(reach)[1], -400)),
        1 - (n_features + 12) * 2.0**-24 * 1.02,
    )

    def fill(block: Block) -> None:
        _fill(Euclidean(), tree.stack, tree.groups, block.start, block.stop, sieve)

    threads.map(fill, threads.blocks(n_tiles, 4 * centers.size))
    return sieve


@inline
def _difference_below(first: Lanes, second: Lanes) -> Lanes:
    return first * (1 - _SLACK) - second * (1 + _SLACK) - _TINY


@kernel
def _fill(norm: Euclidean, stack: Floats, groups: Array, start: int, stop: int, sieve: Sieve) -> None:
    for tile in range(start, stop):
        b = groups[tile]
        own = reduced_distances(norm, stack, tile, sieve.centers, b)
        for a in range(len(sieve.centers)):
            other = reduced_distances(norm, stack, tile, sieve.centers, a)
            sieve.margins[a, tile] = least(_difference_below(other, own))
        store(sieve.norms, tile * WIDTH, own * (sieve.scale * sieve.scale * sieve.shrink))
        for row in range(tile * WIDTH, (tile + 1) * WIDTH):
            for feature in range(stack.shape[1]):
                offset = row_feature(stack, row, feature) - sieve.centers[b, feature]
                sieve.points[row, feature] = offset * (-2 * sieve.scale)


@inline
def enter_group(sieve: Sieve, probe: Probe, queries: Floats, b: int) -> None:
    a, probe.groups[1] = probe.groups[0], b
    to_a = to_b = broadcast(0.0, WIDTH)
    between = _TINY
    for feature in range(queries.shape[1]):
        x = tile_feature(queries, 0, feature)
        from_a, from_b = x - sieve.centers[a, feature], x - sieve.centers[b, feature]
        gap = sieve.centers[a, feature] - sieve.centers[b, feature]
        to_a, to_b, between = fma(from_a, from_a, to_a), fma(from_b, from_b, to_b), fma(gap, gap, between)
        store(probe.points, (feature, 0), from_b * sieve.scale)
    norms = to_b * (sieve.scale * sieve.scale * sieve.shrink)
    store(probe.norms, 0, select(norms < _HUGE_32, norms - _TINY_32, -np.inf))
    store(probe.margins, 0, _difference_below(to_b, to_a))
    probe.slope[0] = (1 - _SLACK) / (2 * sqrt(between))


@inline
def plane_bounds(sieve: Sieve, probe: Probe, tile: int) -> Lanes:
    gaps = (load_lanes(probe.margins, 0, WIDTH) + sieve.margins[probe.groups[0], tile]) * probe.slope[0]
    return maximum(gaps * maximum(gaps, 0.0) - _TINY, 0.0)


def _add_product(sum_: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return fma(x, y, sum_)


_dot_products = register_tile(_add_product, WIDTH)


@inline
def product_bounds(sieve: Sieve, probe: Probe, tile: int) -> Lanes:
    """They are 0 for a query so far out that its products could overflow."""
    best = broadcast(np.float32(np.inf), WIDTH)
    for first in range(tile * WIDTH, (tile + 1) * WIDTH, COLUMNS):
        products = _dot_products(probe.points, sieve.points, first)
        for column in range(COLUMNS):
            best = minimum(products[column] + sieve.norms[np.uint64(first + column)], best)
    return maximum((widen(best) + load_lanes(probe.norms, 0, WIDTH)) * (1 / (sieve.scale * sieve.scale)), 0.0)
