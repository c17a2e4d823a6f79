"""Find the rows that summarise other rows: totals, subtotals, means, standard deviations and the like.

A row is a summary if at least half of its numbers equal a statistic of other rows, to their printed rounding, and real
rows would do so by chance less than once in a million. A label such as "Total" stands in for evidence that is lacking.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from functools import cache, partial
from math import comb, isqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._backends.arrays import Floats
from julei._messages import Message
from julei.tables.columns._columns import MISSING, Column, NumberColumn, TextColumn
from julei.tables.columns._spelling import TOTAL, decimal_marks, fold
from julei.tables.read._raw_table import RawTable

_AVERAGE = re.compile(r"(?:mean|average|avg|median|平均值?):?")
# These are also the names of people and places, so they never suffice alone.
_OTHER = re.compile(
    r"(?:s\.?[de]m?|st(?:d|andard)?\.? ?(?:dev\w*|error)?|var\w*|m(?:in|ax)\w*|range|count|n):?"
)

_MAX_CHANCE = 1e-6
_UNLIKELY = 0.05  # which is enough for one row, beside other evidence
_LABEL_CHANCE = 1e-7  # what a label is worth
_MIN_GAIN = 1e3  # the factor by which the chance must fall, for more rows to count as summaries
_MAX_END_ROWS = 12
_MAX_GROUP_ROWS = 2**15  # under one subtotal
_MAX_COLUMNS = 16  # that are compared
_MIN_TERMS = 5  # fewer may add up to the next row by chance
_SAMPLE_ROWS = 2000


@dataclass(frozen=True, eq=False)
class _RowNumbers:
    """Some of a table's rows, in either direction."""

    values: Floats  # (columns, rows), with NaN for a missing cell
    steps: Floats  # each column's last printed digit, such as 0.01
    positions: NDArray[np.intp]  # in the table
    texts: list[TextColumn]  # of the whole table
    label_at: Callable[[int], str]  # for a position

    def __len__(self) -> int:
        return len(self.positions)

    def take(self, rows: slice | NDArray[np.bool_]) -> "_RowNumbers":
        return replace(self, values=self.values[:, rows], positions=self.positions[rows])

    def has_label(self, row: int, pattern: re.Pattern[str]) -> bool:
        return pattern.fullmatch(self.label_at(int(self.positions[row]))) is not None

    def codes(self, row: int) -> list[int]:
        return [int(column.codes[self.positions[row]]) for column in self.texts]

    def is_like(self, row: int, others: slice) -> bool:
        """Return whether the table has text, and each of a row's texts also occurs in some other rows."""
        pairs, positions = zip(self.texts, self.codes(row), strict=True), self.positions[others]
        return bool(self.texts) and all(code in column.codes[positions] for column, code in pairs)


def skip_summaries(raw: RawTable, columns: Sequence[Column]) -> RawTable:
    """Return the raw table without the rows that summarise others, or else the same raw table. It has these columns."""
    if not len(rows := raw.rows[_find_summaries(raw, columns)]):
        return raw
    text = (
        "{count} {count:row holds|rows hold} totals or other statistics of the rest, "
        "first data row {row}; {count:it is|they are} not clustered."
    )
    return raw.without(rows, Message("summaries", text, count=len(rows), row=int(rows[0]) + 1))


def _label_at(raw: RawTable, position: int) -> str:
    """Return a row's first cell of text, folded. One that other rows have is a category, and no label."""
    for index, cell in enumerate(raw.row(raw.rows[position])):
        if cell and cell.strip() and not decimal_marks(cell):
            is_known = any(pattern.fullmatch(fold(cell)) for pattern in (TOTAL, _AVERAGE, _OTHER))
            return fold(cell) if is_known and raw.count(index, cell) == 1 else ""
    return ""


