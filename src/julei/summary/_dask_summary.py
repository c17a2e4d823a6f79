"""`describe` on Dask, which gives the statistics that are sums over the blocks."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from itertools import compress
from typing import Any, NamedTuple, NoReturn

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import column_names
from julei._backends.dask_blocks import Blocks, constant, reduced
from julei._backends.labels import Labels, group_rows, united
from julei._backends.threads import Threads
from julei.distances._dask_metrics import block_data, block_metric
from julei.distances._embeddings import Embedding, OnSphere
from julei.distances._metric import Metric
from julei.summary._clusters import SortedClusters, find_noise, require_clusters
from julei.summary._describe import Summary, heading, whole_scatter_matrices
from julei.summary._means import ExactPoints, NoMeanError, add_sums, as_means, divide, scatter_about, sums_of
from julei.summary._table import draw_table


class _BlockSums(NamedTuple):
    ids: Array
    sizes: Array
    sums: ExactPoints


class _BlockMeans(NamedTuple):
    indices: dict[Hashable, int]  # by label; noise has none
    means: ExactPoints


class DaskSummary(Summary):
    """One pass finds the sizes and the means. A second, when asked for, finds the scatter about those means."""

    def __init__(
        self, X: Any, labels: Labels, metric: Any, params: Mapping[str, Any], noise_label: Hashable, _: Any
    ) -> None:
        blocks = Blocks.of(X, "X", 2)
        self._metric = block_metric(metric, params, blocks.empty.shape[1])
        if not isinstance(self._metric.embedding, OnSphere):  # means are of the rows as users wrote them
            self._metric = replace(self._metric, embedding=Embedding())
        self._blocks, self._columns = blocks.measured(), column_names(blocks.empty)
        self._labels = self._blocks.beside(labels, ("X", "labels"))
        if not any(self._blocks.lengths):
            raise ValueError("X has no rows; pass at least one.")
        ids, sizes, sums = self._reduce(_sum_block, _add_sums)
        divide(sums, sizes)
        is_cluster = np.arange(len(ids)) != find_noise(ids, noise_label)
        require_clusters(int(is_cluster.sum()), noise_label)
        self._ids, self._sizes, self._centroids = ids[is_cluster], sizes[is_cluster], sums.part(is_cluster)

    @property
    def cluster_ids(self) -> Array:
        return frozen(self._ids)

    @property
    def sizes(self) -> Array:
        return frozen(self._sizes)

    @cached_property
    def means(self) -> Floats:
        means, embedding = self._means.rounded, self._metric.embedding
        return frozen(embedding.restore(means) if isinstance(embedding, OnSphere) else means)

    @cached_property
    def scatter_matrices(self) -> Floats:
        centers = constant(_BlockMeans({label: index for index, label in enumerate(self._ids)}, self._means))
        return whole_scatter_matrices(
            len(self._ids),
            self._means.rounded.shape[1],
            lambda: self._reduce(_scatter_block, sum, [centers] * len(self._labels)),
        )

    @cached_property
    def medoids(self) -> Array:
        _refuse("medoids")

    @cached_property
    def diameters(self) -> Floats:
        _refuse("diameters")

    @cached_property
    def average_distances(self) -> Floats:
        _refuse("average_distances")

    def linkage(self, kind: str) -> Floats:
        _refuse("linkage")

    def thresholds(self, definition: str) -> Floats:
        _refuse("thresholds")

    def satisfies(self, definition: str, threshold: float, max_diameter: float | None = None) -> Array:
        _refuse("satisfies")

    @cached_property
    def _means(self) -> ExactPoints:
        return as_means(self._metric, self._centroids, lambda c: f"cluster {self._ids[c]}")

    def _reduce(self, task: Callable[..., Any], join: Callable[[list[Any]], Any], *columns: list[Any]) -> Any:
        results = self._blocks.map(partial(task, self._metric), self._labels, *columns)
        return reduced(list(compress(results, self._blocks.lengths)), join)

    def __repr__(self) -> str:
        try:
            means = self.means
        except NoMeanError:
            means = np.empty((len(self._ids), 0))
        table = draw_table({"cluster": self.cluster_ids, "size": self.sizes}, means, self._columns)
        return "\n".join([heading(self.sizes, sum(self._blocks.lengths), self._metric.name), *table])


def _refuse(name: str) -> NoReturn:
    raise ValueError(
        f"`{name}` needs the rows in memory, and X is a Dask collection, which gives cluster_ids, sizes, means, "
        "scatter_matrices and covariances. Describe X.compute(), or a sample."
    )


def _clusters_of(metric: Metric, block: Any, labels: Labels) -> SortedClusters:
    return SortedClusters(block_data(block, metric), Threads(1), *group_rows(labels, "labels"))


def _sum_block(metric: Metric, block: Any, labels: Labels) -> _BlockSums:
    clusters = _clusters_of(metric, block, labels)
    return _BlockSums(clusters.ids, clusters.sizes, sums_of(clusters))


def _add_sums(blocks: list[_BlockSums]) -> _BlockSums:
    ids, positions = united([block.ids for block in blocks])
    sums = ExactPoints(*np.zeros((2, len(ids), blocks[0].sums.rounded.shape[1])))
    sizes = np.zeros(len(ids), np.int64)
    for block, indices in zip(blocks, positions, strict=True):
        sizes[indices] += block.sizes
        add_sums(block.sums, indices, sums)
    return _BlockSums(ids, sizes, sums)


def _scatter_block(metric: Metric, block: Any, labels: Labels, centers: _BlockMeans) -> Floats:
    clusters = _clusters_of(metric, block, labels)
    indices = np.array([centers.indices.get(label, -1) for label in clusters.ids])
    is_cluster, (k, side) = indices >= 0, centers.means.rounded.shape
    matrices = np.zeros((k, side, side))
    if is_cluster.any():
        clustered = clusters.only(np.flatnonzero(is_cluster[clusters.labels]))
        matrices[indices[is_cluster]] = scatter_about(clustered, centers.means.part(indices[is_cluster]))
    return matrices
