"""Read the numbers in a sheet."""

import re
from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._categories import Spellings, spellings_of
from julei.tables.columns._spelling import LIKE_NUMBER, Number, read_number
from julei.tables.read._raw_table import RawTable

_BATCH_CELLS = 1_000_000  # a query for each column would be most of the time that a wide table takes

_NUMBER = np.dtype([("value", np.float64), ("mark", np.uint8), ("is_ambiguous", bool), ("symbol", np.uint16)])
_BAND = re.compile(r"\s*[0-9]+-\s*")  # as in ages of 20-, 30- and 40-


# The commonest spellings, for speed. It gives what `read_number` would, and the text of all other cells.
_COMMON = r"""
    WITH flat AS (SELECT unnest([%s]) AS cell FROM cells),
    plain AS (
        SELECT cell, CASE WHEN regexp_full_match(cell, '\s*[-+]?(?:[0-9.,]+(?:e[-+]?[0-9]+)?|inf|infinity)\s*', 'i')
                          THEN try_cast(replace(cell, ',', '.') AS DOUBLE) END AS value
        FROM flat),
    marked AS (
        SELECT cell, value, CASE
            WHEN value IS NOT NULL THEN CASE WHEN contains(cell, ',') THEN 44 WHEN contains(cell, '.') THEN 46 END
            WHEN regexp_full_match(cell, '-?[$£]?[1-9]\d{0,2}(?:,\d{3})+(?:,\d{3}|\.\d+)') THEN 46
            WHEN regexp_full_match(cell, '-?[1-9]\d{0,2}(?:(?:\.\d{3})+|(?:[ \x{a0}\x{202f}]\d{3})+),\d+(?: ?€)?')
            THEN 44
            END AS mark
        FROM plain)
    SELECT CASE WHEN value IS NOT NULL THEN value
                WHEN mark IS NULL THEN 'NaN'::DOUBLE
                WHEN mark = 46 THEN translate(cell, ',$£', '')::DOUBLE
                ELSE translate(cell, ',. €' || chr(160) || chr(8239), '.')::DOUBLE END AS number,
           coalesce(mark, 0)::UTINYINT AS mark,  -- 44 is a comma, and 46 a point
           CASE WHEN abs(value) < 1000 AND abs(value) >= 1
                THEN regexp_full_match(cell, '\s*[-+]?[1-9][0-9]*[.,][0-9]{3}\s*') ELSE false END AS ambiguous,
           CASE WHEN value IS NULL AND mark IS NOT NULL THEN greatest(unicode(regexp_extract(cell, '[$£€]')), 0)
                ELSE 0 END::USMALLINT AS symbol,
           CASE WHEN value IS NULL AND mark IS NULL THEN coalesce(cell, '') ELSE '' END AS text
    FROM marked"""


class Numbers(NamedTuple):
    """A column's cells, each as `read_number` reads it. One that is no number is NaN."""

    values: NDArray[np.float64]
    marks: NDArray[np.uint8]
    ambiguous: NDArray[np.bool_]
    symbols: NDArray[np.uint16]


def read_numbers(sheet: RawTable) -> Iterator[tuple[Numbers, Spellings]]:
    """Yield each column's numbers, and its other cells in order."""
    width, step = len(sheet.header), 1 + _BATCH_CELLS // sheet.n_rows
    for start in range(0, width, step):
        names = [f"c{index}" for index in range(start, min(start + step, width))]
        batch = sheet.database.execute(_COMMON % ", ".join(names)).fetchnumpy().values()
        by_column = (sheet.kept(np.reshape(part, (-1, len(names)))).T for part in batch)
        for index, (*plain, texts) in enumerate(zip(*by_column, strict=True), start):
            numbers = Numbers(*map(np.copy, plain))
            if index in sheet.stored_numbers:
                numbers.ambiguous[numbers.marks == ord(".")] = False
            yield numbers, _fill_in_adorned(numbers, texts)


def numbers_in(
    texts: list[str], values: NDArray[np.float64], *, has_bands: bool = True
) -> tuple[Numbers, Spellings]:
    """Return a column's numbers and its other cells, given the values that are known and NaN for the rest."""
    numbers = Numbers(values, *(np.zeros(len(texts), _NUMBER[field]) for field in Number._fields[1:]))
    return numbers, _fill_in_adorned(numbers, np.array(texts, object), has_bands)


def _fill_in_adorned(numbers: Numbers, texts: NDArray[Any], has_bands: bool = True) -> Spellings:
    """Add the numbers in rarer spellings, such as (12%), and return the cells that are left."""
    rows = np.flatnonzero(np.isnan(numbers.values))
    spelled, codes = spellings_of(texts[rows].tolist())
    likely = compress(enumerate(spelled), map(LIKE_NUMBER.match, spelled))
    adorned = {code: number for code, text in likely if (number := read_number(text))}
    only_bands = (
        has_bands and len(rows) == len(texts) and all(_BAND.fullmatch(spelled[code]) for code in adorned)
    )
    if not adorned or only_bands:
        return Spellings(spelled, codes)
    found = np.full(len(spelled), np.array((np.nan, 0, False, 0), _NUMBER))
    found[list(adorned)] = np.fromiter(adorned.values(), _NUMBER, len(adorned))
    found = found[codes]
    for name, field in zip(Numbers._fields, Number._fields, strict=True):
        getattr(numbers, name)[rows] = found[field]
    return Spellings(spelled, codes[np.isnan(found["value"])])
