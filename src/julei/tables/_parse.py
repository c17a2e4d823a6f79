"""Turn a sheet's text into columns of numbers and of categories."""

from collections import Counter

import numpy as np

from julei.tables._errors import quote, quote_some
from julei.tables._names import column_names, find_name
from julei.tables._numbers import Numbers, read_numbers, settle_doubts
from julei.tables._sheet import Sheet
from julei.tables._spelling import fold, is_missing, unit_of
from julei.tables._table import MISSING, Column, NumberColumn, Table, TextColumn

_FEW_NUMBERS = 5  # with no more than this, numbers among words are levels: 1, 2, 3, "more"
_NUMBER_SHARE = 0.8


def parse_sheet(sheet: Sheet, *, truth: str | None = None, labels: str | None = None) -> Table:
    """Return a sheet's columns, but for those with neither a name nor a value.

    `truth` and `labels` are always text: 1.1 and 1.10 are two classes, and so is a word among numbers.
    """
    warnings = list(sheet.warnings)
    names = column_names(sheet.header, warnings)
    given = {"--labels": labels, "--truth": truth}
    classes = {find_name(names, name, option) for option, name in given.items() if name is not None}
    numeric: dict[str, Numbers] = {}
    textual: dict[str, Column] = {}
    for index, (name, (numbers, others)) in enumerate(zip(names, read_numbers(sheet), strict=True)):
        if name not in classes and _is_numeric(NumberColumn(name, numbers.values), others, warnings):
            numeric[name] = numbers
        else:
            cells = others if len(others) == sheet.n_rows else sheet.column(index)
            textual[name] = column = _text_column(name, cells, warnings)
            if name not in classes and (unit := _common_unit(column)):
                warnings.append(
                    f"{quote(name)} is read as text; if it holds numbers, remove {quote(unit)} from its cells."
                )
    warnings += settle_doubts(numeric, sheet.delimiter)
    columns = [textual.get(name) or NumberColumn(name, numeric[name].values) for name in names]
    named = zip(columns, sheet.header, strict=True)
    return Table([column for column, cell in named if cell.strip() or column.n_distinct] or columns, warnings)


def _is_numeric(column: NumberColumn, others: list[str], warnings: list[str]) -> bool:
    """Return whether a column is one of numbers, given its numbers and its other cells."""
    if not (n_numbers := len(column.present)):
        return False
    words = {cell: count for cell, count in Counter(others).items() if not is_missing(fold(cell))}
    if not words:
        return True
    name, n_words, examples = quote(column.name), sum(words.values()), quote_some(sorted(words))
    share = n_numbers / (n_numbers + n_words)
    if column.n_distinct > _FEW_NUMBERS and (share >= _NUMBER_SHARE or len(words) == 1):
        warnings.append(f"In {name}, {n_words:,} cell(s) of text count as missing: {examples}.")
        return True
    if share > 0.5:
        warnings.append(f"{name} is read as text, since beside numbers it holds {examples}.")
    return False


def _common_unit(column: TextColumn) -> str | None:
    """Return the word that follows a number in most of a column's values, as in 39.1 mm."""
    sample = column.levels[:: 1 + column.n_distinct // 100]
    for unit, count in Counter(filter(None, map(unit_of, sample))).most_common(1):
        if count > max(_FEW_NUMBERS, len(sample) / 2):
            return unit
    return None


def _text_column(name: str, cells: list[str], warnings: list[str]) -> TextColumn:
    """Return a column whose levels are in sorted order, each in its commonest spelling."""
    keys = {spelling: fold(spelling) for spelling, _ in Counter(cells).most_common()}
    commonest = {key: spelling.strip() for spelling, key in reversed(keys.items())}
    levels = sorted(key for key in commonest if not is_missing(key))
    code_of_key = {key: code for code, key in enumerate(levels)}
    for spelling, key in keys.items():
        # A and a may well be two things, as alleles are.
        if len(key) <= 2 and key in code_of_key and spelling.strip() != commonest[key]:
            warnings.append(f"In {quote(name)}, {quote(spelling)} and {quote(commonest[key])} count as one.")
            break
    code_of = {spelling: code_of_key.get(key, MISSING) for spelling, key in keys.items()}
    codes = np.fromiter(map(code_of.__getitem__, cells), np.int32, len(cells))
    return TextColumn(name, codes, [commonest[key] for key in levels])
