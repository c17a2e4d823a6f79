"""The estimators that read tables of mixed columns: two metrics and the encoder."""

from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._saved.expect import (
    COLUMNS,
    Sizes,
    array,
    floats,
    require,
    typed,
)
from julei._saved.schema import SCHEMA, join_schema, split_schema
from julei.distances import Gower, MinkovDM
from julei.distances._catalog import check_power
from julei.storage._estimator import State, estimator_kind
from julei.tables import Encoding
from julei.tables.encode._encoder import TableEncoder, Use
from julei.tables.vectors._lsa import TermAxes

_MAX_WIDTH = 1_000_000
_CATEGORICAL = ("rank", "code", "one-hot", "frequencies")


def _set_gower(metric: Gower, ranges: Array, **schema: Any) -> None:
    metric._schema = join_schema(metric, **schema)
    require((ranges >= 0).all(), "ranges from 0")
    metric._ranges = ranges.astype(float)


def _set_minkovdm(metric: MinkovDM, frequencies: list[Array | None], **schema: Any) -> None:
    metric._schema = join_schema(metric, **schema)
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
        if isinstance(terms := encoder.vectors, TermAxes):
            floats("ta")(terms.axes, {"t": len(set(terms.terms))})
            require(len(terms.terms) == len(terms.axes), "terms that differ")
        require(
            encoder.vectors is None or 0 < encoder.vectors.width <= _MAX_WIDTH, "vectors of a usual length"
        )
        if encoder.kind == "frequencies":
            shape = len(encoder.levels.names) + 1, len(encoder.suffixes)
            require(np.shape(encoder.frequencies) == shape, "a frequency for each level and class")
    if imputer := encoding.imputer:
        shape = len(imputer.weights), len(encoding.feature_names)
        require(
            np.shape(imputer.means) == shape and len(imputer.spreads) == shape[1], "a mean for each column"
        )
        require(min(*imputer.weights, *imputer.spreads) > 0, "positive weights and spreads")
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
            {**SCHEMA, "ranges": floats("u")},
            lambda metric: split_schema(metric._fitted_schema) | {"ranges": metric._ranges},
            _set_gower,
        ),
    ),
    estimator_kind(
        "MinkovDM",
        MinkovDM,
        {"classes_": array("c")},
        State(
            {**SCHEMA, "frequencies": typed(list)},
            lambda metric: split_schema(metric._fitted_schema) | {"frequencies": metric._frequencies},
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
