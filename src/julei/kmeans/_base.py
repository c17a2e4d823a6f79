"""What the estimators of the k-means family share: their starts, and all that follows from fitted centres."""

from typing import Any

import numpy as np
from numpy.random import RandomState
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise, float_type
from julei._backends.budget import require_memory
from julei._backends.checks import Checked, check_choice, check_count, check_enough_rows, check_numbers
from julei._backends.dataset import Dataset, open_dataset
from julei._backends.threads import Block, Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._simd.host import LANES
from julei.distances._embeddings import Globe
from julei.distances._matrix import warn_if_distances
from julei.kmeans._points import PointSet, points_of
from julei.kmeans._scaling import RowScaling, directions
from julei.kmeans._zero_rows import ZeroRows, set_aside

_CENTER_COPIES = 12  # arrays of the centres' size that a fit holds at its peak


class BaseKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """A clusterer whose model is `cluster_centers_`, and which gives each row its nearest centre.

    A subclass has the parameters n_clusters, init, n_init, verbose and n_jobs, and writes `fit`. If it also has a
    `metric`, its `fit` records that in `_fitted_metric`.
    """

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `transform(X)`. The arguments are those of `fit`."""
        return self.fit(X, sample_weight=sample_weight)._transform(X)

    @blockwise(np.int32)
    def predict(self, X: Any) -> Any:
        """Return each row's nearest centre, the lowest on a tie."""
        data, zeros = self._open_new(X)
        points, centers = self._on_one_scale(data)
        return zeros.filled(points.partition().assign(centers).labels, 0)

    def transform(self, X: Any) -> Array:
        """Return each row's distance to each centre: shape (n_samples, n_clusters_), float32 if X is."""
        return self._transform(X)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:
        """Return minus the inertia of X about the fitted centres, so that higher is better."""
        data, zeros = self._open_new(X, sample_weight)
        points, centers = self._on_one_scale(data)
        error = points.partition().assign(centers).errors().sum()
        return -(points.scaling.inertia(error, data.exponent) + zeros.inertia)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "cluster_centers_")

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    @property
    def _metric(self) -> str:
        return getattr(self, "metric", "euclidean")

    def _has_fixed_start(self) -> bool:
        return not isinstance(self.init, str) and not callable(self.init)

    def _count_starts(self, n_random_starts: int) -> int:
        """Check the shared parameters, and return the number of starts. The argument is "auto" for random ones."""
        check_count("n_clusters", self.n_clusters)
        if isinstance(self.init, str):
            check_choice("init", self.init, ("k-means++", "random"))
        if isinstance(self.n_init, str) and self.n_init == "auto":
            return 1 if self._has_fixed_start() or self.init == "k-means++" else n_random_starts
        n_starts = check_count("n_init", self.n_init)
        if n_starts > 1 and self._has_fixed_start():
            message = f"init gives the starting centres, so there is one start, not n_init={n_starts}."
            warn(RuntimeWarning(message))
            return 1
        return n_starts

    def _prepare(self, data: Dataset, n_starts: int, random: RandomState) -> tuple[PointSet, Floats | None]:
        """Check that the rows can have n_clusters, and return them with any starts that `init` holds or makes."""
        k, X, threads = int(self.n_clusters), data.checked.X, Threads(self.n_jobs)
        warn_if_distances(data.checked, threads, "use KMedoids(metric='precomputed')")
        check_enough_rows("n_clusters", k, data.n_present)
        n_used = min(X.shape[1], X.nnz) if sparse.issparse(X) else X.shape[1]
        size = 8 * k * max(X.shape[1], _CENTER_COPIES * n_used)
        purpose = f"Fitting {k:,} dense centres of {X.shape[1]:,} columns"
        require_memory(size, purpose, "Use fewer clusters or columns.")
        given = None
        if n_starts and not isinstance(self.init, str):
            given = np.array([self._given_start(data.X, random) for _ in range(n_starts)])
        return points_of(data, self._metric, given, threads), given

    def _given_start(self, X: Any, random: RandomState) -> Floats:
        made = self.init(X, self.n_clusters, random_state=random) if callable(self.init) else self.init
        made = made.toarray() if sparse.issparse(made) else made
        centers = check_numbers("init", made, (self.n_clusters, self.n_features_in_))
        if self._metric == "haversine":
            Globe().check(Checked(centers, np.abs(centers).max()), "init")
        return _unit_centers(centers, "init") if self._metric == "cosine" else centers

    def _start(self, points: PointSet, given: Floats | None, number: int, random: RandomState) -> Floats:
        """Return one start's centres, on the scale of the points."""
        if given is not None:
            return points.scaling.enter(given[number])
        if self.init == "random":
            return points.random_rows(int(self.n_clusters), random)
        with progress("Seeding", self.n_clusters, show=self.verbose) as advance:
            return points.spread_rows(int(self.n_clusters), random, advance)

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[Dataset, ZeroRows]:
        check_is_fitted(self)
        data = open_dataset(
            X, sample_weight, Threads(self.n_jobs), estimator=self, reset=False, accept_sparse=True
        )
        return data, set_aside(data, getattr(self, "_fitted_metric", self._metric))

    def _on_one_scale(self, data: Dataset) -> tuple[PointSet, Floats]:
        """Return new rows and the fitted centres on one scale."""
        threads, metric = Threads(self.n_jobs), getattr(self, "_fitted_metric", self._metric)
        centers, d = np.asarray(self.cluster_centers_, np.float64), data.checked.X.shape[1]
        if centers.shape[1:] != (d,) or not len(centers) or not np.isfinite(centers).all():  # Users set them.
            raise ValueError(f"cluster_centers_ must be finite, with {d} columns. Fit again.")
        if metric == "cosine" and not np.allclose(np.linalg.norm(centers, axis=1), 1, rtol=1e-13, atol=0):
            centers = _unit_centers(centers, "cluster_centers_")
        points = points_of(data, metric, centers, threads)
        return points, points.scaling.enter(centers)

    @blockwise(float_type, lambda model: len(model.cluster_centers_))
    def _transform(self, X: Any) -> Array:
        data, zeros = self._open_new(X)
        points, centers = self._on_one_scale(data)
        return np.asarray(zeros.filled(center_distances(points.scaling, centers, Threads(self.n_jobs)), 1))


