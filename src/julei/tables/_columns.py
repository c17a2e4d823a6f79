"""Columns of numbers and of text, whatever they were read from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from julei.tables._spelling import spell

MISSING = -1


@dataclass(frozen=True, eq=False)
class TextColumn:
    """Row i holds `levels[codes[i]]`, or nothing where its code is `MISSING`."""

    name: str
    codes: NDArray[np.int32]
    levels: list[str]
    order: list[str] | None = None  # every possible level, where the column's type ranks them

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.equal(self.codes, MISSING)

    @property
    def n_distinct(self) -> int:
        return len(self.levels)

    def as_text(self) -> "TextColumn":
        return self

    def take(self, rows: NDArray[np.intp]) -> "TextColumn":
        """Return some rows, with only the levels that they have."""
        codes = self.codes[rows]
        kept = np.unique(codes[codes != MISSING])
        codes = np.where(codes == MISSING, MISSING, np.searchsorted(kept, codes))
        return replace(self, codes=codes.astype(np.int32), levels=[self.levels[code] for code in kept])


@dataclass(frozen=True, eq=False)
class NumberColumn:
    """A missing value is NaN."""

    name: str
    values: NDArray[np.float64]
    is_serial: bool = False  # whether these are a sample of integers that count a table's rows

    @property
    def missing(self) -> NDArray[np.bool_]:
        return np.isnan(self.values)

    @property
    def present(self) -> NDArray[np.float64]:
        return self.values[~self.missing]

    @cached_property
    def distinct(self) -> NDArray[np.float64]:
        return np.unique(self.present)

    @property
    def n_distinct(self) -> int:
        return len(self.distinct)

    @property
    def is_whole(self) -> bool:
        return bool(np.all(np.isfinite(self.distinct) & (self.distinct == np.floor(self.distinct))))

    @property
    def magnitude(self) -> float:
        """A power of two near the largest value. Dividing by it is exact, and keeps sums of powers finite."""
        return float(np.ldexp(0.5, np.frexp(np.abs(self.distinct[[0, -1]]).max())[1]))

    def as_text(self) -> TextColumn:
        """Return the column with each distinct number as a level."""
        codes = np.where(self.missing, MISSING, np.searchsorted(self.distinct, self.values))
        return TextColumn(self.name, codes.astype(np.int32), list(map(spell, self.distinct.tolist())))

    def take(self, rows: NDArray[np.intp]) -> "NumberColumn":
        return NumberColumn(self.name, self.values[rows])


Column = NumberColumn | TextColumn
