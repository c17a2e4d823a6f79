"""Type a table's columns as Gower does, and turn its cells into numbers and level indices, wherever it is."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from julei._backends.arrays import Floats
from julei._backends.checks import unpack_sparse_columns
from julei._backends.dataset import Implementations, backend_of
from julei.distances._schema import Attribute, CellTable, Schema, infer_schema, level_codes, open_cells
from julei.mixture.latent._model import ColumnKinds
from julei.tables.columns._spelling import read_number


def kinds_of(schema: Schema) -> ColumnKinds:
    categories = [each for each in schema.attributes if each.levels is not None]
    return ColumnKinds(
        np.array([each.position for each in schema.attributes if each.levels is None], np.intp),
        np.array([each.position for each in categories], np.intp),
        np.cumsum([0, *(len(each.levels.names) for each in categories if each.levels)], dtype=np.intp),
        np.array([each.is_ordered for each in categories], bool),
    )


def fit_cells(model: Any, X: Any) -> tuple[Schema, Any]:
    """Record X's columns in a model. Return their meanings under its arguments, and the cells as numbers."""
    return _FITS[backend_of(X)](model, X)


def new_cells(model: Any, schema: Schema, X: Any) -> Any:
    """Return the cells of new rows as numbers. A level that the schema lacks is missing."""
    unordered = (each._replace(is_ordered=each.levels is None) for each in schema.attributes)
    return _ENCODERS[backend_of(X)](model, schema._replace(attributes=tuple(unordered)), X)


def _open(X: Any) -> CellTable:
    if sparse.issparse(X):
        raise ValueError("X is a sparse matrix, and LatentClass takes only dense rows. Call its toarray().")
    return open_cells(unpack_sparse_columns(X), "X")


def _fit_in_memory(model: Any, X: Any) -> tuple[Schema, Floats]:
    table = _open(X)
    validate_data(model, X, skip_check_array=True)
    schema = _in_order(_infer(model.categorical, model.ordinal, table), model.ordinal)
    return schema, schema.encode(table)


def _encode_in_memory(model: Any, schema: Schema, X: Any) -> Floats:
    table = _open(X)
    if model is not None:
        validate_data(model, X, reset=False, skip_check_array=True)
    cells = schema.encode(table)
    for each in schema.attributes:
        if each.levels is not None:
            cells[cells[:, each.position] >= len(each.levels.names), each.position] = np.nan
    return cells


def _infer(categorical: Any, ordinal: Any, table: CellTable) -> Schema:
    """Return the schema, in which the columns that `ordinal` only lists are still unordered."""
    if not isinstance(ordinal, Mapping):
        schema = Schema("", table.names, len(table.columns))
        unordered, ranked = schema.positions(categorical, "categorical"), schema.positions(ordinal, "ordinal")
        if both := unordered & ranked:
            title = schema.title(min(both))
            raise ValueError(f"The column {title!r} is in both categorical and ordinal; keep it in one.")
        categorical, ordinal = [position in unordered | ranked for position in range(schema.n_columns)], None
    return infer_schema("LatentClass", [table], None, categorical, ordinal)


def _in_order(schema: Schema, ordinal: Any) -> Schema:
    """Sort the levels that have no declared order, by value if all are numbers. Rank those that `ordinal` lists."""
    ranked = set() if isinstance(ordinal, Mapping) else schema.positions(ordinal, "ordinal")

    def in_order(each: Attribute) -> Attribute:
        if each.is_ordered or each.levels is None:
            return each
        values = {name: number.value for name in each.levels.names if (number := read_number(name))}
        if len(values) == len(each.levels.names):
            names = sorted(values, key=lambda name: (values[name], name))
        elif each.position in ranked:
            title = schema.title(each.position)
            raise ValueError(
                f"The column {title!r} holds text, so give its order: ordinal={{{title!r}: [...]}}."
            )
        else:
            names = sorted(each.levels.names, key=lambda name: (name.casefold(), name))
        return each._replace(levels=replace(each.levels, names=names), is_ordered=each.position in ranked)

    return schema._replace(attributes=tuple(map(in_order, schema.attributes)))


def _fit_on_dask(model: Any, X: Any) -> tuple[Schema, Any]:
    from julei._backends.dask_blocks import Blocks, reduced

    blocks = Blocks.of(X, "X", 2)
    validate_data(model, blocks.empty, skip_check_array=True)
    schema = reduced(
        blocks.map(partial(_infer_block, model.categorical, model.ordinal)), partial(reduce, _merged)
    )
    if schema is None:
        raise ValueError("X has no rows: every block is empty.")
    schema = _in_order(schema, model.ordinal)
    return schema, _encode_on_dask(model, schema, X)


def _infer_block(categorical: Any, ordinal: Any, block: Any) -> Schema | None:
    return _infer(categorical, ordinal, _open(block)) if block.shape[0] else None


def _merged(first: Schema | None, second: Schema | None) -> Schema | None:
    """Return the schema of two blocks. A column holds numbers if it does in either."""
    if first is None or second is None:
        return first or second

    def merged(own: Attribute, other: Attribute) -> Attribute:
        if own.levels is None or own.is_ordered or (other.levels and not other.levels.names):
            return own
        if other.levels is None or not own.levels.names:
            return other
        names = own.levels.names + level_codes(own.levels, other.levels.names)[1]
        return own._replace(levels=replace(own.levels, names=names))

    return first._replace(attributes=tuple(map(merged, first.attributes, second.attributes)))


def _encode_on_dask(model: Any, schema: Schema, X: Any) -> Any:
    from julei._backends.dask_blocks import Blocks, assembled

    blocks = Blocks.of(X, "X", 2)
    validate_data(model, blocks.empty, reset=False, skip_check_array=True)
    return assembled(
        blocks.map(partial(_encode_block, schema)), blocks.lengths, np.empty((0, schema.n_columns))
    )


def _encode_block(schema: Schema, block: Any) -> Floats:
    return _encode_in_memory(None, schema, block) if block.shape[0] else np.empty((0, schema.n_columns))


_FITS = Implementations[tuple[Schema, Any]](threads=_fit_in_memory, dask=_fit_on_dask)
_ENCODERS = Implementations[Any](threads=_encode_in_memory, dask=_encode_on_dask)
