"""Spend time where the inertia still falls: iterate on growing samples, with momentum, and relocate idle centres."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Floats
from julei._backends.fitting import best_run
from julei._messages.progress import Advance, unreported
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._partition import Partition
from julei.kmeans._points import Points, PointSet
from julei.kmeans._refine import KMeansRun
from julei.kmeans._relocation import ClusterSummary, draw_outposts, draw_splits, merge_cheapest
from julei.kmeans._rows import row_work

_MIN_STAGED_WORK = 4e6  # cycles in one search of all rows; a smaller fit is quick anyway
_MIN_STAGED_ROWS = 2000
_MIN_SAMPLED_CLUSTERS = 64  # Fewer clusters get the samples of so many.
_MAX_SHARE = 0.6  # of the rows; a stage that wants more takes them all
_SEED_ROWS, _MIN_SEED_ROWS = 4, 2048  # for each cluster, and in all
_MIN_SPARE, _SPARE = 4, 0.15  # centres: so many, and so many for each cluster
_OUTPOSTS = 0.3  # of the spare centres
_MOMENTUM = 0.9  # on all rows


class Stage(NamedTuple):
    """Iterations on one sample: as many as take the time of `n_passes` over all rows, within limits."""

    size: int  # rows for each cluster
    n_passes: float
    min_iter: int
    max_iter: int
    momentum: float
    interval: int = 0  # iterations between two relocations; 0 for none
    focus: int = 1  # Clusters are split in proportion to this power of their errors.


_QUICK = (Stage(32, 0.5, 4, 10, 0, interval=1), Stage(96, 0.8, 2, 6, 0.5))
_DEFAULT = (
    Stage(32, 1, 6, 8, 0, interval=1),
    Stage(128, 3, 6, 16, 0.8, interval=2, focus=2),
    Stage(512, 10, 6, 24, 0.9, interval=3, focus=2),
)


def staging_pays(points: PointSet, k: int) -> bool:
    n_rows = np.count_nonzero(points.weights) if isinstance(points, Points) else 0
    work = n_rows * row_work(points.scaling.rows.row_size, k)
    return bool(k > 1 and n_rows >= _MIN_STAGED_ROWS and work >= _MIN_STAGED_WORK)


@dataclass(frozen=True)
class StagedFit:
    """A fit of many rows. Its starts are compared after the first stage."""

    points: Points
    k: int
    n_starts: int
    max_iter: int  # on all rows, after the stages
    random: RandomState
    advance: Advance

    def quick(self) -> KMeansRun:
        """Start from random rows, and meet all rows only to label them."""
        partition = self._whole()
        starts = [self.points.random_rows(self.k, self.random) for _ in range(self.n_starts)]
        centers, n_iter = self._run_stages(_QUICK, starts, partition, favors_rare=False), 1
        if not np.bincount(partition.assign(centers).labels, self.points.weights, self.k).all():
            centers, n_iter = replace(self._lloyd, min_gain=np.inf).run(partition, centers, self.advance)
        return KMeansRun(partition.errors().sum(), centers, n_iter, partition)

    def default(self, init: str, tol: float) -> KMeansRun:
        """End with Lloyd's algorithm on all rows, until an iteration gains less than `tol` of the error."""
        partition = self._whole()
        starts = [self._seeds(init) for _ in range(self.n_starts)]
        centers = self._run_stages(_DEFAULT, starts, partition, favors_rare=True)
        min_gain = tol * partition.assign(centers).errors().sum()
        centers, n_fast = self._descend(partition, centers, self.max_iter // 2, _MOMENTUM, min_gain)
        lloyd = replace(self._lloyd, max_iter=self.max_iter - n_fast, min_gain=min_gain)
        centers, n_plain = lloyd.run(partition, centers, self.advance)
        return KMeansRun(partition.errors().sum(), centers, n_fast + n_plain, partition)

    @property
    def _lloyd(self) -> Lloyd:
        return Lloyd(self.max_iter, 0, self.points.scaling.on_sphere)

    def _whole(self) -> Partition:
        """Return the partition of all rows. It comes before the samples, which share its preparation."""
        self.points.scaling.rows.prepare(self.k, self.points.threads)
        return self.points.partition()

    def _seeds(self, init: str) -> Floats:
        if init == "random":
            return self.points.random_rows(self.k, self.random)
        sample = self.points.sample(max(_SEED_ROWS * self.k, _MIN_SEED_ROWS), self.random)
        return sample._replace(pools_seeds=True).spread_rows(self.k, self.random, unreported)

    def _run_stages(
        self, stages: tuple[Stage, ...], starts: list[Floats], whole: Partition, *, favors_rare: bool
    ) -> Floats:
        n_rows, rates = np.count_nonzero(self.points.weights), None
        for number, stage in enumerate(stages):
            size = stage.size * max(self.k, _MIN_SAMPLED_CLUSTERS)
            if size > _MAX_SHARE * n_rows:
                starts = [self._run_stage(stage, starts, whole, 1)]
                if number:
                    break
                continue
            if favors_rare and number == 1:
                rates = _sensitivities(whole.assign(starts[0]))
            sample = self.points.sample(size, self.random, rates)
            starts = [self._run_stage(stage, starts, sample.partition(), size / n_rows)]
        return starts[0]

    def _run_stage(self, stage: Stage, starts: list[Floats], partition: Partition, share: float) -> Floats:
        n_iter = min(max(int(stage.n_passes / share), stage.min_iter), stage.max_iter)
        runs = [
            self._relocate(partition, start, n_iter // stage.interval, stage)
            if stage.interval
            else self._descend(partition, start, n_iter, stage.momentum, 0)[0]
            for start in starts
        ]
        return runs[0] if len(runs) == 1 else best_run(runs, lambda run: partition.assign(run).errors().sum())

    def _relocate(self, partition: Partition, centers: Floats, n_rounds: int, stage: Stage) -> Floats:
        """Iterate in rounds. Add spare centres after the first, move as many after each, and drop them at the end."""
        n_spare, threads, random = _MIN_SPARE + int(_SPARE * self.k), self.points.threads, self.random
        for number in range(n_rounds):
            means, _ = self._descend(partition, centers, stage.interval, stage.momentum, 0)
            clusters = ClusterSummary.of(partition, row_errors := partition.row_errors(), means)
            if number < n_rounds - 1:
                freed = merge_cheapest(clusters, n_spare if number else 0, threads, frees_idle=True)
                n_new = len(freed) + (0 if number else n_spare)
                outposts = draw_outposts(
                    partition, row_errors, int(_OUTPOSTS * min(n_new, n_spare) + 0.5), random
                )
                new = np.concatenate(
                    [outposts, draw_splits(clusters, n_new - len(outposts), stage.focus, random)]
                )
                centers = np.concatenate([clusters.means, new[len(freed) :]])
                centers[freed] = new[: len(freed)]
        while (excess := len(clusters.means) - self.k) > 0:
            clusters = clusters.without(merge_cheapest(clusters, excess, threads, frees_idle=False))
        return clusters.means

    def _descend(
        self, partition: Partition, centers: Floats, max_iter: int, momentum: float, min_gain: float
    ) -> tuple[Floats, int]:
        """Iterate, and return the last means. Each centre goes past its mean by a share of the mean's last step."""
        means = centers
        for n_iter in range(1, max_iter + 1):
            sums = partition.assign(centers).sums()
            previous, means = means, self._lloyd.means(sums, centers)
            steps = means - previous
            centers = means + steps * (momentum if n_iter > 1 else 0)
            self.advance(1)
            if (sums.weights * np.einsum("ij,ij->i", steps, steps)).sum() <= min_gain:
                return means, n_iter
        return means, max_iter


def _sensitivities(partition: Partition) -> Floats:
    """Return rates for drawing rows that favour those far from their centres and those in light clusters.

    A sample then keeps rare groups and long tails (Bachem, Lucic and Krause, 2017).
    """
    weights, rates = partition.weights, partition.row_errors()
    masses = partition.by_cluster(np.ones(len(rates)))
    rates /= np.einsum("i,i", rates, weights) or 1
    rates += (1 / masses.sum() + 1 / np.where(masses > 0, masses * len(masses), 1)).take(partition.labels)
    return np.multiply(rates, weights, out=rates)
