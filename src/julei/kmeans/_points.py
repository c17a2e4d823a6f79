"""Weighted rows in the space of k-means, and what a fit asks of them before it has centres."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.dask_rows import DaskRows
from julei._backends.dataset import Weighted
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.kmeans._dask_points import DaskPoints
from julei.kmeans._lloyd import total_variance
from julei.kmeans._partition import Partition
from julei.kmeans._scaling import RowScaling, embed
from julei.kmeans._seeding import greedy_kmeans_plus_plus, random_rows


class Points(NamedTuple):
    """Rows in this process."""

    scaling: RowScaling
    weights: Floats
    threads: Threads

    def partition(self) -> Partition:
        return Partition(self.scaling.rows, self.weights, self.threads)

    def sample(self, size: int, random: np.random.RandomState) -> "Points":
        """Draw rows by weight, with replacement. Each then weighs as many times as it was drawn."""
        drawn = random.choice(len(self.weights), size, p=self.weights / self.weights.sum())
        indices, counts = np.unique(drawn, return_counts=True)
        scaling = self.scaling._replace(rows=self.scaling.rows.subset(indices))
        return Points(scaling, counts.astype(np.float64), self.threads)

    def total_variance(self) -> float:
        return total_variance(self.scaling.rows, self.weights, self.threads)

    def random_rows(self, k: int, random: np.random.RandomState) -> Floats:
        return random_rows(self.scaling.rows, self.weights, k, random)

    def spread_rows(self, k: int, random: np.random.RandomState, advance: Advance) -> Floats:
        return greedy_kmeans_plus_plus(self.scaling.rows, self.weights, k, random, self.threads, advance)


def locate(
    data: Weighted | DaskRows, metric: str, centers: Floats | None, threads: Threads
) -> Points | DaskPoints:
    """Put rows in one space with any centres that they will meet."""
    if isinstance(data, DaskRows):
        return DaskPoints(data, metric, centers, threads)
    return Points(embed(data.checked, metric, centers), data.weights, threads)
