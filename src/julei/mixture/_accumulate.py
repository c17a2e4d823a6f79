"""Adding rows to the moments, for the M step.

A row's *mass* in a component is its weight × responsibility. Where few rows have a mass that counts, the component
lists them and takes them one at a time, with a lane for each column. Otherwise it takes all rows, with a lane for each.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty, round_up
from julei._compile.jit import inline, kernel
from julei._simd.gram import WIDTH, add_gram
from julei._simd.host import LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load_lanes
from julei._simd.padded import item, read, write
from julei._simd.tiles import pack, tile_shape
from julei._simd.vector import broadcast, fma, sqrt, total
from julei.mixture._moments import MomentOrigins, Moments
from julei.mixture._posteriors import Posteriors

_BATCH = 64  # listed rows whose products are summed in registers


class MomentScratch(NamedTuple):
    """One thread's working memory for a span of rows."""

    rows: Array  # whose mass in the present component counts
    values: Floats  # one for each row, or each listed row
    batch: Floats  # listed rows less the origin, times the roots of their masses
    columns: Floats  # the span, transposed
    max_listed: float  # the share of the rows above which a list is slower

    @classmethod
    def empty(cls, n_rows: int, d: int, has_matrices: bool) -> "MomentScratch":
        length, width = round_up(n_rows, LANES) | LANES, round_up(d, LANES)
        max_listed = d * (d + 3) / 75 if has_matrices else min(1.4 * d / width, 0.7)  # as measured
        batch_width = round_up(d, WIDTH) | 8  # a power of two would crowd the cache
        return cls(
            np.empty(length, np.uint32),
            np.zeros(length),
            aligned_empty((_BATCH, batch_width), np.float64),
            aligned_empty((tile_shape(d, np.float64)[0], length), np.float64),
            max_listed,
        )


@kernel
def accumulate(
    X: Floats,
    weights: Floats,
    found: Posteriors,
    frame: MomentOrigins,
    moments: Moments,
    scratch: MomentScratch,
) -> None:
    """Add a span of rows to the moments. Its odds are overwritten with the masses."""
    masses, scales, is_transposed = found.odds, found.confidences, False
    for row in range(0, len(X), LANES):
        write(scales, row, read(scales, row, LANES) * load_lanes(weights, row, LANES))
    for j in range(len(masses)):
        count, sums, cutoff = 0, broadcast(0.0, LANES), item(frame.cutoffs, j)
        for row in range(0, len(X), LANES):
            scale = read(scales, row, LANES)
            mass = read(masses, (j, row), LANES) * scale
            write(masses, (j, row), mass)
            sums += mass
            count = append_lanes(scratch.rows, count, row, mass > scale * cutoff)
        moments.masses[j] += total(sums)
        if count > scratch.max_listed * len(X):
            if not is_transposed:
                pack(scratch.columns, X, None, 0, None)
                is_transposed = True
            _add_all(len(X), X.shape[1], masses, j, frame.origins, moments, scratch)
        elif moments.products.shape[1] == 1:
            _add_listed_squares(X, count, masses, j, frame.origins, moments, scratch)
        else:
            _add_listed_products(X, count, masses, j, frame.origins, moments, scratch)


@inline
def _add_all(
    n_rows: int, d: int, masses: Floats, j: int, origins: Floats, moments: Moments, scratch: MomentScratch
) -> None:
    has_matrices = moments.products.shape[1] > 1
    for feature in range(d):
        origin = item(origins, (j, feature))
        sums = squares = broadcast(0.0, LANES)
        for row in range(0, n_rows, LANES):
            step = read(scratch.columns, (feature, row), LANES) - origin
            weighted = step * read(masses, (j, row), LANES)
            if has_matrices:
                write(scratch.values, row, weighted)
            sums += weighted
            squares = fma(weighted, step, squares)
        moments.sums[j, feature] += total(sums)
        moments.products[j, feature * has_matrices, feature] += total(squares)
        for other in range(feature * has_matrices):
            origin, products = item(origins, (j, other)), broadcast(0.0, LANES)
            for row in range(0, n_rows, LANES):
                step = read(scratch.columns, (other, row), LANES) - origin
                products = fma(read(scratch.values, row, LANES), step, products)
            moments.products[j, feature, other] += total(products)


@inline
def _add_listed_squares(
    X: Floats, count: int, masses: Floats, j: int, origins: Floats, moments: Moments, scratch: MomentScratch
) -> None:
    for feature in range(0, X.shape[1], LANES):
        origin = read(origins, (j, feature), LANES)
        sums = squares = broadcast(0.0, LANES)
        for position in range(count):
            row = item(scratch.rows, position)
            step = load_lanes(X, (row, feature), LANES) - origin
            weighted = step * item(masses, (j, row))
            sums += weighted
            squares = fma(weighted, step, squares)
        write(moments.sums, (j, feature), read(moments.sums, (j, feature), LANES) + sums)
        write(moments.products, (j, 0, feature), read(moments.products, (j, 0, feature), LANES) + squares)


@inline
def _add_listed_products(
    X: Floats, count: int, masses: Floats, j: int, origins: Floats, moments: Moments, scratch: MomentScratch
) -> None:
    roots = scratch.values
    for position in range(count):
        roots[np.uint64(position)] = item(masses, (j, item(scratch.rows, position)))
    for position in range(0, count, LANES):
        write(roots, position, sqrt(read(roots, position, LANES)))
    for first in range(0, count, _BATCH):
        size = _BATCH if first + _BATCH < count else count - first
        for feature in range(0, X.shape[1], WIDTH):
            origin, sums = read(origins, (j, feature), WIDTH), broadcast(0.0, WIDTH)
            for slot in range(size):
                root = item(roots, first + slot)
                step = (load_lanes(X, (item(scratch.rows, first + slot), feature), WIDTH) - origin) * root
                write(scratch.batch, (slot, feature), step)
                sums = fma(step, root, sums)
            write(moments.sums, (j, feature), read(moments.sums, (j, feature), WIDTH) + sums)
        add_gram(scratch.batch, size, moments.products, j)
