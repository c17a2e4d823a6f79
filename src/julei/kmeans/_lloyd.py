"""Lloyd's algorithm."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._messages.progress import Advance
from julei.kmeans._partition import Partitioning
from julei.kmeans._sums import Sums, fill_means


class LloydSolution(NamedTuple):
    centers: Floats
    n_iter: int


@dataclass(frozen=True)
class Lloyd:
    """Assign each row to its nearest centre, move each centre to its rows' mean, and repeat."""

    max_iter: int
    tolerance: float  # on the sum of the centres' squared steps
    on_sphere: bool
    min_gain: float = 0  # An iteration that takes less than this off the error is the last.

    def run(self, partition: Partitioning, centers: Floats, advance: Advance) -> LloydSolution:
        """Return the last centres, and leave the partition assigned to them.

        Fewer centres come back only if there are fewer distinct rows.
        """
        partition.assign(centers)
        n_iter, is_moving = 0, True
        while n_iter < self.max_iter:
            sums = partition.sums()
            if not is_moving and sums.counts.all():
                break
            if not sums.counts.all():
                centers, sums = fill_or_drop_empty(partition, centers, sums)
            previous, centers = centers, self.means(sums, centers)
            partition.assign(centers)
            steps = centers - previous
            shifts = np.einsum("ij,ij->i", steps, steps)
            is_moving = shifts.sum() > self.tolerance and (shifts * sums.weights).sum() >= self.min_gain
            n_iter += 1
            advance(1)
        return LloydSolution(centers, n_iter)

    def means(self, sums: Sums, previous: Floats) -> Floats:
        """Return each cluster's mean, or its previous centre if it is empty."""
        means = np.empty_like(previous)
        fill_means(sums, means)
        if not sums.counts.all():
            means[sums.counts == 0] = previous[sums.counts == 0]
        if not self.on_sphere:
            return means
        # Directions that cancel have no mean direction, and any centre serves them equally.
        lengths = np.linalg.norm(means, axis=1, keepdims=True)
        return np.where(lengths > 0, means / np.where(lengths > 0, lengths, 1), previous)


def fill_or_drop_empty(partition: Partitioning, centers: Floats, sums: Sums) -> tuple[Floats, Sums]:
    """Give each empty cluster a far row, or drop it if there is none. Return the remaining centres and their sums."""
    empty = np.flatnonzero(sums.counts == 0)
    stays = np.ones(len(centers), bool)
    stays[empty[partition.refill(empty) :]] = False
    partition.keep(stays)
    return centers[stays], partition.sums()
