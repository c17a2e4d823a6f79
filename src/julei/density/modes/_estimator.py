"""The mean shift estimator."""

from collections.abc import Sized
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_non_negative,
    check_numbers,
    check_rows,
    check_verbose,
)
from julei._backends.fitting import atomic
from julei._backends.threads import Threads
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.rows import reference_rows, split_data
from julei.density._hierarchy import ClusteredRows
from julei.density.modes._climb import climb, distinct_modes
from julei.density.modes._seeds import bin_seeds, estimate_bandwidth
from julei.distances._data import MetricData
from julei.distances._open import named_data
from julei.neighbors._index import build_index


class MeanShift(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Compact clusters about the peaks of the density, as many as there are at a given scale; exact.

    Each *seed* moves to the mean of the rows within the bandwidth, again and again, until it moves no more than a
    thousandth of that. The densest of the ends that lie within the bandwidth of each other is a centre, and each
    row joins its nearest centre.

    Parameters
    ----------
    bandwidth : float or None, default=None
        The radius, in the unit of X. Lower it for more clusters. None takes `julei.cluster.estimate_bandwidth` of
        all rows, in quadratic time.
    seeds : array of shape (n_seeds, n_features) or None, default=None
        Where to start. None is every row, or as `bin_seeding` says.
    bin_seeding : bool, default=False
        Whether to start from the rows rounded to multiples of the bandwidth, which is much faster in few columns.
    min_bin_freq : int, default=1
        The fewest rows that make such a point a seed.
    cluster_all : bool, default=True
        With False, a row that is farther than the bandwidth from every centre is noise.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    max_iter : int, default=300
        The most moves of a seed after its first.
    verbose : int or bool, default=0
        Whether to show progress on standard error.

    Attributes
    ----------
    cluster_centers_ : array of shape (n_clusters_, n_features)
        The centres, from the densest on.
    labels_ : int array of shape (n_samples,)
        Each row's cluster, or -1 for noise.
    n_clusters_ : int
        The number of clusters.
    bandwidth_ : float
        The radius that was used.
    n_iter_ : int
        The most moves that a seed made after its first.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KMeans : Compact clusters, of a given number.
    HDBSCAN : Dense regions of any shape, with no radius to choose.

    References
    ----------
    .. [1] D. Comaniciu and P. Meer, "Mean shift: a robust approach toward feature space analysis", IEEE
       Transactions on Pattern Analysis and Machine Intelligence 24(5), 2002.

    Examples
    --------
    >>> from julei import MeanShift
    >>> model = MeanShift(3).fit([[0], [1], [2], [10], [11]])
    >>> model.cluster_centers_.tolist(), model.labels_.tolist()
    ([[1.0], [10.5]], [0, 0, 0, 1, 1])
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "cluster_centers_": expect.floats("kd"),
            "bandwidth_": expect.number(0),
            "n_iter_": expect.count(),
        },
        {"reference": reference_rows("k"), "max_levels": expect.or_none(expect.floats("k"))},
    )

    def __init__(
        self,
        bandwidth: float | None = None,
        *,
        seeds: Any = None,
        bin_seeding: bool = False,
        min_bin_freq: int = 1,
        cluster_all: bool = True,
        n_jobs: int | None = None,
        max_iter: int = 300,
        verbose: int | bool = 0,
    ) -> None:
        self.bandwidth = bandwidth
        self.seeds = seeds
        self.bin_seeding = bin_seeding
        self.min_bin_freq = min_bin_freq
        self.cluster_all = cluster_all
        self.n_jobs = n_jobs
        self.max_iter = max_iter
        self.verbose = verbose

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centres, and label the rows.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads = Threads(self.n_jobs)
        data = named_data(check_rows(X, threads, estimator=self), "euclidean", {})
        with progress("Mean shift", None, show=self.verbose) as advance:
            bandwidth = float(self.bandwidth or estimate_bandwidth(data.rows, n_jobs=self.n_jobs))
            seeds = self._seeds(data, bandwidth, threads)
            modes = climb(data, seeds, bandwidth, int(self.max_iter), threads, advance)
        if not len(modes.centers):
            raise ValueError(
                f"No point was within bandwidth={bandwidth:g} of any seed. Raise it, or use other seeds."
            )
        centers = replace(data, rows=distinct_modes(data, modes, bandwidth, threads))
        self.cluster_centers_, self.n_clusters_ = centers.rows.copy(), len(centers)
        self.bandwidth_, self.n_iter_ = bandwidth, modes.n_iter
        max_levels = None if self.cluster_all else np.full(len(centers), bandwidth)
        index = build_index(centers, threads)
        self._members = ClusteredRows(centers, np.arange(len(centers)), max_levels, built=index)
        self.labels_ = self._members.label(data, threads)
        return self

    @blockwise(np.intp)
    def predict(self, X: Any) -> Array:
        """Return each row's nearest centre or, after a fit without `cluster_all`, -1 beyond the bandwidth.

        Parameters
        ----------
        X : array or frame of shape (n_new, n_features)
            The new rows.

        Returns
        -------
        int array of shape (n_new,)
            Each row's cluster, or -1 for noise.
        """
        check_is_fitted(self)
        return self._members.predict(X, Threads(self.n_jobs), self)

    def _export_state(self) -> expect.Fields:
        return {"reference": split_data(self._members.data), "max_levels": self._members.max_levels}

    def _restore_state(self, reference: MetricData, max_levels: Floats | None) -> None:
        self._members = ClusteredRows(reference, np.arange(len(reference)), max_levels)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_members")

    def _seeds(self, data: MetricData, bandwidth: float, threads: Threads) -> Array:
        if self.seeds is not None:
            n_seeds = len(self.seeds) if isinstance(self.seeds, Sized) else 1
            seeds = check_numbers("seeds", self.seeds, (max(1, n_seeds), data.rows.shape[1]))
            return data.meet(seeds, threads, name="seeds").rows
        if not self.bin_seeding:
            return data.rows
        if not len(seeds := bin_seeds(data.rows, bandwidth, int(self.min_bin_freq), threads)):
            raise ValueError(
                f"No bin has min_bin_freq={self.min_bin_freq} rows. Lower it, or raise bandwidth."
            )
        return seeds

    def _check_parameters(self) -> None:
        if self.bandwidth is not None and check_non_negative("bandwidth", self.bandwidth) == 0:
            raise ValueError("bandwidth must be above 0, or None; got 0.")
        check_choice("bin_seeding", self.bin_seeding, (False, True))
        check_count("min_bin_freq", self.min_bin_freq)
        check_choice("cluster_all", self.cluster_all, (False, True))
        check_count("max_iter", self.max_iter, minimum=0)
        check_verbose(self.verbose)


