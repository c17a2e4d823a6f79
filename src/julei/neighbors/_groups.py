"""A rough k-means of Euclidean rows. It only decides which rows share a tile, so no result depends on it."""

import math

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._simd.memory import store
from julei._simd.packed import WIDTH, pack_rows
from julei._simd.vector import broadcast, minimum, select
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import reduced_distances
from julei.distances.kernels._euclidean import Euclidean

_MAX_GROUPS = 128
_SAMPLED_PER_GROUP = 32
_LLOYD_STEPS = 2
_EUCLIDEAN = Euclidean()


def find_centers(data: MetricData, threads: Threads) -> Floats:
    """Return centres in an order that keeps near ones together, as a tile may hold two groups' rows."""
    random = np.random.default_rng(0)
    count = min(_MAX_GROUPS, 1 + math.isqrt(len(data)) // 3)
    sample = data.coordinates(threads, random.integers(len(data), size=count * _SAMPLED_PER_GROUP))
    packed = pack_rows(sample, threads)
    centers = _seed(sample, packed, count, random)
    for _ in range(_LLOYD_STEPS):
        order, edges = sort_by_group(nearest_centers(packed, centers, threads))
        centers = np.add.reduceat(sample[order], edges[:-1]) / np.diff(edges)[:, None]
    return _chain(centers, threads)


def nearest_centers(packed: Floats, centers: Floats, threads: Threads) -> Array:
    """Return the nearest centre of each packed row, the padding included."""
    groups, squares = np.empty((2, len(packed) * WIDTH))

    def assign(block: Block) -> None:
        _assign(packed, centers, block.start, block.stop, groups, squares)

    threads.map(assign, threads.blocks(len(packed), 4 * centers.size))
    return groups.astype(np.uint8)


def sort_by_group(groups: Array) -> tuple[Array, Array]:
    """Return the rows in order of group, and the edges of the groups that have any."""
    return np.argsort(groups, kind="stable"), np.unique(np.append(0, np.cumsum(np.bincount(groups))))


def _squares_to(packed: Floats, point: Floats) -> Floats:
    groups, squares = np.empty((2, len(packed) * WIDTH))
    _assign(packed, point[None], 0, len(packed), groups, squares)
    return np.asarray(squares)


def _seed(sample: Floats, packed: Floats, count: int, random: np.random.Generator) -> Floats:
    """Choose the first centres by k-means++."""
    chosen, squares = [0], _squares_to(packed, sample[0])
    while len(chosen) < count and (sums := squares.cumsum())[-1] > 0:
        chosen.append(int(sums.searchsorted(sums[-1] * random.random())))
        np.minimum(squares, _squares_to(packed, sample[chosen[-1]]), out=squares)
    return sample[chosen]


def _chain(centers: Floats, threads: Threads) -> Floats:
    """Order the centres so that each is followed by the nearest of those that are left."""
    packed, chain = pack_rows(centers, threads), [0]
    while len(chain) < len(centers):
        squares = _squares_to(packed, centers[chain[-1]])[: len(centers)]
        squares[chain] = np.inf
        chain.append(int(squares.argmin()))
    return centers[chain]


@kernel
def _assign(packed: Floats, centers: Floats, start: int, stop: int, groups: Floats, squares: Floats) -> None:
    for tile in range(start, stop):
        nearest, best = broadcast(0.0, WIDTH), broadcast(np.inf, WIDTH)
        for center in range(len(centers)):
            distances = reduced_distances(_EUCLIDEAN, packed, tile, centers, center)
            nearest, best = select(distances < best, center, nearest), minimum(distances, best)
        store(groups, tile * WIDTH, nearest)
        store(squares, tile * WIDTH, best)
