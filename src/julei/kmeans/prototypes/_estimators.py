"""The KModes and KPrototypes estimators."""

from typing import Any, Self

import numpy as np

from julei._backends.checks import check_non_negative
from julei._backends.fitting import atomic
from julei._saved import expect
from julei.kmeans.prototypes._base import FITTED, STATE, BasePrototypes, refuse_function

_MAX_GAMMA = 2.0**960  # so that sums of distances are finite


class KModes(BasePrototypes):
    """Clusters of categories, each around its commonest answers.

    Every column is an unordered category, whatever it holds. A row's distance from a cluster is the number of columns
    in which it differs from the cluster's modes, and a missing cell doesn't count. Cells are read as `Gower` reads
    them: None, NaN and "?" are missing, and "Red" and "red" are one category.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    max_iter : int, default=100
        The most iterations from one start. A run ends sooner when no row moves.
    cat_dissim : None, default=None
        Only None is accepted. The kmodes package takes a function here.
    init : {"Cao", "Huang", "k-means++", "random"} or table of shape (n_clusters, n_features), default="Cao"
        The starting modes: common rows that lie far apart, rows near random draws from each column, greedy
        k-means++, random rows, or the given ones. Cao's start draws nothing, so it is the first, and the others
        are by k-means++.
    n_init : int, default=10
        The number of starts, of which the one with the lowest cost is kept. Given modes are one start.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centroids_ : array of shape (n_clusters_, n_features)
        Each cluster's modes, as X has them; of equally common ones, the first in alphabetical order. A cluster
        with no value in a column has the whole table's mode.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest cluster, the lowest on a tie, or -1 if all its cells are missing.
    n_clusters_ : int
        The number of clusters. It is below `n_clusters`, with a warning, only if fewer match every row.
    cost_ : float
        The weighted number of cells that differ from their cluster's mode.
    epoch_costs_ : array of shape (n_iter_ + 1,)
        The cost of the best start, and after each of its iterations.
    n_iter_ : int
        The iterations from the best start.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KPrototypes : The same, for numbers beside categories.
    LatentClass : A mixture over categories, which weighs the columns itself and can choose k.

    References
    ----------
    .. [1] Z. Huang, "Extensions to the k-means algorithm for clustering large data sets with categorical values",
       Data Mining and Knowledge Discovery 2(3), 1998.
    .. [2] F. Cao, J. Liang and L. Bai, "A new initialization method for categorical data clustering", Expert
       Systems with Applications 36(7), 2009.

    Examples
    --------
    >>> from julei import KModes
    >>> pets = [["cat", "flat"], ["cat", "flat"], ["cat", None], ["dog", "farm"], ["dog", "farm"], ["hen", "farm"]]
    >>> model = KModes(2, random_state=0).fit(pets)
    >>> model.cluster_centroids_.tolist(), model.cost_
    ([['cat', 'flat'], ['dog', 'farm']], 1.0)
    >>> model.predict([["owl", "flat"]]).tolist()
    [0]
    """

    _saved = expect.Saved(FITTED, STATE)

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_iter: int = 100,
        cat_dissim: None = None,
        init: Any = "Cao",
        n_init: int = 10,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.cat_dissim = cat_dissim
        self.init = init
        self.n_init = n_init
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the modes.

        Parameters
        ----------
        X : frame, array or list of rows, of shape (n_samples, n_features)
            The rows.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.

        Returns
        -------
        self
        """
        table = self._open(X, reset=True)
        return self._fit(table, sample_weight, [True] * len(table.columns), 1.0)

    def fit_predict(self, X: Any, y: Any = None, sample_weight: Any = None) -> Any:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(X, y, sample_weight).labels_

    def predict(self, X: Any) -> Any:
        """Return each row's nearest cluster, or -1 if all its cells are missing. A new category matches no mode."""
        return self._predict(X)


