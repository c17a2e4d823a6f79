"""Keep a spreadsheet from running a cell as a formula, and read such a cell back as it was."""

import re
from typing import Any

import duckdb

from julei.tables.columns._spelling import NUMBER

# A spreadsheet runs a cell that starts with one of these signs, unless an apostrophe comes first.
AS_TEXT = rf"""
    CREATE OR REPLACE MACRO as_text(cell) AS CASE
        WHEN NOT regexp_matches(cell, '^\s*(?:=|[-+@].)', 's') THEN nullif(cell, '')
        WHEN regexp_full_match(cell, $re${"|".join(NUMBER.values())}$re$) THEN cell
        ELSE '''' || cell END"""
MAYBE_ESCAPED = re.compile(rb"'\s*[-+=@]")

_IS_ESCAPED = "starts_with({0}, '''') AND as_text({0}[2:]) = {0}"
_UNESCAPED = f"if({_IS_ESCAPED.format('cell')}, cell[2:], cell)"


def unescape_line(database: duckdb.DuckDBPyConnection, cells: Any) -> Any:
    """Do as `unescape` does to a list or an Arrow array of cells, and return an array."""
    import pyarrow as pa

    database.execute(AS_TEXT)
    line = database.from_arrow(pa.table({"cell": cells}))
    return line.select(_UNESCAPED).to_arrow_table().column(0).combine_chunks().cast(pa.string())


def unescape(database: duckdb.DuckDBPyConnection, header: list[str]) -> list[str]:
    """Take from the table `cells` each apostrophe that `as_text` would put back, and return the header so."""
    database.execute(AS_TEXT)
    has_any = database.execute("SELECT bool_or(starts_with(COLUMNS(*), '''')) FROM cells").fetchall()[0]
    for name in (f"c{index}" for index, found in enumerate(has_any) if found):
        database.execute(f"UPDATE cells SET {name} = {name}[2:] WHERE {_IS_ESCAPED.format(name)}")
    query = f"SELECT {_UNESCAPED} FROM unnest(?) AS t(cell)"
    return [cell for (cell,) in database.execute(query, [header]).fetchall()]
