"""How one column of a table becomes some columns of a matrix, and back."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, fragment, phrase
from julei.tables.columns._columns import MISSING, CellFormat, Column, NumberColumn, TextColumn
from julei.tables.columns._decimal import ambiguous_cell
from julei.tables.columns._formats import as_numbers, without_codes
from julei.tables.columns._levels import UNSEEN, Levels
from julei.tables.columns._spelling import spell
from julei.tables.columns._units import unit_warning
from julei.tables.encode._scaling import Scaling
from julei.tables.vectors._lists import ListedVectors
from julei.tables.vectors._lsa import TermAxes
from julei.tables.vectors._sentences import SentenceModel


@dataclass(frozen=True)
class ColumnEncoder:
    """The columns of the matrix that come from one of the table's. Saved models hold these fields for good.

    kind          needs             a cell becomes
    number        scaling           its scaled value; missing if it equals `marker`
    marker        marker            `weight` times √2 if it equals `marker`: as far from 0 as two levels are apart
    presence                        1 unless it is 0 or missing
    latitude,                       radians
      longitude
    rank          levels, scaling   its level's scaled index; missing if it is unseen
    code          levels            its level's index; one past the last if unseen; if missing, -1 or else NaN
    one-hot       levels            `weight` in its level's column; all zeros if it has none
    frequencies   levels, classes,  its level's row of `frequencies`; the last row if it is missing or unseen
                  frequencies
    text, vector  vectors           its vector times `weight`; missing if it has none
    """

    name: str
    position: int  # in the table that was fitted
    kind: str
    scaling: Scaling | None = None
    marker: float | None = None
    levels: Levels | None = None
    missing_is_level: bool = False
    classes: list[str] | None = None
    frequencies: list[list[float]] | None = None
    format: CellFormat | None = None  # without one, new cells are read as their own file shows
    weight: float = 0.5  # the default is for the files that hold none, so it never changes
    is_rating: bool = False  # a number with so few values that they may be modelled as ordered levels
    vectors: TermAxes | SentenceModel | ListedVectors | None = None
    series: int | None = None  # the same for the numbers of one series, which share their scaling

    @property
    def suffixes(self) -> list[str]:
        """What follows the name in that of each encoded column."""
        if self.vectors is not None:
            return [f":{axis + 1}" for axis in range(self.vectors.width)]
        if self.marker is not None and self.kind == "marker":
            return [f"={spell(self.marker)}"]
        if self.levels is not None and self.kind == "one-hot":
            return [f"={level}" for level in [*self.levels.names, *[""] * self.missing_is_level]]
        return [""] if self.classes is None else [f":{name}" for name in self.classes]

    def read(self, column: Column) -> Column:
        """Return new cells as the fitted ones were read. The other methods take what this returns."""
        if self.vectors is not None:
            column = column.as_text()
        elif self.levels is None or (self.format and not self.levels.is_text and self.kind != "rank"):
            column = self._with_decimal(as_numbers(column, self.format))
        return without_codes(column, self.format.missing if self.format else ())

    def _with_decimal(self, column: NumberColumn) -> NumberColumn:
        if self.format is None or column.ambiguous is None:
            return column
        read, fitted = column.with_decimal(self.format.decimal), self.scaling
        if fitted and (odd := fitted.covers(column.values) & ~fitted.covers(read.values)).any():
            text = (
                "In {column!r}, {cell!r} seems to have another decimal mark than the model was fitted with; read the "
                "file with {--decimal:point} or {--decimal:comma}."
            )
            raise InputError(text, column=column.name, cell=ambiguous_cell(column, int(odd.argmax())))
        return read

    def encode(self, column: Column, block: NDArray[np.floating[Any]]) -> None:
        """Fill in a block of zeros, with a row for each cell and a column for each suffix."""
        if self.vectors is not None:
            self._encode_vectors(column.as_text(), block)
            return
        if self.levels is None:
            block[:, 0] = self._encode_numbers(numbers_of(column))
            return
        codes, n_levels = self.levels.codes_of(column), len(self.levels.names)
        if self.scaling is not None:
            block[:, 0] = self.scaling.apply(np.where(codes < 0, np.nan, codes))
        elif self.frequencies is not None:
            block[:] = np.array(self.frequencies)[np.maximum(codes, -1)]
        elif self.kind == "code":
            missing = MISSING if self.missing_is_level else np.nan
            block[:, 0] = np.select([codes == UNSEEN, codes == MISSING], [n_levels, missing], codes)
        else:  # the code of a missing cell, -1, is the block's last column
            rows = np.flatnonzero(codes >= (MISSING if self.missing_is_level else 0))
            block[rows, codes[rows]] = self.weight

    def _encode_vectors(self, column: TextColumn, block: NDArray[np.floating[Any]]) -> None:
        assert self.vectors is not None
        if isinstance(self.vectors, ListedVectors):
            vectors = self.vectors.read(column.name, column.levels)
        else:
            column = column.written or column  # as letter case may matter to a sentence model
            vectors = self.vectors.apply(column.levels)
        block[:] = vectors[column.codes] if len(vectors) else np.nan
        block *= self.weight
        block[column.missing] = np.nan

    def amounts(self, column: Column) -> NDArray[np.float64]:
        """Return a column of numbers in its own unit, with NaN for a marker."""
        return self._unmarked(numbers_of(column))

    def _encode_numbers(self, values: NDArray[np.float64]) -> NDArray[Any]:
        if self.scaling is not None:
            return self.scaling.apply(self._unmarked(values))
        if self.kind == "marker":
            return np.where(values == self.marker, self.weight * math.sqrt(2), 0)
        return np.abs(values) > 0 if self.kind == "presence" else np.radians(values)

    def _unmarked(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        return values if self.marker is None else np.where(values == self.marker, np.nan, values)

    def decode(self, block: NDArray[np.float64]) -> NDArray[Any]:
        """Return numbers in the column's own unit, or the nearest levels. A marker gives whether it is there."""
        if self.vectors is not None:  # written as a list, since no text can be had from its vector
            return np.array(list(map(str, (block / self.weight).tolist())), object)
        first = block[:, 0]
        values = first if self.scaling is None else self.scaling.invert(first)
        if self.kind == "marker":
            return first > self.weight * math.sqrt(2) / 2
        if self.levels is None:
            return np.degrees(values) if self.kind in ("latitude", "longitude") else values
        names = self.levels.names
        if self.frequencies is not None:
            known = np.array(self.frequencies[:-1])
            codes = ((known * known).sum(axis=1) - 2 * block @ known.T).argmin(axis=1)
        elif self.kind == "one-hot":
            codes = np.where(block.any(axis=1), block.argmax(axis=1), MISSING)
        else:
            indices = np.clip(values, 0, len(names) - 1) if self.kind == "rank" else values
            codes = np.nan_to_num(np.rint(indices), nan=MISSING).clip(MISSING, len(names)).astype(np.intp)
        return np.asarray(np.array([*names, None], object)[codes])

    def warnings_for(self, column: Column) -> Iterator[Message]:
        """Yield a warning for each way in which new cells differ from those that were fitted."""
        columns = [column.name]
        if self.kind == "marker":
            return
        if n_missing := np.count_nonzero(column.missing):
            text = "In {columns!r}, {count} {count:cell is|cells are} missing."
            yield Message("missing_cells", text, columns=columns, count=n_missing)
        if self.vectors is not None:
            return
        if self.levels is not None:
            if unseen := self.levels.unseen_in(column):
                n_rows = np.count_nonzero(self.levels.codes_of(column) == UNSEEN)
                meaning = fragment(
                    "missing" if self.kind in ("rank", "frequencies") else "none of the known ones"
                )
                text = (
                    "In {columns!r}, {count} {count:cell has|cells have} a new value, "
                    "taken as {meaning}[: {cells!r}]."
                )
                yield Message("new_value", text, columns=columns, count=n_rows, meaning=meaning, cells=unseen)
            return
        assert isinstance(column, NumberColumn)
        yield from word_warnings(column)
        if (unit := column.format.unit) and not (self.format and self.format.unit):
            yield unit_warning(column.name, unit)
        if self.scaling is not None:
            low, high, values = self.scaling.minimum, self.scaling.maximum, self.amounts(column)
            if n_far := np.count_nonzero((values < 2 * low - high) | (values > 2 * high - low)):
                text = "In {columns!r}, {count} {count:cell lies|cells lie} far outside the fitted range, {ranges!r}."
                ranges = [phrase("{low:g} to {high:g}", low=low, high=high)]
                yield Message("out_of_range", text, columns=columns, count=n_far, ranges=ranges)


def word_warnings(column: NumberColumn) -> Iterator[Message]:
    if column.words is not None and column.words.levels:
        text = "In {columns!r}, text among the numbers counts as missing[: {cells!r}]."
        yield Message("text_as_missing", text, columns=[column.name], cells=column.words.levels)


def numbers_of(column: Column) -> NDArray[np.float64]:
    """Return a column's values, unless it holds only words, or an infinity."""
    assert isinstance(column, NumberColumn)
    if column.words is not None and column.words.n_distinct > 1 and not column.n_distinct:
        text = "{column!r} must hold numbers, but has only {levels!r}."
        raise InputError(text, column=column.name, levels=column.words.levels)
    if (infinite := np.isinf(column.values)).any():
        text = "{column!r} is infinite in data row {row}; empty that cell."
        raise InputError(text, column=column.name, row=infinite.argmax() + 1)
    return column.values
