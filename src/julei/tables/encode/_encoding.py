"""Turn a table into a matrix in which the metric is a fair measure, and new rows into the same."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from julei._messages import InputError, Message, quote_some
from julei.tables.columns._columns import Column
from julei.tables.columns._names import names_like
from julei.tables.columns._table import Table
from julei.tables.encode._column_encoder import ColumnEncoder
from julei.tables.encode._imputer import Imputer
from julei.tables.vectors._sentences import SentenceModel

MAX_VALUES = 500_000_000


@dataclass(frozen=True)
class Encoding:
    """All that was fitted to a table's columns, as plain data. Saved models hold these fields for good."""

    encoders: list[ColumnEncoder]  # in the order of the matrix
    scale: str
    n_columns: int  # of the table that was fitted, used or not
    has_names: bool  # whether that table had names of its own
    dtype: str = "float64"
    imputer: Imputer | None = None  # without one, a missing number is what its scaling makes it
    is_transposed: bool = False  # whether the rows were the columns of their file, as new ones then are

    @property
    def column_names(self) -> list[str]:
        """The columns that new rows must have."""
        return list(dict.fromkeys(encoder.name for encoder in self.encoders))

    @property
    def text_columns(self) -> list[str]:
        """The columns to read as text, so that 007 stays what it was."""
        return [
            e.name for e in self.encoders if e.kind in ("rank", "text") or (e.levels and e.levels.is_text)
        ]

    @property
    def has_vectors(self) -> bool:
        """Whether some column holds texts or vectors, whose encoded columns share one unit."""
        return any(encoder.vectors is not None for encoder in self.encoders)

    @property
    def feature_names(self) -> list[str]:
        """A name for each column of the matrix."""
        return [encoder.name + suffix for encoder in self.encoders for suffix in encoder.suffixes]

    @property
    def owners(self) -> NDArray[Any]:
        """The table's column that each of the matrix's comes from."""
        return np.array([encoder.name for encoder in self.encoders for _ in encoder.suffixes], object)

    def with_sentence_models(self, change: Callable[[SentenceModel], SentenceModel]) -> "Encoding":
        encoders = [
            replace(each, vectors=change(each.vectors)) if isinstance(each.vectors, SentenceModel) else each
            for each in self.encoders
        ]
        return replace(self, encoders=encoders)

    def apply(self, table: Table, rows: NDArray[np.intp] | None = None) -> NDArray[Any]:
        """Return a row of numbers for each of a table's, or for those of some rising indices."""
        matrix = self.with_holes(table, rows)
        self.fill(matrix)
        return matrix

    def fill(self, matrix: NDArray[Any]) -> NDArray[np.bool_] | None:
        """Estimate a matrix's missing numbers in place, and return a mask of them if there are any."""
        if self.imputer is None or not (is_missing := np.asarray(np.isnan(matrix))).any():
            return None
        self.imputer.fill(matrix, is_missing)
        return is_missing

    def with_holes(self, table: Table, rows: NDArray[np.intp] | None = None) -> NDArray[Any]:
        """Return the rows of `apply`, with NaN for the numbers that it estimates."""
        columns, n_features = self.read_columns(table), len(self.feature_names)
        n_rows = len(table if rows is None else rows)
        check_size(n_rows, n_features)
        matrix = np.zeros((n_rows, n_features), self.dtype)
        for encoder, block in self.blocks(matrix):
            column = columns[encoder.name]
            encoder.encode(column if rows is None or n_rows == len(table) else column.take(rows), block)
        return matrix

    def warnings_for(self, table: Table) -> list[Message]:
        """Return a warning for each way in which new rows differ from those that were fitted."""
        columns = self.read_columns(table)
        return [warning for each in self.encoders for warning in each.warnings_for(columns[each.name])]

    def reading_warnings(self, table: Table) -> list[Message]:
        """Return the warnings from reading new rows, but for those about columns, which the model reads itself."""
        return [warning for warning in table._warnings if "columns" not in warning.facts]

    def decode(self, matrix: ArrayLike) -> dict[str, NDArray[Any]]:
        """Return each column of some encoded rows: floats in its own unit, or the likeliest levels and None."""
        try:
            rows, n_features = np.array(matrix, np.float64), len(self.feature_names)
        except OverflowError:
            raise InputError("The encoded rows hold a number that is too large for float64.") from None
        if rows.ndim != 2 or rows.shape[1] != n_features:
            text = "Encoded rows have {n_features} columns; got the shape {shape}."
            raise InputError(text, n_features=n_features, shape=rows.shape)
        columns: dict[str, NDArray[Any]] = {}
        for encoder, block in self.blocks(rows):
            cells = encoder.decode(block)
            if encoder.kind == "marker":  # which follows its number
                cells = np.where(cells, float(encoder.marker or 0), columns[encoder.name])
            columns[encoder.name] = cells
        return columns

    def read_columns(self, table: Table) -> dict[str, Column]:
        """Return a table's column for each of `column_names`, read as the fitted one was."""
        columns = self.find_columns(table)
        first = {encoder.name: encoder for encoder in self.encoders[::-1]}  # a marker follows its number
        return {name: encoder.read(columns[name]) for name, encoder in first.items()}

    def find_columns(self, table: Table) -> dict[str, Column]:
        """Return a table's column for each of `column_names`: by name, or by position where a side has none."""
        names, width = table._by_name, table.shape[1]
        found = {name: names_like(names, name) for name in self.column_names}
        lacking = [name for name, alike in found.items() if len(alike) != 1]
        if table._has_names and not lacking:
            return {name: table._by_name[alike[0]] for name, alike in found.items()}
        if table._has_names and self.has_names:
            text = "The rows lack {lacking}, which the model was fitted with."
            raise InputError(text, lacking=quote_some(lacking, 10))
        positions = {encoder.name: encoder.position for encoder in self.encoders}
        if width == self.n_columns:
            return {name: table._columns[position] for name, position in positions.items()}
        if width == len(positions):
            return dict(zip(sorted(positions, key=positions.__getitem__), table._columns, strict=True))
        text = "Without names, columns are matched by position; the model was fitted with {n}, and these rows have {m}."
        raise InputError(text, n=self.n_columns, m=width)

    def blocks(self, matrix: NDArray[Any]) -> Iterator[tuple[ColumnEncoder, NDArray[Any]]]:
        """Yield each column's encoder with a view of its columns."""
        ends: Sequence[int] = np.cumsum([len(encoder.suffixes) for encoder in self.encoders]).tolist()
        return zip(self.encoders, np.split(matrix, ends[:-1], axis=1), strict=True)


def check_size(n_rows: int, n_features: int) -> None:
    if n_rows * n_features > MAX_VALUES:
        text = "{n_rows} rows of {width} encoded columns are more than the limit of {limit} values; use {--ignore}."
        raise InputError(text, n_rows=n_rows, width=n_features, limit=MAX_VALUES)
