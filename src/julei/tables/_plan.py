"""Decide what each column is for, and say why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from julei.tables._errors import InputError, quote
from julei.tables._spelling import is_date, words
from julei.tables._table import Column, NumberColumn, Table, TextColumn

Role = Literal["number", "category", "excluded", "truth"]
Coding = Literal["standard", "logarithm", "one-hot", "code", "presence", "latitude", "longitude"]

MAX_LEVELS = 1000  # of a category that was asked for by name

_MAX_TEXT_LEVELS = 50
_MAX_INTEGER_LEVELS = 5
_ID_SHARE = 0.2
_MAX_SKEW = 2.0
_ID_ENDINGS = {"id", "uuid", "guid", "key", "code", "no", "nr", "number", "zip", "zipcode", "postcode"}
_ID_NAMES = {"index", "idx", "row", "unnamed 0"}
_DATE_WORDS = {"date", "datetime", "timestamp", "日期"}


@dataclass(frozen=True)
class ColumnPlan:
    """A column's role, the reason for it in words, and how a used one becomes numbers."""

    column: Column
    role: Role
    reason: str
    coding: Coding | None = None

    @property
    def is_used(self) -> bool:
        return self.role in ("number", "category")


def plan_columns(
    table: Table,
    *,
    columns: Sequence[str] = (),
    ignore: Sequence[str] = (),
    truth: str | None = None,
    labels: str | None = None,
    metric: str = "euclidean",
    rows: NDArray[np.intp] | None = None,
) -> list[ColumnPlan]:
    """Return a plan for each column of a table, in order, with only the given rows. At least one is used.

    Under haversine, `columns` are the latitude and the longitude.
    """
    chosen = [table.find(name, "--columns") for name in columns]
    ignored = {table.find(name, "--ignore") for name in ignore}
    classes, clusters = (
        _hold_out(table, truth, "--truth", chosen),
        _hold_out(table, labels, "--labels", chosen),
    )
    if classes is not None and classes is clusters:
        raise InputError(f"--labels and --truth both name {quote(classes.name)}; they are for two columns.")

    def plan(whole: Column) -> ColumnPlan:
        column = whole if rows is None or len(rows) == table.n_rows else whole.take(rows)
        if whole is classes:
            return ColumnPlan(column, "truth", "held out, to score the clusters")
        if whole is clusters:
            return ColumnPlan(column, "excluded", "holds the clusters")
        if whole in ignored:
            return ColumnPlan(column, "excluded", "named in --ignore")
        if metric == "haversine":
            return _plan_place(column, chosen.index(whole) if whole in chosen else None)
        if chosen and whole not in chosen:
            return ColumnPlan(column, "excluded", "not named in --columns")
        if reason := _why_unusable(column) or (not chosen and _why_misleading(column, whole)):
            return ColumnPlan(column, "excluded", reason)
        if isinstance(column, TextColumn):
            return _under(metric, _plan_text(column))
        _refuse_infinity(column, rows)
        return _under(metric, _plan_numbers(column))

    plans = [plan(column) for column in table.columns]
    if not any(plan.is_used for plan in plans):
        names = {column.name for column in chosen}
        shown = [plan for plan in plans if plan.column.name in names] or plans
        reasons = "; ".join(f"{quote(plan.column.name)}: {plan.reason}" for plan in shown[:5])
        raise InputError(f"No column is left to cluster ({reasons}); choose some with --columns.")
    return plans


def _hold_out(table: Table, name: str | None, option: str, chosen: Sequence[Column]) -> Column | None:
    if name is None:
        return None
    column = table.find(name, option)
    if column in chosen:
        raise InputError(f"{quote(column.name)} is held out by {option}, so it can't be in --columns.")
    if not column.n_distinct:
        raise InputError(f"The {option} column {quote(column.name)} has no values.")
    return column


def _why_unusable(column: Column) -> str | None:
    if column.n_distinct == 0:
        return "empty"
    # A missing category is a level of its own, so ticks among blanks do tell rows apart.
    if column.n_distinct == 1 and (isinstance(column, NumberColumn) or not column.missing.any()):
        return "constant"
    return None


