"""All that KModes and KPrototypes do: type a table's columns, fit from several starts, and name the results."""

import math
from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_choice, check_count, check_enough_rows, check_verbose, scaled_weights
from julei._backends.fitting import FewDistinctRowsWarning, best_run
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.schema import SCHEMA, join_schema, split_schema
from julei.distances._schema import CellTable, Schema, infer_schema, open_cells
from julei.kmeans.prototypes._cells import decode_prototypes, encode_rows, encode_start, numbers_first
from julei.kmeans.prototypes._driver import STARTS, k_prototypes
from julei.kmeans.prototypes._rows import MixedCells, MixedRows
from julei.tables import NOISE

FITTED: expect.Checks = {
    **expect.CLUSTERS,
    "cluster_centroids_": expect.array("kd"),
    "cost_": expect.number(0),
    "epoch_costs_": expect.floats("i", finite=False),
    "n_iter_": expect.count(),
}
STATE: expect.Checks = {**SCHEMA, "prototypes": expect.floats("kd", finite=False), "gamma": expect.number(0)}


class BasePrototypes(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A subclass has the parameters that `_fit` reads, and its `fit` says which columns are categories."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.string = inputs.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_prototypes")

    def _open(self, X: Any, *, reset: bool) -> CellTable:
        table = open_cells(X, "X")
        validate_data(self, X, reset=reset, skip_check_array=True)
        return table

    def _fit(self, table: CellTable, sample_weight: Any, categorical: Any, gamma: float | None) -> Self:
        k, max_iter = check_count("n_clusters", self.n_clusters), check_count("max_iter", self.max_iter, 0)
        n_starts, random = check_count("n_init", self.n_init), check_seed(self.random_state)
        check_verbose(self.verbose)
        refuse_function("cat_dissim", self.cat_dissim, "categories that differ count 1")
        weights, exponent = scaled_weights(sample_weight, len(table.columns[0]))
        check_enough_rows("n_clusters", k, int(np.count_nonzero(weights)))
        schema = numbers_first(infer_schema(type(self).__name__, [table], None, categorical, None))
        cells = encode_rows(schema, table)
        if gamma == 0 and not cells.numbers.size:
            raise ValueError(
                "With gamma=0 only numbers count, and the table has none. Give a positive gamma."
            )
        gamma = default_gamma(cells, weights) if gamma is None else gamma
        rows = MixedRows(cells, gamma, weights, Threads(self.n_jobs))
        if not rows.weights.any():
            raise ValueError(
                "Every cell of X is missing, in the rows of positive weight. Give rows with values."
            )

        n_starts = n_starts if isinstance(self.init, str) else 1
        starts = (self._start(rows, schema, number, random) for number in range(n_starts))
        with progress("Iterations", None, show=self.verbose) as advance:
            runs = (k_prototypes(rows, start, max_iter, advance) for start in starts)
            prototypes, labels, costs = best_run(runs, lambda run: run.costs[-1])

        if len(prototypes) < k:
            warn(FewDistinctRowsWarning(len(prototypes), k))
        self._schema, self._prototypes, self._gamma = schema, prototypes, gamma
        self.cluster_centroids_ = decode_prototypes(prototypes, schema, table, cells)
        self.labels_ = np.where(rows.is_empty, np.int32(NOISE), labels)
        self.n_clusters_, self.n_iter_ = len(prototypes), len(costs) - 1
        with np.errstate(over="ignore"):
            self.epoch_costs_ = np.ldexp(costs, exponent)
        self.cost_ = float(self.epoch_costs_[-1])
        return self

    def _start(self, rows: MixedRows, schema: Schema, number: int, random: RandomState) -> Floats:
        if not isinstance(self.init, str):
            return rows.as_prototypes(encode_start(schema, self.init, self.n_clusters))
        name = {name.lower(): name for name in STARTS}.get(self.init.lower(), self.init)
        check_choice("init", name, STARTS)
        # Cao's start draws nothing, so repeating it would gain nothing.
        return STARTS["k-means++" if name == "Cao" and number else name](rows, int(self.n_clusters), random)

    @blockwise(np.int32)
    def _predict(self, X: Any) -> Array:
        check_is_fitted(self)
        cells = encode_rows(self._schema, self._open(X, reset=False))
        rows = MixedRows(cells, self._gamma, np.ones(len(cells.codes)), Threads(self.n_jobs))
        return np.where(rows.is_empty, np.int32(NOISE), rows.assign(self._prototypes)[0])

    def _export_state(self) -> expect.Fields:
        return split_schema(self._schema) | {"prototypes": self._prototypes, "gamma": self._gamma}

    def _restore_state(self, prototypes: Floats, gamma: float, **fields: Any) -> None:
        schema = join_schema(self, **fields)
        positions = sorted(attribute.position for attribute in schema.attributes)
        is_whole = positions == list(range(schema.n_columns)) and schema == numbers_first(schema)
        expect.require(is_whole and len(prototypes), "a prototype of every column, the numbers first")
        modes = prototypes[:, sum(attribute.is_ordered for attribute in schema.attributes) :]
        expect.require(
            ((modes >= 1) & (modes < 2**31)).all() and gamma < math.inf, "codes and a finite gamma"
        )
        self._schema, self._prototypes, self._gamma = schema, prototypes.astype(np.float64), float(gamma)


def refuse_function(name: str, function: Any, rule: str) -> None:
    if function is not None:
        raise ValueError(
            f"{name} must be None: {rule}. For another distance, use KMedoids with that as its metric."
        )


def default_gamma(cells: MixedCells, weights: Floats) -> float:
    """Return half the mean variance of the numeric columns that vary, or 1 if none does."""
    variances = []
    for column in cells.numbers.T:
        values, shares = column[counts := (weights > 0) & ~np.isnan(column)], weights[counts]
        if len(values) and values.min() < values.max():
            gaps = values - np.average(values, weights=shares)
            variances.append(np.average(gaps * gaps, weights=shares))
    return float(np.mean(variances)) / 2 if variances else 1.0
