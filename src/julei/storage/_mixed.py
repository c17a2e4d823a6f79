"""The estimators that read tables of mixed columns: two metrics and the encoder."""

import sys
from dataclasses import replace
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._saved.expect import (
    COLUMNS,
    Absentable,
    Checks,
    Sizes,
    array,
    check_fields,
    count,
    floats,
    number,
    or_none,
    require,
    typed,
)
from julei.distances import Gower, MinkovDM
from julei.distances._catalog import check_power
from julei.distances._mixed import MixedMetric
from julei.distances._schema import Attribute, Schema, levels_of
from julei.storage._estimator import State, estimator_kind
from julei.storage._kind import Fields
from julei.tables import Encoding
from julei.tables.columns._columns import CellFormat
from julei.tables.encode._encoder import TableEncoder, Use

_CATEGORICAL = ("rank", "code", "one-hot", "frequencies")
_COLUMN: Checks = {
    "position": count(),
    "weight": number(5e-324, sys.float_info.max),
    "is_ordered": typed(bool),
    "levels": or_none(typed(list)),
    "is_text": Absentable(typed(bool)),
    "format": Absentable(or_none(typed(CellFormat))),
}


def _attributes(columns: list[Fields], sizes: Sizes) -> tuple[Attribute, ...]:
    def attribute(levels: list[Any] | None, is_text: bool = True, **fields: Any) -> Attribute:
        require(fields["position"] < sizes["d"], "a position within the table")
        require(
            fields["is_ordered"] if levels is None else len(set(levels)) == len(levels), "distinct levels"
        )
        known = None if levels is None else levels_of(levels)  # format 1 holds values of any type
        return Attribute(levels=known and replace(known, is_text=known.is_text and is_text), **fields)

    count("u", minimum=1)(len(columns), sizes)
    return tuple(attribute(**check_fields(column, _COLUMN, sizes)) for column in columns)


_SCHEMA: Checks = {"n_columns": count("d", minimum=1), "names": or_none(typed(list)), "columns": _attributes}


def _get_schema(metric: MixedMetric) -> Fields:
    schema = metric._fitted_schema
    columns = [
        each._asdict()
        | ({"levels": each.levels.names, "is_text": each.levels.is_text} if each.levels else {})
        for each in schema.attributes
    ]
    return {"n_columns": schema.n_columns, "names": schema.names, "columns": columns}


def _set_schema(
    metric: MixedMetric, n_columns: int, names: list[Any] | None, columns: tuple[Attribute, ...]
) -> None:
    require(names is None or len(names) == n_columns, "a name for each column")
    metric._schema = Schema(type(metric).__name__, names, n_columns, columns)


def _set_gower(metric: Gower, ranges: Array, **schema: Any) -> None:
    _set_schema(metric, **schema)
    require((ranges >= 0).all(), "ranges from 0")
    metric._ranges = ranges.astype(float)


def _set_minkovdm(metric: MinkovDM, frequencies: list[Array | None], **schema: Any) -> None:
    _set_schema(metric, **schema)
    check_power(metric.p)
    for column, shares in zip(metric._fitted_schema.attributes, frequencies, strict=True):
        if column.is_ordered or column.levels is None:
            require(shares is None, "no frequencies for an ordered column")
        else:
            floats("lc")(shares, {"l": len(column.levels.names) + 1, "c": len(metric.classes_)})
    metric._frequencies = frequencies


def check_encoding(encoding: Any, sizes: Sizes) -> Any:
    typed(Encoding)(encoding, sizes)
    require(encoding.encoders and encoding.dtype in ("float32", "float64"), "columns of floats")
    for encoder in encoding.encoders:
        require(0 <= encoder.position < encoding.n_columns, "positions within the table")
        require(encoder.levels or encoder.kind not in _CATEGORICAL, "a category's levels")
        if encoder.kind == "frequencies":
            shape = len(encoder.levels.names) + 1, len(encoder.suffixes)
            require(np.shape(encoder.frequencies) == shape, "a frequency for each level and class")
    return encoding


def _set_encoding(encoder: TableEncoder, encoding: Encoding) -> None:
    require(encoding.n_columns == encoder.n_features_in_ == len(encoder.plan_), "a plan for each column")
    encoder._encoding = encoding


MIXED = [
    estimator_kind(
        "Gower",
        Gower,
        {},
        State(
            {**_SCHEMA, "ranges": floats("u")},
            lambda metric: _get_schema(metric) | {"ranges": metric._ranges},
            _set_gower,
        ),
    ),
    estimator_kind(
        "MinkovDM",
        MinkovDM,
        {"classes_": array("c")},
        State(
            {**_SCHEMA, "frequencies": typed(list)},
            lambda metric: _get_schema(metric) | {"frequencies": metric._frequencies},
            _set_minkovdm,
        ),
    ),
    estimator_kind(
        "TableEncoder",
        TableEncoder,
        {**COLUMNS, "plan_": typed(dict[str, Use])},
        State({"encoding": check_encoding}, lambda encoder: {"encoding": encoder._encoding}, _set_encoding),
    ),
]
