"""Numbers such as -1 or 999 that stand for "none", and are no amounts."""

from typing import NamedTuple

import numpy as np

from julei.tables.columns._columns import NumberColumn

_NINES = [10**digits - 1 for digits in range(1, 8)]
_MARKERS = [-1, *(-nines for nines in _NINES), *_NINES[1:]]
_CODES = {*_MARKERS, 9, *(sign * (x - less) for x in _NINES[1:] for less in (1, 2, 3) for sign in (1, -1))}
_FAR = 8  # a marker of the amounts' own sign is this many times as large as any of them
_HEAP = 5  # a marker is this many times as common as each of this many neighbouring values


class Markers(NamedTuple):
    certain: float | None
    apart: list[float]  # with those that may also be amounts


def find_markers(column: NumberColumn) -> Markers:
    """Return the numbers at the ends of a column that are spelled as codes are, and lie apart from its amounts."""
    if _CODES.isdisjoint(column.ends):
        return Markers(None, [])
    distinct = column.distinct
    indices = np.flatnonzero(~np.isin(distinct, list(_CODES)))
    if len(indices) < 2:
        return Markers(None, [])
    amounts = distinct[indices[0] : indices[-1] + 1]
    low, high = amounts[0], amounts[-1]
    codes = distinct[(distinct < low) | (distinct > high)].tolist()
    counts = {x: np.count_nonzero(column.values == x) for x in [*codes, *amounts[:_HEAP] * bool(codes)]}
    apart, certain = [], []
    for code in codes:
        is_negative = code < 0 <= low  # which no amount is
        is_heap = is_negative and len(amounts) > _HEAP
        is_heap = is_heap and all(counts[code] >= _HEAP * counts[x] for x in amounts[:_HEAP])
        if is_heap or max(low - code, code - high) > high - low:
            apart.append(code)
            factor = _FAR if counts[code] > 1 else 10 * _FAR  # a lone outlier may be 99 by chance
            is_far = abs(code) >= factor * max(-low, high)
            if code in _MARKERS and (is_far or (is_negative and counts[code] > 1)):
                certain.append(code)
    marker = max(certain, key=counts.__getitem__, default=None)
    return Markers(marker, [code for code in apart if code == marker or counts[code] > 1])
