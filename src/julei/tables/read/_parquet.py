"""Copy a Parquet file's columns in their own types, which DuckDB would change. Importing this loads PyArrow."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
from pyarrow import parquet

from julei._messages import InputError
from julei.tables._errors import types_differ, unreadable
from julei.tables.columns._names import column_names


@dataclass(frozen=True)
class ParquetRows:
    """Some rows of a Parquet file, which are read again when they are written out."""

    path: Path
    rows: range
    stamp: tuple[int, int]  # the file's size and time
    header: list[str]
    fields: Mapping[str, pa.Field]  # of the columns to copy, by their names in the table

    def read(self) -> pa.Table:
        """Return all columns. Only the row groups that hold the rows are read."""
        with _open(self.path) as file:
            if _stamp(self.path) != self.stamp:
                raise InputError("{path} has changed since it was first read.", path=self.path)
            batches, start = [], 0
            for group in range(file.num_row_groups):
                stop = start + file.metadata.row_group(group).num_rows
                for batch in file.iter_batches(row_groups=[group]) if stop > self.rows.start else ():
                    first, last = max(self.rows.start - start, 0), self.rows.stop - start
                    if first < len(batch):
                        batches.append(batch[first:last])
                    if (start := start + len(batch)) >= self.rows.stop:
                        return pa.Table.from_batches(batches, file.schema_arrow)
                start = stop
        raise damaged(self.path)


def damaged(path: Path) -> InputError:
    return InputError("{path} is not a Parquet file, or it is damaged.", path=path)


def _stamp(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_size, status.st_mtime_ns


@contextmanager
def _open(path: Path) -> Iterator[parquet.ParquetFile]:
    try:
        with path.open("rb") as file:  # PyArrow would take a name for an address
            yield parquet.ParquetFile(file)
    except MemoryError:
        raise
    except (OSError, pa.ArrowException) as error:
        raise (unreadable(path, error) if getattr(error, "errno", None) else damaged(path)) from error


def read_footer(path: Path, rows: range | None = None) -> ParquetRows:
    """Return a file's columns and all its rows, or those among `rows`, without reading a cell."""
    with _open(path) as file:
        schema, whole, stamp = file.schema_arrow, range(file.metadata.num_rows), _stamp(path)
    fields = dict(zip(column_names(schema.names, []), schema, strict=True))
    rows = whole if rows is None else whole[rows.start : rows.stop]
    return ParquetRows(path, rows, stamp, schema.names, fields)


def common_field(fields: Sequence[pa.Field]) -> pa.Field | None:
    """Return a field that holds a column of all parts, if there is one."""
    schemas = [pa.schema([field.with_name(fields[0].name)]) for field in fields]
    try:
        return pa.unify_schemas(schemas, promote_options="permissive").field(0)
    except pa.ArrowException:
        return None


def write_parquet(
    cells: Callable[[list[int]], list[pa.ChunkedArray]],
    header: list[str],
    original: ParquetRows | None,
    path: Path,
) -> None:
    """Write the cells under a header, but those columns that the original has as it has them.

    `cells` gives the columns of some indices.
    """
    names, metadata = column_names(header, []), None
    columns: dict[str, tuple[pa.Field, pa.ChunkedArray]] = {}
    if original is not None and original.fields:
        table = original.read()
        stored = dict(zip(column_names(original.header, []), table.columns, strict=True))
        columns = {name: (field, _cast(stored[name], field.type)) for name, field in original.fields.items()}
        if columns.keys() == stored.keys():
            metadata = _extensible(table.schema.metadata or {})
    if others := {name: index for index, name in enumerate(names) if name not in columns}:
        for name, column in zip(others, cells(list(others.values())), strict=True):
            columns[name] = pa.field(name, column.type), column
    fields, arrays = zip(*(columns[name] for name in names), strict=True)
    with path.open("wb") as file:
        parquet.write_table(pa.Table.from_arrays(arrays, schema=pa.schema(fields, metadata)), file)


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    if column.type == kind:
        return column
    if column.type == pa.null():
        return pa.chunked_array([pa.nulls(len(column), kind)])
    try:
        return column.cast(kind)
    except pa.ArrowException as error:
        raise types_differ(error) from error


def _extensible(metadata: Mapping[bytes, bytes]) -> dict[bytes, bytes | str]:
    """Return the notes on the columns that hold when columns are added. Spark's, for one, would hide those."""
    used: dict[bytes, bytes | str] = {key: metadata[key] for key in (b"pandas", b"geo") if key in metadata}
    if b"pandas" in used:  # where the old names are numbers, pandas would take the new ones for numbers too
        used[b"pandas"] = json.dumps({**json.loads(used[b"pandas"]), "column_indexes": []})
    return used
