"""Choose the report's map: the plainest one that shows the clusters."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Threads
from julei.analysis.fitting._points import TablePoints
from julei.distances._data import MetricData
from julei.plot._groups import PlotGroups
from julei.plot._layout import CLEAR, MIN_ROWS
from julei.plot._map import (
    Map,
    map_columns,
    map_data,
    map_purity,
    with_clusters_shown,
    with_groups,
    with_log_scales,
)
from julei.tables import ColumnPlan, NumberColumn
from julei.tables.encode._coordinates import is_latitude

_N_PAIRED = 4  # columns
_MIN_COMPLETE = 0.95  # the share of rows that have both values
_SLACK = 0.02  # of purity, which is worth giving up for axes in the file's units


def choose_map(
    points: TablePoints,
    used: list[ColumnPlan],
    data: MetricData,
    groups: PlotGroups,
    rows: Array,
    earlier: Map | None,
    threads: Threads,
) -> Map:
    """Map those rows, which `data` holds. The dots of an earlier map stay in place unless they hide these clusters."""
    numbers = [plan for plan in used if plan.role == "number" and not points.spec.is_geographic]
    if len(numbers) == len(used) <= 2 and not points.encoding.has_vectors:
        return _in_own_units(numbers, groups, rows)
    found = with_groups(earlier, groups) if earlier else None
    if found is None or (found.kind == "pair" and map_purity(found) < CLEAR):
        found = map_data(data, (), groups, rows, threads)
        found = _telling_pair(numbers, groups, found) or found
    return with_clusters_shown(found, data, threads)


def _values(plan: ColumnPlan, rows: Array) -> Array:
    assert isinstance(plan.column, NumberColumn)
    return np.asarray(plan.column.values[rows])


def _in_own_units(plans: Sequence[ColumnPlan], groups: PlotGroups, rows: Array) -> Map:
    plans = sorted(plans, key=lambda plan: is_latitude(plan.column))  # north is up
    values = np.column_stack([_values(plan, rows) for plan in plans])
    found = map_columns(values, [plan.column.name for plan in plans], groups, rows)
    return with_log_scales(found, [*(plan.coding == "logarithm" for plan in plans), False][:2])


def _telling_pair(numbers: list[ColumnPlan], groups: PlotGroups, flat: Map) -> Map | None:
    """Return the map of two columns that keep the clusters apart, and about as well as the projection does."""
    if (rows := flat.rows) is None or len(rows) < MIN_ROWS or groups.n_clusters < 2:
        return None
    _, clusters, sizes = np.unique(flat.labels, return_inverse=True, return_counts=True)

    def difference(plan: ColumnPlan) -> float:
        """Return how far the clusters' mean ranks differ. The rows are shuffled, so ties fall at random."""
        ranks = _values(plan, rows).argsort(kind="stable").argsort()
        return float(np.square(np.bincount(clusters, ranks)) @ (1 / sizes))

    best = sorted(numbers, key=difference)[-_N_PAIRED:]
    maps = [_in_own_units(pair, groups, rows) for pair in combinations(sorted(best, key=numbers.index), 2)]
    maps = [each for each in maps if _shows_rows(each, len(rows))]
    found = max(maps, key=map_purity, default=None)
    if found is None or map_purity(found) < max(CLEAR, map_purity(flat) - _SLACK):
        return None
    return replace(found, kind="pair")


def _shows_rows(found: Map, n_rows: int) -> bool:
    """Return whether few rows lack a value, and the dots don't pile up as those of ratings do."""
    return len(found.points) >= _MIN_COMPLETE * n_rows and 2 * len(np.unique(found.points, axis=0)) > n_rows
