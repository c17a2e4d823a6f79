"""Find a square matrix of distances among a table's columns."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from julei._messages import InputError
from julei.tables.columns._columns import Column, NumberColumn
from julei.tables.columns._decimal import refuse_undecided
from julei.tables.columns._names import expand_names, names_like
from julei.tables.columns._spelling import spell
from julei.tables.columns._table import Table

_ROUNDING = 2**-24  # of the largest distance, which the estimators allow too


def with_both_halves(table: Table, columns: Sequence[str], held_out: Sequence[str]) -> Table:
    """Return a table in which an empty distance is that of the other way round, or 0 from a row to itself."""
    for takes_empty in (False, True):  # a triangle without its diagonal has one empty column
        if len(found := _candidates(table, columns, held_out, takes_empty)) != len(table):
            continue
        numbers = [
            each if isinstance(each, NumberColumn) else NumberColumn(each.name, np.full(len(table), np.nan))
            for each in found
        ]
        if not any(each.missing.any() for each in numbers):
            break
        D = np.array([each.values for each in numbers])
        np.fill_diagonal(D, np.nan_to_num(D.diagonal()))
        if not D.diagonal().any():
            pairs = zip(numbers, np.where(np.isnan(D), D.T, D), strict=True)
            filled = {each.name: replace(each, values=values) for each, values in pairs}
            warnings = [each for each in table._warnings if each.code != "short_rows"]
            return table._with([filled.get(each.name, each) for each in table._columns], warnings)
    return table


def find_distances(table: Table, columns: Sequence[str], held_out: Sequence[str]) -> list[NumberColumn]:
    """Return the column of each row."""
    found = [each for each in _candidates(table, columns, held_out, False) if isinstance(each, NumberColumn)]
    if len(found) != len(table):
        text = (
            "{--metric:precomputed} takes a column of distances for each row, and the table has {n_rows} "
            "{n_rows:row|rows} and {n} {n:column|columns} of numbers."
        )
        raise InputError(text, n_rows=len(table), n=len(found))
    _check_distances(found)
    return found


def _candidates(
    table: Table, columns: Sequence[str], held_out: Sequence[str], takes_empty: bool
) -> list[Column]:
    """Return the columns of numbers in order, but for a first one that numbers the rows."""
    names, n_rows = table.columns, len(table)
    unused = {
        name
        for listed in held_out
        for each in expand_names(names, listed)
        for name in names_like(names, each)
    }
    chosen = set(table.find_all(columns, "columns") or table._columns)
    found = [
        column
        for column in table._columns
        if column in chosen and column.name not in unused
        if (takes_empty if column.missing.all() else isinstance(column, NumberColumn))
    ]
    if len(found) == n_rows + 1 and found[0] is table._columns[0] and found[0].n_distinct == n_rows:
        del found[0]
    return found


def _check_distances(columns: list[NumberColumn]) -> None:
    for column in columns:
        refuse_undecided(column)
    D = np.column_stack([column.values for column in columns])
    for row, index in zip(*np.nonzero(~np.isfinite(D) | (D < 0)), strict=True):
        text = "{name!r} has no distance of 0 or more in data row {row}; give one for each pair of rows."
        raise InputError(text, name=columns[index].name, row=row + 1)
    rounding = _ROUNDING * D.max()
    if D[row := D.diagonal().argmax(), row] > rounding:
        text = (
            "{name!r} is {value} in data row {row}, but a row is at distance 0 from itself; put the columns in the "
            "rows' order, and turn any similarities into distances."
        )
        raise InputError(text, name=columns[row].name, value=spell(D.item(row, row)), row=row + 1)
    row, index = np.unravel_index((D - D.T).argmax(), D.shape)
    if D[row, index] - D[index, row] > rounding:
        text = "The distance between {first!r} and {second!r} is {value} one way and {other} the other; give one."
        values = {"value": spell(D.item(row, index)), "other": spell(D.item(index, row))}
        raise InputError(text, first=columns[row].name, second=columns[index].name, **values)
