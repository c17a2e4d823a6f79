"""What each column means to Gower and MinkovDM, and its cells as numbers. `julei.tables` types the columns."""

import datetime
from collections.abc import Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, NamedTuple

import narwhals as nw
import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats
from julei._backends.checks import Checked
from julei._backends.dask_input import refuse_dask
from julei._messages import Message, warn
from julei.distances._catalog import column_weights
from julei.distances._data import dense
from julei.distances._embeddings import MAX_EXPONENT
from julei.tables.columns._categories import spellings_of, text_column
from julei.tables.columns._columns import MISSING, CellFormat, Column, NumberColumn
from julei.tables.columns._decimal import refuse_undecided
from julei.tables.columns._formats import listed
from julei.tables.columns._frames import cell_list, declared_order, read_cells, split_table, write_cell
from julei.tables.columns._levels import UNSEEN, Levels
from julei.tables.columns._parse import parse_columns
from julei.tables.encode._column_encoder import ColumnEncoder, numbers_of, word_warnings

_TIMES = (datetime.date, datetime.timedelta, np.datetime64, np.timedelta64)
_EPOCH = datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC)
# This tells a value from a level of text that is spelled alike: 1 from "1", None from "".
_NOT_TEXT = " (not text)"


class DistinctCells(NamedTuple):
    """Row i of a column holds `cells[indices[i]]`, so that a repeated cell is looked at once."""

    cells: list[Any]
    indices: Array


def _distinct_cells(source: Any) -> DistinctCells:
    """Gather equal cells, the commonest text first. Numbers of several types stay apart, since True equals 1."""
    if isinstance(source, nw.Series) and source.dtype in (nw.Int64, nw.Float64) and not source.null_count():
        source = source.to_numpy()
    if isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        ordered = np.sort(source := np.ascontiguousarray(source))
        values = np.unique(ordered[np.append(True, ordered[1:] != ordered[:-1])])  # which leaves one NaN
        return DistinctCells(values.tolist(), values.searchsorted(source))
    cells = cell_list(source)
    is_text = isinstance(source, np.ndarray) and source.dtype.kind == "U"
    kinds = set() if is_text else set(map(type, cells)) - {str, type(None)}
    if kinds not in (set(), {bool}, {int}, {float}):
        return DistinctCells(cells, np.arange(len(cells)))
    spellings = spellings_of(cells)
    order = np.argsort(-spellings.counts, kind="stable")
    return DistinctCells([spellings.texts[i] for i in order], order.argsort()[spellings.codes])


@dataclass(frozen=True)
class CellTable:
    """A table's columns, as series or arrays that haven't been typed yet."""

    name: str  # for messages, such as "X"
    names: list[Any] | None  # of a frame's columns
    columns: list[Any]
    _distinct: dict[int, DistinctCells] = field(default_factory=dict, init=False)

    def distinct(self, position: int) -> DistinctCells:
        if position not in self._distinct:
            self._distinct[position] = _distinct_cells(self.columns[position])
        return self._distinct[position]


def open_cells(table: Any, name: str) -> CellTable:
    refuse_dask(table, name)
    names, columns = split_table(dense(Checked(table, 0.0)).X if sparse.issparse(table) else table)
    return CellTable(name, None if isinstance(columns[0], np.ndarray) else names, columns)


class Attribute(NamedTuple):
    """A column of positive weight. A number has no `levels`, and an ordered category's are in order."""

    position: int
    weight: float
    is_ordered: bool
    levels: Levels | None
    format: CellFormat | None = None  # of numbers that were fitted as text

    def including(self, tables: Iterable[CellTable]) -> "Attribute":
        """Return the attribute with a level for each unordered category in some aligned tables."""
        if self.is_ordered or (levels := self.levels) is None:
            return self
        for table in tables:
            cells = table.distinct(self.position).cells
            levels = replace(levels, names=levels.names + level_codes(levels, cells)[1])
        return self._replace(levels=levels)


def level_codes(levels: Levels, cells: list[Any]) -> tuple[Array, list[str]]:
    """Return each cell's index among the levels or `MISSING`, and the unseen levels, which get the next indices.

    A cell that is spelled exactly as a level is that level, even if it is NA.
    """
    is_text = set(map(type, cells)) == {str}
    spellings = spellings_of(cells if is_text else list(map(write_cell, cells)))
    known = {"": MISSING, _NOT_TEXT: MISSING} | numbered(levels.names)
    codes = np.array([known.get(text, UNSEEN) for text in spellings.texts])[spellings.codes]
    others = np.array([known.get(text + _NOT_TEXT, UNSEEN) for text in spellings.texts])[spellings.codes]
    for row in () if is_text else np.flatnonzero((others != UNSEEN) & (others != codes)):
        codes[row] = codes[row] if isinstance(cells[row], str) else others[row]
    if UNSEEN not in codes:
        return codes, []
    column = text_column("", spellings, [])
    codes = np.where(codes == UNSEEN, Levels(levels.names, is_text=True).codes_of(column), codes)
    unseen = column.take(rows := np.flatnonzero(codes == UNSEEN))
    codes[rows] = len(levels.names) + unseen.codes
    return codes, list(unseen.levels)


