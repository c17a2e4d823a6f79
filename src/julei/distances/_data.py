"""Checked rows with their metric, which is all that a clustering method needs."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.checks import Checked, check_rows
from julei._backends.threads import Block, Threads, split
from julei._simd.packed import build_packed
from julei.distances._embeddings import OnSphere
from julei.distances._formula import Formula, embedding_error
from julei.distances._metric import Metric, TableMetric
from julei.distances.kernels._columnwise import MINKOWSKI, Columnwise
from julei.distances.kernels._dispatch import DistanceKernel, reduced_limits
from julei.distances.kernels._euclidean import Euclidean
from julei.distances.kernels._ratio import JENSEN_SHANNON, Ratio


class Band(NamedTuple):
    """A threshold in reduced distances. Where the two differ, `MetricData.formula` settles the pairs between them."""

    sure: float  # a pair at or below this is within the threshold
    undecided: float  # a pair above this is not


@dataclass(frozen=True)
class MetricData:
    """Checked rows and their metric. It embeds on request, so it costs no memory, and it can be pickled."""

    metric: Metric
    rows: Array  # float32 or float64; perhaps the caller's own
    table: TableMetric | None = None  # which encoded them: a copy of the caller's

    is_symmetric = True

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def distance_kernel(self) -> DistanceKernel:
        """The kernel that measures among these rows or, if `meet` made them, from them to the fitted rows."""
        return self.metric.distance_kernel

    @property
    def n_coordinates(self) -> int:
        return int(self.metric.embedding(self.rows[:1]).shape[1])

    @property
    def fits_boxes(self) -> bool:
        """Whether a distance only grows with each coordinate's difference, so that boxes bound it."""
        kernel = self.metric.distance_kernel
        return isinstance(kernel, Euclidean) or (isinstance(kernel, Columnwise) and kernel.kind <= MINKOWSKI)

    @property
    def pair_work(self) -> float:
        """Roughly the cycles that one distance takes, for `Threads.blocks`."""
        kernel = self.metric.distance_kernel
        factor = 1 if isinstance(kernel, Euclidean) else 30 if _calls_functions(kernel) else 3
        return (1 + self.n_coordinates / 4) * factor

    def threads(self, threads: Threads) -> Threads:
        """Return the threads that may measure these rows."""
        return threads

    def coordinates(self, threads: Threads, order: Array | None = None) -> Floats:
        """Return a new array of the embedded rows: all, or those listed."""
        result = np.empty(self._shape(order))

        def fill(block: Block) -> None:
            result[block.start : block.stop] = self._embed(block, order)

        threads.map(fill, split(len(result), 1 + 2**17 // result.shape[1]))
        return result

    def packed(self, threads: Threads, order: Array | None = None) -> Floats:
        """Return the embedded rows in packed tiles: all, or those listed."""
        return build_packed(self._shape(order), lambda block: self._embed(block, order), threads)

    def band(self, threshold: float) -> Band:
        limit = reduced_limits(self.metric.distance_kernel, np.array([threshold], np.float64)).item()
        embedding = self.metric.embedding
        if not isinstance(embedding, OnSphere):
            return Band(limit, limit)
        error = embedding_error(embedding, self.rows.shape[1], limit)
        return Band(limit - error, limit + error)

    def formula(self, order: Array | None = None) -> Formula | None:
        """Return the rows for `formula_distance`, or None where the distance kernel is the metric's own formula."""
        if not isinstance(self.metric.embedding, OnSphere):
            return None
        return Formula.of(self.metric.embedding, self.rows if order is None else self.rows[order])

    def part(self, which: Array | slice) -> Self:
        """Return some rows under the same distance kernel, which `take` doesn't promise."""
        return replace(self, rows=self.rows[which])

    def take(self, order: Array) -> Self:
        """Return a copy of some rows, for a fitted model to keep and to `meet` new rows with."""
        return replace(self, rows=self.rows[order])

    def meet(self, X: Any, threads: Threads, estimator: Any = None, name: str = "X") -> "MetricData":
        """Check new rows, and return them under this metric."""
        if self.table is None:
            checked = dense(check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True))
        else:
            if estimator is not None:
                validate_data(estimator, X, reset=False, skip_check_array=True)
            checked = encoded(self.table, X, name)
            self.table._check_pairs(checked.X, self.rows, (name, "the model's reference rows"))
        require_columns(checked.X, self.rows.shape[1], name)
        self.metric.embedding.check(checked, name)
        return replace(self, rows=checked.X)

    def _shape(self, order: Array | None) -> tuple[int, int]:
        return len(self.rows if order is None else order), self.n_coordinates

    def _embed(self, block: Block, order: Array | None) -> Floats:
        rows = self.rows[slice(*block)] if order is None else self.rows.take(order[slice(*block)], axis=0)
        return self.metric.embedding(rows)


def _calls_functions(kernel: DistanceKernel) -> bool:
    """Return whether a kernel may take a power or a logarithm of each lane."""
    return isinstance(kernel, Columnwise | Ratio) and kernel.kind == (
        JENSEN_SHANNON if isinstance(kernel, Ratio) else MINKOWSKI
    )


def dense(rows: Checked) -> Checked:
    if not sparse.issparse(rows.X):
        return rows
    n_bytes = 3 * 8 * rows.X.shape[0] * rows.X.shape[1]
    require_memory(n_bytes, "Making these sparse rows dense", "Use fewer rows or columns at a time.")
    return rows._replace(X=frozen(rows.X.toarray()))


def encoded(metric: TableMetric, table: Any, name: str) -> Checked:
    rows = frozen(metric._encode(table, name))
    magnitude = max(np.fmax.reduce(rows, None, initial=0), -np.fmin.reduce(rows, None, initial=0))
    return Checked(rows, float(magnitude))


def require_columns(X: Any, n_columns: int, name: str) -> None:
    if X.shape[1] != n_columns:
        raise ValueError(f"{name} has {X.shape[1]} columns; the rows it is compared with have {n_columns}.")
