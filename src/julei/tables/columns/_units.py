"""Numbers that were typed with their unit, as in 39.1 mm, 12° or EUR 5."""

import re
from collections import Counter

from julei._messages import Message
from julei.tables.columns._columns import TextColumn
from julei.tables.columns._spelling import decimal_marks, is_date, read_number

_UNIT_AFTER = re.compile(r"(?P<amount>.*\d)\s?(?P<unit>[^-\d\s.,:/_]\S{0,9})")
# Only currencies come first: any other word there makes a name, such as Batch 12.
_UNIT_BEFORE = re.compile(
    r"(?P<unit>[A-Z]{1,2}\$|USD|EUR|GBP|CHF|JPY|CNY|RMB|INR|CAD|AUD|Rs\.?)\s?(?P<amount>.+)"
)


def split_unit(text: str) -> tuple[str, str | None]:
    """Return a cell's number and the word that is its unit, or else the cell and None."""
    match = _UNIT_BEFORE.fullmatch(text) or _UNIT_AFTER.fullmatch(text)
    has_unit = match and decimal_marks(match["amount"]) and not is_date(text) and not read_number(text)
    return (match["amount"], match["unit"]) if match and has_unit else (text, None)


def common_unit(column: TextColumn) -> str | None:
    """Return the word that goes with a number in most of a column's values."""
    sample = column.levels[:: 1 + column.n_distinct // 100]
    units = Counter(unit for _, unit in map(split_unit, sample))
    return next((unit for unit, count in units.items() if unit and 2 * count > len(sample)), None)


def unit_warning(name: str, unit: str) -> Message:
    text = "The cells of {columns!r} are read as numbers[, in the unit {cells!r}]."
    return Message("unit", text, columns=[name], cells=[unit])


def without_unit(column: TextColumn, unit: str) -> list[str] | None:
    """Return the number in each level, if all are numbers in that unit."""
    amounts = [amount for amount, own in map(split_unit, column.levels) if own == unit]
    return amounts if len(amounts) == column.n_distinct else None
