"""Decide whether each column holds numbers or text. Files, frames and the metrics all use these rules."""

from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._messages import Message
from julei.tables.columns._categories import Spellings, spellings_of, text_column, total_warnings
from julei.tables.columns._columns import MISSING, CellFormat, Column, NumberColumn, TextColumn
from julei.tables.columns._decimal import decimal_warnings, file_decimal, number_column
from julei.tables.columns._names import expand_names, names_like
from julei.tables.columns._numbers import Numbers, numbers_in
from julei.tables.columns._spelling import fold, is_missing
from julei.tables.columns._units import common_unit, unit_warning, without_unit

_MAX_NUMERIC_LEVELS = 5  # with no more than this, numbers among words are levels: 1, 2, 3, "more"
_MIN_NUMBER_SHARE = 0.8
_MAX_EXAMPLES = 100


class Cells(NamedTuple):
    """A column that may hold numbers or text."""

    name: str
    numbers: Numbers
    others: Spellings  # the cells that are no numbers
    texts: Callable[[], list[str]]  # every cell


class _Amounts(NamedTuple):
    numbers: Numbers
    unit: str | None
    words: TextColumn | None


def find_texts(names: Sequence[str], as_text: Iterable[str]) -> set[str]:
    """Return the columns that are meant. A name that means none is refused by whoever looks it up later."""
    return {
        found
        for listed in as_text
        for name in expand_names(names, listed)
        for found in names_like(names, name)
    }


def parse_columns(
    columns: Iterable[Cells | Column], as_text: Container[str], delimiter: str, warnings: list[Message]
) -> list[Column]:
    """Give each column a type. In those of `as_text`, 1.1 and 1.10 are two values, and so is a word among numbers."""
    numeric: dict[int, _Amounts] = {}
    parsed: list[Column] = []
    for index, cells in enumerate(columns):
        found = _type(cells, cells.name in as_text, warnings) if isinstance(cells, Cells) else cells
        if isinstance(found, _Amounts):
            numeric[index], found = found, NumberColumn(cells.name, found.numbers.values)
        parsed.append(found)
    in_file = file_decimal([each.numbers for each in numeric.values()], delimiter)
    for index, (numbers, unit, words) in numeric.items():
        column = number_column(parsed[index].name, numbers, in_file)
        parsed[index] = replace(column, format=replace(column.format, unit=unit), words=words)
        warnings += decimal_warnings(column)
    text_format = CellFormat(in_file[0])
    return [replace(each, format=text_format) if isinstance(each, TextColumn) else each for each in parsed]


def _type(cells: Cells, is_text: bool, warnings: list[Message]) -> _Amounts | TextColumn:
    name, numbers, others, texts = cells
    if not (is_text or len(others.codes) or numbers.symbols.any()):
        return _Amounts(numbers, None, None)
    units = [] if is_text else [chr(symbol) for symbol in np.unique(numbers.symbols[numbers.symbols > 0])]
    if not is_text and len(units) < 2 and _is_numeric(NumberColumn(name, numbers.values), others, warnings):
        codes = np.full(len(numbers.values), MISSING, np.int32)
        words = text_column(name, others, []).take(np.arange(len(others.codes)))  # without unused levels
        codes[np.isnan(numbers.values)] = words.codes
        words = TextColumn(name, codes, words.levels)
        return _Amounts(numbers, next(iter(units), None), words if words.levels else None)
    spellings = others if len(others.codes) == len(numbers.values) else spellings_of(texts())
    column = text_column(name, spellings, warnings)
    unit = None if is_text or column.n_distinct <= _MAX_NUMERIC_LEVELS else common_unit(column)
    if unit and (amounts := without_unit(column, unit)):
        by_level, _ = numbers_in([*amounts, ""])  # the last is missing
        warnings.append(unit_warning(name, unit))
        return _Amounts(Numbers._make(field[column.codes] for field in by_level), unit, None)
    if unit or len(units) > 1:
        text = (
            "The cells of {columns!r} are read as text, since they are not all numbers in one unit[ ({cells!r})]; "
            "if they are measurements, give them one unit."
        )
        warnings.append(Message("mixed_units", text, columns=[name], cells=[unit] if unit else units))
    warnings += total_warnings(column)
    return column


def _is_numeric(column: NumberColumn, others: Spellings, warnings: list[Message]) -> bool:
    """Return whether a column is one of numbers, given its numbers and its other cells."""
    if not (n_numbers := len(column.present)):
        return False
    counted = zip(others.texts, others.counts.tolist(), strict=True)
    words = {text: count for text, count in counted if count and not is_missing(fold(text))}
    if not words:
        return True
    n_words = sum(words.values())
    facts = {"columns": [column.name], "cells": sorted(words)[:_MAX_EXAMPLES]}
    share = n_numbers / (n_numbers + n_words)
    if column.n_distinct > _MAX_NUMERIC_LEVELS and (share >= _MIN_NUMBER_SHARE or len(words) == 1):
        text = (
            "In {columns!r}, {count} {count:cell of text counts|cells of text count} as missing[: {cells!r}]."
        )
        warnings.append(Message("text_as_missing", text, count=n_words, **facts))
        return True
    if share > 0.5:
        text = "The cells of {columns!r} are read as text, since words stand among the numbers[: {cells!r}]."
        warnings.append(Message("numbers_as_text", text, **facts))
    return False
