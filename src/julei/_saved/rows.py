"""A model's reference rows and their fitted metric, from which its searches are built again.

The metric is read from the fitted rows and not from the model's parameters, which may have been set since the fit.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._backends.checks import Checked
from julei._messages import InputError
from julei._saved.expect import Check, Fields, Sizes, array, check_fields, floats, indices, require
from julei.distances._catalog import cosine, named_metric
from julei.distances._data import MetricData
from julei.distances._embeddings import Chosen, Directions, Proportions, Scaled, Whitened, with_values
from julei.distances._gower import Gower
from julei.distances._metric import Metric
from julei.distances._mixed import MixedMetric
from julei.distances._numbered import FunctionData, MatrixData, SparseData, without_coordinates
from julei.distances._open import _SPARSE_METRICS
from julei.distances.kernels import _lookup
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._euclidean import ROOT, Euclidean
from julei.distances.kernels._ratio import Ratio


def split_data(data: MetricData) -> Fields:
    if isinstance(data, FunctionData):
        raise InputError(
            "Can't save a model whose metric is a function, since a file holds no code; "
            "fit it under a metric that has a name, or under 'precomputed'."
        )
    if isinstance(data, MatrixData):
        return split_matrix(data.rows[:, 0])
    if isinstance(data, SparseData):
        metric, unit = data.dense_metric, _unit(data.dense_metric)
        rows = with_values(data.source, np.ldexp(data.source.data, unit.get("exponent", 0)))
        return {"metric": metric.name, "rows": rows, **unit}
    if data.table is not None:
        return {"metric": data.table, "rows": data.rows, **_unit(data.metric)}
    return {"metric": data.metric.name, "rows": data.rows, **_unit(data.metric), **_settings(data)}


def split_matrix(rows: Array) -> Fields:
    """Return the fields of rows that have only precomputed distances, and so are known by their indices."""
    return {"metric": "precomputed", "rows": rows.astype(np.int64)}


def _unit(metric: Metric) -> Fields:
    embedding = metric.embedding
    return {"exponent": embedding.exponent} if isinstance(embedding, Scaled) and embedding.exponent else {}


def _settings(data: MetricData) -> Fields:
    embedding, distance_kernel = data.metric.embedding, data.metric.distance_kernel
    if isinstance(embedding, Whitened):
        return {"origin": embedding.origin, "axes": embedding.axes}
    if isinstance(embedding, Directions) and embedding.takes_zeros:
        return {"takes_zeros": True}
    if not isinstance(distance_kernel, Columnwise | Ratio) or isinstance(embedding, Proportions):
        return {}
    weights = np.zeros(data.rows.shape[1])
    weights[embedding.columns if isinstance(embedding, Chosen) else slice(None)] = distance_kernel.weights
    if isinstance(distance_kernel, Columnwise) and data.metric.name == "minkowski":
        return {"w": weights, "p": distance_kernel.p}
    return {"w": weights}


def reference_rows(letter: str, *, may_be_none: bool = False) -> Check:
    """Return the check that restores that many rows and their metric, in a model of d columns."""

    def check(fields: Fields, sizes: Sizes) -> MetricData:
        data = _join_data(letter, sizes, **fields)
        require(len(data) or may_be_none, "a row or more")
        return data

    return check


def _join_data(
    letter: str, sizes: Sizes, metric: Any, rows: Any, exponent: int = 0, **settings: Any
) -> MetricData:
    if isinstance(metric, MixedMetric):
        return _table_data(metric, array(f"{letter}e")(rows, sizes), exponent, sizes["d"])
    if metric == "precomputed":
        numbers = indices(letter, below="d")(rows, sizes).astype(np.float64)[:, None]
        blank = without_coordinates("precomputed")
        return MatrixData(blank, numbers, source=None, kind=_lookup.SQUARE, width=sizes["d"])
    if sparse.issparse(rows):
        require(
            rows.shape == (sizes.setdefault(letter, rows.shape[0]), sizes["d"]), "the reference rows' shape"
        )
        return _sparse_data(metric, rows, exponent)
    rows = floats(f"{letter}d")(rows, sizes)
    return _checked(MetricData(_in_unit(_named(metric, sizes["d"], settings), exponent), rows))


def _named(name: str, n_columns: int, settings: Fields) -> Metric:
    if name == "cosine" and settings == {"takes_zeros": True}:
        return cosine(takes_zeros=True)
    if name != "mahalanobis":
        return named_metric(name, Checked(np.empty((0, n_columns)), 0.0), settings)
    fitted = check_fields(settings, {"origin": floats("d"), "axes": floats("dd")}, {"d": n_columns})
    return Metric(name, Whitened(**fitted), Euclidean())


def _in_unit(metric: Metric, exponent: int) -> Metric:
    if not exponent:
        return metric
    require(
        metric.distance_kernel == Euclidean(ROOT) and exponent in range(-1074, 1024), "a Euclidean exponent"
    )
    return replace(metric, embedding=Scaled(exponent), distance_kernel=Euclidean(ROOT, 2.0**exponent))


def _table_data(table: MixedMetric, rows: Array, exponent: int, n_columns: int) -> MetricData:
    require(table.n_features_in_ == n_columns, f"a metric of {n_columns} columns")
    is_gower = isinstance(table, Gower)
    width = len(table._fitted_schema.attributes if is_gower else table._coordinate_weights())
    floats("ne", finite=not is_gower)(rows, {"e": width})
    return _checked(MetricData(_in_unit(table._metric(0.0), exponent), rows, table))


def _sparse_data(name: str, rows: Any, exponent: int) -> SparseData:
    require(name in _SPARSE_METRICS, "a metric of sparse rows")
    require(rows.format == "csr" and rows.has_canonical_format, "rows with sorted, distinct columns")
    floats("v")(rows.data, {})
    return SparseData.of(_in_unit(_named(name, 1, {}), exponent), Checked(rows, _magnitude(rows.data)))


def _checked(data: MetricData) -> MetricData:
    """Refuse the rows that a fit would have, and lay out the others as it does."""
    magnitude = _magnitude(data.rows)
    require(magnitude < np.inf, "finite numbers")
    if len(data):
        data.metric.embedding.check(Checked(data.rows, magnitude), "the model")
    return replace(data, rows=np.ascontiguousarray(data.rows))


def _magnitude(values: Array) -> float:
    return float(max(np.fmax.reduce(values, None, initial=0), -np.fmin.reduce(values, None, initial=0)))