def levels_of(cells: list[Any]) -> Levels:
    """Return distinct values of any type as levels. Unless all are text, a file's numbers match them by value."""
    texts = {cell for cell in cells if isinstance(cell, str)}
    twins = (not isinstance(cell, str) and write_cell(cell) in texts for cell in cells)
    names = [write_cell(cell) + _NOT_TEXT * is_twin for cell, is_twin in zip(cells, twins, strict=True)]
    return Levels(names, len(texts) == len(cells))


class Schema(NamedTuple):
    """The columns that a metric was fitted to, and the meaning of those that count."""

    owner: str  # for messages
    names: list[Any] | None
    n_columns: int
    attributes: tuple[Attribute, ...] = ()

    def position(self, column: Any, argument: str) -> int:
        """Return where a column is, given its name or, unless columns are named by numbers, its position."""
        names = self.names or []
        if not isinstance(column, bool | np.bool_):
            if column in names:
                return names.index(column)
            by_position = isinstance(column, Integral) and not any(isinstance(n, Integral) for n in names)
            if by_position and -self.n_columns <= column < self.n_columns:
                return int(column) % self.n_columns
        known = f"the columns are {_quoted(names)}" if names else f"use 0 to {self.n_columns - 1}"
        raise ValueError(f"{argument} names the column {column!r}, which the table lacks; {known}.")

    def positions(self, columns: Any, argument: str) -> set[int]:
        """Return where some columns are, given a list or a mask of them."""
        columns = listed(columns)
        if len(columns) == self.n_columns and all(isinstance(column, bool | np.bool_) for column in columns):
            return set(np.flatnonzero(columns).tolist())
        return {self.position(column, argument) for column in columns}

    def align(self, table: CellTable) -> CellTable:
        """Return a table with its columns in this order: by name if both have names."""
        if self.names is None or table.names in (None, self.names):
            if len(table.columns) != self.n_columns:
                raise ValueError(
                    f"{table.name} has {len(table.columns)} features, but {self.owner} is expecting "
                    f"{self.n_columns} features as input."
                )
            return table
        found, fitted = numbered(table.names), numbered(self.names)
        lacking, extra = [n for n in fitted if n not in found], [n for n in found if n not in fitted]
        if lacking or extra:
            fault = f"lacks {_quoted(lacking)}" if lacking else f"also has {_quoted(extra)}"
            raise ValueError(f"{table.name} must have the columns {self.owner} was fitted to, but {fault}.")
        return CellTable(table.name, self.names, [table.columns[found[name]] for name in fitted])

    def including(self, tables: Sequence[CellTable]) -> "Schema":
        """Return the schema with a level for each unordered category in some tables."""
        tables = [self.align(table) for table in tables]
        return self._replace(attributes=tuple(attribute.including(tables) for attribute in self.attributes))

    def encode(self, table: CellTable) -> Floats:
        """Return a column for each attribute: numbers, ranks or codes, and NaN for a missing cell."""
        table = self.align(table)
        positions = [attribute.position for attribute in self.attributes if attribute.levels is None]
        numbers = dict(zip(positions, self.typed(table, positions, []), strict=True))
        result = np.empty((len(self.attributes), len(table.columns[0])))
        for values, attribute in zip(result, self.attributes, strict=True):
            where = f"column {self.title(attribute.position)!r} of {table.name}"
            if attribute.levels is None:
                values[:] = _numbers(numbers[attribute.position], attribute.format, where)
                continue
            cells, indices = table.distinct(attribute.position)
            codes, unseen = level_codes(attribute.levels, cells)
            if unseen and attribute.is_ordered:
                row = np.argmax(codes[indices] >= len(attribute.levels.names))
                raise ValueError(
                    f"Row {row}, {where} holds {cells[indices[row]]!r}, which has no rank. "
                    "List all the column's levels, in order, in ordinal=."
                )
            values[:] = np.where(codes == MISSING, np.nan, codes)[indices]
        return result.T

    def typed(self, table: CellTable, positions: list[int], warnings: list[Message]) -> list[Column]:
        """Return some columns as `TableEncoder` types them, except that times are numbers of seconds."""
        sources = ((str(self.title(i)), _in_seconds(table.columns[i])) for i in positions)
        cells = (read_cells(name, source, False, warnings) for name, source in sources)
        return parse_columns(cells, (), ",", warnings)

    def title(self, position: int) -> Any:
        return position if self.names is None else self.names[position]


def _numbers(column: Column, format: CellFormat | None, where: str) -> Floats:
    column = ColumnEncoder(column.name, 0, "number", format=format).read(column)
    assert isinstance(column, NumberColumn)
    if (beyond := np.abs(column.values) >= 2.0**MAX_EXPONENT).any():
        raise ValueError(
            f"The number in row {beyond.argmax()}, {where} is {column.values[beyond.argmax()]}; distances overflow "
            f"at infinity and above {2.0**MAX_EXPONENT:.0e}. Make it a missing cell, or rescale the column."
        )
    values = numbers_of(column)
    warn(word_warnings(column))
    return values


