"""Decide what each column is for, and say why."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METRICS, MetricSpec
from julei._messages import InputError, Message, fragment, option
from julei.tables.columns._categories import spellings_of, text_column
from julei.tables.columns._columns import Column, NumberColumn, TextColumn
from julei.tables.columns._decimal import refuse_undecided
from julei.tables.columns._levels import Levels
from julei.tables.columns._spelling import spell, words
from julei.tables.columns._table import Table
from julei.tables.encode._exclusions import is_code_name, likely_clock, why_misleading, why_unusable
from julei.tables.encode._markers import find_markers
from julei.tables.encode._scaling import MAX_SKEW, SCALED
from julei.tables.encode._series import find_series, pooled
from julei.tables.vectors._lists import find_vectors
from julei.tables.vectors._terms import is_unspaced

Role = Literal["number", "category", "text", "vector", "excluded", "truth", "described", "names", "weight"]
Coding = Literal[
    "number", "logarithm", "rank", "one-hot", "frequencies", "code", "presence", "latitude", "longitude"
]

MAX_LEVELS = 1000  # of a category that was asked for by name
MAX_DESCRIBED_LEVELS = 200
MAX_RATING_LEVELS = 11  # as from 0 to 10


@dataclass(frozen=True)
class ColumnPlan:
    """A column's role, the reason for it, and how a used one becomes numbers."""

    column: Column
    role: Role
    reason: Message
    coding: Coding | None = None
    order: Sequence[str] = ()  # of an ordinal's levels
    marker: float | None = None  # a number that stands for none; in `column` it is missing
    marked: NDArray[np.bool_] | None = None  # the rows that had it
    series: int | None = None  # tells apart the groups of columns that are each one measure in sequence
    shares_scale: bool = False  # with the rest of its series

    @property
    def is_used(self) -> bool:
        return self.has_profile or self.role in ("text", "vector")

    @property
    def has_profile(self) -> bool:
        """Whether the column is used, and means or counts describe it."""
        return self.role in ("number", "category")

    def take(self, rows: NDArray[np.intp]) -> "ColumnPlan":
        marked = None if self.marked is None else self.marked[rows]
        return replace(self, column=self.column.take(rows), marked=marked)


