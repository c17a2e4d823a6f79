"""All internal indices of one clustering at once, for reports."""

from collections.abc import Hashable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_count
from julei._backends.labels import Labels
from julei._backends.seeds import check_seed
from julei.metrics._compactness import calinski_harabasz, davies_bouldin, dunn, sampled_dunn
from julei.metrics._silhouette import sample_positions, silhouettes
from julei.summary._clusters import SortedClusters, open_clusters
from julei.summary._means import NoMeanError
from julei.summary._statistics import ClusterStatistics

_MIN_SAMPLED = 16  # rows of each cluster for its average distance: one tile
_FEW_COORDINATES = 4  # where the exact Dunn index takes less time than an estimate


class Scorecard(NamedTuple):
    """A clustering's indices. A key is the function's name without `_score`, or `davies_bouldin_pairwise`."""

    indices: dict[str, float]  # those that the metric and the number of clusters define; some may be infinite
    estimated: tuple[str, ...]  # an estimated Dunn index is an upper bound
    n_noise: int
    rows: Array  # of X that have a silhouette here, cluster by cluster: all but noise, or the sample
    silhouettes: Floats


def internal_indices(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    params: Mapping[str, Any] | None = None,
    noise_label: Hashable = -1,
    sample_size: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> Scorecard:
    """Score a clustering. With `sample_size`, the quadratic indices are estimated from that many rows against all."""
    size = None if sample_size is None else check_count("sample_size", sample_size)
    clusters = open_clusters(X, labels, metric, params or {}, noise_label, n_jobs)
    statistics, n_noise = ClusterStatistics(clusters), len(clusters.data) - clusters.n_rows
    if not 1 < len(clusters) < clusters.n_rows:
        return Scorecard({}, (), n_noise, np.empty(0, np.int64), np.empty(0))

    all_rows, sample = np.arange(clusters.n_rows), sample_positions(clusters, size, check_seed(random_state))
    queries = all_rows if statistics.is_squared and len(clusters) <= len(sample) else sample
    measured = all_rows if statistics.is_squared else np.union1d(sample, _some_of_each(clusters))
    own = statistics.own_distances_of(measured)
    values = silhouettes(statistics, queries, own[np.searchsorted(measured, queries)])
    is_low_dimensional = clusters.data.fits_boxes and clusters.data.n_coordinates <= _FEW_COORDINATES
    is_exact_dunn = len(sample) == clusters.n_rows or is_low_dimensional

    indices = {"silhouette": float(values.mean())}
    with suppress(NoMeanError):
        statistics.require_mean("This index")
        owners, scatters = clusters.labels[measured], statistics.average(statistics.distances_to_means)
        indices["davies_bouldin"] = davies_bouldin(statistics, scatters)
        averages = np.bincount(owners, own) / np.bincount(owners)
        indices["davies_bouldin_pairwise"] = davies_bouldin(statistics, averages)
        indices["calinski_harabasz"] = calinski_harabasz(statistics)
    indices["dunn"] = dunn(statistics) if is_exact_dunn else sampled_dunn(clusters, sample)
    is_estimated = {
        "silhouette": len(queries) < clusters.n_rows,
        "davies_bouldin_pairwise": len(measured) < clusters.n_rows,
        "dunn": not is_exact_dunn,
    }
    estimated = tuple(name for name in indices if is_estimated.get(name))
    return Scorecard(indices, estimated, n_noise, clusters.order[queries], values)


def _some_of_each(clusters: SortedClusters) -> Array:
    """Return positions spread evenly through each cluster, since a small one may have no row in the sample."""
    strides = np.maximum(clusters.sizes // _MIN_SAMPLED, 1)[clusters.labels]
    return np.flatnonzero((np.arange(clusters.n_rows) - clusters.starts[clusters.labels]) % strides == 0)
