"""Read a frame, an array, a list of rows or a dict of columns by the rules for a file."""

import datetime
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._backends.dask_input import refuse_dask
from julei._messages import InputError, Message
from julei.tables._errors import check_width
from julei.tables.columns._categories import spellings_of, text_column
from julei.tables.columns._columns import MISSING, Column, NumberColumn, TextColumn
from julei.tables.columns._names import column_names, numbered_names
from julei.tables.columns._numbers import numbers_in
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._spelling import spell
from julei.tables.columns._table import Table
from julei.tables.columns._vectors import gather_vectors

_SECOND = np.timedelta64(1, "s")


def as_table(data: Any, *, as_text: Iterable[str] = ()) -> Table:
    """Return the typed columns of a table in memory. Those named in `as_text` are text, whatever they hold."""
    if isinstance(data, Table):
        return data
    refuse_dask(data, "The table")
    header, sources = split_any(data)
    warnings: list[Message] = []
    # pandas numbers the columns of a frame that was given no names.
    has_names = header != list(range(len(header)))
    check_width(len(header), has_row_names=has_names)
    names = column_names(list(map(str, header)), warnings) if has_names else numbered_names(len(header))
    texts = find_texts(names, as_text)
    read = [read_cells(name, sources[i], name in texts, warnings) for i, name in enumerate(names)]
    columns = parse_columns(read, texts, ",", warnings)
    is_array = not has_names and all(isinstance(each, NumberColumn) or each.name in texts for each in read)
    return Table(columns, warnings, has_names=has_names, is_array=is_array)


def split_any(data: Any) -> tuple[list[Any], list[Any]]:
    """Do as `split_table` does, and also for a dict of columns, a list of dicts or an array of records."""
    import narwhals as nw

    if hasattr(data, "toarray"):
        raise InputError("A sparse matrix is not a table; give it to an estimator, or call its toarray().")
    if isinstance(data, list | tuple) and data and all(isinstance(row, Mapping) for row in data):
        data = {key: [row.get(key) for row in data] for key in dict.fromkeys(k for row in data for k in row)}
    if isinstance(data, np.ndarray) and data.dtype.names and data.ndim == 1:
        data = {name: data[name] for name in data.dtype.names}
    if (arrow := nw.dependencies.get_pyarrow()) and isinstance(data, arrow.RecordBatch):
        data = arrow.table(data)
    if not isinstance(data, Mapping):
        return split_table(data)
    columns = [_with_vectors(as_cells(cells)) for cells in data.values()]
    shapes = {column.shape for column in columns} or {(0,)}
    if len(shapes) > 1 or len(min(shapes)) != 1:
        raise InputError("Each value of the dict must be a column of cells, and all equally long.")
    _check_shape((min(shapes)[0], len(columns)), data)
    return list(data), columns


def _with_vectors(cells: Any) -> Any:
    """Return a matrix of floats as one column, with a vector in each cell."""
    is_matrix = isinstance(cells, np.ndarray) and cells.ndim == 2 and cells.size and cells.shape[1] > 1
    if is_matrix and all(isinstance(cell, float | np.floating) for cell in cells[0]):
        return np.fromiter(cells, object, len(cells))
    return cells


def split_table(data: Any) -> tuple[list[Any], list[Any]]:
    """Return a frame's names and its series, or else the positions of an array's columns and those columns."""
    import narwhals as nw

    try:
        frame = nw.from_native(data, pass_through=True)
    except nw.exceptions.DuplicateError as error:
        raise InputError("Two columns of the frame have one name; rename one.") from error
    if isinstance(frame, nw.LazyFrame):
        raise InputError("The frame is lazy; collect its rows first.")
    if isinstance(frame, nw.DataFrame):
        _check_shape(frame.shape, data)
        return list(frame.columns), list(frame.iter_columns())
    cells = as_cells(data)
    _check_shape(cells.shape, data)
    return list(range(cells.shape[1])), list(cells.T)


def as_cells(cells: Any) -> Any:
    """Return a Narwhals series or an array. Lists become objects, so that numbers beside text stay numbers."""
    import narwhals as nw

    if isinstance(series := nw.from_native(cells, series_only=True, pass_through=True), nw.Series):
        return series
    if np.ma.is_masked(cells):
        return np.where(cells.mask, np.array(None), cells.data)
    return np.asarray(cells, None if hasattr(cells, "__array__") else object)


def cell_list(source: Any) -> list[Any]:
    """Return the cells of a series or an array as Python's objects, which are equal whichever library held them."""
    if not isinstance(source, np.ndarray):
        if not source.null_count():
            return list(source.to_list())
        # Beside a null, pandas would turn integers, and intervals of them, into floats.
        present = iter(source.drop_nulls().to_list())
        return [None if is_null else next(present) for is_null in source.is_null().to_list()]
    if source.dtype.kind in "mM" and np.datetime_data(source.dtype)[0] == "ns":  # would become integers
        source = source.astype(f"{source.dtype.kind}8[us]")
    return list(source.tolist())


