"""`describe`, and the `Summary` that it returns."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.checks import check_choice, check_non_negative, column_names
from julei._backends.dataset import Implementations, backend_of
from julei._backends.labels import Labels
from julei.distances._embeddings import Embedding, OnSphere
from julei.distances._minkovdm import MinkovDM
from julei.distances.kernels._dispatch import correct
from julei.summary._clusters import SortedClusters, open_clusters, require_clusters
from julei.summary._linkage import KINDS, linkage_table
from julei.summary._means import NoMeanError, scatter_about
from julei.summary._reductions import MIN
from julei.summary._statistics import ClusterStatistics
from julei.summary._table import draw_table
from julei.summary._within import reduce_within

_DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")
_SLOW_COLUMNS = {"medoid": "medoids", "diameter": "diameters", "avg distance": "average_distances"}
_MAX_PRINTING_WORK = 5e9  # cycles spent on pairs only to print them


class Summary:
    """The statistics of a clustering, as `describe` returns them.

    Each statistic is computed when first asked for, and then cached. Arrays are read-only, with an entry for each
    cluster in the order of `cluster_ids`. The means, scatter matrices and covariances need a metric that has a mean.

    See Also
    --------
    julei.describe : Returns a summary.

    Examples
    --------
    >>> import julei
    >>> summary = julei.describe([[0], [2], [10], [14]], ["a", "a", "b", "b"])
    >>> summary.means.ravel().tolist(), summary.diameters.tolist()
    ([1.0, 12.0], [2.0, 4.0])
    """

    def __init__(self, clusters: SortedClusters, columns: list[str] | None) -> None:
        self._clusters, self._statistics, self._columns = clusters, ClusterStatistics(clusters), columns

    @property
    def cluster_ids(self) -> Array:
        """The labels, sorted, without the noise label."""
        return frozen(self._clusters.ids)

    @property
    def sizes(self) -> Array:
        """The number of rows in each cluster."""
        return frozen(self._clusters.sizes)

    @cached_property
    def means(self) -> Floats:
        """The means, of shape (n_clusters, n_features). On a sphere, the mean directions."""
        self._statistics.require_mean("`means`")
        means, embedding = self._plain.means.rounded, self._clusters.data.metric.embedding
        return frozen(embedding.restore(means) if isinstance(embedding, OnSphere) else means)

    @cached_property
    def medoids(self) -> Array:
        """The index in X of the row with the smallest sum of distances to its cluster; the first on a tie."""
        clusters, own = self._clusters, self._statistics.own_distances
        rounding = 4 * np.finfo(float).eps * np.sqrt(clusters.sizes + clusters.data.n_coordinates)
        tied = clusters.reduce(np.minimum, own) * (1 + rounding)
        return frozen(clusters.order[clusters.first_where(own <= tied[clusters.labels])])

    @cached_property
    def diameters(self) -> Floats:
        """The largest distance between two rows of each cluster; 0 for one row."""
        return frozen(self._statistics.diameters())

    @cached_property
    def average_distances(self) -> Floats:
        """The mean distance between two different rows of each cluster; 0 for one row."""
        return frozen(self._statistics.average(self._statistics.own_distances))

    @cached_property
    def scatter_matrices(self) -> Floats:
        """Σ (x − μ)(x − μ)ᵀ, of shape (n_clusters, n_features, n_features). On a sphere, x is a unit vector."""
        self._statistics.require_mean("A scatter matrix")
        clusters, k = self._plain.clusters, len(self.sizes)
        side = clusters.data.n_coordinates
        return whole_scatter_matrices(k, side, lambda: scatter_about(clusters, self._plain.means))

    @cached_property
    def covariances(self) -> Floats:
        """Each scatter matrix divided by the cluster's size − 1; zeros for one row."""
        return frozen(self.scatter_matrices / np.maximum(self.sizes - 1, 1)[:, None, None])

    def linkage(self, kind: str) -> Floats:
        """Return the distance between every two clusters.

        Parameters
        ----------
        kind : {"single", "complete", "average", "centroid"}
            The minimum, maximum or mean distance between their rows, or the distance between their means.

        Returns
        -------
        array of shape (n_clusters, n_clusters)
            Symmetric, with a zero diagonal. Each call computes a new array.
        """
        check_choice("kind", kind, KINDS)
        return linkage_table(self._statistics, kind)

    def thresholds(self, definition: str) -> Floats:
        """Return the smallest threshold T at which each cluster meets a definition of a cluster.

        Parameters
        ----------
        definition : {"diameter", "nearest", "sample_mean", "pair_mean"}
            "diameter": every pair of rows is within T, which implies the other three. "nearest": every row has
            another within T. "sample_mean": every row's mean distance to the others is at most T. "pair_mean": the
            mean distance of a pair is at most T. A cluster of one row meets each definition at 0.

        Returns
        -------
        array of shape (n_clusters,)
        """
        check_choice("definition", definition, _DEFINITIONS)
        if definition == "diameter":
            return self.diameters
        if definition == "nearest":
            return self._nearest
        means = self.average_distances
        if definition == "sample_mean":
            means = self._clusters.reduce(np.maximum, self._statistics.own_distances)
        return frozen(np.minimum(means, self.diameters))  # rounding may lift a mean above its greatest term

    def satisfies(self, definition: str, threshold: float, max_diameter: float | None = None) -> Array:
        """Return whether each cluster meets a definition of a cluster.

        Parameters
        ----------
        definition : {"diameter", "nearest", "sample_mean", "pair_mean"}
            As for `thresholds`.
        threshold : float
            The T of the definition. A cluster exactly at T meets it.
        max_diameter : float, optional
            For "pair_mean" only: every pair must also be within this.

        Returns
        -------
        boolean array of shape (n_clusters,)
        """
        check_choice("definition", definition, _DEFINITIONS)
        limit = self._limit("threshold", threshold)
        if max_diameter is None:
            return self.thresholds(definition) <= limit
        if definition != "pair_mean":
            raise ValueError(f"max_diameter belongs to the definition 'pair_mean', not to {definition!r}.")
        is_narrow = self.diameters <= self._limit("max_diameter", max_diameter)
        return is_narrow & (self.thresholds(definition) <= limit)

    def _limit(self, name: str, value: float) -> float:
        """On a sphere, allow for the rounding of the embedding: a right angle is within a cosine distance of 1."""
        data = self._clusters.data
        limit = np.inf if isinstance(value, float) and value == np.inf else check_non_negative(name, value)
        if limit == np.inf or not isinstance(data.metric.embedding, OnSphere):
            return limit
        return float(correct(data.distance_kernel, data.band(limit).undecided))

    @cached_property
    def _nearest(self) -> Floats:
        farthest = self._clusters.reduce(np.maximum, reduce_within(self._clusters, MIN))
        return frozen(np.where(self.sizes > 1, farthest, 0.0))

    @cached_property
    def _plain(self) -> ClusterStatistics:
        """The statistics of the rows as users wrote them: not scaled, whitened or with columns dropped."""
        data = self._clusters.data
        if isinstance(data.metric.embedding, OnSphere):
            return self._statistics
        plain = replace(data, metric=replace(data.metric, embedding=Embedding()))
        return ClusterStatistics(replace(self._clusters, data=plain))

    def __repr__(self) -> str:
        clusters, data = self._clusters, self._clusters.data
        columns: dict[str, Array] = {"cluster": self.cluster_ids, "size": self.sizes}
        work = np.square(self.sizes, dtype=float).sum() * (2 + data.pair_work)
        notes = []
        for title, name in _SLOW_COLUMNS.items():
            if work <= _MAX_PRINTING_WORK or name in vars(self):
                columns[title] = getattr(self, name)
            else:
                notes.append(f".{name}")
        try:
            means = self.means
        except NoMeanError:
            means = np.empty((len(clusters), 0))
        lines = [heading(self.sizes, len(data), data.metric.name), *draw_table(columns, means, self._columns)]
        if notes:
            lines.append(f"These are slow to compute, so they are shown only after use: {', '.join(notes)}")
        return "\n".join(lines)


