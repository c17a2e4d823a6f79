"""Sum the distances from a tile to a run of consecutive rows, several rows at a time, exact up to rounding.

Wide Euclidean rows use dot products. A result is accepted if it exceeds 1/32 of the tile row's squared length,
since the terms that cancelled are then below 80 times the result. Otherwise the next rows use differences.
With AVX-512, every other square root is taken by multiplying, which keeps two units of the processor busy. With the
narrower registers of AVX2 that is slower.
"""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import split
from julei._compile.jit import by_type
from julei._simd.host import HAS_AVX512
from julei._simd.packed import WIDTH, tile_feature
from julei._simd.packed_tiles import ROWS, by_differences, by_products
from julei._simd.padded import read, write
from julei._simd.vector import Lanes, bits, broadcast, fma, minimum, sqrt, totals
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._dispatch import DistanceKernel
from julei.distances.kernels._euclidean import ARC, ROOT, Euclidean
from julei.distances.kernels._lookup import Lookup
from julei.distances.kernels._ratio import Ratio
from julei.summary._roots import multiplied_roots

_MIN_FEATURES = 8  # below this the square roots take the time
_GROUP = 4  # a multiple of ROWS on every host
_MIN_RUN = 8
_RETRY_AFTER = 64  # rows that use differences before dot products are tried again
_MIN_VALUE = 2.0**-459  # the square of its last digit is still a normal float64


class GroupedRows(NamedTuple):
    """What a kernel needs of the clusters."""

    distance_kernel: DistanceKernel
    packed: Floats
    starts: Array
    squares: Floats  # the squared length in each lane of `packed`; empty where products aren't used
    may_underflow: bool  # a squared distance may be subnormal, and multiplying can't take its root


def squares_for(distance_kernel: DistanceKernel, packed: Floats) -> Floats:
    if isinstance(distance_kernel, Euclidean) and packed.shape[1] >= _MIN_FEATURES:
        return np.asarray(np.einsum("tfl,tfl->tl", packed, packed).reshape(-1))
    return np.empty(0)


def may_underflow(distance_kernel: DistanceKernel, packed: Floats) -> bool:
    if not (HAS_AVX512 and isinstance(distance_kernel, Euclidean) and distance_kernel.correction == ROOT):
        return False
    values = packed.reshape(-1)
    parts = (values[start:stop] for start, stop in split(len(values), 2**15))
    return any(part[np.abs(part) < _MIN_VALUE].any() for part in parts)


def _inner_run(distance_kernel: Any, rows: GroupedRows, start: int, stop: int) -> tuple[int, int]:
    low, high = (start + _GROUP - 1) & -_GROUP, stop & -_GROUP
    is_usable = low < high and distance_kernel.correction != ARC and not rows.may_underflow
    return (low, high) if is_usable else (stop, stop)


def _no_run(distance_kernel: Any, rows: GroupedRows, start: int, stop: int) -> tuple[int, int]:
    return stop, stop


def _sum_run(
    distance_kernel: Any, rows: GroupedRows, tiles: Floats, tile: int, start: int, stop: int, backward: Floats
) -> Lanes:
    sums = squares = broadcast(0.0, WIDTH)
    retry = stop
    if len(rows.squares) and stop - start >= _MIN_RUN:
        retry = start
        for feature in range(tiles.shape[1]):
            x = tile_feature(tiles, tile, feature)
            squares = fma(x, x, squares)
    for row in range(start, stop, ROWS):
        if row >= retry:
            reduced = by_products(tiles, tile, rows.packed, row, squares, rows.squares)
            shortest = reduced[0]
            for i in range(1, ROWS):
                shortest = minimum(reduced[i], shortest)
            if bits(shortest > squares * (1 / 32)) != 2**WIDTH - 1:
                retry = row + _RETRY_AFTER
        if row < retry:
            reduced = by_differences(tiles, tile, rows.packed, row)
        for i in range(0, ROWS, 2):
            even, odd = reduced[i], reduced[i + 1]
            if distance_kernel.correction == ROOT:
                even, odd = sqrt(even), multiplied_roots(odd) if HAS_AVX512 else sqrt(odd)
            sums += even + odd
            if len(backward):
                before = read(backward, row + i, 2)
                write(backward, row + i, fma(totals(even, odd), distance_kernel.scale, before))
    return sums * distance_kernel.scale


def _sum_nothing(
    distance_kernel: Any, rows: GroupedRows, tiles: Floats, tile: int, start: int, stop: int, backward: Floats
) -> Lanes:
    return broadcast(0.0, WIDTH)


# inner_run(distance_kernel, rows, start, stop): the part of a run that `sum_run` can take.
# The caller measures the rest one row at a time.
inner_run: Any = by_type({Euclidean: _inner_run, Columnwise: _no_run, Lookup: _no_run, Ratio: _no_run})
# sum_run(distance_kernel, rows, tiles, tile, start, stop, backward): each lane's sum.
# Each row's sum is added to `backward`, unless that is empty.
sum_run: Any = by_type(
    {Euclidean: _sum_run, Columnwise: _sum_nothing, Lookup: _sum_nothing, Ratio: _sum_nothing}
)
