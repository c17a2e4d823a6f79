"""The base of this family's estimators, which store their rows and label a new row by the nearest of them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from julei._backends.arrays import Array
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_verbose
from julei._backends.threads import Threads
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.distances._catalog import refuse_unknown
from julei.distances._data import MetricData
from julei.distances._mixin import MetricMixin
from julei.distances._open import condensed_data, open_data
from julei.hierarchy._cut import _check_linkage
from julei.neighbors._closest import closest_rows
from julei.neighbors._index import Index, build_index


def _saved_linkage(value: Any, sizes: expect.Sizes) -> Array:
    return _check_linkage(expect.floats("zw", finite=False)(value, {"z": sizes["n"] - 1}))


# The saved attributes of an estimator with a tree.
TREE = {**expect.CLUSTERS, "linkage_matrix_": _saved_linkage}


@dataclass
class _FittedRows:
    data: MetricData
    max_distance: float  # a new row that is farther than this from all of them is noise
    index: Index | None = None  # built for the first prediction


class HierarchyEstimator(MetricMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    verbose: int | bool
    n_jobs: int | None

    _saved = expect.Saved(
        expect.CLUSTERS, {"reference": reference_rows("n"), "max_distance": expect.number(0)}
    )

    @blockwise(np.int32)
    def predict(self, X: Any) -> Array:
        """Return the cluster of each row's nearest fitted row. On a tie an equal row wins, or else the first.

        Only `ThresholdClustering` gives noise, for a row that is farther than its threshold from every fitted row.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_new, n_features)
            The new rows; if the metric is "precomputed", their distances to all the fitted rows.

        Returns
        -------
        int array of shape (n_new,)
            Each row's cluster, or -1 for noise.
        """
        check_is_fitted(self)
        threads, fitted = Threads(self.n_jobs), self._fitted
        new = fitted.data.meet(X, threads, self)
        if fitted.index is None:
            fitted.index = build_index(fitted.data, threads)
        distances, rows = closest_rows(fitted.index, new, threads)
        return np.where(distances <= fitted.max_distance, self.labels_[rows], np.int32(-1))

    def _export_state(self) -> expect.Fields:
        return {"reference": split_data(self._fitted.data), "max_distance": self._fitted.max_distance}

    def _restore_state(self, reference: MetricData, max_distance: float) -> None:
        self._fitted = _FittedRows(reference, max_distance)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_fitted")

    @property
    def _reference_data(self) -> MetricData:
        return self._fitted.data

    def _open(self, X: Any, threads: Threads) -> MetricData:
        check_verbose(self.verbose)
        if self._is_precomputed and np.ndim(X) == 1:
            refuse_unknown("precomputed", self._metric_params(), [])
            data = condensed_data(X, threads)
            validate_data(self, np.empty((0, len(data))), skip_check_array=True)  # the columns of `predict`
            return data
        return open_data(X, self.metric, self._metric_params(), threads, estimator=self)

    def _set_labels(self, data: MetricData, labels: Array, max_distance: float = np.inf) -> None:
        self.labels_ = labels
        self.n_clusters_ = int(labels.max()) + 1
        self._fitted = _FittedRows(data.take(np.arange(len(data))), max_distance)
