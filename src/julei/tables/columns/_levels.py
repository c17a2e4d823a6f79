"""Find the cells of any column among a category's known levels."""

from dataclasses import dataclass
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._columns import MISSING, Column, NumberColumn, TextColumn
from julei.tables.columns._spelling import fold, read_number, spell

UNSEEN = -2


@dataclass(frozen=True)
class Levels:
    """A category's values. Where both they and the cells are text, 7 and 007 differ; else numbers match by value.

    Letter case counts only if it tells two of the names apart. A number that is no name may match by its label.
    """

    names: list[str]
    is_text: bool

    def codes_of(self, column: Column) -> NDArray[np.int32]:
        """Return each cell's index among the names, or `MISSING` or `UNSEEN`."""
        codes = [np.array([*found, MISSING], np.int32)[text.codes] for text, found in self._matches(column)]
        return np.where(codes[0] == MISSING, codes[-1], codes[0])

    def unseen_in(self, column: Column) -> list[str]:
        pairs = (zip(text.levels, found, strict=True) for text, found in self._matches(column))
        return [level for level, index in chain(*pairs) if index == UNSEEN]

    def _matches(self, column: Column) -> list[tuple[TextColumn, list[int]]]:
        """Return a column as text, and then any words among its numbers; each with an index for every level."""
        has_case = len(set(map(fold, self.names))) < len(self.names)
        key_of = partial(fold, keep_case=has_case)
        keys = list(enumerate(map(key_of, self.names)))
        # pandas writes 7.0 for 7 in a column that has a gap.
        by_text = {key.removesuffix(".0"): index for index, key in keys} | {key: index for index, key in keys}
        by_value = {}
        if isinstance(column, NumberColumn) or not self.is_text:
            numbers = enumerate(map(read_number, self.names))
            by_value = {number.value: index for index, number in numbers if number}

        labels = column.labels if isinstance(column, NumberColumn) else {}
        by_label = {spell(code): by_text.get(key_of(label), UNSEEN) for code, label in labels.items()}

        def index_of(level: str) -> int:
            if (key := key_of(level)) in by_text or (key := key.removesuffix(".0")) in by_text:
                return by_text[key]
            number = read_number(level) if by_value else None
            return (
                by_value[number.value] if number and number.value in by_value else by_label.get(level, UNSEEN)
            )

        if isinstance(column, NumberColumn):
            texts = [column.as_text(with_labels=False), *filter(None, [column.words])]
        else:
            texts = [column.written if has_case and column.written else column]
        return [(text, list(map(index_of, text.levels))) for text in texts]
