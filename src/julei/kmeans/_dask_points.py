"""Rows on Dask, and starting centres drawn from them in a few passes."""

from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Floats, frozen
from julei._backends.dask_dataset import DaskDataset
from julei._backends.dataset import Chunk
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.kmeans._dask_partition import BlockPartition, BlockScaling, DaskPartition
from julei.kmeans._dense import DenseRows
from julei.kmeans._rows import RowMatrix
from julei.kmeans._scaling import embed
from julei.kmeans._seeding import greedy_kmeans_plus_plus

_N_PASSES, _OVERSAMPLING = 4, 2  # k-means|| draws so many times, and so many rows for each cluster.


class DaskPoints:
    """Implements `PointSet`. Its `scaling` suits all rows, but holds only the first."""

    def __init__(self, data: DaskDataset, metric: str, centers: Floats | None, threads: Threads) -> None:
        self.scaling, self._data, self._threads = embed(data.checked, metric, centers), data, threads
        magnitude = max(data.checked.magnitude, 0 if centers is None else np.abs(centers).max())
        self._block_scaling = BlockScaling(metric, magnitude)

    def partition(self) -> DaskPartition:
        return DaskPartition(self._data, self._block_scaling)

    def random_rows(self, k: int, random: np.random.RandomState) -> Floats:
        """Draw k different rows, by weight."""
        lottery = _Lottery(k, random.randint(2**31 - 1))
        return self._data.reduce(partial(lottery.by_weight, self._block_scaling), lottery.merge).rows

    def spread_rows(self, k: int, random: np.random.RandomState, advance: Advance) -> Floats:
        """Choose k rows by the k-means|| of Bahmani and others (2012).

        Each pass draws many candidates at once, by weight × squared distance from those so far. Greedy
        k-means++ then chooses among them, each standing for the rows nearest to it.
        """
        partition, candidates = self.partition(), self.random_rows(_OVERSAMPLING * k, random)
        for _ in range(_N_PASSES):
            partition.assign(candidates)
            lottery = _Lottery(_OVERSAMPLING * k, random.randint(2**31 - 1))
            candidates = np.concatenate([candidates, partition.sum(lottery.by_error, lottery.merge).rows])
        rows, weights = DenseRows(frozen(candidates)), partition.assign(candidates).sums().weights.copy()
        return greedy_kmeans_plus_plus(rows, weights, k, random, self._threads, advance)


class _Drawn(NamedTuple):
    times: Floats
    rows: Floats


class _Lottery(NamedTuple):
    """A draw without replacement that needs no total (Efraimidis and Spirakis, 2006).

    Each row waits for an exponential time, at its rate, and the earliest win. Row i takes the i-th number of one
    random stream, so the draw doesn't depend on the blocks.
    """

    size: int
    seed: int

    def by_weight(self, scaling: BlockScaling, chunk: Chunk) -> _Drawn:
        return self._draw(scaling.rows(chunk), chunk.start, chunk.weights)

    def by_error(self, partition: BlockPartition) -> _Drawn:
        return self._draw(partition.rows, partition.start, partition.weights * partition.row_errors())

    def merge(self, first: _Drawn, second: _Drawn) -> _Drawn:
        times, rows = map(np.concatenate, zip(first, second, strict=True))
        earliest = np.argsort(times, kind="stable")[: self.size]
        return _Drawn(times[earliest], rows[earliest])

    def _draw(self, rows: RowMatrix, start: int, rates: Floats) -> _Drawn:
        """Return the logarithms of a block's earliest times, which can't overflow, and their rows."""
        shares = np.random.Generator(np.random.PCG64(self.seed).advance(start)).random(len(rates))
        present = np.flatnonzero(rates)
        with np.errstate(divide="ignore"):
            times = np.log(-np.log(shares[present])) - np.log(rates[present])
        earliest = times.argpartition(min(self.size, len(times) - 1))[: self.size]
        earliest = earliest[times[earliest].argsort()]
        return _Drawn(times[earliest], rows.take(present[earliest]))
