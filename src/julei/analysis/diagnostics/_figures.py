"""Measure what the page draws, so that it can be drawn later without the table.

`julei.plot` is imported when it runs, so that a mistake is reported without the wait for scikit-learn.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS
from julei.analysis.diagnostics._profile import profile_columns
from julei.analysis.diagnostics._telling import telling_plans
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._projection import Projection
from julei.analysis.fitting._prototypes import NearestPrototype
from julei.analysis.fitting._warnings import library_warnings
from julei.report import AnalysisSummary, CategoryProfile, Figures
from julei.tables import Column, ColumnPlan, TextColumn

if TYPE_CHECKING:
    from julei._backends.threads import Threads
    from julei.distances._data import MetricData
    from julei.plot._groups import PlotGroups
    from julei.plot._heat_map import HeatMap
    from julei.plot._map import Map

_MAPPED_ROWS = 2_500
_SILHOUETTE_ROWS = 500, 2_500  # the fewest and the most
_SILHOUETTE_WORK = 10**9  # of those rows × all rows × columns
_MAX_FEATURES = 30
_MAX_NUMBERED_ROWS = 50  # of a heat map without names
_MAX_ROW_NAME = 120  # characters
_MAX_CLASSES = 1000


def gather_figures(
    points: TablePoints,
    labels: NDArray[np.intp],
    summary: AnalysisSummary,
    *,
    model: object = None,
    earlier_map: "Map | None" = None,
) -> Figures:
    """Measure the figures, given the summarised points' labels and the model that gave them.

    Given the map of another clustering of the points, its dots stay in place unless they hide these clusters.
    """
    from julei._backends.threads import Threads
    from julei.distances._open import open_data
    from julei.plot._dendrogram import (
        LEAVES,
        MAX_NAMED_LEAVES,
        measure_branches,
        measure_tree,
        with_row_names,
    )
    from julei.plot._groups import PlotGroups
    from julei.plot._k_distances import measure_k_distances
    from julei.plot._profiles import measure_profiles
    from julei.plot._silhouettes import measure_silhouettes

    threads, random = Threads(None), np.random.RandomState(summary.seed)
    groups = PlotGroups.of_numbers(labels, summary.cluster_ids.__getitem__)
    with library_warnings():  # the summary has them already
        data = open_data(points.matrix, points.measure, None, threads)
    telling = telling_plans(points, labels, summary.seed)
    profiles = silhouettes = tree = k_distances = heat_map = whole_tree = None
    linkage_matrix = getattr(model, "linkage_matrix_", None)
    projection = model.projection if isinstance(model, NearestPrototype) else None
    if 0 < max(summary.sizes, default=0) < len(labels) and not points.spec.is_geographic:
        columns = [column for plan in telling for column in _as_clustered(plan)]
        profiles = measure_profiles(columns, groups, _MAX_FEATURES, points.sample_weight) if telling else None
    if "silhouette" in summary.internal:
        size = int(np.clip(_SILHOUETTE_WORK // points.matrix.size, *_SILHOUETTE_ROWS))
        silhouettes = measure_silhouettes(data, groups, size, random, threads)
        silhouettes = replace(silhouettes, mean=summary.internal["silhouette"])  # the page has one mean
    figure = METHODS[summary.method].figure if summary.method else None
    if linkage_matrix is not None and len(linkage_matrix) + 1 == len(labels) > 1:
        merges = linkage_matrix * [1, 1, points.spec.scale, 1]
        if figure == "condensed_tree":
            tree = measure_branches(merges, groups, LEAVES, summary.parameters["min_cluster_size"])
        else:
            tree, whole_tree = measure_tree(merges, groups, LEAVES), merges
            if (names := points.row_names) is not None:
                tree = with_row_names(tree, lambda row: names[row][:_MAX_ROW_NAME])
            tree = replace(tree, rows=points.row_numbers[tree.rows])
    if telling and 2 < len(labels) <= (_MAX_NUMBERED_ROWS if points.row_names is None else MAX_NAMED_LEAVES):
        measured = _as_measured(points, data, np.arange(len(labels)), projection, threads)
        heat_map = _heat_map(points, telling, measured, groups, whole_tree, threads)
    if figure == "k_distances" and (k := summary.parameters["min_samples"]) > 1:
        k_distances = measure_k_distances(data, k, summary.parameters["eps"], threads, points.spec.scale)
    return Figures(
        named=groups.named.tolist(),
        truth=_truth(points, groups),
        map=_map(points, telling, data, groups, random, threads, projection, earlier_map),
        profiles=profiles,
        silhouettes=silhouettes,
        tree=tree,
        k_distances=k_distances,
        heat_map=heat_map,
    )


def _as_clustered(plan: ColumnPlan) -> Iterator[Column]:
    """Yield a column as it was clustered: a number that stands for none, such as -1, adds a category."""
    yield plan.column if plan.role == "number" else plan.column.as_text()
    if plan.marked is not None:
        levels = [f"not {plan.marker:.15g}", f"{plan.marker:.15g}"]
        yield TextColumn(plan.column.name, plan.marked.astype(np.int32), levels)


def _truth(points: TablePoints, groups: "PlotGroups") -> CategoryProfile | None:
    plan = next((plan for plan in points.plans if plan.role == "truth"), None)
    if plan is None or not 0 < plan.column.n_distinct <= _MAX_CLASSES:
        return None
    labels = np.minimum(groups.labels, len(groups.names))  # the unnamed are one more
    (profile,) = profile_columns([plan], labels, points.weights).values()
    assert isinstance(profile, CategoryProfile)
    return profile


def _map(
    points: TablePoints,
    telling: list[ColumnPlan],
    data: "MetricData",
    groups: "PlotGroups",
    random: np.random.RandomState,
    threads: "Threads",
    projection: Projection | None,
    earlier: "Map | None",
) -> "Map":
    from julei.analysis.diagnostics._maps import choose_map
    from julei.plot._map import drawn_rows

    rows = earlier.rows if earlier and earlier.rows is not None else drawn_rows(groups, _MAPPED_ROWS, random)
    found = choose_map(
        points, telling, _as_measured(points, data, rows, projection, threads), groups, rows, earlier, threads
    )
    return replace(
        found, row_numbers=points.row_numbers[found.rows], row_names=_row_names(points, found.rows)
    )


def _as_measured(
    points: TablePoints,
    data: "MetricData",
    rows: NDArray[np.intp],
    projection: Projection | None,
    threads: "Threads",
) -> "MetricData":
    """Return some rows in the coordinates in which the clusters were found, unless those are only one."""
    from julei.distances._open import open_data

    if projection is None or projection.axes.shape[1] < 2:
        return data.part(rows)
    return open_data(projection.apply(points.matrix[rows]), "euclidean", None, threads)


def _row_names(points: TablePoints, rows: NDArray[np.intp] | None) -> list[str] | None:
    return None if points.row_names is None else [name[:_MAX_ROW_NAME] for name in points.row_names[rows]]


def _heat_map(
    points: TablePoints,
    telling: list[ColumnPlan],
    data: "MetricData",
    groups: "PlotGroups",
    merges: NDArray[np.float64] | None,
    threads: "Threads",
) -> "HeatMap":
    """Return the heat map of all rows, beside the method's tree if it has one."""
    from julei.plot._dendrogram import measure_tree
    from julei.plot._heat_map import measure_heat_map, tree_within_clusters

    Z = tree_within_clusters(data, groups.labels, threads) if merges is None else merges
    tree = measure_tree(Z, groups, len(data))
    columns = [next(_as_clustered(plan)) for plan in telling]
    numbered = replace(tree, rows=points.row_numbers[tree.rows])
    found = measure_heat_map(numbered, tree.rows, columns, groups.labels, is_methods_tree=merges is not None)
    n_columns = found.n_columns + sum(plan.has_profile for plan in points.plans) - len(telling)
    return replace(found, n_columns=n_columns, row_names=_row_names(points, tree.rows))
