"""Reading frames, arrays and lists of rows, one column of any type at a time."""

import datetime
from collections.abc import Callable, Sequence
from decimal import Decimal
from numbers import Real
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.checks import Checked
from julei._backends.dask_input import refuse_dask
from julei.distances._data import dense
from julei.distances._embeddings import MAX_EXPONENT

_NUMBERS = (Real, Decimal, np.bool_)
_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)


class Column(NamedTuple):
    """The cells of a column that aren't missing."""

    title: str  # for messages: "column 'age' of X"
    values: Array
    rows: Array  # of the values
    is_categorical: bool = False  # by its type
    levels: Sequence[Any] | None = None  # if its type orders them

    def has_numbers(self) -> bool:
        """Whether any cell is a number or a time. Booleans are categories."""
        kind = self.values.dtype.kind
        if kind == "O":
            kinds = set(map(type, self.values)) - {bool, np.bool_}
            return any(issubclass(kind, _NUMBERS + _TIMES) for kind in kinds)
        if kind == "U" and len(self.values) and all(map(_spells_number, self.values)):
            raise ValueError(
                f"Every cell in {self.title} is a number stored as text, as NumPy stores numbers beside text. "
                "Pass a frame or an array with dtype=object, or name the column in categorical=."
            )
        return kind in "iufmM" and len(self.values) > 0

    def numbers(self) -> Floats:
        """Return the values as numbers, with times in seconds."""
        values = self.values
        if values.dtype.kind in "mM":
            values = _seconds(values)
        elif values.dtype.kind not in "biuf":
            kinds = set(map(type, values))
            if others := {kind for kind in kinds if not issubclass(kind, _NUMBERS + _TIMES)}:
                raise ValueError(
                    f"{self.describe(next(i for i, cell in enumerate(values) if type(cell) in others))}, "
                    "among numbers. Write a missing cell as None or NaN, or name the column in categorical=."
                )
            if any(issubclass(kind, _TIMES) for kind in kinds):
                values = np.array([_seconds(cell) if isinstance(cell, _TIMES) else cell for cell in values])
        numbers = values.astype(np.float64)
        if (beyond := np.abs(numbers) >= 2.0**MAX_EXPONENT).any():
            raise ValueError(
                f"{self.describe(beyond.argmax())}; distances overflow at infinity and above "
                f"{2.0**MAX_EXPONENT:.0e}. Make it a missing cell, or divide the column by a constant."
            )
        return numbers

    def categories(self) -> list[Any]:
        """Return the values as Python's objects, which are equal whichever library held them."""
        values = self.values
        if values.dtype.kind in "mM" and np.datetime_data(values.dtype)[0] == "ns":  # would become integers
            values = values.astype(f"{values.dtype.kind}8[us]")
        return values.tolist()  # type: ignore[no-any-return]

    def describe(self, index: Any) -> str:
        cell = self._replace(values=self.values[index : index + 1]).categories()[0]
        return f"Row {self.rows[index]}, {self.title} holds {cell!r}"


class CellTable(NamedTuple):
    """A table whose columns are read when asked for."""

    name: str
    shape: tuple[int, int]
    names: list[Any] | None  # of a frame's columns
    column: Callable[[int], Column]


def open_table(table: Any, name: str) -> CellTable:
    refuse_dask(table, name)
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        shape, names = frame.shape, frame.columns

        def column(position: int) -> Column:
            return _from_series(frame.get_column(names[position]), f"column {names[position]!r} of {name}")
    else:
        cells = _as_array(dense(Checked(table, 0.0)).X if sparse.issparse(table) else table)
        shape, names = cells.shape, None

        def column(position: int) -> Column:
            return _from_array(cells[:, position], f"column {position} of {name}")

    # These two begin or end in scikit-learn's words, which its checks look for.
    if len(shape) != 2:
        raise ValueError(
            f"Reshape your data: {name} must be a frame, a two-dimensional array or a list of equally long rows; "
            f"got a {type(table).__name__} of shape {shape}."
        )
    if 0 in shape:
        lacking = "sample(s)" if shape[1] else "feature(s)"
        raise ValueError(f"Found 0 {lacking} (shape={shape}) while a minimum of 1 is required.")
    return CellTable(name, shape, names, column)


def open_column(values: Any, name: str, n_rows: int) -> Column:
    refuse_dask(values, name)
    series = nw.from_native(values, series_only=True, pass_through=True)
    is_series = isinstance(series, nw.Series)
    values = series if is_series else _as_array(values)
    if values.shape != (n_rows,):
        raise ValueError(f"{name} has shape {values.shape}; give one value for each of {n_rows} rows.")
    return _from_series(values, name) if is_series else _from_array(values, name)


def _as_array(cells: Any) -> Array:
    """Lists become objects, since NumPy would turn a number beside text into text."""
    if isinstance(cells, np.matrix):
        return np.asarray(cells)
    return np.asanyarray(cells, None if hasattr(cells, "__array__") else object)


def _from_series(series: "nw.Series[Any]", title: str) -> Column:
    # Nulls go first: beside them integers turn into floats, and Arrow's categories into wrong ones.
    rows = np.flatnonzero(~series.is_null().to_numpy())
    cells, dtype, levels = series.drop_nulls(), series.dtype, None
    # Polars would pad all text to the longest cell.
    column = _from_array(np.array(cells.to_list(), object) if dtype == nw.String else cells.to_numpy(), title)
    if isinstance(dtype, nw.Enum):
        levels = dtype.categories
    elif dtype == nw.Categorical and series.implementation.is_pyarrow() and nw.is_ordered_categorical(series):
        levels = series.to_arrow().dictionary.to_pylist()
    return column._replace(rows=rows[column.rows], is_categorical=dtype == nw.Categorical, levels=levels)


def _from_array(cells: Array, title: str) -> Column:
    values, missing = np.asarray(cells), np.ma.getmaskarray(cells)
    if values.ndim != 1 or values.dtype.kind in "cV":
        raise ValueError(f"Complex data not supported, nor nested: give {title} real numbers or categories.")
    if values.dtype.kind in "fmM":
        missing = missing | np.isnan(values)
    elif values.dtype.kind in "OT":
        values = values.astype(object, copy=False)
        try:
            blanks = set(filter(_is_missing, set(values)))
        except TypeError as error:
            raise ValueError(f"A cell in {title} is neither a number nor a category: {error}.") from None
        if blanks:
            missing = missing | np.fromiter(map(blanks.__contains__, values), bool, len(values))
    rows = np.flatnonzero(~missing)
    return Column(title, values[rows], rows)


def _is_missing(cell: Any) -> bool:
    same = cell == cell  # False for NaN and NaT; pandas' NA answers with itself
    return cell is None or (same is not True and same is not np.True_)


def _spells_number(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


def _seconds(time: Any) -> Any:
    """Return a duration in seconds, or a moment in seconds since 1970. One without a zone is in UTC."""
    if isinstance(time, datetime.datetime):
        time = (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(time, datetime.date):
        time = time - _EPOCH.date()
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    return (time - np.datetime64(0, "s") if time.dtype.kind == "M" else time) / np.timedelta64(1, "s")
