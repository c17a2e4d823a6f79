"""Split one cluster in two by k-means, again and again (Steinbach, Karypis and Kumar 2000)."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from heapq import nlargest
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import best_run
from julei._messages.progress import Advance, unreported
from julei.kmeans._dense import DenseRows
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import Points
from julei.kmeans.bisecting._halves import EmptyHalfError, Halves

# The clusters that are next in turn are split side by side. Their starts are drawn together, so this number is fixed.
_BATCH = 4


class Leaf(NamedTuple):
    """A cluster that has not been split."""

    rows: Array
    center: Floats
    weight: float
    error: float


class Bisections(NamedTuple):
    """The splits in their order. Each replaces one cluster of a list by its two halves."""

    positions: Array  # in that list
    centers: Floats  # [2 × split + half, feature]

    def label(self, points: Points) -> Array:
        """Send each row to the nearer half of each split that it meets, the first on a tie."""
        clusters = [np.arange(len(points.weights))]
        for number, position in enumerate(self.positions):
            rows = sides = clusters[position]
            if len(rows):
                sides = subset(points, rows).partition().assign(self.centers[2 * number :][:2]).labels
            clusters[position : position + 1] = rows.compress(sides == 0), rows.compress(sides == 1)
        return labels_of(clusters, len(points.weights))


@dataclass(frozen=True)
class Bisector:
    starts: Callable[[Array], Iterable[Floats]]  # for the numbers of a cluster's rows
    max_iter: int
    tolerance: float  # on the centres' squared steps, as a share of the cluster's mean squared error
    priority: Callable[[Leaf], float]

    def run(self, points: Points, k: int, advance: Advance) -> tuple[list[Leaf], Bisections, int]:
        """Return the clusters, the splits and the most iterations of one. Rows of weight 0 are in no cluster.

        Fewer than k clusters come back only if there are fewer distinct rows.
        """
        rows = np.flatnonzero(points.weights)
        leaves, max_n_iter = _cluster(points, rows, points.scaling.rows.take(rows[:1]), Lloyd(1, 0, False))
        priorities, positions, centers = [self._priority(leaves[0])], [], []
        ahead: list[tuple[list[Leaf], int] | None] = [None]  # each cluster's split, once it is known
        while len(leaves) < k and (top := max(priorities)) > 0:
            position = priorities.index(top)
            if (split := ahead[position]) is None:
                waiting = (each for each, known in enumerate(ahead) if known is None and priorities[each])
                batch = nlargest(_BATCH, waiting, priorities.__getitem__)
                jobs = [(leaves[each], list(self.starts(leaves[each].rows))) for each in batch]
                found = points.threads.map(lambda job: self._bisect(points, *job), jobs[: k - len(leaves)])
                for each, known in zip(batch, found, strict=False):
                    ahead[each] = known
            elif len(halves := split[0]) < 2:
                priorities[position] = 0
            else:
                place = slice(position, position + 1)
                leaves[place], priorities[place], ahead[place] = (
                    halves,
                    map(self._priority, halves),
                    [None, None],
                )
                positions.append(position)
                centers += [half.center for half in halves]
                max_n_iter = max(max_n_iter, split[1])
                advance(1)
        splits = Bisections(np.array(positions, np.int64), np.reshape(centers, (-1, len(leaves[0].center))))
        return leaves, splits, max_n_iter

    def _priority(self, leaf: Leaf) -> float:
        return self.priority(leaf) if len(leaf.rows) > 1 and leaf.error else 0

    def _bisect(self, points: Points, leaf: Leaf, starts: list[Floats]) -> tuple[list[Leaf], int]:
        lloyd = Lloyd(self.max_iter, self.tolerance * leaf.error / leaf.weight, False)
        runs = (_cluster(points, leaf.rows, start, lloyd) for start in starts)
        return best_run(runs, lambda run: sum(half.error for half in run[0]))


def _cluster(points: Points, rows: Array, start: Floats, lloyd: Lloyd) -> tuple[list[Leaf], int]:
    """Run Lloyd's algorithm on some rows, and return the clusters and the number of iterations."""

    def run(partition: Any) -> tuple[list[Leaf], int]:
        centers, n_iter = lloyd.run(partition, start, unreported)
        found = zip(centers, partition.sums().weights, partition.errors(), strict=True)
        leaves = (Leaf(rows.compress(partition.labels == side), *each) for side, each in enumerate(found))
        return [leaf for leaf in leaves if len(leaf.rows)], n_iter

    if len(start) == 2 and isinstance(matrix := points.scaling.rows, DenseRows):
        with suppress(EmptyHalfError):
            return run(Halves(matrix._X, points.weights, rows, points.threads))
    return run(subset(points, rows).partition())


def labels_of(clusters: list[Array], n_rows: int) -> Array:
    labels = np.empty(n_rows, np.int32)
    for label, rows in enumerate(clusters):
        labels[rows] = label
    return labels


def subset(points: Points, rows: Array) -> Points:
    if len(rows) == len(points.weights):
        return points
    scaling = points.scaling._replace(rows=points.scaling.rows.subset(rows, points.threads))
    return Points(scaling, points.weights.take(rows), points.threads)
