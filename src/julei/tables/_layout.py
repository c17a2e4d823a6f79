"""Where the data lies among a file's rows: below titles and a header, above footnotes."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_high

from julei.tables._spelling import decimal_marks, fold, is_missing
from julei.tables._totals import is_summary

Row = Sequence[str]

_ENOUGH_ROWS = 50  # to tell what a column holds


def filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _holds_numbers(cells: Row) -> bool:
    present = [cell for cell in cells if not is_missing(fold(cell))]
    return 2 * sum(bool(decimal_marks(cell)) for cell in present) > len(present)


def _counts_up(cells: Row) -> bool:
    """Return whether cells read 0, 1, 2, ... or are successive years, as the names of columns can be."""
    if len(cells) < 2 or not all(re.fullmatch(r"\d{1,4}", cell) for cell in cells):
        return False
    numbers = [int(cell) for cell in cells]
    return (numbers[0] == 0 or 1800 < numbers[0] < 2200) and all(b == a + 1 for a, b in pairwise(numbers))


def _above_numbers(rows: Sequence[Row]) -> list[str]:
    """Return the cells of the first row that stand above a column of numbers."""
    columns = zip(rows[0], zip_longest(*rows[1:_ENOUGH_ROWS], fillvalue=""), strict=False)
    return [cell.strip() for cell, below in columns if _holds_numbers(below)]


def _starts_with_data(rows: Sequence[Row]) -> bool:
    """Return whether the first row looks like those below it, and so is no header."""
    if above := _above_numbers(rows):
        cells = [cell for cell in above if not is_missing(fold(cell))]
        return bool(cells) and all(map(decimal_marks, cells)) and not _counts_up(cells)
    columns = list(zip(rows[0], zip_longest(*rows[1:], fillvalue=""), strict=False))
    return 2 * sum(cell in below for cell, below in columns if cell.strip()) > len(filled(rows[0]))


def _starts_with_names(rows: Sequence[Row]) -> bool:
    """Return whether there are columns of numbers, and the first row has a word above each."""
    above = _above_numbers(rows)
    return bool(above) and not any(decimal_marks(cell) or is_missing(fold(cell)) for cell in above)


def find_start(rows: Sequence[Row]) -> tuple[int, bool]:
    """Return where the table starts among a file's first rows, none empty, and whether with a header."""
    sizes = [len(filled(row)) for row in rows]
    usual = median_high(sizes)
    # A title fills at most half as many cells as most rows. So may a header whose first cell is blank.
    first = next(i for i, row in enumerate(rows) if 2 * (sizes[i] + (not row[0].strip())) > usual)
    if _starts_with_data(rows[first:]):
        return first, False
    # A row that only groups the columns, or a detail such as "Author,me", has fewer names than the header under it.
    n_names = [len(set(filled(row))) for row in rows]
    fuller = next((i for i in range(first, len(rows)) if n_names[i] > n_names[first]), first)
    is_header = _starts_with_names(rows[fuller:]) and (fuller == first + 1 or n_names[fuller] >= usual)
    return fuller if is_header else first, True


def starts_with_units(rows: Sequence[Row]) -> bool:
    """Return whether the row under a header has no number, and words that no other row has, such as mm."""
    above = [cell for cell in _above_numbers(rows) if not is_missing(fold(cell))]
    units = set(above).difference(*map(filled, rows[1:]))
    return len(above) > 1 and units == set(above) and not any(map(decimal_marks, units))


def is_footnote(row: Sequence[str | None]) -> bool:
    """Return whether a file's last row is a remark or a row of totals. None is a cell that its line lacks."""
    cells = filled([cell or "" for cell in row])
    if len(row) == 1 or not cells or decimal_marks(cells[0]):
        return False
    is_remark = len(cells) == 1 and (row[-1] is None or (len(row) > 2 and " " in cells[0]))
    return is_remark or is_summary(cells[0])