def _find_summaries(raw: RawTable, columns: Sequence[Column]) -> NDArray[np.intp]:
    n_rows = raw.n_rows
    numeric = [column.values for column in columns if isinstance(column, NumberColumn)]
    values = np.stack(numeric[:: 1 + len(numeric) // _MAX_COLUMNS] or [np.full(n_rows, np.nan)])
    values[np.isinf(values)] = np.nan
    steps = np.median(_last_digits(values[:, :: 1 + n_rows // 25]), axis=1)
    texts = [column for column in columns if isinstance(column, TextColumn)]
    rest = _RowNumbers(values, steps, np.arange(n_rows), texts, cache(partial(_label_at, raw)))
    with np.errstate(all="ignore"):
        for way in (slice(None), slice(None, None, -1)):  # subtotals are below their rows, or above
            if subtotals := _find_subtotals(rest.take(way)):
                rest = rest.take(~np.isin(rest.positions, subtotals))
                break
        rest = rest.take(slice(len(rest) - _count_at_end(rest)))
        rest = rest.take(slice(int(_starts_with_sums(rest)), None))
    return np.delete(np.arange(n_rows), rest.positions)


def _last_digits(values: Floats) -> Floats:
    """Return 0.01 for 3.25, and 1 for a whole or missing number."""
    exponents = [Decimal(repr(value)).normalize().as_tuple().exponent for value in values.ravel().tolist()]
    digits = [10.0 ** min(each, 0) if isinstance(each, int) else 1.0 for each in exponents]
    return np.reshape(digits, values.shape)


def _chance(cells: Floats, is_match: NDArray[np.bool_], chances: Floats) -> float | None:
    """Return the chance that so many of a row's cells match, or None if under half do."""
    n_cells, n_matches = int(np.count_nonzero(~np.isnan(cells))), int(np.count_nonzero(is_match))
    if not n_matches or 2 * n_matches < n_cells:
        return None
    return float(np.clip(comb(n_cells, n_matches) * np.fmin(chances[is_match], 1).prod(), 1e-20, 1))


def _slack(sums: Floats, n_terms: Floats | int, steps: Floats) -> Floats:
    """Return how far a sum may be from that of the printed terms: a spreadsheet adds them before it rounds them."""
    return np.asarray(np.minimum(steps * np.sqrt(n_terms), 1e-2 * np.abs(sums)) + 1e-9 * np.abs(sums))


def _chance_of_sums(cells: Floats, terms: Floats, steps: Floats) -> float | None:
    """Return the chance that a real row is so near the sums, even if the columns have heavy tails."""
    sums, largest = np.nansum(terms, axis=1), np.fmax.reduce(np.abs(terms), axis=1)
    errors = np.abs(cells - sums)
    chances = np.where(np.abs(sums) > largest, np.maximum(2 * errors, steps) / sums * (largest / sums), 1)
    return _chance(cells, errors <= _slack(sums, terms.shape[1], steps), chances)


def _starts_with_sums(rows: _RowNumbers) -> bool:
    """Return whether the first row sums the rest. Only its large numbers count, since it may have years and rates."""
    if len(rows) < 3:
        return False
    first, below = rows.values[:, 0], rows.values[:, 1:]
    is_large = np.abs(first) > np.fmax.reduce(np.abs(below[:, :_SAMPLE_ROWS]), axis=1)
    chance = _chance_of_sums(first[is_large], below[is_large], rows.steps[is_large])
    if chance is None or chance == 1 or rows.is_like(0, slice(1, None)):
        return False
    return chance < _MAX_CHANCE or rows.has_label(0, TOTAL)


def _find_subtotals(rows: _RowNumbers) -> list[int]:
    """Return the positions of rows that each sum those since the one before, if they cover half the table."""
    for first in (0, 1):  # a grand total may come first
        found, chance, start = [], 1.0, first
        while subtotal := _next_subtotal(rows, start):
            found.append(int(rows.positions[subtotal[0]]))
            start, chance = subtotal[0] + 1, chance * subtotal[1]
        if len(found) > 1 and chance < _MAX_CHANCE and 2 * start > len(rows):
            return found
    return []


def _next_subtotal(rows: _RowNumbers, start: int) -> tuple[int, float] | None:
    """Return the row that is likeliest to be the sum of those from `start` up to it, and the chance of that."""
    size = 64
    while start + 1 < len(rows) and size <= _MAX_GROUP_ROWS:
        window = rows.values[:, start : start + size]
        sums, cells = np.nancumsum(window[:, :-1], axis=1), window[:, 1:]
        slack = _slack(sums, np.arange(1.0, window.shape[1]), rows.steps[:, None])
        is_match = np.abs(cells - sums) <= slack
        is_likely = 2 * is_match.sum(axis=0) >= np.maximum((~np.isnan(cells)).sum(axis=0), 1)
        ends = (start + 1 + np.flatnonzero(is_likely & (is_match & (sums != 0)).any(axis=0))[:8]).tolist()
        chance, end = min(((_chance_of_subtotal(rows, start, end), end) for end in ends), default=(1.0, 0))
        if chance < _UNLIKELY:
            return end, chance
        if start + size >= len(rows):
            break
        size *= 8
    return None


def _chance_of_subtotal(rows: _RowNumbers, start: int, end: int) -> float:
    chance = _chance_of_sums(rows.values[:, end], rows.values[:, start:end], rows.steps) or 1.0
    for column, above, own in zip(rows.texts, rows.codes(end - 1), rows.codes(end), strict=True):
        if own == MISSING != above:  # which also tells the subtotal of one row from a copy of that row
            chance = min(chance, _UNLIKELY / 2)
        elif own != above and TOTAL.fullmatch(fold(column.levels[own])):
            return chance * _LABEL_CHANCE
    return chance


class _ColumnMoments(NamedTuple):
    """Sums over each column's numbers, less a centre that keeps the squares exact."""

    n: Floats
    first: Floats
    second: Floats

    @classmethod
    def of(cls, values: Floats, centers: Floats) -> "_ColumnMoments":
        sums = np.empty((3, len(values)))
        for index, (column, center) in enumerate(zip(values, centers, strict=True)):
            present = column[~np.isnan(column)] - center
            sums[:, index] = len(present), present.sum(), np.einsum("i,i", present, present)
        return cls(*sums)

    def statistics(self, centers: Floats) -> Floats:
        """Return the means, and then each measure of spread."""
        squares = self.second - self.first**2 / self.n
        variances = np.array([squares / (self.n - 1), squares / self.n])
        means, errors = centers + self.first / self.n, (variances[0] / self.n) ** 0.5
        return np.vstack([means, variances**0.5, variances, errors])


def _count_at_end(rows: _RowNumbers) -> int:
    """Return how many of the last rows are all summaries of the rows above them."""
    n_end = min(_MAX_END_ROWS, len(rows) - 1)
    top = len(rows) - n_end
    centers = np.nan_to_num(np.fmax.reduce(rows.values[:, : min(top, _SAMPLE_ROWS)], axis=1))
    above = _ColumnMoments.of(rows.values[:, :top], centers)
    best, min_chance = 0, _MAX_CHANCE * _MIN_GAIN
    for stop in range(len(rows) - 1, top - 1, -1):
        moments = _ColumnMoments(*map(np.add, above, _ColumnMoments.of(rows.values[:, top:stop], centers)))
        statistics = np.vstack([moments.first + centers * moments.n, moments.statistics(centers)])
        chances = [_chance_of_summary(rows, row, stop, statistics) for row in range(stop, len(rows))]
        chance = float(np.prod([each for each in chances if each is not None and each < 1 / _MIN_GAIN]))
        end = range(stop, len(rows))
        if chance * _MIN_GAIN >= min_chance or any(rows.is_like(row, slice(stop)) for row in end):
            continue
        weak = [row for row, each in enumerate(chances, stop) if each is None or each >= _UNLIKELY]
        if all(_may_be_summary(rows, row, stop) for row in weak):
            best, min_chance = len(rows) - stop, chance
    return best


def _chance_of_summary(rows: _RowNumbers, row: int, stop: int, statistics: Floats) -> float | None:
    """Return the chance that a real row is so like a sum, mean or spread of the rows before `stop`, if it is."""
    cells, body, sums = rows.values[:, row], rows.values[:, :stop], statistics[0]
    digits, errors = _last_digits(cells), np.abs(cells - statistics)
    is_match = errors <= digits / 2 + _slack(statistics, 1, rows.steps / np.sqrt(stop))
    is_match[0] = errors[0] <= digits / 2 + _slack(sums, stop, rows.steps)
    chance = None
    if stop >= _MIN_TERMS and is_match.any():
        # How densely the rows lie about each cell, from the distance to their k-th nearest.
        sample = body[:, :: 1 + stop // _SAMPLE_ROWS]
        distances = np.sort(np.abs(sample - cells[:, None]), axis=1)
        k = isqrt(distances.shape[1] - 1) + 1
        widths = np.maximum(errors, np.minimum(digits, rows.steps) / 2) / distances[:, k - 1]
        chances = np.where(widths < 1, widths * k / distances.shape[1], 1) ** _independence(sample)
        # One row may have the sums of amounts and the means of rates.
        mixed = (is_match[0] | is_match[1], np.where(is_match[0], chances[0], chances[1]))
        found = [_chance(cells, *each) for each in [*zip(is_match, chances, strict=True), mixed]]
        chance = min(filter(None, found), default=None)
    is_named = rows.has_label(row, _OTHER)
    is_named = is_named and min(chance or 1, _chance_of_order_statistic(rows, row, stop) or 1) < _UNLIKELY
    if is_named or rows.has_label(row, _AVERAGE):
        return (chance or 1.0) * _LABEL_CHANCE
    if rows.has_label(row, TOTAL):  # which is also a company's name; but rows may have been filtered out
        is_beyond = np.abs(cells) > np.fmax.reduce(np.abs(body), axis=1)
        if (chance or 1) < _UNLIKELY or (is_match[0] | is_beyond).any() or np.isnan(cells).all():
            return (chance or 1.0) * _LABEL_CHANCE
    is_sum = (np.abs(cells - sums) <= 1e-3 * np.abs(sums)) & (cells != 0)
    if row == stop and is_sum.any():
        is_sum &= np.count_nonzero(np.abs(body) > 0, axis=1) >= _MIN_TERMS
        is_sum &= np.abs(cells) > np.fmax.reduce(np.abs(body), axis=1)
        if _chance(cells, is_sum, np.ones(len(cells))):
            return (chance or 1.0) * _LABEL_CHANCE
    return chance


def _independence(values: Floats) -> Floats:
    """Return what each column counts for as evidence: 1 alone, and a third as one of three that rise together."""
    is_present = ~np.isnan(values)
    means = np.nansum(values, axis=1, keepdims=True) / is_present.sum(axis=1, keepdims=True)
    centered = np.where(is_present, values - means, 0)
    units = np.nan_to_num(centered / np.linalg.norm(centered, axis=1, keepdims=True))
    return np.asarray(1 / np.maximum(((units @ units.T) ** 2).sum(axis=1), 1))


def _may_be_summary(rows: _RowNumbers, row: int, stop: int) -> bool:
    """Return whether a row among summaries is a heading, or a statistic that real rows equal, such as the minimum."""
    if np.isnan(rows.values[:, row]).all() or (row > stop and rows.has_label(row, _OTHER)):
        return True
    chance = _chance_of_order_statistic(rows, row, stop)
    return chance is not None and (row > stop or chance < _UNLIKELY)


def _chance_of_order_statistic(rows: _RowNumbers, row: int, stop: int) -> float | None:
    cells, body = rows.values[:, row], rows.values[:, :stop]
    statistics = np.transpose([list(_order_statistics(column)) for column in body])
    is_match = np.abs(cells - statistics) <= _last_digits(cells) * 0.5001
    shares = np.maximum(np.count_nonzero(body == cells[:, None], axis=1), 1) / stop
    return min(filter(None, (_chance(cells, each, shares) for each in is_match)), default=None)


def _order_statistics(column: Floats) -> Iterator[float]:
    """Yield the count, the minimum, the quartiles, the maximum and the range."""
    present = column[~np.isnan(column)]
    quantiles = np.percentile(present if len(present) else [np.nan], [0, 25, 50, 75, 100])
    yield from (len(present), *quantiles, quantiles[-1] - quantiles[0])
