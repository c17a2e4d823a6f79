"""A table as typed columns, whatever it was read from."""

import copy
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, quote, sentences
from julei.tables.columns._columns import Column, NumberColumn
from julei.tables.columns._names import expand_names, find_name

_MAX_SHOWN = 12  # columns, in the repr


class Table:
    """Named columns of one length, as `read_table` returns them. `analyze` and `TableEncoder` take it as it is.

    ``table[name]`` is a new array: of floats with NaN for a missing cell, or of text with None. ``len(table)`` counts
    the rows, and iterating gives the columns' names.

    Attributes
    ----------
    columns : list of str
        The names, no two alike.
    shape : (int, int)
        The numbers of rows and of columns.
    warnings : list of str
        Whatever was skipped or guessed in reading the file.

    See Also
    --------
    read_table : Read a table from a file.

    Examples
    --------
    >>> from julei import read_table
    >>> read_table("examples/penguins.csv")["species"][0]
    'Adelie'
    """

    def __init__(
        self,
        columns: list[Column],
        warnings: list[Message],
        *,
        has_names: bool = True,
        is_array: bool = False,
        data_rows: NDArray[np.intp] | None = None,
    ) -> None:
        self._columns = columns
        self._by_name = {column.name: column for column in columns}
        self._has_names = has_names  # of its own, and not column1, column2 and so on
        self._is_array = is_array  # an array of numbers, all of them measurements
        self._warnings = warnings
        self._data_rows = data_rows  # each row's index in its file, where that has rows which the table lacks

    @property
    def warnings(self) -> list[str]:
        return sentences(self._warnings, "python")

    @property
    def columns(self) -> list[str]:
        return list(self._by_name)

    @property
    def shape(self) -> tuple[int, int]:
        return len(self), len(self._columns)

    def __len__(self) -> int:
        first = self._columns[0]
        return len(first.values if isinstance(first, NumberColumn) else first.codes)

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_name)

    def __getitem__(self, name: str) -> NDArray[Any]:
        column = self._by_name[name]
        if isinstance(column, NumberColumn):
            return column.values.copy()
        return np.array([*column.levels, None], object)[column.codes]

    def __repr__(self) -> str:
        shown = [
            f"{quote(column.name)} ({'numbers' if isinstance(column, NumberColumn) else 'text'})"
            for column in self._columns[:_MAX_SHOWN]
        ]
        more = ", ..." * (len(self._columns) > _MAX_SHOWN)
        return f"<Table of {len(self):,} rows and {len(self._columns):,} columns: {', '.join(shown)}{more}>"

    def to_dict(self) -> dict[str, NDArray[Any]]:
        """Return each column's array under its name."""
        return {name: self[name] for name in self}

    def to_pandas(self) -> Any:
        """Return a pandas DataFrame. pandas must be installed."""
        return import_module("pandas").DataFrame(self.to_dict())

    def to_polars(self) -> Any:
        """Return a Polars DataFrame, with nulls for the missing cells. Polars must be installed."""
        cells = {name: list(each) if each.dtype == object else each for name, each in self.to_dict().items()}
        return import_module("polars").DataFrame(cells, nan_to_null=True)

    def _with(self, columns: list[Column], warnings: list[Message]) -> "Table":
        """Return the same rows, read in another way."""
        table = copy.copy(self)
        table._columns, table._warnings = columns, warnings
        table._by_name = {column.name: column for column in columns}
        return table

    def _in_file(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return some rows' indices among the file's data rows, which are the rows of `--out`."""
        return rows if self._data_rows is None else self._data_rows[rows]

    @contextmanager
    def _rows_as_in_file(self) -> Iterator[None]:
        """Make a mistake that is found within the block name the file's data row, and not the table's."""
        try:
            yield
        except InputError as mistake:
            if (rows := self._data_rows) is not None:
                mistake.message = mistake.message.renumbered(lambda row: int(rows[row - 1]) + 1)
            raise

    def find_all(self, listed: Iterable[str], option: str) -> list[Column]:
        """Return the columns that an option lists, by their names or as ranges such as A1:O5."""
        names = self.columns
        spelled = ([each] if each in self._by_name else expand_names(names, each) for each in listed)
        return [self.find(name, option) for each in spelled for name in each]

    def find(self, name: str, option: str) -> Column:
        """Return the column that an option names."""
        return self._by_name.get(name) or self._by_name[find_name(self.columns, name, option)]