def _check_shape(shape: Sequence[int], data: Any) -> None:
    # The first two begin or end in scikit-learn's words, which its checks look for.
    if len(shape) != 2:
        text = (
            "Reshape your data: a table is a frame, a two-dimensional array, a list of equally long rows or a dict of "
            "columns; got a {name} of shape {shape}."
        )
        raise InputError(text, name=type(data).__name__, shape=shape)
    if 0 in shape:
        lacking = "sample(s)" if shape[1] else "feature(s)"
        text = "Found 0 {lacking} (shape={shape}) while a minimum of 1 is required."
        raise InputError(text, lacking=lacking, shape=shape)


def declared_order(source: Any) -> list[Any] | None:
    """Return the levels of an ordered pandas categorical, a Polars Enum or an ordered Arrow dictionary."""
    import narwhals as nw

    if isinstance(source.dtype, nw.Enum):
        return list(source.dtype.categories)
    is_arrow = isinstance(source.dtype, nw.Categorical) and source.implementation.is_pyarrow()
    is_ordered = is_arrow and nw.is_ordered_categorical(source)
    return source.to_arrow().dictionary.to_pylist() if is_ordered else None


def read_cells(name: str, source: Any, is_text: bool, warnings: list[Message]) -> Cells | Column:
    """Return a series or an array as a column if its type decides, and else as cells for `parse_columns`."""
    import narwhals as nw

    if isinstance(source, np.ndarray):
        return _read_array(name, source, is_text)
    dtype = source.dtype
    if dtype in (nw.Categorical, nw.Enum):
        column = text_column(name, spellings_of(list(map(write_cell, cell_list(source)))), warnings)
        return replace(column, order=(levels := declared_order(source)) and _order(levels))
    if dtype.is_numeric() and dtype not in (nw.Decimal, nw.Int128, nw.UInt128) and not is_text:
        return NumberColumn(name, np.array(source.to_numpy(), np.float64))
    if dtype in (nw.List, nw.Array) and not is_text and (vectors := gather_vectors(source.to_numpy())):
        return TextColumn(name, *vectors)
    return _read_array(name, np.fromiter(source.to_list(), object, len(source)), is_text)


def _order(levels: Iterable[Any]) -> list[str]:
    """Return the levels in their order, without those that are missing or are other spellings of one."""
    column = text_column("", spellings_of(list(map(write_cell, levels))), [])
    return [column.levels[code] for code in dict.fromkeys(column.codes.tolist()) if code != MISSING]


def _read_array(name: str, cells: NDArray[Any], is_text: bool) -> Cells | Column:
    if cells.dtype.kind in "cV":
        text = "Complex data not supported, nor nested: {name!r} must hold numbers or text."
        raise InputError(text, name=name)
    if cells.dtype.kind == "m":
        cells = cells / _SECOND
    if cells.dtype.kind in "iuf" and not is_text:
        return NumberColumn(name, cells.astype(np.float64))
    if cells.dtype == object and not is_text and (vectors := gather_vectors(cells)):
        return TextColumn(name, *vectors)
    objects = cells.astype(str).tolist() if cells.dtype.kind == "M" else cells.tolist()
    kinds = set(map(type, objects))
    amounts = {kind for kind in kinds - {bool} if issubclass(kind, Real | Decimal)}
    values = np.full(len(objects), np.nan)
    if amounts:
        try:
            values[:] = [cell if type(cell) in amounts else np.nan for cell in objects]
        except OverflowError:
            text = "{name!r} holds a number that is too large for float64; rescale it."
            raise InputError(text, name=name) from None
        if kinds <= {*amounts, type(None)} and not is_text:
            return NumberColumn(name, values)
    texts = objects if kinds == {str} else list(map(write_cell, objects))
    return Cells(name, *numbers_in(texts, values), lambda: texts)


def _write_list(cell: Any) -> str:
    """Return a vector with all its digits. NumPy would print only the ends of a long one, or each item's type."""
    is_vector = isinstance(cell, np.ndarray) or (len(cell) and isinstance(cell[0], np.floating))
    return str(np.asarray(cell).tolist() if is_vector else cell)


def write_cell(cell: Any) -> str:
    """Return a cell as a file would have it: empty if it is missing, and a duration in seconds."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, float | np.floating):
        return "" if np.isnan(cell) else spell(float(cell))
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    if isinstance(cell, datetime.timedelta):
        return spell(cell.total_seconds())
    if isinstance(cell, np.ndarray | list | tuple) and np.iterable(cell):
        return _write_list(cell)
    if isinstance(cell, Integral):
        return str(cell)
    return "" if cell is None or str(cell) in ("<NA>", "NaT") else str(cell)
