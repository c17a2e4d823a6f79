"""Columns of numbers and of text, whatever they were read from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import IntEnum
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._spelling import spell
from julei.tables.columns._vectors import VectorLevels

MISSING = -1


@dataclass(frozen=True)
class CellFormat:
    """How a column's cells are written. A model keeps it, and reads new rows by it."""

    decimal: str = "."
    unit: str | None = None  # a currency, a percent sign or a word such as kg
    missing: list[str] = field(default_factory=list)  # the codes that the user named


class Certainty(IntEnum):
    """How well the decimal mark of a column is known. It matters for a cell such as 1,234."""

    UNDECIDED = 0
    GUESSED = 1
    SHOWN = 2


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Row i holds `levels[codes[i]]`, or nothing where its code is `MISSING`."""

    name: str
    codes: NDArray[np.int32]
    levels: Sequence[str]
    order: list[str] | None = None  # every possible level, where the column's type ranks them
    format: CellFormat = field(default_factory=CellFormat)
    written: "TextColumn | None" = None  # the column before spellings that differ in case were merged
    title: str | None = None  # a longer name that the file gives, such as a survey's question

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.equal(self.codes, MISSING)

    @property
    def n_distinct(self) -> int:
        return len(self.levels)

    def as_text(self, *, with_labels: bool = True) -> "TextColumn":
        return self

    def take(self, rows: NDArray[np.intp]) -> "TextColumn":
        """Return some rows, with only the levels that they have."""
        codes = self.codes[rows]
        has_level = np.bincount(codes[codes != MISSING], minlength=len(self.levels)) > 0
        return replace(self, codes=codes, written=self.written and self.written.take(rows)).only(has_level)

    def only(self, is_wanted: NDArray[np.bool_]) -> "TextColumn":
        """Return the column with some of its levels. The cells of the others are missing."""
        renumbered = np.append(np.where(is_wanted, np.cumsum(is_wanted) - 1, MISSING), MISSING)
        codes = renumbered.astype(np.int32)[self.codes]
        if written := self.written:
            written = replace(written, codes=np.where(codes == MISSING, codes, written.codes))
        if isinstance(self.levels, VectorLevels):
            return replace(self, codes=codes, levels=VectorLevels(self.levels.matrix[is_wanted]))
        levels = [self.levels[code] for code in np.flatnonzero(is_wanted).tolist()]
        return replace(self, codes=codes, levels=levels, written=written)


class _Outline(NamedTuple):
    n_distinct: int
    ends: tuple[float, float]
    is_whole: bool
    distinct: NDArray[np.float64] | None


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A missing value is NaN."""

    name: str
    values: NDArray[np.float64]
    is_serial: bool = False  # whether these are a sample of integers that count a table's rows
    format: CellFormat = field(default_factory=CellFormat)
    # The character code of the mark in each cell such as 1,234, which has two readings, and 0 for other cells.
    ambiguous: NDArray[np.uint8] | None = None
    certainty: Certainty = Certainty.GUESSED
    words: TextColumn | None = None  # the cells that are missing because they hold text
    title: str | None = None
    labels: Mapping[float, str] = field(default_factory=dict)  # what the file says that some values stand for
    is_nominal: bool = False  # whether it says that they have no order

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @property
    def present(self) -> NDArray[np.float64]:
        return self.values[~self.missing]

    @property
    def distinct(self) -> NDArray[np.float64]:
        found = self._outline.distinct
        return np.unique(self.present) if found is None else found

    @cached_property
    def _outline(self) -> _Outline:
        distinct = np.unique(self.present)
        ends = (distinct.item(0), distinct.item(-1)) if len(distinct) else (math.nan, math.nan)
        is_whole = math.inf not in map(abs, ends) and bool((distinct == np.floor(distinct)).all())
        is_short = 4 * len(distinct) <= len(self.values)  # else keeping them would double the table's memory
        return _Outline(len(distinct), ends, is_whole, distinct if is_short else None)

    @property
    def n_distinct(self) -> int:
        return self._outline.n_distinct

    @property
    def ends(self) -> tuple[float, float]:
        """The least and the greatest value."""
        return self._outline.ends

    @property
    def is_whole(self) -> bool:
        return self._outline.is_whole

    @property
    def magnitude(self) -> float:
        """A power of two near the largest value. Dividing by it is exact, and keeps sums of powers finite."""
        return math.ldexp(0.5, math.frexp(max(map(abs, self.ends)))[1])

    @cached_property
    def skewness(self) -> float:
        deviations = self.present / self.magnitude
        deviations -= deviations.sum() / len(deviations)
        squares = deviations * deviations
        return float((squares * deviations).sum() / squares.sum() ** 1.5 * len(deviations) ** 0.5)

    def as_text(self, *, with_labels: bool = True) -> TextColumn:
        """Return the column with each distinct number, or its label, as a level."""
        codes = np.where(self.missing, MISSING, np.searchsorted(distinct := self.distinct, self.values))
        levels = list(map(spell, values := distinct.tolist()))
        if with_labels and self.labels:
            labels = list(map(self.labels.get, values, levels))
            are_distinct = len(set(labels)) == len(labels)
            levels = labels if are_distinct else list(map("{} ({})".format, labels, levels))
        return TextColumn(self.name, codes.astype(np.int32), levels)

    def take(self, rows: NDArray[np.intp]) -> "NumberColumn":
        ambiguous = None if self.ambiguous is None else self.ambiguous[rows]
        words = self.words and self.words.take(rows)
        return replace(self, values=self.values[rows], is_serial=False, ambiguous=ambiguous, words=words)

    def with_decimal(self, mark: str) -> "NumberColumn":
        """Return the column as it reads if that is known to be its decimal mark."""
        values = self.values
        if self.ambiguous is not None and mark != self.format.decimal:
            values = np.where(self.ambiguous == ord(mark), values / 1000, values)
            values = np.where(self.ambiguous == ord(self.format.decimal), np.rint(1000 * values), values)
        format = replace(self.format, decimal=mark)
        return replace(self, values=values, format=format, ambiguous=None, certainty=Certainty.SHOWN)


Column = NumberColumn | TextColumn
