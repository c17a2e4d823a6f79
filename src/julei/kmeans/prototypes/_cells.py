"""Turn a table's cells into the numbers and codes of k-prototypes, and its prototypes back into cells."""

from numbers import Real
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.distances._schema import CellTable, Schema, open_cells
from julei.kmeans.prototypes._rows import MixedCells

_MIN_VALUE, _MAX_VALUE = 2.0**-450, 2.0**480  # between these, sums of squared differences stay in float64


def numbers_first(schema: Schema) -> Schema:
    """Return the schema in a prototype's order: the numbers and ranks, and then the unordered categories."""
    return schema._replace(attributes=tuple(sorted(schema.attributes, key=lambda each: not each.is_ordered)))


def encode_rows(schema: Schema, table: CellTable) -> MixedCells:
    """Return the cells. Categories that the schema lacks get codes of their own."""
    columns = schema.encode(table).T
    n_numbers = sum(attribute.is_ordered for attribute in schema.attributes)
    numbers, codes = np.ascontiguousarray(columns[:n_numbers].T), columns[n_numbers:]
    magnitude = np.fmax.reduce(np.abs(numbers), None, initial=0)
    if magnitude and not _MIN_VALUE <= magnitude <= _MAX_VALUE:
        raise ValueError(
            f"{table.name} has numbers near {magnitude:.0e}, whose squares leave float64. Rescale it."
        )
    for attribute in schema.attributes[n_numbers:]:
        _refuse_odd_numbers(schema.align(table), attribute.position, schema.title(attribute.position))
    return MixedCells(numbers, np.fmax(codes + 1, 0).T.astype(np.int32, "C"))


def _refuse_odd_numbers(table: CellTable, position: int, title: Any) -> None:
    cells, indices = table.distinct(position)
    for index, cell in enumerate(cells):
        if isinstance(cell, complex) or (isinstance(cell, float | np.floating) and np.isinf(cell)):
            fault = "Complex data not supported" if isinstance(cell, complex) else "Infinity is no category"
            where = f"row {np.argmax(indices == index)}, column {title!r} of {table.name}"
            raise ValueError(f"{fault}: {where} holds {cell}. Make it text, or a missing cell.")


def encode_start(schema: Schema, init: Any, k: int) -> MixedCells:
    """Return the prototypes that `init` gives: as a frame, in a prototype's order, or as [numbers, categories]."""
    if isinstance(init, list | tuple) and [getattr(part, "ndim", 0) for part in init] == [2, 2]:
        parts = [open_cells(part, "init").columns for part in init if part.shape[1]]
        table = CellTable("init", None, [column for part in parts for column in part])
    else:
        try:
            table = open_cells(init, "init")
        except ValueError as error:
            raise ValueError(f"init must name a start or be a table of prototypes. {error}") from None
    if {(len(column), len(table.columns)) for column in table.columns} != {(k, schema.n_columns)}:
        raise ValueError(f"init must have {k} rows, one for each cluster, and {schema.n_columns} columns.")
    if table.names is None or schema.names is None:
        order = np.argsort([attribute.position for attribute in schema.attributes])
        table = CellTable("init", schema.names, [table.columns[index] for index in order])
    for known, found in zip(schema.attributes, schema.including([table]).attributes, strict=True):
        if known.levels and found.levels and (unseen := found.levels.names[len(known.levels.names) :]):
            title = schema.title(known.position)
            raise ValueError(
                f"init has {unseen[0]!r} for the column {title!r}; give a category that X has there."
            )
    return encode_rows(schema, table)


def decode_prototypes(prototypes: Floats, schema: Schema, table: CellTable, cells: MixedCells) -> Array:
    """Return the prototypes with each mode as the table has it. The array holds objects unless all are numbers."""
    result, n_numbers = prototypes.astype(object), cells.numbers.shape[1]
    for modes, attribute, codes in zip(
        result.T[n_numbers:], schema.attributes[n_numbers:], cells.codes.T, strict=True
    ):
        distinct = table.distinct(attribute.position)
        distinct_codes = np.zeros(len(distinct.cells), np.int32)
        distinct_codes[distinct.indices] = codes
        # Of several spellings of a category, the first is kept.
        cell_of = dict(zip(distinct_codes.tolist()[::-1], distinct.cells[::-1], strict=True))
        for j, mode in enumerate(modes):
            modes[j] = cell_of.get(mode)
    kinds = set(map(type, result.flat))
    return (
        np.array(result.tolist())
        if bool not in kinds and all(issubclass(each, Real) for each in kinds)
        else result
    )