def nearest_centers(data: Dataset, centers: Floats, threads: Threads) -> Any:
    """Return each row's nearest of some centres in the caller's units, the lowest on a tie."""
    points = points_of(data, "euclidean", centers, threads)
    return points.partition().assign(points.scaling.enter(centers)).labels


def center_distances(scaling: RowScaling, centers: Floats, threads: Threads) -> Array:
    """Return each row's distance, in the caller's units, to each of some scaled centres."""
    n_rows, k = scaling.rows.shape[0], len(centers)
    purpose = f"The distances from {n_rows:,} rows to {k:,} centres"
    require_memory(n_rows * k * scaling.dtype.itemsize, purpose, "Transform the rows a few at a time.")
    result = np.empty((n_rows, k), scaling.dtype)
    fill = scaling.rows.distances_to(centers, np.dtype(np.float64))
    step = LANES * (1 + 2**11 // k)  # rows whose distances are transposed within the cache

    def fill_block(block: Block) -> None:
        for start in range(block.start, block.stop, step):
            stop = min(start + step, block.stop)
            squared = np.empty((k, stop - start))
            fill(start, stop, squared, start)
            result[start:stop] = scaling.distances(squared).T

    threads.map(fill_block, threads.blocks(n_rows, k * (8 + scaling.rows.row_size / 4), LANES))
    return result


def _unit_centers(centers: Floats, name: str) -> Any:
    return directions(Checked(centers, np.abs(centers).max()), name)
