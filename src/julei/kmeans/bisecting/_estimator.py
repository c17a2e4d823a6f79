"""The BisectingKMeans estimator."""

from collections.abc import Iterator
from operator import attrgetter
from typing import Any, Self, cast

import numpy as np
from numpy.random import RandomState
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import check_choice, check_count, check_non_negative, check_numbers, check_verbose
from julei._backends.dataset import MemoryDataset
from julei._backends.fitting import FewDistinctRowsWarning, atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress, unreported
from julei._saved import expect
from julei.kmeans._base import BaseKMeans
from julei.kmeans._points import Points, points_of
from julei.kmeans.bisecting._driver import Bisections, Bisector, labels_of, subset

_PRIORITIES = {"biggest_inertia": attrgetter("error"), "largest_cluster": attrgetter("weight")}


class BisectingKMeans(BaseKMeans):
    """Split one cluster in two by k-means, until there are `n_clusters`.

    Use it for many clusters of similar spread, or where those for a greater k must lie within those for a smaller.
    Its inertia is higher than that of `KMeans`, and a row's cluster needn't have the nearest centre.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    init : {"random", "k-means++"} or callable, default="random"
        The start of a split: two random rows, greedy k-means++, or ``init(rows, 2, random_state=...)``.
    n_init : int, default=1
        The number of starts for each split, of which the best is kept.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    max_iter : int, default=300
        The most iterations of a split.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    tol : float, default=1e-4
        A split stops when its centres' squared steps add up to at most `tol` times the mean variance of a column in
        the cluster.
    copy_x : bool, default=True
        It has no effect, since X is never changed.
    algorithm : {"lloyd", "elkan"}, default="lloyd"
        It has no effect, since both give the same result.
    bisecting_strategy : {"biggest_inertia", "largest_cluster"}, default="biggest_inertia"
        Which cluster to split next: that of the greatest inertia, or of the greatest weight.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, n_features)
        The centres. There are fewer, with a warning, only if X has fewer distinct rows.
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster. The clusters that came from one split have consecutive numbers.
    n_clusters_ : int
        The number of centres.
    inertia_ : float
        The weighted sum of the rows' squared distances to their clusters' centres.
    n_iter_ : int
        The most iterations that a split took.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KMeans : Finds a lower inertia.

    References
    ----------
    .. [1] M. Steinbach, G. Karypis and V. Kumar, "A comparison of document clustering techniques", KDD Workshop on
       Text Mining, 2000.

    Examples
    --------
    >>> from julei import BisectingKMeans
    >>> model = BisectingKMeans(3, random_state=0).fit([[0], [1], [10], [11], [50], [51]])
    >>> sorted(model.cluster_centers_.ravel().tolist()), model.inertia_
    ([0.5, 10.5, 50.5], 1.5)
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "cluster_centers_": expect.floats("kd"),
            "inertia_": expect.number(),
            "n_iter_": expect.count(),
        },
        {"positions": expect.indices("s", "k"), "centers": expect.floats("hd")},
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Any = "random",
        n_init: int = 1,
        random_state: int | RandomState | None = None,
        max_iter: int = 300,
        verbose: int | bool = 0,
        tol: float = 1e-4,
        copy_x: bool = True,
        algorithm: str = "lloyd",
        bisecting_strategy: str = "biggest_inertia",
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.random_state = random_state
        self.max_iter = max_iter
        self.verbose = verbose
        self.tol = tol
        self.copy_x = copy_x
        self.algorithm = algorithm
        self.bisecting_strategy = bisecting_strategy
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make the splits.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.

        Returns
        -------
        self
        """
        self._check_parameters()
        k, random = int(self.n_clusters), check_seed(self.random_state)
        data = MemoryDataset(X, sample_weight, Threads(self.n_jobs), estimator=self, accept_sparse=True)
        points = cast("Points", self._prepare(data, 0, random)[0])

        def starts(rows: Array) -> Iterator[Floats]:
            for _ in range(self.n_init):
                if callable(self.init):
                    made = self.init(data.X[rows], 2, random_state=random)
                    made = made.toarray() if sparse.issparse(made) else made
                    yield points.scaling.enter(check_numbers("init", made, (2, self.n_features_in_)))
                elif self.init == "k-means++":
                    yield subset(points, rows).spread_rows(2, random, unreported)
                else:
                    weights = None if sample_weight is None else points.weights.take(rows)
                    yield points.scaling.rows.take(rows[_draw_two(len(rows), weights, random)])

        tolerance, priority = float(self.tol) / self.n_features_in_, _PRIORITIES[self.bisecting_strategy]
        with progress("Splits", k - 1, show=self.verbose) as advance:
            leaves, splits, self.n_iter_ = Bisector(starts, self.max_iter, tolerance, priority).run(
                points, k, advance
            )
        if len(leaves) < k:
            warn(FewDistinctRowsWarning(len(leaves), k))
        if data.n_present == len(data.weights):
            self.labels_ = labels_of([leaf.rows for leaf in leaves], data.n_present)
        else:
            self.labels_ = splits.label(points)
        self.cluster_centers_ = points.scaling.leave(np.array([leaf.center for leaf in leaves]))
        self.n_clusters_ = len(leaves)
        self.inertia_ = points.scaling.inertia(sum(leaf.error for leaf in leaves), data.exponent)
        self._splits = splits._replace(centers=points.scaling.leave(splits.centers))
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Any:
        """Return each row's cluster, by sending it to the nearer half of each split, the first on a tie."""
        check_is_fitted(self)
        threads, centers = Threads(self.n_jobs), self._splits.centers
        data = MemoryDataset(X, None, threads, estimator=self, reset=False, accept_sparse=True)
        points = cast("Points", points_of(data, "euclidean", centers if len(centers) else None, threads))
        return self._splits._replace(centers=points.scaling.enter(centers)).label(points)

    def _check_parameters(self) -> None:
        for name in ("n_clusters", "n_init", "max_iter"):
            check_count(name, getattr(self, name))
        if not callable(self.init):
            check_choice("init", self.init, ("random", "k-means++"))
        check_non_negative("tol", self.tol)
        check_verbose(self.verbose)
        check_choice("copy_x", self.copy_x, (True, False))
        check_choice("algorithm", self.algorithm, ("lloyd", "elkan"))
        check_choice("bisecting_strategy", self.bisecting_strategy, _PRIORITIES)

    def _export_state(self) -> expect.Fields:
        return self._splits._asdict()

    def _restore_state(self, positions: Array, centers: Floats) -> None:
        n_splits = self.n_clusters_ - 1
        expect.require((len(positions), len(centers)) == (n_splits, 2 * n_splits), f"{n_splits} splits")
        expect.require((positions <= np.arange(n_splits)).all(), "splits of clusters that exist")
        self._splits = Bisections(positions, centers.astype(np.float64))


def _draw_two(n_rows: int, weights: Floats | None, random: RandomState) -> Any:
    """Draw two different rows by weight. Without weights, the same draws take no pass over the rows."""
    if weights is not None:
        return random.choice(n_rows, 2, replace=False, p=weights / weights.sum())
    first, second = (n_rows * random.random_sample(2)).astype(int)
    if first == second:
        second = int((n_rows - 1) * random.random_sample())
        second += second >= first
    return [first, second]
