"""Choose the kind of index for a dataset, and share its queries among threads."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self, TypeVar

import numpy as np

from julei._backends.arrays import Array, aligned_empty
from julei._backends.threads import Block, Threads
from julei._simd.packed import WIDTH
from julei._simd.principal import PrincipalAxes
from julei.distances._data import MetricData
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._groups import find_centers, nearest_centers, sort_by_group
from julei.neighbors._kd_tree import KdTree, RoundedTree, fill_homes, kd_tree, plain_tree, with_labels
from julei.neighbors._prefilter import MAX_FEATURES, NO_PREFILTER, Prefilter, build_prefilter, remoteness
from julei.neighbors._projected import Projected, project_data, project_on, rotate_data
from julei.neighbors._traversal import Queries, Traversal

Result = TypeVar("Result")

MAX_ROWS = 2**31 - 2  # positions are int32
_MIN_PREFILTER_FEATURES, _MIN_PREFILTER_ROWS = 9, 1000
_MIN_PROJECTED_FEATURES, _MIN_PROJECTED_ROWS = 32, 10_000
_MIN_ROTATED_FEATURES, _MIN_ROTATED_ROWS = 6, 50_000
_MIN_SHARPNESS = 256  # a tile's squared diagonal over the blur
_UNDERFLOW = 2.0**-120  # more than float32 can add to a sum of squares, or take from a limit
# A pair that projections leave costs so many pairs of the prefilter. Beyond so many rows, ever fewer are left.
_SURVIVOR_COST, _SURVIVOR_ROWS = 100, 80_000
_STRETCH = 2.0**-10  # (r + e)² ≤ (1 + ε) r² + (1 + 1/ε) e²
_TILES_PER_BOX = 16  # a box costs about as much as prefiltering one tile


@dataclass(frozen=True)
class Index:
    """A dataset's rows, reordered for searching. It can be pickled."""

    data: MetricData
    tree: KdTree
    prefilter: Prefilter
    # If there are axes, all but `tree.packed` is of the rows' projections, which are packed here.
    principal: PrincipalAxes | None = None
    projections: Array = field(default_factory=lambda: np.empty((0, 0, WIDTH), np.float32))

    def __len__(self) -> int:
        return len(self.data)

    @property
    def order(self) -> Array:
        """The row at each position."""
        return self.tree.order[:-1]

    @property
    def has_prefilter(self) -> bool:
        return len(self.prefilter.centers) > 0

    def remoteness(self) -> Array:
        """Return each position's squared distance to its group's centre, over its tile's mean. It needs a prefilter."""
        return remoteness(self.prefilter)

    def by_row(self, values: Array) -> Array:
        """Return values that are in order of position in order of row."""
        result = np.empty_like(values)
        result[self.order] = values
        return result

    def labelled(self, labels: Array) -> Self:
        """Return the index with an int32 label, not negative, for each position; see `Traversal`."""
        return replace(self, tree=with_labels(self.tree, labels))

    def own(self, positions: Array | None = None) -> Queries:
        """Return indexed rows as queries: all, or those at some ascending int64 positions."""
        members = np.arange(len(self)) if positions is None else positions
        return Queries(
            self.data.distance_kernel, self.tree.packed, members, members // WIDTH, self.projections
        )

    def visiting(self, new: MetricData, threads: Threads) -> Queries:
        """Return the rows that `data.meet` gave as queries."""
        packed, homes = new.packed(threads), np.empty(len(new), np.int64)
        groups, guides, projections = np.zeros(len(new), np.uint8), packed, self.projections
        if self.principal is not None:
            guides = project_on(self.principal, new, threads).packed(threads)
            projections = guides.astype(np.float32)
        if self.has_prefilter:
            groups = nearest_centers(guides, self.prefilter.centers, threads)
        blocks = threads.blocks(len(new), 200)
        threads.map(lambda block: fill_homes(self.tree, guides, groups, *block, homes), blocks)
        members = np.argsort(homes, kind="stable")
        return Queries(new.distance_kernel, packed, members, homes[members], projections)

    def map(
        self, task: Callable[[Traversal, Block], Result], queries: Queries, threads: Threads, wanted: int = 1
    ) -> list[Result]:
        """Call a task on each block of queries, with a traversal of that block. A query wants about `wanted` rows."""
        n_met = len(self)
        if len(self.tree.boxes):
            n_met = min(n_met, (4 * WIDTH + wanted) << min(self.tree.packed.shape[1], 32))
        work = 300 + 100 * wanted + n_met * self.data.pair_work / (4 if self.has_prefilter else 1)
        threads = self.data.threads(threads)
        spare: list[Traversal] = []  # a traversal's scratch takes as long to make as a short search

        def run(block: Block) -> Result:
            span = slice(*block)
            some = queries._replace(members=queries.members[span], homes=queries.homes[span])
            try:
                traversal = spare.pop()._replace(queries=some)
            except IndexError:
                traversal = Traversal.of(self.tree, self.prefilter, some)
            result = task(traversal, block)
            spare.append(traversal)
            return result

        return threads.map(run, threads.blocks(len(queries.members), work, WIDTH))


