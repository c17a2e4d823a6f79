"""Plan and encode a table's columns as points, and leave out the rows that can't be measured."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METRICS, MetricSpec, check_choice
from julei._catalog._metrics import ONLY_FOR_ESTIMATORS
from julei._messages import InputError, Message, fragment
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._weights import read_weights, weightless_warnings
from julei.tables import (
    Column,
    ColumnPlan,
    Encoding,
    Table,
    code_warnings,
    date_warnings,
    find_coordinates,
    fit_encoding,
    plan_columns,
)
from julei.tables.encode._coordinates import named_coordinates
from julei.tables.encode._distances import find_distances
from julei.tables.encode._plan import prose_warnings, takes_vectors

MAX_CLASSES = 100  # of MinkovDM, which gives every category a column for each

_MAX_PLANS = 5
_MAX_DOUBLES = 2**25  # values of a matrix; a larger one of scaled columns has single precision


def check_metric(metric: str) -> None:
    if metric in ONLY_FOR_ESTIMATORS:
        text = "{--metric:{metric}} is only for the library's estimators; {only_for_estimators}."
        raise InputError(text, metric=metric, only_for_estimators=ONLY_FOR_ESTIMATORS[metric])
    check_choice("metric", metric, METRICS)


def encode_rows(table: Table, options: Options, labels: str | None = None) -> TablePoints:
    """Plan and encode a table's columns, leaving out the rows that lack a label, a coordinate or any used value."""
    with table._rows_as_in_file():
        return _encode_rows(table, options, labels)


def _encode_rows(table: Table, options: Options, labels: str | None) -> TablePoints:
    metric, scale = options.metric, options.scale
    _check_options(options)
    needed = [] if labels is None else [table.find(labels, "labels")]
    columns: Sequence[str] = options.columns
    if METRICS[metric].is_geographic:
        coordinates = find_coordinates(table, columns=columns, ignore=options.ignore)
        columns = [column.name for column in coordinates]
        needed += coordinates
    rows, warnings = _rows_with(needed, len(table))
    weights = None if options.weight is None else read_weights(table, options.weight)
    if weights is not None:
        warnings += weightless_warnings(int(np.count_nonzero(weights[rows] == 0)))
        if not len(rows := rows[weights[rows] > 0]):
            raise InputError("No row has a weight above 0 in {name!r}.", name=options.weight)

    if METRICS[metric].is_precomputed:
        distances = find_distances(table, columns, options.set_apart(labels))
        columns, scale = [distances[row].name for row in rows], "none"

    passed = (
        "ignore",
        "categorical",
        "ordinal",
        "scale",
        "truth",
        "classes",
        "row_names",
        "weight",
        "describe",
        "text",
        "embed",
        "metric",
    )

    def plan(rows: NDArray[np.intp]) -> list[ColumnPlan]:
        given = {name: getattr(options, name) for name in passed}
        return plan_columns(table, columns=columns, labels=labels, rows=rows, **given)

    n_rows = len(rows)
    rows, plans = _plan_filled_rows(table, rows, plan, metric)
    warnings += _left_empty(n_rows - len(rows))
    if not (columns or table._is_array):
        warnings += date_warnings(plans)
    if not (table._is_array or METRICS[metric].is_precomputed):
        warnings += code_warnings(plans)
    if labels is None and not METRICS[metric].is_geographic:
        warnings += _suggest_globe(plans) + prose_warnings(plans)
    classes = _find_classes(table, plans, options, warnings)
    weights = None if weights is None else weights[rows]
    encoding = fit_encoding(
        table, plans, scale=scale, metric=metric, classes=classes, weights=weights, embed=options.embed
    )
    encoding = replace(in_precision(encoding, len(table), metric), is_transposed=options.transpose)
    matrix = encoding.with_holes(table, rows)
    if (is_unknown := _has_no_vector(matrix, encoding)).any():
        kept = np.flatnonzero(~is_unknown)
        rows, matrix, weights = rows[kept], matrix[kept], None if weights is None else weights[kept]
        plans = [each.take(kept) for each in plans]
        warnings += _left_unknown(int(is_unknown.sum()))
    points = TablePoints(
        plans, rows, matrix, metric, warnings, encoding, encoding.fill(matrix), table._data_rows, weights
    )
    _check_measurable(points)
    return points


