"""Rows that have no coordinates: a matrix of distances, a function of two rows, or wide sparse rows.

`rows` holds each row's number in `source`, and the distance kernel looks pairs up by those.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import Checked, check_rows
from julei._backends.threads import Threads
from julei._simd.callback import handle_of
from julei.distances._data import MetricData, dense, require_columns
from julei.distances._embeddings import Directions, Embedding, with_values
from julei.distances._matrix import check_entries
from julei.distances._metric import Metric
from julei.distances.kernels import _lookup
from julei.distances.kernels._euclidean import ROOT, Euclidean
from julei.distances.kernels._lookup import Lookup

_BLANK = Lookup(_lookup.SQUARE, frozen(np.empty(0)), 0, np.empty(0, np.int64), np.empty(0, np.int32))


def numbers(start: int, count: int) -> Floats:
    return np.arange(start, start + count, dtype=np.float64)[:, None]


def without_coordinates(name: str, *, obeys_triangle: bool = False) -> Metric:
    return Metric(name, Embedding(), _BLANK, obeys_triangle, has_mean=False)


@dataclass(frozen=True, kw_only=True)
class MatrixData(MetricData):
    source: Array | None  # square, condensed, or from new rows to the first ones; a model keeps none
    kind: int
    width: int
    is_symmetric: bool = True  # if not, a distance is from the single row to the tile's

    @property
    def distance_kernel(self) -> Lookup:
        assert self.source is not None
        return _BLANK._replace(kind=self.kind, values=frozen(self.source.reshape(-1)), width=self.width)

    @property
    def pair_work(self) -> float:
        return 10

    def take(self, order: Array) -> Self:
        return replace(self, rows=self.rows[order], source=None)

    def meet(self, X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> Self:
        checked = check_rows(X, threads, estimator=estimator, reset=False)
        if checked.X.shape[1] != self.width:
            raise ValueError(
                f"With metric='precomputed', {name} must hold each new row's distances to the {self.width} "
                f"fitted rows; it has {checked.X.shape[1]} columns."
            )
        check_entries(checked)
        matrix = checked.X.astype(np.float64, copy=False)
        return replace(self, rows=numbers(self.width, len(matrix)), source=matrix, kind=_lookup.NEW)


@dataclass(frozen=True, kw_only=True)
class FunctionData(MetricData):
    source: Array  # float64
    function: Callable[[Array, Array], Any]  # taken to be symmetric

    @property
    def distance_kernel(self) -> Lookup:
        return _BLANK._replace(kind=_lookup.FUNCTION, starts=handle_of(self._measure))

    @property
    def pair_work(self) -> float:
        return 10_000

    def threads(self, threads: Threads) -> Threads:
        return Threads(1)  # the function holds the GIL, and may not be safe to share

    def take(self, order: Array) -> Self:
        return replace(self, rows=numbers(0, len(order)), source=frozen(self.source[order]))

    def meet(self, X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> Self:
        new = dense(check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True)).X
        require_columns(new, self.source.shape[1], name)
        both = frozen(np.concatenate([self.source, new]))
        return replace(self, rows=numbers(len(self.source), len(new)), source=both)

    def _measure(self, i: int, j: int) -> float:
        result = self.function(self.source[i], self.source[j])
        try:
            distance = float(result)
        except (TypeError, ValueError):
            distance = math.nan
        if not -(2.0**-46) <= distance < math.inf:  # such as 1 - cosine may round to
            raise ValueError(
                f"The metric gave {result} for the rows {self.source[i]} and {self.source[j]}; "
                "make it one number, finite and not negative."
            )
        return distance


@dataclass(frozen=True, kw_only=True)
class SparseData(MetricData):
    source: Any  # scaled by powers of two, in CSR form
    dense_metric: Metric

    @classmethod
    def of(cls, metric: Metric, rows: Checked) -> Self:
        name = f"{metric.name} (on wide sparse rows)"
        own = without_coordinates(name, obeys_triangle=metric.obeys_triangle)
        source = _embed_sparse(metric, rows, "X")
        return cls(own, numbers(0, source.shape[0]), source=source, dense_metric=metric)

    @property
    def distance_kernel(self) -> Lookup:
        X, distance_kernel = self.source, self.dense_metric.distance_kernel
        kind, scale = _lookup.SPARSE_SUM, 1.0
        if isinstance(self.dense_metric.embedding, Directions):
            kind = _lookup.SPARSE_COSINE
        elif isinstance(distance_kernel, Euclidean):
            kind = _lookup.SPARSE_ROOT if distance_kernel.correction == ROOT else _lookup.SPARSE_SQUARES
            scale = distance_kernel.scale
        starts, columns = X.indptr.astype(np.int64), X.indices.astype(np.int32)
        return Lookup(kind, frozen(X.data), X.shape[1], starts, columns, scale)

    @property
    def pair_work(self) -> float:
        return float(10 + 20 * self.source.nnz / self.source.shape[0])

    def take(self, order: Array) -> Self:
        return replace(self, rows=numbers(0, len(order)), source=self.source[order])

    def meet(self, X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> Self:
        checked = check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True)
        require_columns(checked.X, self.source.shape[1], name)
        new = _embed_sparse(self.dense_metric, checked, name)
        both = sparse.vstack([self.source, new], format="csr")
        return replace(self, rows=numbers(self.source.shape[0], new.shape[0]), source=both)


def _embed_sparse(metric: Metric, rows: Checked, name: str) -> Any:
    X, embedding = sparse.csr_array(rows.X), metric.embedding
    if isinstance(embedding, Directions):  # whose distance kernel takes rows of zeros
        return embedding.tame(X)
    embedding.check(rows._replace(X=X), name)
    return with_values(X, embedding(X.data))
