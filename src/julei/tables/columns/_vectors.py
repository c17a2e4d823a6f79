"""Hold a column of embeddings as numbers. Their text would take ten times the memory, and most of a run's time."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

_MIN_WIDTH = 8  # shorter lists may be categories, and cost little as text


@dataclass(frozen=True, eq=False)
class VectorLevels(Sequence[str]):
    """The levels of a column of lists, each of which is spelled only if it is asked for."""

    matrix: NDArray[Any]

    def __len__(self) -> int:
        return len(self.matrix)

    @overload
    def __getitem__(self, index: int) -> str: ...

    @overload
    def __getitem__(self, index: slice) -> "VectorLevels": ...

    def __getitem__(self, index: int | slice) -> "str | VectorLevels":
        found = self.matrix[index]
        return VectorLevels(found) if isinstance(index, slice) else str(found.tolist())


def gather_vectors(cells: Iterable[Any]) -> tuple[NDArray[np.int32], VectorLevels] | None:
    """Return each cell's index among the distinct vectors, or -1 if it is empty.

    Unless all other cells are finite numbers of one type and length, return None: their text then tells what is wrong.
    """
    code_of, codes, layout = dict[bytes, int](), list[int](), None
    for cell in cells:
        is_list = isinstance(cell, np.ndarray | list | tuple) and np.iterable(cell)
        if cell is None or (isinstance(cell, float) and np.isnan(cell)) or (is_list and not len(cell)):
            codes.append(-1)
            continue
        if not is_list or len(cell) < _MIN_WIDTH or np.ma.is_masked(cell):
            return None
        try:
            vector = np.asarray(cell)
        except ValueError:  # lists of different lengths within it
            return None
        layout = layout or (vector.dtype, vector.shape[:1])
        if vector.dtype.kind not in "iuf" or (vector.dtype, vector.shape) != layout:
            return None
        codes.append(code_of.setdefault(vector.tobytes(), len(code_of)))
    if layout is None:
        return None
    matrix = np.frombuffer(b"".join(code_of), layout[0]).reshape(len(code_of), -1)
    return (np.array(codes, np.int32), VectorLevels(matrix)) if np.isfinite(matrix).all() else None
