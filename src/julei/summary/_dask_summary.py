"""Those statistics of a clustering of Dask's rows that are sums over the blocks."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import replace
from functools import cached_property, partial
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
    places: dict[Hashable, int]  # by label; noise has none
    means: ExactPoints


class BlockSummary(Summary):
    """One pass finds the sizes and the means. A second, when asked for, finds the scatter about those means."""

    def __init__(
        self, X: Any, labels: Labels, metric: Any, params: Mapping[str, Any], noise_label: Hashable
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
        is_kept = np.arange(len(ids)) != find_noise(ids, noise_label)
        require_clusters(int(is_kept.sum()), noise_label)
        self._ids, self._sizes, self._centroids = ids[is_kept], sizes[is_kept], sums.part(is_kept)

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
        centers = constant(_BlockMeans({label: place for place, label in enumerate(self._ids)}, self._means))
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
        return reduced([result for result, n in zip(results, self._blocks.lengths, strict=True) if n], join)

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


def _add_sums(parts: list[_BlockSums]) -> _BlockSums:
    ids, places = united([part.ids for part in parts])
    sums = ExactPoints(*np.zeros((2, len(ids), parts[0].sums.rounded.shape[1])))
    sizes = np.zeros(len(ids), np.int64)
    for part, codes in zip(parts, places, strict=True):
        sizes[codes] += part.sizes
        add_sums(part.sums, codes, sums)
    return _BlockSums(ids, sizes, sums)


def _scatter_block(metric: Metric, block: Any, labels: Labels, centers: _BlockMeans) -> Floats:
    clusters = _clusters_of(metric, block, labels)
    places = np.array([centers.places.get(label, -1) for label in clusters.ids])
    is_kept, (k, side) = places >= 0, centers.means.rounded.shape
    matrices = np.zeros((k, side, side))
    if is_kept.any():
        kept = clusters.only(np.flatnonzero(is_kept[clusters.labels]))
        matrices[places[is_kept]] = scatter_about(kept, centers.means.part(places[is_kept]))
    return matrices