def mean_shift(
    X: Any,
    *,
    bandwidth: float | None = None,
    seeds: Any = None,
    bin_seeding: bool = False,
    min_bin_freq: int = 1,
    cluster_all: bool = True,
    max_iter: int = 300,
    n_jobs: int | None = None,
) -> tuple[Floats, Array]:
    """Fit `MeanShift`, and return its centres and labels.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The rows.
    bandwidth, seeds, bin_seeding, min_bin_freq, cluster_all, max_iter, n_jobs
        As for `MeanShift`.

    Returns
    -------
    cluster_centers : array of shape (n_clusters, n_features)
        The centres, from the densest on.
    labels : int array of shape (n_samples,)
        Each row's cluster, or -1 for noise.

    See Also
    --------
    MeanShift : Also labels new rows.

    Examples
    --------
    >>> from julei.cluster import mean_shift
    >>> mean_shift([[0], [1], [2], [10], [11]], bandwidth=3)[1].tolist()
    [0, 0, 0, 1, 1]
    """
    model = MeanShift(bandwidth, seeds=seeds, bin_seeding=bin_seeding, min_bin_freq=min_bin_freq)
    model.set_params(cluster_all=cluster_all, max_iter=max_iter, n_jobs=n_jobs).fit(X)
    return model.cluster_centers_, model.labels_
