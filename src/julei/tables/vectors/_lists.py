"""Read cells such as [0.1, 0.2] as vectors."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Floats
from julei._messages import InputError
from julei.tables.columns._vectors import VectorLevels

_LIST = re.compile(r"\[[^\[\]]*\]")
_N_LOOKED_AT = 50
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class ListedVectors:
    """Saved models hold these fields for good."""

    width: int

    def read(self, name: str, cells: Sequence[str]) -> Floats:
        """Return a vector for each of a column's cells, or NaN for an empty list."""
        if isinstance(cells, VectorLevels) and cells.matrix.shape[1] == self.width:
            return cells.matrix
        vectors = np.full((len(cells), self.width), np.nan)
        for code, cell in enumerate(cells):
            if (numbers := _numbers(cell)) is None or len(numbers) not in (0, self.width):
                text = "{column!r} holds vectors of {n} numbers, and {cell!r} isn't one; mend or empty that cell."
                raise InputError(text, column=name, n=self.width, cell=cell)
            if len(numbers):
                vectors[code] = numbers
        return vectors


def find_vectors(cells: Sequence[str]) -> ListedVectors | None:
    """Return the reader of some cells, if nearly all are lists of one length."""
    sample = [cell for cell in cells[:: 1 + len(cells) // _N_LOOKED_AT] if cell != "[]"]
    widths = Counter(0 if numbers is None else len(numbers) for numbers in map(_numbers, sample))
    width, count = max(widths.items(), key=lambda each: each[1], default=(0, 0))
    return ListedVectors(width) if width > 1 and count >= _NEARLY_ALL * len(sample) else None


def _numbers(cell: str) -> Floats | None:
    """Return a list's finite numbers, which have commas between them or, as NumPy prints them, only spaces."""
    if not _LIST.fullmatch(cell):
        return None
    try:
        numbers = np.array(cell[1:-1].split("," if "," in cell else None), np.float64)
    except ValueError:
        return None
    return numbers if np.isfinite(numbers).all() else None
