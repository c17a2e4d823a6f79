"""A set of medoids, each row's nearest two, and the swap of one medoid for a row. All in float64."""

from functools import partial
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei._simd.packed import WIDTH, pack_rows
from julei._simd.vector import bits, lane_of, lowest_bit, maximum, minimum
from julei.distances.kernels._dispatch import DistanceKernel, tile_distances
from julei.kmedoids._rows import MedoidRows


class NearestTwo(NamedTuple):
    """Each row's two nearest medoids and their distances. With one medoid, the second is -1 and infinitely far."""

    labels: Array
    seconds: Array
    near: Floats
    far: Floats


class Medoids:
    def __init__(self, rows: MedoidRows, indices: Array) -> None:
        n = len(rows)
        self.rows, self.indices = rows, indices.copy()
        self.packed = pack_rows(rows.take(indices), rows.threads)
        self.nearest = NearestTwo(np.empty(n, np.int64), np.empty(n, np.int64), np.empty(n), np.empty(n))
        self._search(np.arange(n))

    def __len__(self) -> int:
        return len(self.indices)

    @property
    def cost(self) -> float:
        return float((self.rows.weights * self.nearest.near).sum())

    def try_swap(self, candidate: int) -> bool:
        """Swap a row for the medoid whose removal costs least, if that lowers the cost by more than rounding."""
        distances, losses = self.rows.distances_from(candidate), np.zeros(len(self))
        gain = _gain_and_losses(distances, self.rows.weights, self.nearest, losses)
        leaving = int(losses.argmin())
        # Both are sums of positive terms, so the cost surely falls and the swaps can't cycle.
        if not losses[leaving] < gain * (1 - (len(distances) + 2) * 2.0**-52):
            return False
        self.indices[leaving] = candidate
        self.packed[leaving // WIDTH, :, leaving % WIDTH] = self.rows.take(candidate)
        orphans = np.empty(len(distances), np.int64)
        self._search(orphans[: _replace(leaving, distances, self.nearest, orphans)])
        return True

    def _search(self, listed: Array) -> None:
        rows = self.rows
        find = partial(_nearest_two, rows.distance_kernel, self.packed, len(self), rows.packed, self.nearest)
        blocks = rows.threads.blocks(len(listed), 40 + len(self.packed) * WIDTH * rows.pair_work)
        rows.threads.map(find, [listed[start:stop] for start, stop in blocks])


@kernel
def _nearest_two(
    distance_kernel: DistanceKernel, medoids: Floats, k: int, packed: Floats, out: NearestTwo, listed: Array
) -> None:
    for position in range(len(listed)):
        row, label, second, near, far = listed[position], -1, -1, np.inf, np.inf
        for tile in range(len(medoids)):
            distances = tile_distances(distance_kernel, medoids, tile, packed, row)
            closer = bits(distances < far)
            if (tile + 1) * WIDTH > k:
                closer &= (1 << k % WIDTH) - 1
            while closer:
                medoid, distance = tile * WIDTH + lowest_bit(closer), lane_of(distances, lowest_bit(closer))
                if distance < near:
                    label, second, near, far = medoid, label, distance, near
                elif distance < far:
                    second, far = medoid, distance
                closer &= closer - 1
        out.labels[row], out.seconds[row], out.near[row], out.far[row] = label, second, near, far


@kernel
def _gain_and_losses(distances: Floats, weights: Floats, nearest: NearestTwo, losses: Floats) -> float:
    """Return what a candidate gains by joining the medoids, and add up what each then loses by leaving."""
    gain = 0.0
    for row in range(len(distances)):
        change = weights[row] * (minimum(distances[row], nearest.far[row]) - nearest.near[row])
        gain -= minimum(change, 0.0)
        losses[nearest.labels[row]] += maximum(change, 0.0)
    return gain


@kernel
def _replace(medoid: int, distances: Floats, nearest: NearestTwo, orphans: Array) -> int:
    """Update `nearest` for a swapped medoid. List in `orphans` the rows to search again, and return their count."""
    labels, seconds, near, far = nearest
    count = 0
    for row in range(len(distances)):
        distance = distances[row]
        if distance > far[row]:
            orphans[count] = row
            count += labels[row] == medoid or seconds[row] == medoid
        elif labels[row] == medoid:
            near[row] = distance
        elif distance < near[row]:
            labels[row], seconds[row], near[row], far[row] = medoid, labels[row], distance, near[row]
        else:
            seconds[row], far[row] = medoid, distance
    return count
