"""What each column of a mixed table means, and its cells as numbers."""

from collections.abc import Iterable, Mapping, Sequence
from collections.abc import Set as AbstractSet
from itertools import chain
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei.distances._catalog import column_weights
from julei.distances._cells import CellTable, Column


class Attribute(NamedTuple):
    """A column of positive weight. A number has no `codes`, and an ordered category's are its ranks."""

    position: int
    weight: float
    is_ordered: bool
    codes: Mapping[Any, int] | None

    def including(self, columns: Iterable[Column]) -> "Attribute":
        """Return the attribute with a code for each unordered category in some columns."""
        if self.is_ordered:
            return self
        return self._replace(codes=numbered(chain(self.codes or (), *map(Column.categories, columns))))

    def encode(self, column: Column) -> Any:
        """Unseen unordered categories get the next codes, so they differ from each other too."""
        if self.codes is None:
            return column.numbers()
        cells = column.categories()
        codes = self.codes if self.is_ordered else numbered(chain(self.codes, cells))
        try:
            return np.fromiter(map(codes.__getitem__, cells), np.float64, len(cells))
        except KeyError as error:
            raise ValueError(
                f"{column.describe(cells.index(error.args[0]))}, which has no rank. "
                "List all the column's levels, in order, in ordinal=."
            ) from None


class Schema(NamedTuple):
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
        known = f"the columns are {_listed(names)}" if names else f"use 0 to {self.n_columns - 1}"
        raise ValueError(f"{argument} names the column {column!r}, which the table lacks; {known}.")

    def align(self, table: CellTable) -> CellTable:
        """Return a table with its columns in this order: by name if both have names."""
        if self.names is None or table.names is None:
            if table.shape[1] != self.n_columns:
                raise ValueError(
                    f"{table.name} has {table.shape[1]} features, but {self.owner} is expecting "
                    f"{self.n_columns} features as input."
                )
            return table
        found, fitted = numbered(table.names), numbered(self.names)
        lacking, extra = [n for n in fitted if n not in found], [n for n in found if n not in fitted]
        if lacking or extra:
            fault = f"lacks {_listed(lacking)}" if lacking else f"also has {_listed(extra)}"
            raise ValueError(
                f"{table.name} must have the columns that {self.owner} was fitted to, but {fault}."
            )
        order = [found[name] for name in fitted]
        return table._replace(names=self.names, column=lambda position: table.column(order[position]))

    def including(self, tables: Sequence[CellTable]) -> "Schema":
        """Return the schema with a code for each unordered category in some tables."""
        tables = [self.align(table) for table in tables]
        attributes = (a.including(table.column(a.position) for table in tables) for a in self.attributes)
        return self._replace(attributes=tuple(attributes))

    def encode(self, table: CellTable) -> Floats:
        """Return a column for each attribute: numbers, ranks or codes, and NaN for a missing cell."""
        table = self.align(table)
        result = np.full((len(self.attributes), table.shape[0]), np.nan)
        for values, attribute in zip(result, self.attributes, strict=True):
            column = table.column(attribute.position)
            values[column.rows] = attribute.encode(column)
        return result.T

    def title(self, attribute: Attribute) -> Any:
        return attribute.position if self.names is None else self.names[attribute.position]


def numbered(values: Iterable[Any]) -> dict[Any, int]:
    """Number the distinct values in the order in which they come."""
    return {value: number for number, value in enumerate(dict.fromkeys(values))}


def infer_schema(
    owner: str, tables: Sequence[CellTable], weights: Any, categorical: Any, ordinal: Any
) -> Schema:
    """Decide each column's meaning from the arguments, or else from its type and cells in all the tables."""
    schema = Schema(owner, tables[0].names, tables[0].shape[1])
    tables = [schema.align(table) for table in tables]
    unordered, ranks = _categorical(schema, categorical), _ordinal(schema, ordinal)

    def attribute(position: int, weight: float) -> Attribute:
        if position in ranks:
            found = Attribute(position, weight, True, ranks[position])
            if position in unordered:
                raise ValueError(
                    f"The column {schema.title(found)!r} is in both categorical and ordinal; keep it in one."
                )
            return found
        columns = [table.column(position) for table in tables]
        if position not in unordered:
            if orders := [column.levels for column in columns if column.levels is not None]:
                return Attribute(position, weight, True, numbered(orders[0]))
            if not any(column.is_categorical for column in columns) and any(map(Column.has_numbers, columns)):
                return Attribute(position, weight, True, None)
        return Attribute(position, weight, False, {}).including(columns)

    weighted = enumerate(_weights(schema, weights).tolist())
    return schema._replace(attributes=tuple(attribute(*column) for column in weighted if column[1] > 0))


def _weights(schema: Schema, weights: Any) -> Floats:
    if weights is None or hasattr(weights, "items"):
        named = () if weights is None else weights.items()
        given = {schema.position(column, "weights"): weight for column, weight in named}
        weights = [given.get(position, 1) for position in range(schema.n_columns)]
    return column_weights(weights, schema.n_columns, "weights")


def _categorical(schema: Schema, categorical: Any) -> set[int]:
    if categorical is None:
        return set()
    columns = list(categorical) if _is_collection(categorical) else [categorical]
    if len(columns) == schema.n_columns and all(isinstance(column, bool | np.bool_) for column in columns):
        return set(np.flatnonzero(columns).tolist())
    return {schema.position(column, "categorical") for column in columns}


def _ordinal(schema: Schema, ordinal: Any) -> dict[int, dict[Any, int]]:
    if ordinal is not None and not isinstance(ordinal, Mapping):
        raise ValueError(f"ordinal must be a dict from columns to their levels in order; got {ordinal!r}.")
    ranks = {}
    for column, levels in (ordinal or {}).items():
        listed = (
            list(levels) if _is_collection(levels) and not isinstance(levels, AbstractSet | Mapping) else []
        )
        if not 0 < len(listed) == len(set(listed)):
            raise ValueError(f"ordinal must list each level of {column!r} once, in order; got {levels!r}.")
        ranks[schema.position(column, "ordinal")] = numbered(listed)
    return ranks


def _is_collection(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes)


def _listed(names: Sequence[Any]) -> str:
    return ", ".join(map(repr, names[:12])) + (f" and {len(names) - 12} more" if len(names) > 12 else "")
