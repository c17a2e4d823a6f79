"""Read the numbers among a column's cells."""

import re
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._categories import Spellings, spellings_of
from julei.tables.columns._spelling import LIKE_NUMBER, Number, read_number

_NUMBER = np.dtype([("value", np.float64), ("mark", np.uint8), ("is_ambiguous", bool), ("symbol", np.uint16)])
_BAND = re.compile(r"\s*[0-9]+-\s*")  # as in ages of 20-, 30- and 40-


class Numbers(NamedTuple):
    """A column's cells, each as `read_number` reads it. One that is no number is NaN."""

    values: NDArray[np.float64]
    marks: NDArray[np.uint8]
    ambiguous: NDArray[np.bool_]
    symbols: NDArray[np.uint16]


def numbers_in(
    texts: list[str], values: NDArray[np.float64] | None = None, *, has_bands: bool = True
) -> tuple[Numbers, Spellings]:
    """Return a column's numbers and its other cells, given any values that are known and NaN for the rest."""
    values = np.full(len(texts), np.nan) if values is None else values
    numbers = Numbers(values, *(np.zeros(len(texts), _NUMBER[field]) for field in Number._fields[1:]))
    return numbers, add_rare_spellings(numbers, np.array(texts, object), has_bands)


def add_rare_spellings(numbers: Numbers, texts: NDArray[Any], has_bands: bool = True) -> Spellings:
    """Add the numbers in rarer spellings, such as (12%), and return the cells that are left."""
    rows = np.flatnonzero(np.isnan(numbers.values))
    spelled, codes = spellings_of(texts[rows].tolist())
    likely = compress(enumerate(spelled), map(LIKE_NUMBER.match, spelled))
    adorned = {code: number for code, text in likely if (number := read_number(text))}
    may_be_bands = has_bands and len(rows) == len(texts)
    if not adorned or (may_be_bands and all(_BAND.fullmatch(spelled[code]) for code in adorned)):
        return Spellings(spelled, codes)
    found = np.full(len(spelled), np.array((np.nan, 0, False, 0), _NUMBER))
    found[list(adorned)] = np.fromiter(adorned.values(), _NUMBER, len(adorned))
    found = found[codes]
    for name, field in zip(Numbers._fields, Number._fields, strict=True):
        getattr(numbers, name)[rows] = found[field]
    return Spellings(spelled, codes[np.isnan(found["value"])])
