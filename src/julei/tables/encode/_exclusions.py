"""The columns that say nothing of how alike two rows are: constants, ids, dates and free text."""

import math
import re

import numpy as np

from julei._messages import Message, fragment
from julei.tables.columns._columns import Column, NumberColumn, TextColumn
from julei.tables.columns._spelling import is_date, spell, words

MAX_INTEGER_LEVELS = 5

_MAX_TEXT_LEVELS = 50
_ID_SHARE = 0.2
_CHANCE = 1e-6
_LONG_NUMBER = 1e7  # as those of cards and telephones are
_CODE_ENDING = re.compile(
    "uuid|guid|key|code|zip|(?:zip|post|bar)code|(?:tele)?phone|ssn|sku|isbn|ean|upc|"
    "(?:u|user|cust|customer|client|member|patient|subject|sample|order|product|item|store|record|row)id"
)
# Unlike a code, a serial number may also count, as an atomic number does.
_SERIAL_NAME = re.compile(
    r"(?:.* )?(?:no|nr|number)|index|idx|row|(?:unnamed|index level)[ \d]+|row ?names?|.*(?<!信)号码?|.*(?:电话|手机)"
)
_DATE_WORDS = {"date", "datetime", "timestamp", "日期"}
# The years 1990 to 2039, as programs count them.
_CLOCKS = [
    (fragment("a spreadsheet's dates"), 32_874, 51_136),
    (fragment("Unix times"), 631_152_000, 2_208_988_800),
    (fragment("Unix times in milliseconds"), 631_152_000_000, 2_208_988_800_000),
]


def why_unusable(column: Column) -> Message | None:
    """Return why no option can make a column usable, or None."""
    if column.n_distinct == 0:
        return Message("empty", "empty")
    # A missing category is a level of its own, so ticks among blanks do tell rows apart.
    if column.n_distinct == 1 and (isinstance(column, NumberColumn) or not column.missing.any()):
        return Message("constant", "constant")
    return None


def why_misleading(column: Column, whole: Column) -> Message | None:
    """Return why a column is left out unless it is asked for by name. `whole` has the table's every row."""
    missing = column.missing
    n_present = np.count_nonzero(~missing)
    if 2 * n_present < len(missing):
        return Message("mostly_missing", "{share} missing", share=f"{missing.mean():.0%}")
    if column.n_distinct == 1:
        return Message("constant", "constant")
    if _holds_dates(column):
        return Message("dates", "dates")
    is_text = isinstance(column, TextColumn)
    if isinstance(column, NumberColumn):
        if not column.is_whole:
            return None
        if _counts_rows(column) or _counts_rows(whole):
            return Message("serial", "an id: serial numbers")
    if _is_id_name(column.name) and column.n_distinct > max(_ID_SHARE * n_present, MAX_INTEGER_LEVELS):
        return Message("id", "an id, by its name and {n} distinct values", n=column.n_distinct)
    if is_text and column.n_distinct > min(_MAX_TEXT_LEVELS, n_present / 2):
        return Message("free_text", "text with {n} distinct values", n=column.n_distinct)
    if is_code_name(column.name) and column.n_distinct > _MAX_TEXT_LEVELS:
        return Message("id", "an id, by its name and {n} distinct values", n=column.n_distinct)
    return None


def likely_clock(column: NumberColumn) -> Message | None:
    """Return the kind of dates that a column's numbers may be. They may as well be prices."""
    minimum, maximum = column.ends
    kinds = [kind for kind, start, end in _CLOCKS if start <= minimum and maximum < end]
    return kinds[0] if kinds and column.is_whole else None


def is_code_name(name: str) -> bool:
    """Return whether integers under a name, such as store_id, stand for things and have no order."""
    terms = words(name) or [""]
    return "id" in terms or (bool(_CODE_ENDING.fullmatch(terms[-1])) and "of" not in terms)  # lines of code


def _counts_rows(column: Column) -> bool:
    """Return whether integers were handed out to the rows, one each, with or without gaps."""
    if not isinstance(column, NumberColumn) or column.n_distinct <= MAX_INTEGER_LEVELS:
        return False
    values, n = column.present, column.n_distinct
    if column.is_serial or n < len(values):
        return column.is_serial
    steps, span = np.diff(column.distinct), np.ptp(column.ends) + 1
    is_rising = bool(np.all(np.diff(values) > 0))
    # Measurements this close together would have had two alike, as birthdays do.
    is_crowded = np.log1p(-np.arange(n) / span).sum() < math.log(_CHANCE)
    is_long = values[0] >= _LONG_NUMBER and len({len(spell(float(end))) for end in values[[0, -1]]}) == 1
    is_serial = is_crowded and (np.median(steps) == 1 or (is_rising and np.ptp(steps)))
    return bool(span == n or (is_rising and is_long) or is_serial)


def _is_id_name(name: str) -> bool:
    return is_code_name(name) or bool(_SERIAL_NAME.fullmatch(" ".join(words(name))))


def _holds_dates(column: Column) -> bool:
    if isinstance(column, TextColumn):
        sample = column.levels[:: 1 + column.n_distinct // 100]
        return 2 * sum(map(is_date, sample)) > len(sample)
    (minimum, maximum), name = column.ends, words(column.name)
    if minimum >= 10_000 and _DATE_WORDS.intersection(name) and name[-2:] != ["to", "date"]:
        return True
    if name[-1:] in (["at"], ["on"], ["time"]) and likely_clock(column):  # as in created_at
        return True
    if not (column.is_whole and minimum >= 1900_00_00 and maximum < 2100_00_00):
        return False
    month, day = np.divmod(column.present % 10_000, 100)
    return bool(np.all((month >= 1) & (month <= 12) & (day >= 1) & (day <= 31)))
