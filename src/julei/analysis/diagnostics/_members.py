"""How well each row fits its cluster, and so which members are typical and which are borderline."""

from contextlib import suppress
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.diagnostics._features import sample_groups
from julei.analysis.diagnostics._scores import MAX_EXACT_ROWS, SAMPLE_SIZE
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._warnings import library_warnings
from julei.report import MemberNames
from julei.tables import LEFT_OUT, NOISE

if TYPE_CHECKING:
    from julei.summary._clusters import SortedClusters

MAX_LISTED = 200  # names of a cluster

_N_SINGLED_OUT = 3
_BORDERLINE = 0.2  # a silhouette: the next cluster's rows are at most a quarter farther than the row's own
_MIN_SAMPLED = 64  # rows of each cluster
_BLOCK_CELLS = 2**21


class RowDetails(NamedTuple):
    """A value for each point. Noise has NaN and `LEFT_OUT`, as the last two are where there is no other cluster."""

    distance_to_center: Floats  # the cluster's mean, or its medoid under a metric that has no mean
    silhouette: Floats
    next_cluster: Array  # whose rows are the nearest on average


def is_sampled(labels: Array, options: Options) -> bool:
    """Return whether rows are measured against a sample of each cluster."""
    return not options.exact and int(np.count_nonzero(labels >= 0)) > MAX_EXACT_ROWS


def measure_details(points: TablePoints, labels: Array, options: Options) -> RowDetails:
    from julei.summary._clusters import open_clusters

    n = len(labels)
    found = RowDetails(np.full(n, np.nan), np.full(n, np.nan), np.full(n, LEFT_OUT))
    if labels.max() == NOISE:
        return found
    with library_warnings():  # the summary has them already
        clusters = open_clusters(points.matrix, labels, points.measure, {}, NOISE, None)
        quotas = clusters.sizes
        if is_sampled(labels, options):
            quotas = np.minimum(quotas, np.maximum(quotas * SAMPLE_SIZE // clusters.n_rows, _MIN_SAMPLED))
        own, other, nearest = _mean_distances(clusters, quotas, options.seed)
        found.distance_to_center[clusters.order] = _from_centers(clusters, own) * points.spec.scale
    if len(clusters) > 1:
        larger = np.maximum(own, other)
        is_defined = (larger > 0) & (clusters.sizes[clusters.labels] > 1)
        found.silhouette[clusters.order] = np.divide(
            other - own, larger, np.zeros(len(own)), where=is_defined
        )
        found.next_cluster[clusters.order] = nearest
    return found


def _mean_distances(clusters: "SortedClusters", quotas: Array, seed: int) -> tuple[Floats, Floats, Array]:
    """Return each position's mean distance to its own cluster and to the nearest other, and that other."""
    from julei._backends.threads import split
    from julei.distances._pairwise import distance_matrix

    sample, data, parts = sample_groups(clusters.labels, quotas, seed), clusters.data, []
    reference, starts = data.part(clusters.order[sample]), np.cumsum(quotas) - quotas
    n_others = quotas[clusters.labels] - np.bincount(sample, minlength=clusters.n_rows)
    for start, stop in split(clusters.n_rows, max(_BLOCK_CELLS // len(sample), 64)):
        distances = distance_matrix(data.part(clusters.order[start:stop]), reference, clusters.threads)
        sums, own = (
            np.add.reduceat(distances, starts, axis=1),
            (np.arange(stop - start), clusters.labels[start:stop]),
        )
        means = sums / quotas
        means[own] = np.inf
        parts.append(
            (sums[own] / np.maximum(n_others[start:stop], 1), means.min(axis=1), means.argmin(axis=1))
        )
    within, other, nearest = map(np.concatenate, zip(*parts, strict=True))
    return within, other, nearest


def _from_centers(clusters: "SortedClusters", own: Floats) -> Floats:
    from julei.distances._pairwise import distance_matrix
    from julei.summary._means import NoMeanError
    from julei.summary._statistics import ClusterStatistics

    with suppress(NoMeanError):
        (statistics := ClusterStatistics(clusters)).require_mean("A distance from the centre")
        return statistics.distances_to_means
    medoids = clusters.order[clusters.first_where(own == clusters.reduce(np.minimum, own)[clusters.labels])]
    data, members = clusters.data, np.split(clusters.order, clusters.starts[1:-1])
    return np.concatenate(
        [
            distance_matrix(data.part(rows), data.part(medoid), clusters.threads)[:, 0]
            for rows, medoid in zip(members, medoids[:, None], strict=True)
        ]
    )


def list_members(
    points: TablePoints, labels: Array, options: Options
) -> tuple[list[MemberNames] | None, list[str] | None]:
    """Return the members of each cluster and the rows that are noise, if the rows have names."""
    if (names := points.row_names) is None:
        return None, None
    details, found = measure_details(points, labels, options), []
    order = np.lexsort((details.distance_to_center, labels))
    noise, *clusters = np.split(order, np.cumsum(np.bincount(labels - NOISE))[:-1])
    for rows in clusters:
        weakest = rows[
            np.argsort(details.silhouette[rows], kind="stable")[: min(_N_SINGLED_OUT, len(rows) // 2)]
        ]
        borderline = weakest[details.silhouette[weakest] < _BORDERLINE]
        typical = rows[~np.isin(rows, borderline)][: min(_N_SINGLED_OUT, (len(rows) + 1) // 2)]
        listed, singled_out, near_others = (
            names[each].tolist() for each in (rows[:MAX_LISTED], typical, borderline)
        )
        found.append(MemberNames(listed, singled_out, near_others, details.next_cluster[borderline].tolist()))
    return found, names[noise[:MAX_LISTED]].tolist()