class KPrototypes(BasePrototypes):
    """Clusters of numbers and categories, each around its means and its commonest answers.

    A row's distance from a cluster is the sum of its numbers' squared differences from the means, plus `gamma` for
    each category that differs from the mode. A missing cell doesn't count. Numbers are taken as they are, so
    standardise those that have different units. Columns are typed as `Gower` types them: words and booleans are
    categories, and an ordered categorical type counts by its ranks. A table may have only numbers, or none.

    Parameters
    ----------
    n_clusters : int, default=8
        The number of clusters.
    max_iter : int, default=100
        The most iterations from one start. A run ends sooner when no row moves.
    num_dissim, cat_dissim : None, default=None
        Only None is accepted. The kmodes package takes functions here.
    init : {"Cao", "Huang", "k-means++", "random"}, table or list of two arrays, default="Cao"
        The starts, as for `KModes`. Given prototypes are a frame with the columns of X, an array laid out as
        `cluster_centroids_` is, or ``[numbers, categories]``.
    n_init : int, default=10
        The number of starts, of which the one with the lowest cost is kept. Given prototypes are one start.
    gamma : float or None, default=None
        What a differing category costs, in the numbers' unit squared. None is half the mean variance of the
        numeric columns that vary, or 1 if none does.
    categorical : list of columns, optional
        Further columns that are categories, such as codes, by name or position; or a mask of them.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centroids_ : array of shape (n_clusters_, n_features)
        Each cluster's means, and after them its modes as X has them. A cluster with no value in a column has the
        whole table's mean or mode.
    centroid_columns_ : array of shape (n_features,)
        The position in X of each column of `cluster_centroids_`.
    labels_ : int32 array of shape (n_samples,)
        Each row's nearest cluster, the lowest on a tie, or -1 if all its cells are missing.
    n_clusters_ : int
        The number of clusters. It is below `n_clusters`, with a warning, only if fewer match every row.
    gamma_ : float
        The `gamma` that was used.
    cost_ : float
        The weighted sum of the rows' distances from their clusters.
    epoch_costs_ : array of shape (n_iter_ + 1,)
        The cost of the best start, and after each of its iterations.
    n_iter_ : int
        The iterations from the best start.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KModes : The same, with every column a category.
    KMeans : Faster on complete numbers.
    LatentClass : A mixture over the same tables, which needs no `gamma` and can choose k.

    Notes
    -----
    Distances between categories often tie. The lower-numbered cluster wins, and among modes the first category in
    alphabetical order. An empty cluster moves to the farthest row. If every row is already at a prototype, it is
    dropped, with a warning. The same holds for `KModes`.

    References
    ----------
    .. [1] Z. Huang, "Extensions to the k-means algorithm for clustering large data sets with categorical values",
       Data Mining and Knowledge Discovery 2(3), 1998.

    Examples
    --------
    >>> from julei import KPrototypes
    >>> people = [[20, "bus"], [24, "bus"], [None, "bus"], [60, "car"], [64, "car"], [62, "bike"]]
    >>> model = KPrototypes(2, random_state=0).fit(people)
    >>> model.cluster_centroids_.tolist()
    [[22.0, 'bus'], [62.0, 'car']]
    >>> model.predict([[30, "car"], [None, "car"]]).tolist()
    [0, 1]
    """

    _saved = expect.Saved(
        {**FITTED, "centroid_columns_": expect.indices("d", below="d"), "gamma_": expect.number(0)}, STATE
    )

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        max_iter: int = 100,
        num_dissim: None = None,
        cat_dissim: None = None,
        init: Any = "Cao",
        n_init: int = 10,
        gamma: float | None = None,
        categorical: Any = None,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.max_iter = max_iter
        self.num_dissim = num_dissim
        self.cat_dissim = cat_dissim
        self.init = init
        self.n_init = n_init
        self.gamma = gamma
        self.categorical = categorical
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None, *, categorical: Any = None) -> Self:
        """Find the prototypes.

        Parameters
        ----------
        X : frame, array or list of rows, of shape (n_samples, n_features)
            The rows.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.
        categorical : list of columns, optional
            Takes the place of the parameter of that name, as in the kmodes package.

        Returns
        -------
        self
        """
        refuse_function("num_dissim", self.num_dissim, "numbers count by their squared difference")
        gamma = None if self.gamma is None else check_non_negative("gamma", self.gamma)
        if gamma and gamma > _MAX_GAMMA:
            raise ValueError(f"gamma must be at most {_MAX_GAMMA:.0e}, or the cost overflows; got {gamma}.")
        categorical = self.categorical if categorical is None else categorical
        self._fit(self._open(X, reset=True), sample_weight, categorical, gamma)
        self.centroid_columns_ = np.array([attribute.position for attribute in self._schema.attributes])
        self.gamma_ = self._gamma
        return self

    def fit_predict(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, categorical: Any = None
    ) -> Any:
        """Fit, and return `labels_`. The arguments are those of `fit`."""
        return self.fit(X, y, sample_weight, categorical=categorical).labels_

    def predict(self, X: Any, *, categorical: Any = None) -> Any:
        """Return each row's nearest cluster, or -1 if all its cells are missing. A new category matches no mode.

        The model knows its categorical columns. If `categorical` names some, they must be among those.
        """
        labels = self._predict(X)
        numeric = {attribute.position for attribute in self._schema.attributes if attribute.is_ordered}
        if wrong := numeric & self._schema.positions(categorical, "categorical"):
            title = self._schema.title(min(wrong))
            raise ValueError(
                f"categorical names the column {title!r}, which was fitted as numbers. Fit again."
            )
        return labels
