"""Find the cells of any column among a category's known levels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from julei.tables._columns import MISSING, Column, NumberColumn
from julei.tables._spelling import fold, read_number

UNSEEN = -2


@dataclass(frozen=True)
class Levels:
    """A category's values. Where both they and the cells are text, 7 and 007 differ; else numbers match by value."""

    names: list[str]
    is_text: bool

    def codes_of(self, column: Column) -> NDArray[np.int32]:
        """Return each cell's place among the names, or `MISSING` or `UNSEEN`."""
        return np.array([*self._places(column), MISSING], np.int32)[column.as_text().codes]

    def unseen_in(self, column: Column) -> list[str]:
        places = zip(column.as_text().levels, self._places(column), strict=True)
        return [level for level, place in places if place == UNSEEN]

    def _places(self, column: Column) -> list[int]:
        keys = list(enumerate(map(fold, self.names)))
        # pandas writes 7.0 for 7 in a column that has a gap.
        by_text = {key.removesuffix(".0"): place for place, key in keys} | {key: place for place, key in keys}
        by_value = {}
        if isinstance(column, NumberColumn) or not self.is_text:
            numbers = enumerate(map(read_number, self.names))
            by_value = {number.value: place for place, number in numbers if number}

        def place_of(level: str) -> int:
            if (key := fold(level)) in by_text or (key := key.removesuffix(".0")) in by_text:
                return by_text[key]
            return (
                by_value.get(number.value, UNSEEN) if by_value and (number := read_number(level)) else UNSEEN
            )

        return list(map(place_of, column.as_text().levels))
