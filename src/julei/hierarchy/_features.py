"""The FeatureAgglomeration transformer."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_count, check_rows
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._saved import expect
from julei.hierarchy._agglomerative import AgglomerativeClustering


class FeatureAgglomeration(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Cluster the columns as `AgglomerativeClustering` does rows, and pool each cluster into one column.

    Use it to shrink a wide table whose columns share a unit, such as pixels or sensors. The model keeps no rows.

    Parameters
    ----------
    n_clusters : int or None, default=2
        The number of pooled columns. It must be None if `distance_threshold` is given.
    metric, memory, connectivity, compute_full_tree, linkage, distance_threshold, compute_distances, verbose, n_jobs
        As for `AgglomerativeClustering`, with columns in the place of rows.
    pooling_func : callable, default=numpy.mean
        ``pooling_func(columns, axis=1)`` gives one value for each row. A saved model may have NumPy's mean, median,
        sum, min or max.

    Attributes
    ----------
    labels_ : int32 array of shape (n_features,)
        Each column's cluster. Clusters are numbered in order of their first columns.
    n_clusters_, linkage_matrix_, children_, distances_, n_leaves_, n_connected_components_
        As for `AgglomerativeClustering`.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    AgglomerativeClustering : Clusters the rows.

    Examples
    --------
    >>> from julei import FeatureAgglomeration
    >>> FeatureAgglomeration(2).fit_transform([[1, 2, 9], [3, 4, 0]]).tolist()
    [[1.5, 9.0], [3.5, 0.0]]
    """

    labels_: Array
    n_clusters_: int

    _saved = expect.Saved(AgglomerativeClustering._saved.attributes)

    def __init__(
        self,
        n_clusters: int | None = 2,
        *,
        metric: Any = "euclidean",
        memory: Any = None,
        connectivity: Any = None,
        compute_full_tree: str | bool = "auto",
        linkage: str = "ward",
        pooling_func: Callable[..., Any] = np.mean,
        distance_threshold: float | None = None,
        compute_distances: bool = False,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.metric = metric
        self.memory = memory
        self.connectivity = connectivity
        self.compute_full_tree = compute_full_tree
        self.linkage = linkage
        self.pooling_func = pooling_func
        self.distance_threshold = distance_threshold
        self.compute_distances = compute_distances
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Build the tree of the columns, and cut it.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", the square matrix of the columns' distances.
        y : ignored

        Returns
        -------
        self
        """
        parameters = self.get_params(deep=False)
        if not callable(parameters.pop("pooling_func")):
            raise ValueError(
                f"pooling_func must be a function, such as numpy.mean; got {self.pooling_func!r}."
            )
        X = check_rows(X, Threads(self.n_jobs), estimator=self).X
        if self.n_clusters is not None and check_count("n_clusters", self.n_clusters) > X.shape[1]:
            fault = f"n_clusters={self.n_clusters} is more than the columns, n_features={X.shape[1]}"
            raise ValueError(f"{fault}. Ask for fewer clusters.")
        model = AgglomerativeClustering(**parameters)
        model.fit(X if model._is_precomputed else X.T)
        for name in self._saved.attributes.keys() & vars(model).keys() - expect.COLUMNS.keys():
            setattr(self, name, getattr(model, name))
        return self

    def transform(self, X: Any) -> Array:
        """Return each cluster's pooled column: shape (n_samples, n_clusters_)."""
        return self._transform(X)

    def inverse_transform(self, X: Any) -> Array:
        """Return the pooled columns, each in the place of all its cluster's: shape (n_samples, n_features)."""
        check_is_fitted(self)
        pooled = np.asarray(X)
        if pooled.shape[-1:] != (self.n_clusters_,):
            raise ValueError(
                f"X has shape {pooled.shape}; it must have the {self.n_clusters_} pooled columns."
            )
        return pooled[..., self.labels_]

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def _restore_state(self) -> None:
        expect.require(callable(self.pooling_func), "a function as pooling_func")
        is_whole = np.array_equal(np.unique(self.labels_), np.arange(self.n_clusters_))
        expect.require(
            is_whole and len(self.labels_) == self.n_features_in_, "every column in one of the clusters"
        )

    @blockwise(np.float64, lambda model: model.n_clusters_)
    def _transform(self, X: Any) -> Array:
        check_is_fitted(self)
        X = check_rows(X, Threads(self.n_jobs), estimator=self, reset=False).X
        clusters = (X[:, self.labels_ == label] for label in range(self.n_clusters_))
        return np.column_stack([self.pooling_func(np.asarray(each, np.float64), axis=1) for each in clusters])