def whole_scatter_matrices(k: int, side: int, lower_triangles: Callable[[], Floats]) -> Floats:
    purpose = f"A matrix of {side:,} × {side:,} for each of {k:,} clusters"
    require_memory(2 * 8 * k * side * side, purpose, "Describe fewer columns or clusters at a time.")
    matrices = lower_triangles()
    for i in range(side):
        matrices[:, i, i:] = matrices[:, i:, i]
    if not np.isfinite(matrices.diagonal(axis1=1, axis2=2)).all():
        raise ValueError("The scatter matrices overflow at this scale. Divide the data by a constant.")
    return frozen(matrices)


def heading(sizes: Array, n_rows: int, metric: str) -> str:
    title = f"{len(sizes):,} cluster{'s' * (len(sizes) > 1)} of {sizes.sum():,} rows"
    if n_noise := n_rows - sizes.sum():
        title += f", and {n_noise:,} of noise"
    return f"{title}; {metric} distance"


def describe(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    noise_label: Hashable = None,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Summary:
    """Return the statistics of each cluster and of each pair of clusters. They are computed on demand.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows, which are copied; or, with `metric="precomputed"`, their distances, which are not. A Dask array or
        frame gives the ids, sizes, means, scatter matrices and covariances.
    labels : sequence, array or series of shape (n_samples,)
        Each row's cluster. Labels are hashable values, and none is missing.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric that `julei.distances.pairwise` takes, or "precomputed".
    noise_label : hashable, optional
        The rows with this label are left out.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    **kwds
        The metric's parameters.

    Returns
    -------
    Summary
        It has `cluster_ids`, `sizes`, `means`, `medoids`, `diameters`, `average_distances`, `scatter_matrices` and
        `covariances`, and the methods `linkage`, `thresholds` and `satisfies`. It prints as a table.

    See Also
    --------
    julei.metrics.silhouette_score : One number for the whole clustering.
    julei.plot.profiles : Draw how the clusters differ.

    Examples
    --------
    >>> import julei
    >>> summary = julei.describe([[0], [1], [2], [10], [11], [15]], ["a", "a", "a", "b", "b", "b"])
    >>> summary
    2 clusters of 6 rows; euclidean distance
    cluster  size  medoid  diameter  avg distance  mean 0
    a           3       1         2         1.333       1
    b           3       4         5         3.333      12
    >>> summary.linkage("single")
    array([[0., 8.],
           [8., 0.]])
    >>> summary.satisfies("diameter", 2)
    array([ True, False])
    """
    return _SUMMARIES[backend_of(X)](X, labels, metric, kwds, noise_label, n_jobs)


def _in_memory(
    X: Any, labels: Labels, metric: Any, kwds: dict[str, Any], noise_label: Hashable, n_jobs: int | None
) -> Summary:
    clusters = open_clusters(X, labels, metric, kwds, noise_label, n_jobs)
    require_clusters(len(clusters), noise_label)
    data = clusters.data
    own = data if data.metric.name == "precomputed" else data.take(np.arange(len(data)))
    names = list(data.table.get_feature_names_out()) if isinstance(data.table, MinkovDM) else column_names(X)
    return Summary(replace(clusters, data=own), names)


_SUMMARIES = Implementations(threads=_in_memory, dask="julei.summary._dask_summary:DaskSummary")
