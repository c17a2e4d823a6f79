"""The columns that say nothing of how alike two rows are: constants, ids, dates and free text."""

import numpy as np

from julei.tables._columns import Column, NumberColumn, TextColumn
from julei.tables._spelling import is_date, words

MAX_INTEGER_LEVELS = 5

_MAX_TEXT_LEVELS = 50
_ID_SHARE = 0.2
_ID_ENDINGS = {"id", "uuid", "guid", "key", "code", "no", "nr", "number", "zip", "zipcode", "postcode"}
_ID_NAMES = {"index", "idx", "row", "unnamed 0"}
_DATE_WORDS = {"date", "datetime", "timestamp", "日期"}


def why_unusable(column: Column) -> str | None:
    if column.n_distinct == 0:
        return "empty"
    # A missing category is a level of its own, so ticks among blanks do tell rows apart.
    if column.n_distinct == 1 and (isinstance(column, NumberColumn) or not column.missing.any()):
        return "constant"
    return None


def why_misleading(column: Column, whole: Column) -> str | None:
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
    if _is_id_name(column.name) and column.n_distinct > max(_ID_SHARE * n_present, MAX_INTEGER_LEVELS):
        return f"an id, by its name and {column.n_distinct:,} distinct values"
    if is_text and column.n_distinct > min(_MAX_TEXT_LEVELS, n_present / 2):
        return f"text with {column.n_distinct:,} distinct values"
    return None


def _counts_rows(column: Column) -> bool:
    if not isinstance(column, NumberColumn) or not MAX_INTEGER_LEVELS < column.n_distinct == len(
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
