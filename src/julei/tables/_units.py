"""Numbers that were typed with their unit, as in 39.1 mm or 12°."""

import re
from collections import Counter
from itertools import filterfalse

from julei.tables._columns import TextColumn
from julei.tables._spelling import decimal_marks, is_date

_WITH_UNIT = re.compile(r"(.*\d)\s?([^-\d\s.,:/_]\S{0,9})")


def common_unit(column: TextColumn) -> str | None:
    """Return the word that follows a number in most of a column's values."""
    sample = column.levels[:: 1 + column.n_distinct // 100]
    matches = filter(None, map(_WITH_UNIT.fullmatch, filterfalse(is_date, sample)))
    for unit, count in Counter(match[2] for match in matches if decimal_marks(match[1])).most_common(1):
        if 2 * count > len(sample):
            return unit
    return None


def without_unit(column: TextColumn, unit: str) -> list[str] | None:
    """Return the number in each level, if all are numbers in that unit."""
    amounts = [level.removesuffix(unit).rstrip() for level in column.levels if level.endswith(unit)]
    return amounts if len(amounts) == column.n_distinct and all(map(decimal_marks, amounts)) else None