def plan_columns(
    table: Table,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    categorical: Sequence[str] = (),
    ordinal: Mapping[str, Sequence[str]] | None = None,
    scale: str = "auto",
    truth: str | None = None,
    labels: str | None = None,
    classes: str | None = None,
    row_names: str | None = None,
    weight: str | None = None,
    describe: Sequence[str] = (),
    text: Sequence[str] = (),
    embed: str | None = None,
    metric: str = "euclidean",
    rows: NDArray[np.intp] | None = None,
) -> list[ColumnPlan]:
    """Return a plan for each column of a table, in order, with only the given rows. At least one is used.

    Under haversine, `columns` are the latitude and the longitude. Under precomputed, they are one for each row.
    """
    if scale not in SCALED:
        raise InputError("{--scale} takes auto, standard, robust or none, not {scale!r}.", scale=str(scale))
    spec = METRICS[metric]
    scaled = Message("scaled", "divided by its range" if spec.skips_missing else SCALED[scale])
    chosen = dict.fromkeys(table.find_all(columns, "columns"))
    ignored = set(table.find_all(ignore, "ignore"))
    unordered = set(table.find_all(categorical, "categorical"))
    orders = {
        column: levels
        for names, levels in (ordinal or {}).items()
        for column in table.find_all([names], "ordinal")
    }
    if both := [column.name for column in orders if column in unordered]:
        raise InputError("{both!r} is in both {--categorical} and {--ordinal}; keep it in one.", both=both[0])
    known = _hold_out(table, truth, "truth", chosen)
    clusters = _hold_out(table, labels, "labels", chosen)
    class_column = _hold_out(table, classes, "classes", chosen)
    naming = _hold_out(table, row_names, "row_names", chosen)
    weighing = _hold_out(table, weight, "weight", chosen)
    described = {
        _hold_out(table, each.name, "describe", chosen) for each in table.find_all(describe, "describe")
    }
    texts = set(table.find_all(text, "text"))
    _check_one_role(
        {
            "labels": {clusters},
            "truth": {known},
            "row_names": {naming},
            "weight": {weighing},
            "describe": described,
            "text": texts,
        }
    )
    for argument, others in [("ignore", ignored), ("categorical", unordered), ("ordinal", {*orders})]:
        _check_one_role({"text": texts, argument: others})
    wanted = {*chosen, *unordered, *orders}

    def plan(whole: Column) -> ColumnPlan:
        column = whole if rows is None or len(rows) == len(table) else whole.take(rows)
        if whole is known:
            return ColumnPlan(column, "truth", Message("truth", "held out, to score the clusters"))
        if whole is clusters:
            return _exclude(column, "labels", "holds the clusters")
        if whole is naming:
            return ColumnPlan(column, "names", Message("row_names", "names the rows"))
        if whole is weighing:
            return ColumnPlan(column, "weight", Message("weight", "says how much each row counts"))
        if whole in described:
            return _plan_described(column, whole, rows, is_categorical=whole in unordered)
        if whole is class_column:
            return _exclude(column, "classes", "held out, as the classes that categories are compared by")
        if whole in ignored:
            return _exclude(column, "ignored", "named in {--ignore}")
        if spec.is_geographic:
            return _plan_coordinate(column, list(chosen).index(whole) if whole in chosen else None)
        if whole in texts:
            return _plan_text(column, embed)
        if spec.is_precomputed:
            return _plan_distances(column, is_used=whole in chosen)
        if chosen and whole not in chosen:
            return _exclude(column, "not_chosen", "not named in {--columns}")
        is_wanted = table._is_array or whole in wanted
        is_category = whole in unordered or whole in orders
        if takes_vectors(spec) and not is_category and (found := _plan_vectors(column, is_wanted)):
            return found
        if reason := why_unusable(column) or (not is_wanted and why_misleading(column, whole)):
            return ColumnPlan(column, "excluded", reason)
        return _adapt_to_metric(spec, plan_use(column, whole, is_wanted))

    def plan_use(column: Column, whole: Column, is_wanted: bool) -> ColumnPlan:
        if whole in orders:
            return _plan_ranks(column, orders[whole], scaled)
        if whole in unordered:
            return _plan_category(column, "named in {--categorical}, with {n} values")
        if isinstance(column, TextColumn):
            if column.order:
                return _plan_ranks(column, column.order, scaled)
            return _plan_category(column, "text with {n} values")
        _refuse_infinity(column, rows)
        refuse_undecided(whole)
        if column.is_nominal:
            return _plan_category(column, "declared nominal, with {n} values")
        # Two values have no order to lose, so 0 and 1 weigh what no and yes do. Counting mismatches ignores any order.
        is_unordered = (column.n_distinct == 2 and scale != "none") or spec.counts_mismatches
        if not table._is_array and is_rating(column) and is_unordered:
            return _plan_category(column, "integers with only {n} values")
        if not is_wanted and is_code_name(column.name) and _repeats_integers(column):
            return _plan_category(column, "codes, by its name, with {n} values")
        if scale != "auto" or spec.counts_mismatches or spec.compares_sets:
            return _as_number(column, scaled)
        return _plan_numbers(column, scaled, None if table._is_array else find_markers(column).certain)

    plans = [plan(column) for column in table._columns]
    if not any(plan.is_used for plan in plans):
        names = {column.name for column in chosen}
        shown = [plan for plan in plans if plan.column.name in names] or plans
        reasons = None
        for each in reversed(shown[:5]):
            template = "{name!r}: {why}[; {others}]"
            reasons = Message("excluded", template, name=each.column.name, why=each.reason, others=reasons)
        varies = any(plan.column.n_distinct > 1 for plan in plans)
        advice = fragment("choose some with {--columns}" if varies else "clusters need rows that differ")
        if prose := [plan.column.as_text() for plan in shown if plan.reason.code == "free_text"]:
            longest = max(prose, key=lambda column: sum(map(len, column.levels)))
            template = "to cluster by what {name!r} says, use {option}, or {advice}"
            advice = fragment(template, name=longest.name, option=option("text", longest.name), advice=advice)
        raise InputError(
            "No column is left to cluster ({reasons}); {advice}.", reasons=reasons, advice=advice
        )
    is_measured = not (spec.skips_missing or spec.counts_mismatches or spec.compares_sets)
    if spec.is_precomputed:  # whose columns stand for rows, however they are named
        return plans
    return _with_series(plans, spec, shares_scale=scale == "auto" and table._has_names and is_measured)