def _why_misleading(column: Column, whole: Column) -> str | None:
    """Return why a column is left out unless it is asked for by name. `whole` has the table's every row."""
    missing = column.missing
    n_present = np.count_nonzero(~missing)
    if 2 * n_present < len(missing):
        return f"{missing.mean():.0%} missing"
    if column.n_distinct == 1:
        return "constant"
    if _holds_dates(column):
        return "dates"
    is_text = isinstance(column, TextColumn)
    if isinstance(column, NumberColumn):
        if not column.is_whole:
            return None
        if _counts_rows(column) or _counts_rows(whole):
            return "an id: consecutive integers"
    if _is_id_name(column.name) and column.n_distinct > max(_ID_SHARE * n_present, _MAX_INTEGER_LEVELS):
        return f"an id, by its name and {column.n_distinct:,} distinct values"
    if is_text and column.n_distinct > min(_MAX_TEXT_LEVELS, n_present / 2):
        return f"text with {column.n_distinct:,} distinct values"
    return None


def _counts_rows(column: Column) -> bool:
    if not isinstance(column, NumberColumn) or not _MAX_INTEGER_LEVELS < column.n_distinct == len(
        column.present
    ):
        return False
    return bool(np.all(np.diff(column.distinct) == 1))


def _is_id_name(name: str) -> bool:
    parts = words(name) or [""]
    by_word = parts[0] == "id" or parts[-1] in _ID_ENDINGS or " ".join(parts) in _ID_NAMES
    return by_word or name.endswith(("编号", "序号"))


def _holds_dates(column: Column) -> bool:
    if isinstance(column, TextColumn):
        sample = column.levels[:: 1 + column.n_distinct // 100]
        return 2 * sum(map(is_date, sample)) > len(sample)
    values = column.distinct
    if values[0] >= 10_000 and _DATE_WORDS.intersection(words(column.name)):  # serial days, Unix time
        return True
    if not (column.is_whole and values[0] >= 1900_00_00 and values[-1] < 2100_00_00):
        return False
    month, day = np.divmod(values % 10_000, 100)
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)))


def _plan_text(column: TextColumn) -> ColumnPlan:
    if column.n_distinct > MAX_LEVELS:
        raise InputError(
            f"{quote(column.name)} has {column.n_distinct:,} categories, more than the limit of "
            f"{MAX_LEVELS:,}; take it out of --columns."
        )
    return ColumnPlan(column, "category", f"text with {column.n_distinct:,} values", "one-hot")


def _refuse_infinity(column: NumberColumn, rows: NDArray[np.intp] | None) -> None:
    if np.isinf(column.distinct[[0, -1]]).any():
        first = np.argmax(np.isinf(column.values))
        row = 1 + (first if rows is None else rows[first])
        raise InputError(
            f"{quote(column.name)} is infinite in data row {row:,}; empty that cell or --ignore the column."
        )


def _plan_numbers(column: NumberColumn) -> ColumnPlan:
    present = column.present
    # Codes repeat: the few integers of a tiny table are measurements.
    if column.is_whole and column.n_distinct <= min(_MAX_INTEGER_LEVELS, len(present) / 2):
        return ColumnPlan(column, "category", f"integers with only {column.n_distinct} values", "one-hot")
    if column.distinct[0] >= 0 and (skew := _skew(column)) > _MAX_SKEW:
        reason = f"skewed ({skew:.1f}), so its logarithm is standardised"
        return ColumnPlan(column, "number", reason, "logarithm")
    return ColumnPlan(column, "number", "standardised", "standard")


def _skew(column: NumberColumn) -> float:
    deviations = column.present / column.magnitude
    deviations -= deviations.mean()
    squares = deviations * deviations
    return float(np.mean(squares * deviations) / squares.mean() ** 1.5)


def _plan_place(column: Column, axis: int | None) -> ColumnPlan:
    if axis is None:
        return ColumnPlan(column, "excluded", "not a coordinate")
    coding: Coding = "longitude" if axis else "latitude"
    return ColumnPlan(column, "number", f"{coding}, in degrees", coding)


def _under(metric: str, plan: ColumnPlan) -> ColumnPlan:
    """Return a plan that suits the metric, and that says what becomes of missing cells."""
    gaps = "the median" if plan.role == "number" else "one more value"
    if metric == "hamming":  # scaling would change nothing, and one-hot columns would count twice
        reason = "equal or not" if plan.role == "number" else plan.reason
        plan, gaps = replace(plan, reason=reason, coding="code"), "one more value"
    elif metric == "jaccard" and isinstance(plan.column, NumberColumn):
        plan, gaps = replace(plan, reason="present unless 0", coding="presence"), "absent"
    if not (n_missing := np.count_nonzero(plan.column.missing)):
        return plan
    return replace(plan, reason=f"{plan.reason}; {n_missing:,} missing, taken as {gaps}")
