"""Read a column again, in the format that the user gave or that a model was fitted with."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from julei._messages import InputError, Message
from julei.tables.columns._columns import CellFormat, Column, NumberColumn, TextColumn
from julei.tables.columns._frames import write_cell
from julei.tables.columns._numbers import numbers_in
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._spelling import fold, read_number, spell
from julei.tables.columns._table import Table
from julei.tables.columns._units import common_unit, split_unit
from julei.tables.columns._vectors import VectorLevels

MissingCodes = Mapping[str, Sequence[str]]  # by column; those under "" hold for all columns

_MARKS = {"point": ".", ".": ".", "comma": ",", ",": ","}


def decimal_mark(name: str | None) -> str | None:
    if name is not None and str(name).lower() not in _MARKS:
        raise InputError("{--decimal} takes point or comma, not {name!r}.", name=str(name))
    return name and _MARKS[name.lower()]


def missing_codes(given: Any) -> dict[str, list[str]]:
    """Return the argument `missing`, which is a code, a list of them or a dict of either, as `MissingCodes`."""
    by_column = given if isinstance(given, Mapping) else {} if given is None else {"": given}
    return {str(name): list(map(write_cell, listed(codes))) for name, codes in by_column.items()}


def listed(given: Any) -> list[Any]:
    """Return an argument that is None, one value or a collection of them as a list."""
    if given is None:
        return []
    return [given] if isinstance(given, str | bytes) or not np.iterable(given) else list(given)


def with_formats(
    table: Table,
    missing: MissingCodes,
    decimal: str | None,
    *,
    as_text: Collection[str] = (),
    held_out: Collection[str | None] = (),
) -> Table:
    """Return a table as it reads with the user's codes for a missing cell, and with the user's decimal mark.

    The codes for all columns don't hold for those that are held out, where 9 may well be a class.
    """
    mark = decimal_mark(decimal)
    own: dict[Column, list[str]] = {}
    for names in filter(None, missing):
        for column in table.find_all([names], "missing"):
            own.setdefault(column, []).extend(missing[names])
    texts, exempt = find_texts(table.columns, as_text), find_texts(table.columns, filter(None, held_out))
    columns, warnings = [], list(table._warnings)
    for column in table._columns:
        codes = [*own.get(column, ()), *(() if column.name in exempt else missing.get("", ()))]
        if codes:  # 9.000 is the code 9 only with a decimal point
            column = _retype_without(_with_mark(column, mark), codes, column.name in texts, warnings)
        columns.append(_with_mark(column, mark))
    return table._with(columns, [each for each in warnings if not (mark and each.code == "guessed_mark")])


def _with_mark(column: Column, mark: str | None) -> Column:
    if mark and isinstance(column, NumberColumn):
        return column.with_decimal(mark)
    return replace(column, format=replace(column.format, decimal=mark)) if mark else column


def _retype_without(column: Column, codes: list[str], is_text: bool, warnings: list[Message]) -> Column:
    """Return a column without its codes, typed again: answers from 1 to 5 are numbers once "refused" is missing."""
    rest = without_codes(column, codes)
    if isinstance(rest, NumberColumn):
        is_explained = rest.words is not None and not rest.words.levels
    else:
        is_explained = not is_text and rest.order is None and rest.n_distinct < column.n_distinct
    if is_explained:
        stale = ("text_as_missing", "numbers_as_text", "mixed_units")
        warnings[:] = [w for w in warnings if w.code not in stale or w.facts["columns"] != [column.name]]
    if is_explained and isinstance(rest, TextColumn):
        texts = np.array([*rest.levels, ""], object)[rest.codes].tolist()
        cells = Cells(rest.name, *numbers_in(texts), lambda: texts)
        (rest,) = parse_columns([cells], (), ";" if rest.format.decimal == "," else ",", warnings)
    if isinstance(column, NumberColumn):  # new rows may lack the labels
        codes = codes + [spell(code) for code in _labelled(column, codes)]
    return replace(rest, format=replace(rest.format, missing=[*column.format.missing, *codes]))


def without_codes(column: Column, codes: Sequence[str]) -> Column:
    """Return a column in which the cells that equal a code, as text or as a number, are missing."""
    if not codes or (isinstance(column, TextColumn) and isinstance(column.levels, VectorLevels)):
        return column
    keys, numbers = set(map(fold, codes)), [number.value for number in map(read_number, codes) if number]

    def is_code(level: str) -> bool:
        return fold(level) in keys or bool((number := read_number(level)) and number.value in numbers)

    def without(text: TextColumn) -> TextColumn:
        order = text.order and [level for level in text.order if not is_code(level)]
        return replace(text.only(~np.array(list(map(is_code, text.levels)), bool)), order=order)

    if isinstance(column, TextColumn):
        return without(column)
    values = np.where(np.isin(column.values, [*numbers, *_labelled(column, codes)]), np.nan, column.values)
    return replace(column, values=values, words=column.words and without(column.words))


def _labelled(column: NumberColumn, labels: Sequence[str]) -> list[float]:
    return [code for code, label in column.labels.items() if fold(label) in map(fold, labels)]


def as_numbers(column: Column, format: CellFormat | None) -> NumberColumn:
    """Return new cells as numbers in a fitted format. Each is read alike, however its file typed the column."""
    if isinstance(column, TextColumn):
        # A few rows are too few to show a unit, or to outnumber a word, so the file took them for text.
        own = CellFormat(column.format.decimal, common_unit(column))
        column = NumberColumn(column.name, np.full(len(column.codes), np.nan), format=own, words=column)
    unit = format.unit if format else None
    if column.words is not None:
        column = _read_words(column, column.words, unit)
    _check_unit(column.name, column.format.unit, unit)
    return column


def _read_words(column: NumberColumn, words: TextColumn, unit: str | None) -> NumberColumn:
    """Return a column with those of its words that are numbers, plain or in a known unit, as numbers."""
    amounts = list(words.levels)
    for index, (amount, own) in enumerate(map(split_unit, words.levels)):
        _check_unit(column.name, own, unit)
        if own in (unit, column.format.unit):
            amounts[index] = amount
    by_level, _ = numbers_in([*amounts, ""], has_bands=False)
    values, marks, is_ambiguous, symbols = (field[words.codes] for field in by_level)
    for symbol in np.unique(symbols[symbols > 0]):
        _check_unit(column.name, chr(symbol), unit)
    is_grouped = is_ambiguous & (marks != ord(column.format.decimal))
    ambiguous = np.where(is_ambiguous, marks, 0 if column.ambiguous is None else column.ambiguous)
    return replace(
        column,
        values=np.where(words.missing, column.values, np.where(is_grouped, np.rint(1000 * values), values)),
        ambiguous=ambiguous.astype(np.uint8) if ambiguous.any() else None,
        words=words.only(np.isnan(by_level.values[:-1])),
    )


def _check_unit(name: str, unit: str | None, fitted: str | None) -> None:
    if unit and fitted and fold(unit) != fold(fitted):
        text = "{name!r} has numbers in {unit!r}, and the model was fitted to numbers in {fitted!r}; convert them."
        raise InputError(text, name=name, unit=unit, fitted=fitted)