def build_index(data: MetricData, threads: Threads) -> Index:
    if len(data) > MAX_ROWS:
        raise ValueError(f"A search takes at most {MAX_ROWS:,} rows; got {len(data):,}. Use a sample.")
    if not data.fits_boxes:
        return scanned_index(data, threads)
    n_rows, n_features = len(data), data.n_coordinates
    if not isinstance(data.metric.distance_kernel, Euclidean):
        return boxed_index(data, threads)
    if _MIN_ROTATED_FEATURES <= n_features < _MIN_PREFILTER_FEATURES and n_rows >= _MIN_ROTATED_ROWS:
        return rotated_index(data, threads) or boxed_index(data, threads)
    if not (_MIN_PREFILTER_FEATURES <= n_features <= MAX_FEATURES and n_rows >= _MIN_PREFILTER_ROWS):
        return boxed_index(data, threads)
    if n_features >= _MIN_PROJECTED_FEATURES and n_rows >= max(_MIN_PROJECTED_ROWS, 40 * n_features):
        survivor_cost = _SURVIVOR_COST * min(1, _SURVIVOR_ROWS / n_rows)
        if (projected := project_data(data, survivor_cost, threads)) is not None:
            return projected_index(data, projected, threads)
    return prefiltered_index(data, threads)


def scanned_index(data: MetricData, threads: Threads) -> Index:
    """Build an index for any dissimilarity. It skips tiles only by label, or once a query's limit is 0."""
    n_rows = len(data)
    tree = plain_tree(data.packed(threads), np.arange(n_rows), np.array([0, n_rows]))
    return Index(data, tree, NO_PREFILTER)


def boxed_index(data: MetricData, threads: Threads) -> Index:
    """Build a k-d tree, for a metric under which a bounding box gives a lower bound on distances."""
    n_rows = len(data)
    tree = kd_tree(data.packed(threads), np.arange(n_rows), np.array([0, n_rows]), 1, threads)
    return Index(data, tree, NO_PREFILTER)


def rotated_index(data: MetricData, threads: Threads) -> Index | None:
    """Build that tree on narrow Euclidean rows, rotated and rounded. Return None if rounding blurs many tiles.

    Such tiles hold equal or nearly equal rows, and each of their rows would have to measure all the others.
    """
    if (projected := rotate_data(data, threads)) is None:
        return None
    tree, blur = boxed_index(projected.data, threads).tree, _blur(projected) + _UNDERFLOW
    sides = np.diff(tree.boxes[len(tree.axes) :][: len(tree.packed)])
    if np.count_nonzero(np.square(sides).sum(axis=(1, 2)) < _MIN_SHARPNESS * blur) ** 2 > len(sides):
        return None
    tiles, boxes, leaves = (
        _as_float32(array, threads) for array in (tree.packed, tree.boxes, tree.leaf_boxes)
    )
    rounded = RoundedTree(tiles, boxes, leaves, np.float32(blur), np.float32(1 - 2 * _STRETCH))
    tree = tree._replace(packed=np.empty(0), rounded=rounded)
    tree = tree._replace(packed=data.packed(threads, tree.order[:-1]))
    return Index(data, tree, NO_PREFILTER, projected.principal, tiles)


def prefiltered_index(data: MetricData, threads: Threads) -> Index:
    """Build a k-d tree over groups of rows, with a prefilter, for Euclidean distances in many columns."""
    centers = find_centers(data, threads)
    groups = nearest_centers(data.packed(threads), centers, threads)[: len(data)]
    order, edges = sort_by_group(groups)
    tree = kd_tree(data.packed(threads, order), order, edges, _TILES_PER_BOX, threads, _TILES_PER_BOX)
    return Index(data, tree, build_prefilter(tree, centers[groups[order[edges[:-1]]]], threads))


def projected_index(data: MetricData, projected: Projected, threads: Threads) -> Index:
    """Build that index on the rows' projections, and measure what it leaves on the rows themselves."""
    index = prefiltered_index(projected.data, threads)
    prefilter = index.prefilter._replace(stretch=1 + 2 * _STRETCH, blur=_blur(projected))
    tree, projections = index.tree._replace(packed=np.empty(0)), index.tree.packed.astype(np.float32)
    del index
    tree = tree._replace(packed=data.packed(threads, tree.order[:-1]))
    return Index(data, tree, prefilter, projected.principal, projections)


def _blur(projected: Projected) -> float:
    """Return what rounding can add to a squared distance between projections, beyond a stretch of 2ε.

    A new row may lie farther out than any indexed one, but only by its distance. The second ε covers that rounding.
    """
    return (2 + 1 / _STRETCH) * (2 * projected.max_shift) ** 2


def _as_float32(array: Array, threads: Threads) -> Array:
    rounded = aligned_empty(array.shape, np.float32)
    blocks = [slice(*block) for block in threads.blocks(len(array), 4 * array[:1].size)]
    threads.map(lambda block: np.copyto(rounded[block], array[block]), blocks)
    return rounded
