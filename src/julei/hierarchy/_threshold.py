"""The ThresholdClustering estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from julei._backends.checks import check_choice, check_non_negative
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages import InputError
from julei._messages.progress import progress
from julei.distances._data import MetricData
from julei.distances._embeddings import OnSphere
from julei.distances.kernels._dispatch import correct
from julei.hierarchy._base import HierarchyEstimator
from julei.hierarchy._cut import cut_at
from julei.hierarchy._linkage import linkage_of
from julei.hierarchy._loosen import MergeRule, loosen

_DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")


class ThresholdClustering(HierarchyEstimator):
    """Few clusters, each of which is sure to meet a definition, such as that no two rows are over 500 m apart.

    `predict` gives a new row the cluster of its nearest fitted row, or -1 if that is beyond the threshold. The
    guarantee is for the fitted rows only.

    Parameters
    ----------
    threshold : float
        The T of the definition, in the metric's unit. A cluster exactly at T meets it.
    definition : {"diameter", "nearest", "sample_mean", "pair_mean"}, default="diameter"
        What holds in every cluster. One row alone always qualifies.

        - "diameter": every pair is within T. These are the clusters of complete linkage cut at T.
        - "nearest": every row has another within T. These are the connected components at T, of any width.
        - "sample_mean": every row's mean distance to the others is at most T.
        - "pair_mean": the mean distance of a pair is at most T.

        The two means give unions of the clusters of complete linkage cut at T, or at `max_diameter` if that is less.
    max_diameter : float or None, default=None
        For "pair_mean" only: every pair must also be within this. Without it, a large, tight cluster can take in
        a far row.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`, or "precomputed".
    metric_params : dict or None, default=None
        The metric's parameters, such as ``{"p": 3}`` for "minkowski".
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster. Clusters are numbered in order of their first rows, and no row is noise.
    n_clusters_ : int
        The number of clusters.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    describe : Its summary's `satisfies` checks any clustering against a definition.
    AgglomerativeClustering : The linkages that these clusters start from.
    DBSCAN : Dense regions at a given distance, with noise.

    Notes
    -----
    The number of clusters may not be the smallest possible, which is NP-hard to find. Under the two means, each
    cluster tries to merge with those of the six nearest medoids, until no union qualifies or for 200 iterations.
    Under haversine, cosine and correlation, the limit allows for rounding, which on the Earth is about 50 nanometres.

    References
    ----------
    Li, H. (2019). Statistical Learning Methods, 2nd edition, chapter 14. Tsinghua University Press. It gives the
    four definitions.

    Examples
    --------
    >>> from julei import ThresholdClustering
    >>> X = [[0], [1], [2.5], [10], [11]]
    >>> model = ThresholdClustering(2).fit(X)
    >>> model.labels_.tolist(), model.predict([[12], [20]]).tolist()
    ([0, 0, 1, 2, 2], [2, -1])
    >>> ThresholdClustering(2, definition="sample_mean").fit_predict(X).tolist()
    [0, 0, 0, 1, 1]
    """

    def __init__(
        self,
        threshold: float,
        *,
        definition: str = "diameter",
        max_diameter: float | None = None,
        metric: Any = "euclidean",
        metric_params: Mapping[str, Any] | None = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.threshold = threshold
        self.definition = definition
        self.max_diameter = max_diameter
        self.metric = metric
        self.metric_params = metric_params
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the metric is "precomputed", their square or condensed matrix of distances.
        y : ignored

        Returns
        -------
        self
        """
        threshold, max_diameter = self._check_parameters()
        threads = Threads(self.n_jobs)
        data = self._open(X, threads)
        rule = MergeRule(self.definition, _allowed(data, threshold), _allowed(data, max_diameter))
        with progress("Merges", len(data) - 1, show=self.verbose) as advance:
            Z = linkage_of(data, "single" if self.definition == "nearest" else "complete", threads, advance)
        labels = cut_at(Z, min(rule.threshold, rule.max_diameter))
        if self.definition in ("sample_mean", "pair_mean") and threshold < max_diameter:
            with progress("Further merges", None, show=self.verbose) as advance:
                labels = loosen(data, labels, rule, threads, advance)
        self._set_labels(data, labels, rule.threshold)
        return self

    def _check_parameters(self) -> tuple[float, float]:
        check_choice("definition", self.definition, _DEFINITIONS)
        threshold = check_non_negative("threshold", self.threshold)
        if self.max_diameter is None:
            return threshold, np.inf
        if self.definition != "pair_mean":
            text = "{--max-diameter} belongs to the definition 'pair_mean', not to {definition!r}."
            raise InputError(text, definition=self.definition)
        return threshold, check_non_negative("max_diameter", self.max_diameter)


def _allowed(data: MetricData, limit: float) -> float:
    """On a sphere, allow for the rounding of the embedding, as `describe` does."""
    if limit == np.inf or not isinstance(data.metric.embedding, OnSphere):
        return limit
    return float(correct(data.distance_kernel, data.band(limit).undecided))
