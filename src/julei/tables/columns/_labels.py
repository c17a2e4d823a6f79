"""Read a column of clusters, however another tool spelled them."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._columns import TextColumn
from julei.tables.columns._spelling import fold, natural_key, read_number

NOISE = -1
LEFT_OUT = -2  # a row that has no label, or that couldn't be clustered


class Labels(NamedTuple):
    """Row i is in the cluster called `names[codes[i]]`, unless its code is `NOISE` or `LEFT_OUT`."""

    codes: NDArray[np.intp]
    names: list[str]


def read_labels(column: TextColumn, noise: str) -> Labels:
    """Return a column's clusters in the order of their names. Noise of -1 may also be spelled -1.0."""
    keys, noise_key = [_sort_key(level) for level in column.levels], _sort_key(noise)
    order = sorted((code for code, key in enumerate(keys) if key != noise_key), key=keys.__getitem__)
    codes = np.full(len(keys) + 1, NOISE)
    codes[order] = np.arange(len(order))
    codes[-1] = LEFT_OUT  # where a missing cell's -1 leads
    return Labels(codes[column.codes], [column.levels[code] for code in order])


def _sort_key(name: str) -> tuple[bool, float, str]:
    """Return a key that puts numbers first, by value, and then the other names in natural order."""
    if number := read_number(name.strip()):
        return False, number.value, ""
    return True, 0.0, natural_key(fold(name))
