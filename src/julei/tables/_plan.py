"""Decide what each column is for, and say why."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from julei.tables._errors import InputError, quote
from julei.tables._names import find_name
from julei.tables._spelling import is_date, words
from julei.tables._table import Column, NumberColumn, Table, TextColumn

Role = Literal["number", "category", "excluded", "truth"]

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
    """A column's role, the reason for it in words, and whether a number takes a logarithm."""

    column: Column
    role: Role
    reason: str
    logarithm: bool = False

    @property
    def is_used(self) -> bool:
        return self.role in ("number", "category")


def plan_columns(
    table: Table, *, columns: Sequence[str] = (), ignore: Sequence[str] = (), truth: str | None = None
) -> list[ColumnPlan]:
    """Return a plan for each column of a table, in order. At least one column is used."""
    chosen = {_find(table, name, "--columns") for name in columns}
    ignored = {_find(table, name, "--ignore") for name in ignore}
    held_out = None if truth is None else _find(table, truth, "--truth")
    if held_out is not None and held_out in chosen:
        raise InputError(f"{quote(held_out.name)} is held out by --truth, so it can't be in --columns.")
    if held_out is not None and not held_out.n_distinct:
        raise InputError(f"The --truth column {quote(held_out.name)} has no values.")

    def plan(column: Column) -> ColumnPlan:
        if column is held_out:
            return ColumnPlan(column, "truth", "held out, to score the clusters")
        if column in ignored:
            return ColumnPlan(column, "excluded", "named in --ignore")
        if chosen and column not in chosen:
            return ColumnPlan(column, "excluded", "not named in --columns")
        if reason := _why_unusable(column) or (not chosen and _why_misleading(column)):
            return ColumnPlan(column, "excluded", reason)
        return _plan_numbers(column) if isinstance(column, NumberColumn) else _plan_text(column)

    plans = [plan(column) for column in table.columns]
    if not any(plan.is_used for plan in plans):
        shown = [plan for plan in plans if plan.column in chosen] or plans
        reasons = "; ".join(f"{quote(plan.column.name)}: {plan.reason}" for plan in shown[:5])
        raise InputError(f"No column is left to cluster ({reasons}); choose some with --columns.")
    return plans


def _find(table: Table, name: str, option: str) -> Column:
    names = [column.name for column in table.columns]
    return table.columns[names.index(find_name(names, name, option))]


def _why_unusable(column: Column) -> str | None:
    if column.n_distinct == 0:
        return "empty"
    # A missing category is a level of its own, so ticks among blanks do tell rows apart.
    if column.n_distinct == 1 and (isinstance(column, NumberColumn) or not column.missing.any()):
        return "constant"
    return None


def _why_misleading(column: Column) -> str | None:
    """Return why a column is left out unless it is asked for by name."""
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
        if column.n_distinct == n_present > _MAX_INTEGER_LEVELS and np.all(np.diff(column.distinct) == 1):
            return "an id: consecutive integers"
    if _is_id_name(column.name) and column.n_distinct > max(_ID_SHARE * n_present, _MAX_INTEGER_LEVELS):
        return f"an id, by its name and {column.n_distinct:,} distinct values"
    if is_text and column.n_distinct > min(_MAX_TEXT_LEVELS, n_present / 2):
        return f"text with {column.n_distinct:,} distinct values"
    return None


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
    return _noting_gaps(ColumnPlan(column, "category", f"text with {column.n_distinct:,} values"))


def _plan_numbers(column: NumberColumn) -> ColumnPlan:
    if np.isinf(column.distinct[[0, -1]]).any():
        row = np.argmax(np.isinf(column.values)) + 1
        raise InputError(
            f"{quote(column.name)} is infinite in data row {row:,}; empty that cell or --ignore the column."
        )
    present = column.present
    # Codes repeat: the few integers of a tiny table are measurements.
    if column.is_whole and column.n_distinct <= min(_MAX_INTEGER_LEVELS, len(present) / 2):
        return _noting_gaps(ColumnPlan(column, "category", f"integers with only {column.n_distinct} values"))
    if column.distinct[0] >= 0 and (skew := _skew(column)) > _MAX_SKEW:
        reason = f"skewed ({skew:.1f}), so its logarithm is standardised"
        return _noting_gaps(ColumnPlan(column, "number", reason, logarithm=True))
    return _noting_gaps(ColumnPlan(column, "number", "standardised"))


def _skew(column: NumberColumn) -> float:
    deviations = column.present / column.magnitude
    deviations -= deviations.mean()
    squares = deviations * deviations
    return float(np.mean(squares * deviations) / squares.mean() ** 1.5)


def _noting_gaps(plan: ColumnPlan) -> ColumnPlan:
    if not (n_missing := np.count_nonzero(plan.column.missing)):
        return plan
    treatment = "the median" if plan.role == "number" else "one more value"
    return replace(plan, reason=f"{plan.reason}; {n_missing:,} missing, taken as {treatment}")
