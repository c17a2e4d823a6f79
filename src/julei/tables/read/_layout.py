"""Find where the data lies among a file's rows: below titles and a header, above footnotes."""

import re
from collections.abc import Sequence
from itertools import pairwise, zip_longest
from statistics import median_high

from julei.tables.columns._spelling import decimal_marks, fold, is_missing

Row = Sequence[str]

_SAMPLE_ROWS = 50  # to tell what a column holds
_MAX_HEADER_ROWS = 5
_AMOUNT = re.compile(r"[<>≤≥＜＞~≈]|[-+'−]*\d[\d.,]* ?[^\W\d]*%?\Z")  # as in <0.1 and 5 kg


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
    columns = zip(rows[0], zip_longest(*rows[1:_SAMPLE_ROWS], fillvalue=""), strict=False)
    return [cell.strip() for cell, below in columns if _holds_numbers(below)]


def _numbers_a_matrix(rows: Sequence[Row]) -> bool:
    """Return whether the columns and the rows are both named 1, 2, 3 and so on, with no name above the rows'."""
    if len(rows) < 3 or len(names := filled(rows[0])) < 2 or len(rows[1]) != len(names) + 1:
        return False
    is_unnamed = len(rows[0]) == len(names) or not rows[0][0].strip()
    lines = names, [row[0].strip() for row in rows[1:]]
    return is_unnamed and all(cell == str(number) for line in lines for number, cell in enumerate(line, 1))


def _starts_with_data(rows: Sequence[Row]) -> bool:
    """Return whether the first row looks like those below it, and so is no header."""
    if _numbers_a_matrix(rows):
        return False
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


def count_header_rows(rows: Sequence[Row]) -> int:
    """Return how many of the rows under a header go on with it, as units or a survey's questions do.

    Such a row has no number where the columns hold numbers, and mostly words that the data doesn't have.
    """
    columns = list(zip_longest(*rows[:_SAMPLE_ROWS], fillvalue=""))
    numeric = [index for index, cells in enumerate(columns) if _holds_numbers(cells[1:])]
    headers = []
    for row in rows[: min(_MAX_HEADER_ROWS, len(rows) - 1)]:
        words = filled([row[i] for i in numeric if i < len(row) and not is_missing(fold(row[i]))])
        if not words or any(decimal_marks(word) or _AMOUNT.match(word) for word in words):
            break
        if (len(words) == 1 and len(filled(row)) > 1) or len(row) == 1:
            break
        headers.append(words)
    data = {cell for row in rows[len(headers) :] for cell in filled(row)}
    is_new = [2 * sum(word in data for word in words) < len(words) for words in headers]
    return [*is_new, False].index(False)


def is_remark(row: Sequence[str | None]) -> bool:
    """Return whether a row is one cell of prose, or of text on a short line. None is a cell that its line lacks."""
    cells = filled([cell or "" for cell in row])
    if len(row) == 1 or len(cells) != 1 or decimal_marks(cells[0]):
        return False
    return row[-1] is None or (len(row) > 2 and " " in cells[0])
