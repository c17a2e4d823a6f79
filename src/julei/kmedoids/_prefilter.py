"""Estimate the best swap of many candidates at once. An estimate may be too low, so no helpful swap is missed.

Rows are grouped by medoid, the farthest first. By the triangle inequality, a candidate at twice a row's distance
from its medoid gains nothing there, so the gain comes from the first rows of each group. The other rows only add to
the loss from removing that medoid, and are read only until the loss outweighs the gain.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block
from julei._compile.jit import inline, kernel
from julei._messages.progress import Advance
from julei._simd.host import LANES
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei._simd.vector import bits, broadcast, minimum
from julei.distances.kernels._dispatch import DistanceKernel, tile_distances
from julei.kmedoids._matrix import estimate_from_matrix
from julei.kmedoids._medoids import Medoids
from julei.kmedoids._terms import SPAN, Float32Frame, Members, Terms, add_terms

_MARGIN = 1 + 2.0**-20  # exceeds any metric's rounding error; the worst, 2⁻²⁶, is for antipodes on a globe


class MedoidGroups(NamedTuple):
    """The rows, grouped by their nearest medoid. Both limits are distances from the medoid to a candidate."""

    starts: Array  # of each group, and the end of the last
    gain_limits: Floats  # for each row, falling within a group: beyond it, the row keeps its medoid
    loss_limits: Floats  # for each group: beyond it, every row prefers its second medoid too
    removals: Floats  # for each group: the loss if all rows go to their second medoids


class SwapScratch(NamedTuple):
    gains: Floats  # one for each lane
    losses: Floats  # medoid × lane
    stops: Array  # for each group, the first row not yet read


def estimate_swaps(
    medoids: Medoids, candidates: Array, frame: Float32Frame | None, advance: Advance, step: int = 1
) -> Floats:
    """Return the change in cost by each candidate's best swap, counting every `step`th row.

    The change is negative for every candidate that lowers the cost. It may be infinite for one that surely doesn't.
    """
    rows, k, power = medoids.rows, len(medoids), medoids.rows.triangle_power
    labels, seconds, near, _ = medoids.nearest
    order = np.argsort(-near[::step]) * step if power else np.arange(0, len(rows), step)
    order = order[_stable_order(labels[order], k)]
    if rows.matrix is not None:
        return estimate_from_matrix(medoids, rows.matrix, candidates, order, advance)
    groups, terms = _groups(medoids, order, power), Terms(medoids, order, frame)

    # Candidates that share their nearest medoids share a tile, and so can skip the same rows.
    by_medoids = np.arange(len(candidates))
    if power:
        by_medoids = _stable_order(labels[candidates] * k + seconds[candidates] % k, k * k)
    padded = np.pad(candidates[by_medoids], (0, -len(candidates) % terms.lanes), mode="edge")
    changes = np.empty(len(padded))

    def sweep(block: Block) -> None:
        listed = padded[slice(*block)].reshape(-1, terms.lanes)
        tiles = terms.tiles(listed.ravel())
        gaps = np.zeros((len(tiles), k))
        if power:
            _min_gaps(rows.distance_kernel, medoids.packed, rows.packed, listed, gaps)
        scratch = SwapScratch(np.empty(terms.lanes), np.empty((k, terms.lanes)), np.empty(k, np.int64))
        _sweep(terms.members, groups, tiles, gaps, scratch, changes[slice(*block)])
        advance(min(block.stop, len(candidates)) - block.start)

    rows.threads.map(sweep, rows.threads.blocks(len(padded), len(order) * rows.pair_work, terms.lanes))
    result = np.empty(len(candidates))
    result[by_medoids] = changes[: len(candidates)]
    return result


def _stable_order(keys: Array, bound: int) -> Array:
    return np.argsort(keys.astype(np.min_scalar_type(bound)), kind="stable")  # a radix sort for short keys


def _groups(medoids: Medoids, order: Array, power: int) -> MedoidGroups:
    k = len(medoids)
    labels, near, far = medoids.nearest.labels[order], medoids.nearest.near[order], medoids.nearest.far[order]
    starts = labels.searchsorted(np.arange(k + 1))
    removals = np.bincount(labels, medoids.rows.weights[order] * (far - near), k).astype(np.float64)
    if not power:
        return MedoidGroups(starts, np.full(len(order), np.inf), np.full(k, np.inf), removals)
    loss_limits = np.zeros(k)
    np.maximum.at(loss_limits, labels, near + far if power == 1 else (np.sqrt(near) + np.sqrt(far)) ** 2)
    return MedoidGroups(starts, 2**power * _MARGIN * near, _MARGIN * loss_limits, removals)


@kernel
def _min_gaps(
    distance_kernel: DistanceKernel, medoids: Floats, packed: Floats, candidates: Array, out: Floats
) -> None:
    """Set `out[tile, m]` to the minimum distance from medoid m to one of `candidates[tile]`."""
    for tile in range(len(candidates)):
        for part in range(len(medoids)):
            gaps = broadcast(np.inf, WIDTH)
            for lane in range(candidates.shape[1]):
                row = candidates[tile, lane]
                gaps = minimum(gaps, tile_distances(distance_kernel, medoids, part, packed, row))
            store(out, (tile, part * WIDTH), gaps)


@kernel
def _sweep(
    members: Members, groups: MedoidGroups, tiles: Array, gaps: Floats, scratch: SwapScratch, changes: Floats
) -> None:
    gains, losses, stops = scratch
    for tile in range(len(tiles)):
        store(gains, 0, broadcast(0.0, LANES))
        for medoid in range(len(stops)):
            is_beyond = gaps[tile, medoid] > groups.loss_limits[medoid]
            store(losses, (medoid, 0), broadcast(groups.removals[medoid] if is_beyond else 0.0, LANES))
            stops[medoid] = groups.starts[medoid + is_beyond]
        for is_gain_known in range(2):
            for medoid in range(len(stops)):
                start, end = stops[medoid], groups.starts[medoid + 1]
                while start < end and (
                    _may_pay(gains, losses[medoid])
                    if is_gain_known
                    else gaps[tile, medoid] <= groups.gain_limits[start]
                ):
                    stop = start + SPAN if start + SPAN < end else end
                    add_terms(members, tiles, tile, start, stop, gains, losses[medoid])
                    start = stop
                stops[medoid] = start
        min_loss = broadcast(np.inf, LANES)
        for medoid in range(len(stops)):
            if stops[medoid] == groups.starts[medoid + 1]:
                min_loss = minimum(min_loss, load_lanes(losses, (medoid, 0), LANES))
        store(changes[tile * len(gains) : (tile + 1) * len(gains)], 0, min_loss - load_lanes(gains, 0, LANES))


@inline
def _may_pay(gains: Floats, losses: Floats) -> bool:
    return bits(load_lanes(losses, 0, LANES) < load_lanes(gains, 0, LANES)) != 0  # type: ignore[no-any-return]
