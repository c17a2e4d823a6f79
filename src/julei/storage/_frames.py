"""Frames and their cells. Under Gower and MinkovDM, medoids and core rows are in the form that X had."""

import io
from collections.abc import Callable
from importlib import import_module
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei.storage._kind import Fields, Kind


def _kind(name: str, split: Callable[[Any], Fields], join: Callable[..., Any]) -> Kind:
    """`name` is "library.Class". `join` takes the library first, which is imported only if a file needs it."""
    library = name.partition(".")[0]
    return Kind(name, name, split, lambda **fields: join(import_module(library), **fields))


def _cells(column: Any) -> Any:
    """Return the array behind a series or an index: NumPy's, or else one of pandas' own."""
    return column.to_numpy() if isinstance(column.dtype, np.dtype) else column.array


def _split_frame(frame: Any) -> Fields:
    return {"index": frame.index, "columns": frame.columns, "cells": [_cells(c) for _, c in frame.items()]}


def _join_frame(pd: Any, index: Any, columns: Any, cells: list[Any]) -> Any:
    frame = pd.DataFrame({position: pd.Series(each, dtype=each.dtype) for position, each in enumerate(cells)})
    return frame.set_axis(index).set_axis(columns, axis=1)


def _split_extension(cells: Any) -> Fields:
    """pandas can't read back the name of an Arrow or a sparse type that has parameters."""
    pd, dtype = import_module("pandas"), cells.dtype
    if isinstance(dtype, pd.ArrowDtype):
        return {"items": import_module("pyarrow").table({"cells": cells}), "dtype": None}
    if isinstance(dtype, pd.SparseDtype):
        return {"items": np.asarray(cells), "dtype": [dtype.subtype.str, dtype.fill_value]}
    return {"items": cells.tolist(), "dtype": str(dtype)}


def _join_extension(pd: Any, items: Any, dtype: str | list[Any] | None) -> Any:
    if dtype is None:
        return pd.arrays.ArrowExtensionArray(items["cells"])
    return pd.array(items, pd.SparseDtype(*dtype) if isinstance(dtype, list) else dtype)


def _split_polars(frame: Any) -> Fields:
    return {"ipc": np.frombuffer(frame.write_ipc(None).getvalue(), np.uint8)}


def _split_arrow(table: Any) -> Fields:
    file = io.BytesIO()
    with import_module("pyarrow").ipc.new_stream(file, table.schema) as stream:
        stream.write_table(table)
    return {"ipc": np.frombuffer(file.getvalue(), np.uint8)}


def _join_arrow(pa: Any, ipc: Array) -> Any:
    table = pa.ipc.open_stream(ipc.tobytes()).read_all()
    table.validate(full=True)
    return table


FRAMES = [
    _kind("polars.DataFrame", _split_polars, lambda pl, ipc: pl.read_ipc(ipc.tobytes())),
    _kind("pyarrow.Table", _split_arrow, _join_arrow),
    _kind("pandas.DataFrame", _split_frame, _join_frame),
    _kind(
        "pandas.Series",
        lambda series: {"cells": _cells(series), "index": series.index, "name": series.name},
        lambda pd, cells, index, name: pd.Series(cells, index, cells.dtype, name),
    ),
    _kind(
        "pandas.Index",
        lambda index: {"cells": _cells(index), "name": index.name},
        lambda pd, cells, name: pd.Index(cells, cells.dtype, name=name, tupleize_cols=False),
    ),
    _kind(
        "pandas.MultiIndex",
        lambda index: {"levels": list(map(index.get_level_values, range(index.nlevels)))},
        lambda pd, levels: pd.MultiIndex.from_arrays(levels),
    ),
    _kind(
        "pandas.Categorical",
        lambda cells: {"codes": cells.codes, "categories": cells.categories, "ordered": cells.ordered},
        lambda pd, codes, categories, ordered: pd.Categorical.from_codes(codes, categories, ordered),
    ),
    _kind("pandas.ExtensionArray", _split_extension, _join_extension),
    _kind(
        "pandas.Interval",
        lambda cell: {"left": cell.left, "right": cell.right, "closed": cell.closed},
        lambda pd, left, right, closed: pd.Interval(left, right, closed),
    ),
    _kind(
        "pandas.Period",
        lambda cell: {"ordinal": cell.ordinal, "freq": cell.freqstr},
        lambda pd, ordinal, freq: pd.Period(ordinal=ordinal, freq=freq),
    ),
    _kind("pandas.Timestamp", lambda cell: {"text": cell.isoformat()}, lambda pd, text: pd.Timestamp(text)),
    _kind("pandas.Timedelta", lambda cell: {"value": cell.asm8}, lambda pd, value: pd.Timedelta(value)),
    _kind("pandas.NAType", lambda _: {}, lambda pd: pd.NA),
    _kind("pandas.NaTType", lambda _: {}, lambda pd: pd.NaT),
]
