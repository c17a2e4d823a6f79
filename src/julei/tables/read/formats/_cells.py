"""Make a raw table of cells that a library has read as Python objects."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from julei._messages import InputError, Message
from julei.tables._errors import NoRowsError, check_width
from julei.tables.read._raw_table import RawTable
from julei.tables.read._typed import raw_table_of_columns

# A cell takes about ten times the memory that it does in DuckDB.
MAX_OBJECT_BYTES = 200_000_000
MAX_OBJECTS = 50_000_000


def check_shape(n_rows: int, n_columns: int) -> None:
    check_width(n_columns, has_row_names=True)
    if n_rows * n_columns > MAX_OBJECTS:
        text = (
            "{n_rows} rows of {n_columns} columns are more than this format's limit of {limit} cells; save them as "
            "Parquet."
        )
        raise InputError(text, n_rows=n_rows, n_columns=n_columns, limit=MAX_OBJECTS)
    if not (n_rows and n_columns):
        raise NoRowsError("The file has no rows of data.")


def raw_table_of_texts(
    header: list[str], columns: Iterable[Sequence[str]], warnings: Sequence[Message] = ()
) -> RawTable:
    """No person typed the numbers among these cells, so their points are decimal."""
    raw = raw_table_of_columns((np.array(cells, object) for cells in columns), header)
    return replace(raw, warnings=list(warnings), stored_numbers=frozenset(range(len(header))))