def _with_series(plans: list[ColumnPlan], metric: MetricSpec, *, shares_scale: bool) -> list[ColumnPlan]:
    """Mark each series. A scale for each of its columns would bend the curves, and raise the noise of quiet ones."""
    by_column = {plan.column: plan for plan in plans}
    numbers = (plan.column for plan in plans if plan.role == "number")
    for number, series in enumerate(find_series(each for each in numbers if isinstance(each, NumberColumn))):
        for column in series:
            by_column[column] = replace(by_column[column], series=number, shares_scale=shares_scale)
        if shares_scale:
            text = "standardised as one with the series from {first!r} to {last!r}"
            scaled = Message("series", text, first=series[0].name, last=series[-1].name)
            is_logged = all(column.ends[0] >= 0 for column in series)
            is_logged = is_logged and (skew := pooled(series).skewness) > MAX_SKEW
            reason = _skewed(skew, scaled) if is_logged else scaled
            for column in series:
                plan = replace(
                    by_column[column], reason=reason, coding="logarithm" if is_logged else "number"
                )
                by_column[column] = _adapt_to_metric(metric, plan)
    return list(by_column.values())


def longest_series(plans: Sequence[ColumnPlan]) -> list[str]:
    """Return the names of its columns in order, or none."""
    counts = Counter(plan.series for plan in plans if plan.series is not None)
    longest = max(counts, key=counts.__getitem__, default=-1)
    return [plan.column.name for plan in plans if plan.series == longest]


def date_warnings(plans: Sequence[ColumnPlan]) -> list[Message]:
    """Return a warning for each column that is used as a measurement, and may hold dates."""
    text = "The numbers in {columns!r} are used as measurements, but could be {clock}; if so, use {--ignore}."
    return [
        Message("maybe_dates", text, columns=[plan.column.name], clock=clock)
        for plan in plans
        if plan.role == "number" and isinstance(plan.column, NumberColumn)
        if (clock := likely_clock(plan.column))
    ]


def code_warnings(plans: Sequence[ColumnPlan]) -> list[Message]:
    """Return a warning for each column whose amounts include what may be codes for a missing answer."""
    text = "In {columns!r}, the amounts include {codes!r}; name any code for a missing answer in {--missing}."
    return [
        Message("maybe_codes", text, columns=[plan.column.name], codes=list(map(spell, codes)))
        for plan in plans
        if plan.role == "number" and isinstance(plan.column, NumberColumn)
        if (codes := find_markers(plan.column).apart)
    ]


def prose_warnings(plans: Sequence[ColumnPlan]) -> list[Message]:
    """Return a warning for each column of sentences that is used as categories."""
    text = "The texts of {columns!r} count only as equal or not; {--text} clusters by what they say."
    return [
        Message("prose", text, columns=[plan.column.name])
        for plan in plans
        if plan.role == "category" and _is_prose(plan.column)
    ]


