"""Turn a raw table's text into columns of numbers and of categories."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import count
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._categories import Spellings
from julei.tables.columns._names import column_names
from julei.tables.columns._numbers import Numbers, add_rare_spellings
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._table import Table
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable
from julei.tables.read._totals import skip_summaries

_BATCH_CELLS = 1_000_000  # a query for each column would be most of the time that a wide table takes

# This query reads the commonest spellings, for speed. It gives what `read_number` would, and other cells' text.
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


def parse_raw_table(raw: RawTable, as_text: Collection[str]) -> tuple[Table, RawTable]:
    """Return a raw table's table, and the raw table with any totals and other summaries skipped."""
    table = parse_rows(raw, as_text)
    rest = skip_summaries(raw, table._columns)
    return table if rest is raw else parse_rows(rest, as_text), rest


def parse_rows(raw: RawTable, as_text: Iterable[str]) -> Table:
    """Return a raw table's columns, but for those with neither a name nor a value."""
    warnings = list(raw.warnings)
    names = column_names(raw.header, warnings)
    cells = (
        Cells(name, numbers, others, partial(raw.column, index))
        for index, (name, (numbers, others)) in enumerate(zip(names, read_numbers(raw), strict=True))
    )
    columns = parse_columns(cells, find_texts(names, as_text), raw.delimiter, warnings)
    named = zip(columns, raw.header, strict=True)
    used = [column for column, cell in named if cell.strip() or column.n_distinct] or columns
    return Table(used, warnings, has_names=raw.has_header, data_rows=raw.rows if len(raw.skipped) else None)


def read_numbers(raw: RawTable) -> Iterator[tuple[Numbers, Spellings]]:
    """Yield each column's numbers, and its other cells in order."""
    read = _read_by_rows if len(raw.header) > MAX_SQL_COLUMNS else _read_by_columns
    for index, (numbers, texts) in enumerate(read(raw)):
        if index in raw.stored_numbers:
            numbers.ambiguous[numbers.marks == ord(".")] = False
        yield numbers, add_rare_spellings(numbers, texts)


def _read_by_columns(raw: RawTable) -> Iterator[tuple[Numbers, NDArray[Any]]]:
    width, step = len(raw.header), 1 + _BATCH_CELLS // raw.n_rows
    for start in range(0, width, step):
        names = [f"c{index}" for index in range(start, min(start + step, width))]
        batch = raw.database.execute(_COMMON % ", ".join(names)).fetchnumpy().values()
        by_column = (raw.without_skipped(np.reshape(field, (-1, len(names)))).T for field in batch)
        for *plain, texts in zip(*by_column, strict=True):
            yield Numbers(*map(np.copy, plain)), texts


def _read_by_rows(raw: RawTable) -> Iterator[tuple[Numbers, NDArray[Any]]]:
    from julei.tables.read._wide import WideTable

    assert isinstance(raw, WideTable)
    shape, code_of = (len(raw.header), raw.n_rows), defaultdict(count(1).__next__, {"": 0})
    fields = [np.empty(shape, dtype) for dtype in (np.float64, np.uint8, bool, np.uint16)]
    codes = np.zeros(shape[::-1], np.int32)  # of the cells that are no plain numbers
    for rows in raw.batches(raw.rows):
        *plain, texts = raw.database.execute(_COMMON % "c0").fetchnumpy().values()
        for field, found in zip(fields, plain, strict=True):
            field[:, rows] = np.reshape(found, (-1, shape[0])).T
        others = np.flatnonzero(np.isnan(plain[0]))
        codes[rows].flat[others] = [code_of[text] for text in texts[others]]
    spellings = np.array(list(code_of), object)
    for *own, indices in zip(*fields, codes.T, strict=True):
        yield Numbers(*own), spellings[indices]