def _plan_filled_rows(
    table: Table, rows: NDArray[np.intp], plan: Callable[[NDArray[np.intp]], list[ColumnPlan]], metric: str
) -> tuple[NDArray[np.intp], list[ColumnPlan]]:
    """Return the rows that have a value in a used column, and the plans that those rows alone give."""

    def filled(columns: Iterable[Column]) -> NDArray[np.intp]:
        return rows[~_all_of((column.missing for column in columns), len(table))[rows]]

    planned = filled(table._columns)
    try:
        plans = plan(planned := planned if len(planned) else rows)
    except InputError as mistake:
        # Most rows may hold only a name, so that every other column is mostly missing.
        if not len(planned := filled(column for column in table._columns if column.missing[planned].any())):
            raise
        try:
            plans = plan(planned)
        except InputError:
            raise mistake from None
    for _ in range(_MAX_PLANS):  # without the empty rows, other columns may be used
        used = [table._by_name[each.column.name] for each in plans if each.is_used]
        has_ticks = any(each.role == "category" and each.column.n_distinct == 1 for each in plans)
        wanted = filled(table._columns if has_ticks and not METRICS[metric].skips_missing else used)
        if np.array_equal(wanted, planned):
            break
        planned, plans = wanted, plan(wanted)
    if METRICS[metric].skips_missing:  # for which a marker is missing too
        is_empty = _all_of((each.column.missing for each in plans if each.is_used), len(planned))
        if is_empty.any():
            return planned[~is_empty], plan(planned[~is_empty])
    return planned, plans


def _is_empty(table: Table, encoding: Encoding, metric: str) -> NDArray[np.bool_]:
    """Return which new rows have no value in a used column. In a column of ticks, a blank is an answer."""
    has_ticks = any(each.levels is not None and len(each.levels.names) == 1 for each in encoding.encoders)
    takes_all = has_ticks and not METRICS[metric].skips_missing
    columns = table._columns if takes_all else encoding.read_columns(table).values()
    return _all_of((column.missing for column in columns), len(table))


def _all_of(masks: Iterable[NDArray[np.bool_]], n_rows: int) -> NDArray[np.bool_]:
    found = np.ones(n_rows, bool)
    for mask in masks:
        found &= mask
        if not found.any():
            break
    return found


def _suggest_globe(plans: Sequence[ColumnPlan]) -> list[Message]:
    names = [column.name for column in named_coordinates([plan.column for plan in plans if plan.is_used])]
    text = (
        "{columns!r} look like places, and are taken as plain numbers; {--metric:haversine} clusters by the distance "
        "on the globe alone."
    )
    return [Message("places", text, columns=names)] if names else []


def _left_empty(count: int) -> list[Message]:
    text = (
        "{count} {count:row has|rows have} no value in any used column, so {count:it is|they are} left out."
    )
    return [Message("empty_rows", text, count=count)] if count else []


def _has_no_vector(matrix: NDArray[Any], encoding: Encoding) -> NDArray[np.bool_]:
    """Return which rows have nothing but texts with no known word, or empty lists."""
    return np.asarray(np.isnan(matrix).all(axis=1)) if encoding.has_vectors else np.zeros(len(matrix), bool)


def _left_unknown(count: int) -> list[Message]:
    text = "{count} {count:row has|rows have} only rare words or an empty vector, so {count:it is|they are} left out."
    return [Message("no_vector", text, count=count)] if count else []


def in_precision(encoding: Encoding, n_rows: int, metric: str) -> Encoding:
    is_large = n_rows * len(encoding.feature_names) > _MAX_DOUBLES
    is_single = is_large and METRICS[metric].takes_float32 and encoding.scale != "none"
    return replace(encoding, dtype="float32") if is_single else encoding


def encode_new_rows(table: Table, encoding: Encoding, metric: str) -> TablePoints:
    """Encode rows as the fitted ones were. Those that are empty or that the metric can't measure are left out."""
    with table._rows_as_in_file():
        warnings = encoding.warnings_for(table)
        if METRICS[metric].is_geographic:
            locations = Table(list(encoding.read_columns(table).values()), [])
            find_coordinates(locations, columns=locations.columns)  # which refuses what is not in degrees
        matrix = encoding.with_holes(table)
    is_unknown = _has_no_vector(matrix, encoding)
    is_estimated = encoding.fill(matrix)
    is_empty = _is_empty(table, encoding, metric)
    warnings += _left_empty(int(is_empty.sum()))
    warnings += _left_unknown(int((is_unknown & ~is_empty).sum()))
    is_empty |= is_unknown
    is_lost = lacks_distance(matrix, METRICS[metric])
    if n_lost := int((is_lost & ~is_empty).sum()):
        text = "{count} {count:row has|rows have} no {metric} distance, so {count:it is|they are} left out."
        warnings.append(Message("unmeasurable", text, count=n_lost, metric=metric))
    points = TablePoints([], np.arange(len(matrix)), matrix, metric, warnings, encoding, is_estimated)
    rows = np.flatnonzero(~(is_lost | is_empty))
    return points if len(rows) == len(matrix) else points.take(rows)