def _is_prose(column: Column) -> bool:
    """Return whether most cells differ, and have several words."""
    if not isinstance(column, TextColumn) or has_classes(column) or find_vectors(column.levels):
        return False
    sample = column.levels[:: 1 + column.n_distinct // 100]
    lengths = (len(level) // 2 if is_unspaced(level) else len(words(level)) for level in sample)  # in words
    return 2 * sum(length > 2 for length in lengths) > len(sample)


def _hold_out(table: Table, name: str | None, argument: str, chosen: Container[Column]) -> Column | None:
    if name is None:
        return None
    column = table.find(name, argument)
    if column in chosen:
        text = "{column!r} is held out by {option}, so it can't be in {--columns}."
        raise InputError(text, column=column.name, option=option(argument))
    if not column.n_distinct:
        text = "The {option} column {name!r} has no values."
        raise InputError(text, option=option(argument), name=column.name)
    return column


def _check_one_role(held_out: Mapping[str, AbstractSet[Column | None]]) -> None:
    for first, second in combinations(held_out, 2):
        for column in filter(None, held_out[first] & held_out[second]):
            text = "{first} and {second} both name {name!r}; they are for two columns."
            raise InputError(text, first=option(first), second=option(second), name=column.name)


def has_classes(column: Column) -> bool:
    """Return whether a column's values repeat enough for a cross-table, which would otherwise list single rows."""
    return 0 < column.n_distinct <= max(np.count_nonzero(~column.missing) / 2, MAX_RATING_LEVELS)


def _plan_described(
    column: Column, whole: Column, rows: NDArray[np.intp] | None, is_categorical: bool
) -> ColumnPlan:
    """Return the plan for a column that is only profiled. Its coding is "number" if means describe it."""
    if not column.n_distinct:
        return _exclude(column, "empty", "empty")
    reason = Message("described", "not clustered, only described")
    if isinstance(column, NumberColumn) and not is_categorical:
        _refuse_infinity(column, rows)
        refuse_undecided(whole)
        are_codes = is_rating(column) and (column.n_distinct == 2 or is_code_name(column.name))
        is_flag = column.distinct.tolist() == [0, 1]
        is_labelled = bool(column.labels) and column.labels.keys() >= {*column.distinct.tolist()}
        return ColumnPlan(
            column, "described", reason, None if are_codes or is_flag or is_labelled else "number"
        )
    if column.n_distinct > MAX_DESCRIBED_LEVELS or not has_classes(column):
        text = (
            "{--describe} takes numbers and categories, and {name!r} has {n} different values; group them, or "
            "name the rows by it with {--row-names}."
        )
        raise InputError(text, name=column.name, n=column.n_distinct)
    return ColumnPlan(column, "described", reason)


def _exclude(column: Column, code: str, template: str) -> ColumnPlan:
    return ColumnPlan(column, "excluded", Message(code, template))


def takes_vectors(metric: MetricSpec) -> bool:
    return not (
        metric.is_geographic or metric.skips_missing or metric.counts_mismatches or metric.compares_sets
    )


def _plan_text(column: Column, embed: str | None) -> ColumnPlan:
    if column.n_distinct < 2:
        raise InputError("The {--text} column {name!r} has fewer than two different texts.", name=column.name)
    reason = Message("text", "by the words that the texts share" if embed is None else "by a sentence model")
    return ColumnPlan(column, "text", _with_missing(reason, column))


def _plan_vectors(column: Column, is_wanted: bool) -> ColumnPlan | None:
    """Return the plan for a column of lists of numbers. A few pairs that repeat, such as [18, 25], are categories."""
    if (
        not isinstance(column, TextColumn)
        or column.n_distinct < 2
        or not (found := find_vectors(column.levels))
    ):
        return None
    misleading = why_misleading(column, column)
    if misleading and misleading.code == "mostly_missing" and not is_wanted:
        return None
    if found.width == 2 and misleading is None:
        return None
    reason = Message("vector", "{n} numbers each, in one unit", n=found.width)
    return ColumnPlan(column, "vector", _with_missing(reason, column))


def _with_missing(reason: Message, column: Column) -> Message:
    if not (n_missing := int(column.missing.sum())):
        return reason
    gaps = fragment("estimated from the other columns")
    return Message("missing", "{reason}; {n} missing, {gaps}", reason=reason, n=n_missing, gaps=gaps)


def _plan_category(column: Column, template: str) -> ColumnPlan:
    if column.n_distinct > MAX_LEVELS and _is_prose(column):
        text = (
            "{column!r} has {n} different texts, too many for categories; {--text} clusters by what they say."
        )
        raise InputError(text, column=column.name, n=column.n_distinct)
    if column.n_distinct > MAX_LEVELS:
        text = "{column!r} has {n} categories, more than the limit of {limit}; leave it out, or group its values."
        raise InputError(text, column=column.name, n=column.n_distinct, limit=MAX_LEVELS)
    return ColumnPlan(column, "category", Message("category", template, n=column.n_distinct), "one-hot")


def _plan_ranks(column: Column, order: Sequence[str], scaled: Message) -> ColumnPlan:
    if not order or text_column(column.name, spellings_of(order), []).n_distinct < len(order):
        text = "{--ordinal} must list each level of {column!r} once, from the lowest up."
        raise InputError(text, column=column.name)
    if unlisted := Levels(list(order), is_text=False).unseen_in(column):
        text = "{column!r} holds {unlisted!r}, which {--ordinal} doesn't list; give every level, from the lowest up."
        raise InputError(text, column=column.name, unlisted=unlisted)
    text = "{n} levels from {first!r} to {last!r}, whose rank is {scaled}"
    reason = Message("ranked", text, n=len(order), first=order[0], last=order[-1], scaled=scaled)
    return ColumnPlan(column, "category", reason, "rank", order)


def _refuse_infinity(column: NumberColumn, rows: NDArray[np.intp] | None) -> None:
    if (infinite := np.isinf(column.values)).any():
        row = 1 + (infinite.argmax() if rows is None else rows[infinite.argmax()])
        text = "{column!r} is infinite in data row {row}; empty that cell, or leave the column out with {--ignore}."
        raise InputError(text, column=column.name, row=row)


def is_rating(column: NumberColumn) -> bool:
    """Return whether a column repeats a few integers, as answers on a scale or small counts do."""
    return column.n_distinct <= MAX_RATING_LEVELS and _repeats_integers(column)


def _repeats_integers(column: NumberColumn) -> bool:
    """Return whether integers repeat, as codes do. The few integers of a tiny table are measurements."""
    return column.n_distinct <= len(column.present) / 2 and column.is_whole


def _as_number(column: NumberColumn, scaled: Message) -> ColumnPlan:
    """Return a plan for plain numbers. A few integers may also be codes, so the reason says how they were taken."""
    ordered = Message(
        "rating", "integers with {n} values, taken as ordered; {scaled}", n=column.n_distinct, scaled=scaled
    )
    return ColumnPlan(column, "number", ordered if is_rating(column) else scaled, "number")


def _plan_numbers(column: NumberColumn, scaled: Message, marker: float | None) -> ColumnPlan:
    marked = None
    if marker is not None:
        marked = column.values == marker
        column = replace(column, values=np.where(marked, np.nan, column.values))
    plan = replace(_as_number(column, scaled), marker=marker, marked=marked)
    if column.ends[0] >= 0 and column.skewness > MAX_SKEW:
        return replace(plan, reason=_skewed(column.skewness, scaled), coding="logarithm")
    return plan


def _skewed(skew: float, scaled: Message) -> Message:
    return Message(
        "skewed", "skewed ({skew}), so its logarithm is {scaled}", skew=f"{skew:.1f}", scaled=scaled
    )


def _plan_coordinate(column: Column, axis: int | None) -> ColumnPlan:
    if axis is None:
        return _exclude(column, "not_coordinate", "not a coordinate")
    coding: Coding = "longitude" if axis else "latitude"
    return ColumnPlan(
        column, "number", Message("coordinate", "{axis}, in degrees", axis=fragment(coding)), coding
    )


def _plan_distances(column: Column, *, is_used: bool) -> ColumnPlan:
    if not is_used:
        return _exclude(column, "not_distances", "not the distances to a clustered row")
    return ColumnPlan(column, "number", Message("distances", "the distances to one row"), "number")


def _adapt_to_metric(metric: MetricSpec, plan: ColumnPlan) -> ColumnPlan:
    """Return a plan that suits the metric, and that says what becomes of missing cells."""
    is_unordered = plan.coding == "one-hot"
    gaps = "taken as one more value" if is_unordered else "estimated from the other columns"
    if metric.counts_mismatches:  # scaling would change nothing, and one-hot columns would count twice
        reason = plan.reason if is_unordered else Message("equality", "equal or not")
        plan, gaps = replace(plan, reason=reason, coding="code"), "taken as one more value"
    elif metric.compares_sets and plan.coding == "rank":
        reason = Message("presence", "each level present or not")
        plan, gaps = replace(plan, reason=reason, coding="one-hot"), "taken as one more value"
    elif metric.compares_sets and isinstance(plan.column, NumberColumn):
        reason = Message("presence", "present unless 0")
        plan, gaps = replace(plan, reason=reason, coding="presence"), "taken as absent"
    elif metric.skips_missing:
        plan = replace(plan, coding="code") if is_unordered else plan
        gaps = "left out of their rows' distances"
    elif metric.learns_from_classes and is_unordered:
        plan, gaps = replace(plan, coding="frequencies"), "given the classes' overall shares"
    reason, n_missing = plan.reason, int(plan.column.missing.sum())
    if plan.marker is not None and plan.marked is not None:
        n_missing -= (n_marked := int(plan.marked.sum()))
        text = "{reason}; {marker} in {n} {n:row|rows} is taken to mean none, and not as an amount"
        reason = Message("marker", text, reason=reason, marker=spell(plan.marker), n=n_marked)
    if n_missing:
        reason = Message(
            "missing", "{reason}; {n} missing, {gaps}", reason=reason, n=n_missing, gaps=fragment(gaps)
        )
    return replace(plan, reason=reason)
