"""The best swap of many candidates at once. It may flatter a candidate, but misses none that lowers the cost.

Rows are grouped by medoid, the farthest first. By the triangle inequality, a candidate at twice a row's distance
from its medoid gains nothing there, so the gain comes from the head of each group. The rest only adds to the loss
of that medoid's leaving, and is read just until the loss outweighs the gain.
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
from julei.kmedoids._matrix import screen_matrix
from julei.kmedoids._medoids import Medoids
from julei.kmedoids._terms import SPAN, Exact, Rough, SingleFrame, Terms, add_terms

_MARGIN = 1 + 2.0**-20  # over the rounding of any metric; that of nearly opposite points on a globe is 2⁻²⁶


class MedoidGroups(NamedTuple):
    """Rows by medoid. Both limits are distances from the medoid to a candidate."""

    starts: Array  # of each group, and the end of the last
    gain_limits: Floats  # for each row, falling within a group: beyond it, the row keeps its medoid
    reaches: Floats  # for each group: beyond it, every row prefers its second medoid too
    removals: Floats  # for each group: the loss if all rows go to their second medoids


class SwapScratch(NamedTuple):
    gains: Floats  # one a lane
    losses: Floats  # medoid × lane
    stops: Array  # for each group, the first row not yet read


def screen(
    medoids: Medoids, candidates: Array, frame: SingleFrame | None, advance: Advance, step: int = 1
) -> Floats:
    """Return the change in cost by each candidate's best swap, counting every `step`th row.

    It is negative for each that lowers the cost. It may be infinite for one that surely doesn't.
    """
    rows, k, power = medoids.rows, len(medoids), medoids.rows.triangle_power
    labels, seconds, near, _ = medoids.nearest
    order = np.argsort(-near[::step]) * step if power else np.arange(0, len(rows), step)
    order = order[_stable_order(labels[order], k)]
    if rows.matrix is not None:
        return screen_matrix(medoids, rows.matrix, candidates, order, advance)
    groups, terms = _groups(medoids, order, power), Terms(medoids, order, frame)

    # Candidates that share their nearest medoids share a tile, and so can skip the same rows.
    places = np.arange(len(candidates))
    if power:
        places = _stable_order(labels[candidates] * k + seconds[candidates] % k, k * k)
    lined_up = np.pad(candidates[places], (0, -len(candidates) % terms.lanes), mode="edge")
    changes = np.empty(len(lined_up))

    def sweep(block: Block) -> None:
        part = slice(*block)
        tiles = terms.tiles(lined_up[part])
        gaps = np.zeros((len(tiles), k))
        if power:
            _min_gaps(
                rows.distance_kernel,
                medoids.packed,
                rows.packed,
                lined_up[part].reshape(len(tiles), -1),
                gaps,
            )
        scratch = SwapScratch(np.empty(terms.lanes), np.empty((k, terms.lanes)), np.empty(k, np.int64))
        _sweep(terms.members, groups, tiles, gaps, scratch, changes[part])
        advance(min(block.stop, len(candidates)) - block.start)

    rows.threads.map(sweep, rows.threads.blocks(len(lined_up), len(order) * rows.pair_work, terms.lanes))
    result = np.empty(len(candidates))
    result[places] = changes[: len(candidates)]
    return result


def _stable_order(keys: Array, bound: int) -> Array:
    return np.argsort(keys.astype(np.min_scalar_type(bound)), kind="stable")  # by radix, if they are short


def _groups(medoids: Medoids, order: Array, power: int) -> MedoidGroups:
    k = len(medoids)
    labels, near, far = medoids.nearest.labels[order], medoids.nearest.near[order], medoids.nearest.far[order]
    starts = labels.searchsorted(np.arange(k + 1))
    removals = np.bincount(labels, medoids.rows.weights[order] * (far - near), k).astype(np.float64)
    if not power:
        return MedoidGroups(starts, np.full(len(order), np.inf), np.full(k, np.inf), removals)
    reaches = np.zeros(k)
    np.maximum.at(reaches, labels, near + far if power == 1 else (np.sqrt(near) + np.sqrt(far)) ** 2)
    return MedoidGroups(starts, 2**power * _MARGIN * near, _MARGIN * reaches, removals)


@kernel
def _min_gaps(
    distance_kernel: DistanceKernel, medoids: Floats, packed: Floats, candidates: Array, out: Floats
) -> None:
    """Set `out[tile, m]` to the least distance from medoid m to one of `candidates[tile]`."""
    for tile in range(len(candidates)):
        for part in range(len(medoids)):
            gaps = broadcast(np.inf, WIDTH)
            for lane in range(candidates.shape[1]):
                gaps = minimum(
                    gaps, tile_distances(distance_kernel, medoids, part, packed, candidates[tile, lane])
                )
            store(out, (tile, part * WIDTH), gaps)


@kernel
def _sweep(
    members: Exact | Rough,
    groups: MedoidGroups,
    tiles: Array,
    gaps: Floats,
    scratch: SwapScratch,
    changes: Floats,
) -> None:
    gains, losses, stops = scratch
    for tile in range(len(tiles)):
        store(gains, 0, broadcast(0.0, LANES))
        for medoid in range(len(stops)):
            is_out_of_reach = gaps[tile, medoid] > groups.reaches[medoid]
            store(losses, (medoid, 0), broadcast(groups.removals[medoid] if is_out_of_reach else 0.0, LANES))
            stops[medoid] = groups.starts[medoid + is_out_of_reach]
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
        least = broadcast(np.inf, LANES)
        for medoid in range(len(stops)):
            if stops[medoid] == groups.starts[medoid + 1]:
                least = minimum(least, load_lanes(losses, (medoid, 0), LANES))
        store(changes[tile * len(gains) : (tile + 1) * len(gains)], 0, least - load_lanes(gains, 0, LANES))


@inline
def _may_pay(gains: Floats, losses: Floats) -> bool:
    return bits(load_lanes(losses, 0, LANES) < load_lanes(gains, 0, LANES)) != 0  # type: ignore[no-any-return]
