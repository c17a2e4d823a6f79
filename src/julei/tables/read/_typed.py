"""Read the files whose columns have types: Parquet, and NumPy's arrays."""

import glob
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message
from julei.tables._errors import NoRowsError, check_width, too_wide
from julei.tables.columns._columns import Column, NumberColumn, TextColumn
from julei.tables.columns._names import column_names
from julei.tables.columns._numbers import numbers_in
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._table import Table
from julei.tables.columns._vectors import gather_vectors
from julei.tables.encode._encoding import MAX_VALUES
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable, connect

if TYPE_CHECKING:
    from julei.tables.read._parquet import ParquetRows

_NUMBERS = ("tinyint", "smallint", "integer", "bigint", "hugeint", "float", "double", "decimal")
_AMONG = " WHERE file_row_number >= {0.start} AND file_row_number < {0.stop}"  # reads only their row groups


def open_parquet(path: Path, rows: range | None = None) -> "ParquetRows":
    """Return a file's columns and rows, if they are within the limits, without reading a cell."""
    from julei.tables.read._parquet import read_footer

    original = read_footer(path, rows)
    check_width(len(original.header), has_row_names=True)
    if not original.rows:
        raise NoRowsError("The file has no rows of data.")
    check_cells(len(original.rows), len(original.header))
    return original


def parquet_columns(original: "ParquetRows") -> dict[str, NDArray[Any]]:
    """Return a file's columns as arrays, without DuckDB: floats, integers, or else Python's objects."""
    import pyarrow as pa

    def cells(column: pa.ChunkedArray) -> NDArray[Any]:
        is_plain = pa.types.is_floating(column.type) or (
            pa.types.is_integer(column.type) and not column.null_count
        )
        return np.asarray(column) if is_plain else np.fromiter(column.to_pylist(), object, len(column))

    return dict(zip(original.fields, map(cells, original.read().columns), strict=True))


def read_parquet(path: Path, rows: range | None = None) -> RawTable:
    """Return the cells of a file, or of some of its rows, each column in the nearest of DuckDB's types."""
    from julei.tables.read._parquet import damaged

    original = open_parquet(path, rows)
    header, n_rows = original.header, len(original.rows)
    if len(header) > MAX_SQL_COLUMNS:
        raise too_wide(MAX_SQL_COLUMNS)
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


def check_cells(n_rows: int, n_columns: int) -> None:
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
        if kinds[index].id in ("list", "array") and name not in texts:
            cells = raw.database.execute(f"SELECT c{index} AS cell FROM cells").fetchnumpy()["cell"]
            if vectors := gather_vectors(cells.tolist()):
                return TextColumn(name, *vectors)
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
    check_cells(len(cells), cells.shape[1] if cells.ndim == 2 else len(cells.dtype.names or [None]))
    return cells[:, None] if cells.ndim == 1 and not cells.dtype.names else cells


def raw_table_of(cells: NDArray[Any], header: list[str]) -> RawTable:
    """Return an array's cells, to write them out."""
    columns = [cells[name] for name in cells.dtype.names] if cells.dtype.names else list(cells.T)
    is_mixed = cells.dtype.names and len(header) > MAX_SQL_COLUMNS
    return raw_table_of_columns(
        (_storable(each.astype(str) if is_mixed else each) for each in columns), header
    )


def raw_table_of_columns(columns: Iterable[NDArray[Any]], header: list[str]) -> RawTable:
    """The columns of a wide table must have one type."""
    if len(header) > MAX_SQL_COLUMNS:
        import pyarrow as pa

        from julei.tables.read._wide import WideTable

        return WideTable.of_columns(header, (pa.array(each, from_pandas=True) for each in columns))
    database, named = connect(), {f"c{index}": column for index, column in enumerate(columns)}
    database.register("cells", named)
    return RawTable(database, header, len(named["c0"]), ",", False, [])


def _storable(column: NDArray[Any]) -> NDArray[Any]:
    if column.dtype.kind not in "biuf":
        return column.astype(str).astype(object)
    dtype = np.promote_types(column.dtype, np.float32) if column.dtype.kind == "f" else column.dtype
    return np.ascontiguousarray(column, dtype.newbyteorder("="))
