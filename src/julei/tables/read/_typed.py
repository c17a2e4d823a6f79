"""Read the files whose columns have types: Parquet, and NumPy's arrays."""

import glob
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message
from julei.tables._errors import NoRowsError, too_wide
from julei.tables.columns._columns import Column, NumberColumn
from julei.tables.columns._names import column_names
from julei.tables.columns._numbers import numbers_in
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._table import Table
from julei.tables.encode._encoding import MAX_VALUES
from julei.tables.read._raw_table import MAX_COLUMNS, RawTable, connect

_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "hugeint", "float", "double", "decimal")
_AMONG = " WHERE file_row_number >= {0.start} AND file_row_number < {0.stop}"  # reads only their row groups


def read_parquet(path: Path, rows: range | None = None) -> RawTable:
    """Return the cells of a file, or of some of its rows, each column in the nearest of DuckDB's types."""
    from julei.tables.read._parquet import damaged, read_footer

    original = read_footer(path, rows)
    header, n_rows = original.header, len(original.rows)
    if len(header) > MAX_COLUMNS:
        raise too_wide(MAX_COLUMNS)
    if not n_rows:
        raise NoRowsError("The file has no rows of data.")
    _check_cells(n_rows, len(header))
    # Under these names, no column of the file hides DuckDB's own file_row_number.
    names = ", ".join(f"c{index}" for index in range(len(header)))
    query = f"CREATE TABLE cells AS FROM read_parquet(?, hive_partitioning = false) AS file({names})"
    query += "" if rows is None else _AMONG.format(rows)
    database = connect()
    try:
        database.execute(query, [glob.escape(str(path.resolve()))])
    except duckdb.Error as error:
        raise damaged(path) from error
    return RawTable(database, header, n_rows, ",", False, [], original=original)


def _check_cells(n_rows: int, n_columns: int) -> None:
    if n_rows * n_columns > MAX_VALUES:
        text = "{n_rows} rows of {n_columns} columns are more than the limit of {limit} cells; save fewer of either."
        raise InputError(text, n_rows=n_rows, n_columns=n_columns, limit=MAX_VALUES)


def parse_typed(raw: RawTable, as_text: Iterable[str]) -> Table:
    """Return a raw table's columns. Numbers are taken as they are, and all else is read as its text would be."""
    warnings: list[Message] = []
    names = column_names(raw.header, warnings)
    texts, kinds = find_texts(names, as_text), raw.database.table("cells").types

    def read(index: int, name: str) -> Cells | Column:
        if kinds[index].id.removeprefix("u") in _NUMBERS and name not in texts:
            query = f"SELECT coalesce(c{index}::DOUBLE, 'NaN'::DOUBLE) AS value FROM cells"
            return NumberColumn(name, np.asarray(raw.database.execute(query).fetchnumpy()["value"]))
        return Cells(name, *numbers_in(raw.column(index)), partial(raw.column, index))

    return Table(parse_columns(map(read, range(len(names)), names), texts, ",", warnings), warnings)


def read_array(path: Path) -> NDArray[Any]:
    """Return a .npy file's rows. It is mapped, which never unpickles; a vector is one column."""
    try:
        cells: NDArray[Any] = np.lib.format.open_memmap(path, mode="r")
    except (OSError, ValueError) as error:
        text = "{path} is not a .npy file of numbers or text; arrays of Python objects are not read."
        raise InputError(text, path=path) from error
    if cells.ndim not in (1, 2):
        text = "{path} holds an array of shape {shape}, and a table has two dimensions."
        raise InputError(text, path=path, shape=cells.shape)
    _check_cells(len(cells), cells.shape[1] if cells.ndim == 2 else len(cells.dtype.names or [None]))
    return cells[:, None] if cells.ndim == 1 and not cells.dtype.names else cells


def raw_table_of(cells: NDArray[Any], header: list[str]) -> RawTable:
    """Return an array's cells, to write them out."""
    columns = [cells[name] for name in cells.dtype.names] if cells.dtype.names else list(cells.T)
    database = connect()
    database.register("cells", {f"c{index}": _storable(column) for index, column in enumerate(columns)})
    return RawTable(database, header, len(cells), ",", False, [])


def _storable(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind not in "biuf":
        return column.astype(str).astype(object)
    dtype = np.promote_types(column.dtype, np.float32) if column.dtype.kind == "f" else column.dtype
    return np.ascontiguousarray(column, dtype.newbyteorder("="))