def _check_options(options: Options) -> None:
    metric = options.metric
    if options.embed is not None and not options.text:
        raise InputError("{--embed} is for a column of texts; name that with {--text}.")
    if options.text and not takes_vectors(METRICS[metric]):
        raise InputError("{--text} doesn't go with {--metric:{metric}}; leave the metric out.", metric=metric)
    if options.classes is not None and not METRICS[metric].learns_from_classes:
        raise InputError("{--classes} is for {--metric:minkovdm}, and not {metric}.", metric=metric)
    if not METRICS[metric].takes_scale and options.scale in ("standard", "robust"):
        text = "{--scale:{scale}} doesn't apply to {--metric:{metric}}, which scales nothing."
        raise InputError(text, scale=options.scale, metric=metric)


def _rows_with(needed: Sequence[Column], n_rows: int) -> tuple[NDArray[np.intp], list[Message]]:
    """Return the rows that have a value in each of some columns, and a warning about the others."""
    is_filled, warnings = np.ones(n_rows, bool), []
    for column in needed:
        if n_lacking := np.count_nonzero(is_filled & column.missing):
            text = "{count} {count:row has|rows have} no {column!r}, so {count:it is|they are} left out."
            warnings.append(Message("rows_without", text, count=n_lacking, column=column.name))
        is_filled &= ~column.missing
    if not is_filled.any():
        *others, last = (column.name for column in needed)
        raise InputError("No row has a value in [{others!r} and ]{last!r}.", others=others, last=last)
    return np.flatnonzero(is_filled), warnings


def _find_classes(
    table: Table, plans: Sequence[ColumnPlan], options: Options, warnings: list[Message]
) -> Column | None:
    """Return the classes by which MinkovDM compares categories, if there are any to compare."""
    if not any(plan.coding == "frequencies" for plan in plans):
        return None
    if (name := options.classes or options.truth) is None:
        raise InputError(
            "{--metric:minkovdm} compares categories by the classes that go with them; name a column of those with "
            "{--classes}, or use {--metric:gower}."
        )
    name = table.find(name, "classes").name
    plan = next(plan for plan in plans if plan.column.name == name)
    if not 2 <= plan.column.n_distinct <= MAX_CLASSES:
        text = (
            "{--metric:minkovdm} takes from 2 to {max_classes} classes, and {name!r} has {n_distinct}; name another "
            "column with {--classes}."
        )
        raise InputError(text, max_classes=MAX_CLASSES, name=name, n_distinct=plan.column.n_distinct)
    if plan.role == "truth":
        text = (
            "The distances were learnt from {column!r}, so the agreement with it is flattered; "
            "{--classes} names another column to learn from."
        )
        warnings.append(Message("learnt_from_truth", text, column=name))
    return plan.column


def lacks_distance(matrix: NDArray[Any], metric: MetricSpec) -> NDArray[np.bool_]:
    """Return which encoded rows the metric can't measure."""
    if metric.is_angular:
        return np.asarray(np.ptp(matrix, axis=1) == 0 if metric.centers_rows else ~matrix.any(axis=1))
    if metric.is_geographic or metric.is_precomputed or metric.skips_missing:
        return np.asarray((np.all if metric.skips_missing else np.any)(np.isnan(matrix), axis=1))
    return np.zeros(len(matrix), bool)


def _check_measurable(points: TablePoints) -> None:
    """Refuse the rows that the library would refuse, but in the table's terms."""
    matrix = points.matrix

    def refusal(template: str, **facts: Any) -> InputError:
        advice = fragment("choose other columns or another metric")
        return InputError(template, metric=points.metric, advice=advice, **facts)

    if points.spec.whitens:
        from julei.distances._whitening import whitening

        try:
            whitening(matrix, None, None)
        except ValueError as error:
            text = (
                "{--metric:{metric}} needs more rows than columns, no categories and no column that follows from "
                "the others; {advice}."
            )
            raise refusal(text) from error
    if points.spec.skips_missing:
        from julei.distances._gower import _disjoint_pair

        if pair := _disjoint_pair(*[~np.isnan(matrix)] * 2):
            first, second = points.rows[list(pair)] + 1
            text = (
                "Data rows {row} and {other_row} have no filled column in common, so they have no {metric} distance; "
                "{advice}."
            )
            raise refusal(text, row=first, other_row=second)
    if points.spec.is_angular:
        if matrix.shape[1] == 1:
            raise refusal("{--metric:{metric}} needs two columns or more; {advice}.")
        for index in np.flatnonzero(lacks_distance(matrix, points.spec))[:1]:
            text = (
                "Data row {row} has no {metric} distance, since its encoded values are all {value}; {advice}."
            )
            raise refusal(text, row=points.rows[index] + 1, value=format(matrix[index, 0], "z.3g"))
