"""Decide whether 1,234 is a little over one or over a thousand."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from julei._messages import InputError, Message, fragment
from julei.tables.columns._columns import CellFormat, Certainty, Column, NumberColumn
from julei.tables.columns._numbers import Numbers

_MIN_AGREEING = 3  # cells that agree, to rule out a slip of the pen
_OTHER = {".": ",", ",": "."}


def _count_marks(numbers: Numbers) -> Counter[str]:
    """Return how many cells can only be read with each decimal mark."""
    shown = numbers.marks[~numbers.ambiguous]
    return +Counter({mark: int(np.count_nonzero(shown == ord(mark))) for mark in _OTHER})


def file_decimal(columns: Sequence[Numbers], delimiter: str) -> tuple[str, Certainty]:
    """Return the decimal mark that a file's cells show, or else the one that goes with its separator."""
    usual, shown = "," if delimiter == ";" else ".", sum(map(_count_marks, columns), Counter[str]())
    if not shown and any(_looks_grouped(each) and ord(usual) not in each.marks for each in columns):
        return usual, Certainty.SHOWN
    decimal = max((usual, _OTHER[usual]), key=shown.__getitem__)
    is_shown = len(shown) == 1 and (decimal == usual or shown[decimal] >= _MIN_AGREEING)
    return decimal, Certainty.SHOWN if is_shown else Certainty.GUESSED


def number_column(name: str, numbers: Numbers, in_file: tuple[str, Certainty]) -> NumberColumn:
    """Return a column read with the decimal mark that its own cells show, or else with the file's.

    Where the signs conflict, the mark is undecided, and each cell is read as if its mark were the decimal one.
    """
    values, marks, is_ambiguous = numbers[:3]
    own = _count_marks(numbers)
    decimal, certainty = in_file
    if own:
        decimal = own.most_common(1)[0][0]
        is_shown = decimal == in_file[0] or own[decimal] >= _MIN_AGREEING
        certainty = Certainty.SHOWN if is_shown else Certainty.GUESSED
    column = NumberColumn(name, values, format=CellFormat(decimal), certainty=certainty)
    if not is_ambiguous.any():
        return column
    mark = chr(marks[is_ambiguous.argmax()])
    if len(own) > 1:
        certainty = Certainty.UNDECIDED
    elif not own and certainty == Certainty.GUESSED and _looks_grouped(numbers):
        certainty = Certainty.UNDECIDED if mark == decimal else Certainty.SHOWN
    decimal = mark if certainty == Certainty.UNDECIDED else decimal
    is_grouped = is_ambiguous & (marks != ord(decimal))
    values[is_grouped] = np.rint(1000 * values[is_grouped])
    return replace(column, format=CellFormat(decimal), ambiguous=marks * is_ambiguous, certainty=certainty)


def _looks_grouped(numbers: Numbers) -> bool:
    """Return whether a column is like 950, 1,787 and 2,305: fractions of 950's kind would not all be that long."""
    if not numbers.ambiguous.any():
        return False
    whole = np.abs(numbers.values[numbers.marks == 0])
    n_distinct = min(len(np.unique(whole[whole >= 100])), len(np.unique(numbers.values[numbers.ambiguous])))
    return n_distinct >= _MIN_AGREEING and not (whole >= 1000).any()


def ambiguous_cell(column: NumberColumn, row: int | None = None) -> str:
    """Return an ambiguous cell as it was written, by default the first."""
    assert column.ambiguous is not None
    row = int(np.flatnonzero(column.ambiguous)[0]) if row is None else row
    mark, value = chr(column.ambiguous[row]), column.values[row]
    return f"{value if mark == column.format.decimal else value / 1000:.3f}".replace(".", mark)


def refuse_undecided(column: Column) -> None:
    if isinstance(column, NumberColumn) and column.certainty == Certainty.UNDECIDED:
        cell = "1,234" if column.ambiguous is None else ambiguous_cell(column)
        text = (
            "In {column!r}, the mark in a cell such as {cell!r} could be the decimal mark or a thousands separator; "
            "give {--decimal:point} or {--decimal:comma}."
        )
        raise InputError(text, column=column.name, cell=cell)


def decimal_warnings(column: NumberColumn) -> list[Message]:
    """Return a warning if the decimal mark is not known. A decimal point is too common to remark on."""
    if column.ambiguous is None or column.certainty == Certainty.SHOWN:
        return []
    cell, decimal = ambiguous_cell(column), column.format.decimal
    if column.certainty == Certainty.GUESSED and decimal == "." and "." in cell:
        return []
    text = "In {columns!r}, the mark[ in {cells!r}] is taken as {meaning}; if that is wrong, give {--decimal:{other}}."
    meaning = fragment("the decimal mark" if decimal in cell else "a thousands separator")
    other = "comma" if decimal == "." else "point"
    return [Message("guessed_mark", text, columns=[column.name], cells=[cell], meaning=meaning, other=other)]
