"""The rows, sorted by cluster. A *position* is an index into that order."""

import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.labels import Labels, group_rows
from julei._backends.threads import Block, Threads, split
from julei.distances._data import MetricData
from julei.distances._open import open_data
from julei.summary._runs import GroupedRows, may_underflow, squares_for

_CACHED_VALUES = 2**16


@dataclass(frozen=True)
class SortedClusters:
    """Cluster c has the label `ids[c]` and the positions from `starts[c]` to `starts[c + 1]`. None is empty."""

    data: MetricData
    threads: Threads
    ids: Array
    sizes: Array
    order: Array  # the row of `data` at each position; noise is left out

    def __len__(self) -> int:
        return len(self.sizes)

    @property
    def n_rows(self) -> int:
        return len(self.order)

    @cached_property
    def starts(self) -> Array:
        return np.concatenate([[0], np.cumsum(self.sizes)])

    @cached_property
    def labels(self) -> Array:
        """The index of the cluster at each position."""
        return np.repeat(np.arange(len(self)), self.sizes)

    @cached_property
    def packed(self) -> Floats:
        return self.data.packed(self.threads, self.order)

    @cached_property
    def _squares(self) -> Floats:
        return squares_for(self.data.metric.distance_kernel, self.packed)

    @cached_property
    def _may_underflow(self) -> bool:
        return may_underflow(self.data.metric.distance_kernel, self.packed)

    @property
    def rows(self) -> GroupedRows:
        """The rows as kernels take them. This isn't cached, since a function's distance kernel can't be pickled."""
        distance_kernel = self.data.distance_kernel
        return GroupedRows(distance_kernel, self.packed, self.starts, self._squares, self._may_underflow)

    @property
    def blocks(self) -> list[Block]:
        """Fixed blocks of positions whose coordinates fit in the cache."""
        return split(self.n_rows, 1 + _CACHED_VALUES // self.data.n_coordinates)

    def coordinates(self, positions: Array | slice) -> Floats:
        return self.data.coordinates(Threads(1), self.order[positions])

    def reduce(self, ufunc: np.ufunc, values: Array) -> Array:
        """Reduce a value for each position to a value for each cluster."""
        return np.asarray(ufunc.reduceat(values, self.starts[:-1]))

    def first_where(self, holds: Array) -> Array:
        """Return each cluster's first position at which a condition holds. Every cluster must have one."""
        positions = np.flatnonzero(holds)
        return np.asarray(positions[np.searchsorted(positions, self.starts[:-1])])

    def only(self, positions: Array) -> Self:
        """Return the clusters of some positions, which are listed cluster by cluster."""
        sizes = np.bincount(self.labels[positions], minlength=len(self))
        return replace(self, ids=self.ids[sizes > 0], sizes=sizes[sizes > 0], order=self.order[positions])


def open_clusters(
    X: Any,
    labels: Labels,
    metric: Any,
    params: Mapping[str, Any],
    noise_label: Hashable,
    n_jobs: int | None,
    *,
    directed: bool = False,
) -> SortedClusters:
    """Check rows and their labels. The metric is fitted to all rows, noise included. The result may be empty."""
    threads = Threads(n_jobs)
    data = open_data(X, metric, params, threads, directed=directed)
    clusters = SortedClusters(data, data.threads(threads), *group_rows(labels, "labels"))
    if clusters.n_rows != len(data):
        raise ValueError(f"X has {len(data)} rows and labels has {clusters.n_rows}; give one label a row.")
    noise = find_noise(clusters.ids, noise_label)
    return clusters if noise is None else clusters.only(np.flatnonzero(clusters.labels != noise))


def require_clusters(count: int, noise_label: Hashable) -> None:
    if count == 0:
        raise ValueError(f"Every row has the noise_label {noise_label!r}, so there is nothing to describe.")


def find_noise(ids: Array, noise_label: Hashable) -> int | None:
    """Return the index of the noise label, if a row has it."""
    if not isinstance(noise_label, Hashable):
        raise ValueError(f"noise_label must be one label, such as -1, or None; got {noise_label!r}.")
    if noise_label is None:
        return None
    if (noise := {label: index for index, label in enumerate(ids)}.get(noise_label)) is not None:
        return noise
    if alike := [label for label in ids.tolist() if str(label) == str(noise_label)]:
        message = (
            f"No label equals noise_label={noise_label!r}, so the rows labelled {alike[0]!r} count as a cluster. "
            f"If they are noise, pass noise_label={alike[0]!r}."
        )
        warnings.warn(message, UserWarning, stacklevel=4)
    return None
