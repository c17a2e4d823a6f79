"""The batched traversal behind every search: sixteen queries go through the k-d tree together, one in each lane."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._compile.jit import by_type, inline
from julei._simd.packed import WIDTH, row_feature
from julei._simd.padded import get_lanes
from julei._simd.vector import Lanes, bits, broadcast, lane_of, like, lowest_bit, maximum, select, widen
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._dispatch import DistanceKernel, reduced_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.distances.kernels._lookup import Lookup
from julei.distances.kernels._ratio import Ratio
from julei.neighbors._boxes import LeafBoxes, OneBox, RowBoxes, box_bounds, rounded_bounds
from julei.neighbors._kd_tree import MIXED, KdTree, RoundedTree
from julei.neighbors._prefilter import (
    Prefilter,
    PrefilterQueries,
    on_rows,
    plane_bounds,
    prune_lanes,
    reset_state,
)

RETIRED = -1.0  # the limit of a lane that wants no more tiles
# A pending node is `node << _SHIFT`, plus the flag _BOX_TESTED, plus a bit for each lane that may want it.
_ALL_LANES, _BOX_TESTED, _SHIFT = 2**WIDTH - 1, 2**WIDTH, WIDTH + 1
_MAX_DEPTH = 64
_TRUSTED_BOXES, _RETRY_STEP = 64, 17


class Queries(NamedTuple):
    """Rows to search for, in an order that keeps near ones together."""

    distance_kernel: DistanceKernel  # between them and the indexed rows
    packed: Floats
    members: Array  # their indices in `packed`: positions if they are indexed rows, else row numbers
    homes: Array  # the tile where each one's search starts
    projections: Array  # float32, packed; empty unless the tree's boxes and prefilter are of projections


class Traversal(NamedTuple):
    """One thread's search. A kernel may lower `limits` and `ties` at any time, and must never raise them.

    A lane wants the rows that are below its limit, and those at its limit whose numbers are below its tie.
    It skips the nodes that have its label, if the tree has labels.
    """

    tree: KdTree
    prefilter: Prefilter
    queries: Queries
    limits: Floats  # reduced distances
    ties: Floats
    labels: Array
    rows: Floats  # three tiles: the current queries, scratch, and zeros
    guides: Floats  # the current queries' projections, or else `rows` itself
    rounded: Array  # those projections in float32
    padding: Floats  # NaN in the last tile's empty lanes
    pending: Array  # the number of nodes still to visit, and then these
    idle: Array  # the boxes met since one pruned a lane, if there is a prefilter
    state: PrefilterQueries

    @classmethod
    def of(cls, tree: KdTree, prefilter: Prefilter, queries: Queries) -> "Traversal":
        rows = aligned_empty((3, tree.packed.shape[1], WIDTH), np.float64)
        limits, ties, padding = aligned_empty((3, WIDTH), np.float64)
        rows[2] = padding[:] = 0
        padding[1 + (len(tree.order) - 2) % WIDTH :] = np.nan
        labels, pending = np.full(WIDTH, MIXED, np.int32), np.empty(_MAX_DEPTH, np.int64)
        idle, state = np.zeros(1, np.int64), PrefilterQueries.of(prefilter)
        rounded = aligned_empty((1, *queries.projections.shape[1:]), np.float32)
        guides = aligned_empty(rounded.shape, float) if len(queries.projections) else rows
        return cls(
            tree,
            prefilter,
            queries,
            limits,
            ties,
            labels,
            rows,
            guides,
            rounded,
            padding,
            pending,
            idle,
            state,
        )


@inline
def begin(traversal: Traversal, first: int, limit: float, onward: bool) -> int:
    """Give the lanes to the queries from `first` on, and return how many got one.

    If `onward`, skip the tiles before the first query's home: among indexed rows that still meets every pair.
    """
    (_, packed, members, homes, projections), rows = traversal.queries, traversal.rows
    home, count = homes[first], min(WIDTH, len(members) - first)
    for lane in range(WIDTH):
        member = members[np.uint64(first + min(lane, count - 1))]
        for feature in range(rows.shape[1]):
            rows[0, np.uint64(feature), lane] = row_feature(packed, member, feature)
        for feature in range(projections.shape[1]):
            at = 0, np.uint64(feature), lane
            traversal.guides[at] = traversal.rounded[at] = row_feature(projections, member, feature)
        traversal.limits[lane] = limit if lane < count else RETIRED
        traversal.ties[lane] = len(traversal.tree.order) - 1
    if _has_prefilter(traversal.queries.distance_kernel, traversal.prefilter):
        reset_state(traversal.state, traversal.tree.groups[home])

    leaf, depth = len(traversal.tree.axes) + home, 1
    for height in range(lowest_bit(len(traversal.tree.axes)) - 1, -1, -1):
        sibling = (leaf >> height) ^ 1
        traversal.pending[np.uint64(depth)] = sibling << _SHIFT | _ALL_LANES
        depth += (sibling & 1) | (not onward)
    traversal.pending[0], traversal.pending[depth] = depth, leaf << _SHIFT | _ALL_LANES
    return count


@inline
def next_tile(traversal: Traversal) -> tuple[int, int]:
    """Return a tile, and a bit for each lane that may want a row of it. No bit is set once the search is over."""
    tree, prefilter, distance_kernel = traversal.tree, traversal.prefilter, traversal.queries.distance_kernel
    pending, rows, limits = traversal.pending, traversal.guides, traversal.limits
    depth = pending[0]
    prefiltered = _has_prefilter(distance_kernel, prefilter)
    while depth:
        entry, depth = pending[np.uint64(depth)], depth - 1
        node, lanes = np.uint64(entry >> _SHIFT), entry & _ALL_LANES
        first, label = tree.firsts[node], tree.labels[node]
        if label != MIXED:
            lanes &= bits(get_lanes(traversal.labels, 0) != label)
        if lanes == 0 or first == len(tree.order) - 1:
            continue
        bounds = broadcast(0.0, WIDTH)
        group = np.int64(prefilter.groups[node]) if prefiltered else MIXED
        if group != MIXED:
            bounds = plane_bounds(prefilter, traversal.state, rows, node, group)  # type: ignore[arg-type]
            lanes &= bits(bounds <= get_lanes(limits, 0))
            if lanes == 0:
                continue
        has_box = (np.int64(node) < len(tree.boxes)) & (entry & _BOX_TESTED == 0)
        is_tested = has_box and (not prefiltered or _is_due(traversal.idle))
        if is_tested and is_rounded(traversal):
            rough = rounded_bounds(tree.rounded, OneBox(tree.rounded.boxes, node), traversal.rounded)
            lanes &= bits(rough <= like(get_lanes(limits, 0), rough))
        else:
            if is_tested:
                to_box = box_bounds(distance_kernel, OneBox(tree.boxes, node), rows)
                bounds = maximum(on_rows(prefilter, to_box), bounds) if prefiltered else to_box
            lanes, offered = _wanting(limits, traversal.ties, bounds, first, lanes), lanes
            if prefiltered and is_tested and lanes != offered:
                traversal.idle[0] = 0
        if lanes == 0:
            continue
        tile = np.int64(node) - len(tree.axes)
        if tile < 0:
            if len(tree.axes) <= np.int64(node) * WIDTH < 2 * len(tree.axes):
                parent: Any = np.int64(node)
                if is_rounded(traversal):
                    wanting = _test_rounded_leaves(tree.rounded, parent, traversal.rounded, limits, lanes)
                else:
                    wanting = _test_leaves(distance_kernel, tree.leaf_boxes, parent, rows, limits, lanes)
                for leaf in range(WIDTH - 1, -1, -1):
                    lanes = np.int64(lane_of(wanting, leaf))
                    child = parent * WIDTH + leaf
                    pending[np.uint64(depth + 1)] = child << _SHIFT | _BOX_TESTED | lanes
                    depth += lanes != 0
                continue
            value = row_feature(rows, lowest_bit(lanes), tree.axes[node])
            nearer = (2 * np.int64(node) + (value > tree.cuts[node])) << _SHIFT | lanes
            pending[np.uint64(depth + 1)] = nearer ^ 1 << _SHIFT
            pending[np.uint64(depth + 2)] = nearer
            depth += 2
            continue
        if group != MIXED:
            lanes = prune_lanes(prefilter, traversal.state, rows, limits, tile, group, lanes)  # type: ignore[arg-type]
        if lanes:
            pending[0] = depth
            return tile, lanes  # type: ignore[return-value]
    pending[0] = 0
    return 0, 0


@inline
def measure(traversal: Traversal, lane: int, tile: int) -> Lanes:
    """Return the reduced distances from a lane's query to a tile's rows. Past the last row they are NaN."""
    packed = traversal.tree.packed
    distances = reduced_distances(traversal.queries.distance_kernel, packed, tile, traversal.rows, lane)
    if tile == len(packed) - 1:
        distances += get_lanes(traversal.padding, 0)
    return distances


@inline
def is_rounded(traversal: Traversal) -> bool:
    """Return whether the tree has a copy in float32, for `rows_in_reach`."""
    return _is_euclidean(traversal.queries.distance_kernel) and len(traversal.tree.rounded.tiles) > 0


@inline
def rows_in_reach(traversal: Traversal, lane: int, tile: int) -> int:
    """Return a bit for each row of a rounded tree's tile that may be within a lane's limit, faster than `measure`."""
    rounded = traversal.tree.rounded
    bounds = rounded_bounds(rounded, RowBoxes(rounded.tiles, tile, lane), traversal.rounded)
    return int(bits(bounds <= traversal.limits[np.uint64(lane)]))


@inline
def _test_leaves(
    distance_kernel: DistanceKernel, boxes: Floats, node: int, rows: Floats, limits: Floats, lanes: int
) -> Lanes:
    """Return, for each of a node's sixteen tiles, which of the given lanes may want it.

    This low in the tree few lanes are left, so each is tested against all sixteen boxes in one vector.
    """
    wanting = broadcast(np.float64(lanes), WIDTH)
    while lanes and len(boxes):
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        bounds = box_bounds(distance_kernel, LeafBoxes(boxes, node - len(boxes), lane), rows)
        wanting = select(bounds > limits[np.uint64(lane)], wanting - (1 << lane), wanting)
    return wanting


@inline
def _test_rounded_leaves(rounded: RoundedTree, node: int, rows: Array, limits: Floats, lanes: int) -> Lanes:
    """Do as `_test_leaves` does, in a rounded tree."""
    wanting, boxes = broadcast(np.float32(lanes), WIDTH), rounded.leaf_boxes
    while lanes and len(boxes):
        lane, lanes = lowest_bit(lanes), lanes & (lanes - 1)
        bounds = rounded_bounds(rounded, LeafBoxes(boxes, node - len(boxes), lane), rows)
        wanting = select(bounds > limits[np.uint64(lane)], wanting - (1 << lane), wanting)
    return widen(wanting)


@inline
def _is_due(idle: Array) -> bool:
    """Return whether to test the next box of an index with a prefilter.

    In many dimensions, boxes prune only if the limits are small or the rows lie near a subspace of few
    dimensions. Once many boxes in a row have pruned nothing, only one in _RETRY_STEP is tested.
    """
    idle[0] += 1
    return (idle[0] < _TRUSTED_BOXES) | (idle[0] % _RETRY_STEP == 0)  # type: ignore[no-any-return]


@inline
def _wanting(limits: Floats, ties: Floats, bounds: Lanes, first: int, lanes: int) -> int:
    """Return which of the given lanes may want a row, given lower bounds on its distances and on its number."""
    limit = get_lanes(limits, 0)
    lanes &= bits(bounds <= limit)
    if lanes == 0:
        return 0
    equal = bits(bounds == limit) & lanes
    if equal:
        lanes ^= equal & bits(get_lanes(ties, 0) <= first)
    return lanes  # type: ignore[no-any-return]


def _always(distance_kernel: Any) -> bool:
    return True


def _never(distance_kernel: Any) -> bool:
    return False


# Known while compiling, so the other distance kernels' machine code holds no prefilter and no rounded tree.
_is_euclidean: Any = by_type({Euclidean: _always, Columnwise: _never, Lookup: _never, Ratio: _never})


@inline
def _has_prefilter(distance_kernel: DistanceKernel, prefilter: Prefilter) -> bool:
    return _is_euclidean(distance_kernel) and len(prefilter.centers) > 0