def _in_seconds(source: Any) -> Any:
    """Return a series or an array with its times in seconds."""
    if isinstance(source, nw.Series):
        if source.dtype not in (nw.Date, nw.Datetime, nw.Duration, nw.Object):
            return source
        source = source.to_numpy()
    if source.dtype.kind == "O" and any(issubclass(kind, _TIMES) for kind in set(map(type, source))):
        return np.fromiter((_seconds(x) if isinstance(x, _TIMES) and x == x else x for x in source), object)
    return _seconds(source) if source.dtype.kind in "mM" else source


def _seconds(time: Any) -> Any:
    """Return a duration in seconds, or a moment in seconds since 1970. One without a zone is in UTC."""
    if isinstance(time, datetime.datetime):
        time = (time if time.tzinfo else time.replace(tzinfo=datetime.UTC)) - _EPOCH
    elif isinstance(time, datetime.date):
        time = time - _EPOCH.date()
    if isinstance(time, datetime.timedelta):
        return time.total_seconds()
    return (time - np.datetime64(0, "s") if time.dtype.kind == "M" else time) / np.timedelta64(1, "s")


def numbered(values: Iterable[Any]) -> dict[Any, int]:
    """Return the index of each value."""
    return {value: index for index, value in enumerate(values)}


def infer_schema(
    owner: str, tables: Sequence[CellTable], weights: Any, categorical: Any, ordinal: Any
) -> Schema:
    """Decide each column's meaning from the arguments, or else from its type and cells in all the tables."""
    schema = Schema(owner, tables[0].names, len(tables[0].columns))
    tables = [schema.align(table) for table in tables]
    unordered, ranks = schema.positions(categorical, "categorical"), _ordinal(schema, ordinal)
    if both := unordered & ranks.keys():
        name = schema.title(min(both))
        raise ValueError(f"The column {name!r} is in both categorical and ordinal; keep it in one.")
    used = {i: weight for i, weight in enumerate(_weights(schema, weights).tolist()) if weight > 0}
    sources = {position: [table.columns[position] for table in tables] for position in used}
    for position in used.keys() - unordered - ranks.keys():
        if order := next(filter(None, map(declared_order, sources[position])), None):
            ranks[position] = levels_of(order)
        elif any(isinstance(source.dtype, nw.Categorical) for source in sources[position]):
            unordered.add(position)
    formats = dict(_number_formats(schema, tables, sorted(used.keys() - unordered - ranks.keys())))

    def attribute(position: int, weight: float) -> Attribute:
        if position in ranks or position in formats:
            return Attribute(position, weight, True, ranks.get(position), formats.get(position))
        is_text = any(isinstance(cell, str) for cell in tables[0].distinct(position).cells)
        return Attribute(position, weight, False, Levels([], is_text)).including(tables)

    return schema._replace(attributes=tuple(map(attribute, used, used.values())))


def _number_formats(
    schema: Schema, tables: Sequence[CellTable], positions: list[int]
) -> Iterator[tuple[int, CellFormat]]:
    """Yield the position and format of each column that holds numbers in some table, for the first table last."""
    warnings: list[Message] = []
    for table in tables[::-1]:
        for position, column in zip(positions, schema.typed(table, positions, warnings), strict=True):
            is_numeric = isinstance(column, NumberColumn) and not column.missing.all()
            if is_numeric and not _holds_codes(table.columns[position]):
                refuse_undecided(column)
                yield position, column.format
    warn(warning for warning in warnings if warning.code != "text_as_missing")  # `encode` gives that one


def _holds_codes(source: Any) -> bool:
    """Return whether a column is text of digits alone, as postcodes are. NumPy's strings may have been numbers."""
    if source.dtype.kind not in "OT" if isinstance(source, np.ndarray) else source.dtype.is_numeric():
        return False
    return all(x.isdecimal() if isinstance(x, str) else not write_cell(x) for x in cell_list(source))


def _weights(schema: Schema, weights: Any) -> Floats:
    if weights is None or hasattr(weights, "items"):
        named = () if weights is None else weights.items()
        given = {schema.position(column, "weights"): weight for column, weight in named}
        weights = [given.get(position, 1) for position in range(schema.n_columns)]
    return column_weights(weights, schema.n_columns, "weights")


def _ordinal(schema: Schema, ordinal: Any) -> dict[int, Levels]:
    if ordinal is not None and not isinstance(ordinal, Mapping):
        raise ValueError(f"ordinal must be a dict from columns to their levels in order; got {ordinal!r}.")
    ranks = {}
    for column, levels in (ordinal or {}).items():
        is_list = np.iterable(levels) and not isinstance(levels, str | bytes | AbstractSet | Mapping)
        ranked = list(levels) if is_list else []
        if not 0 < len(ranked) == len(set(ranked)):
            raise ValueError(f"ordinal must list each level of {column!r} once, in order; got {levels!r}.")
        ranks[schema.position(column, "ordinal")] = levels_of(ranked)
    return ranks


def _quoted(names: Sequence[Any]) -> str:
    return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
