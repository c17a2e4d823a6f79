"""The LatentClass estimator."""

import math
from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import check_is_fitted

from julei._backends.checks import (
    check_choice,
    check_count,
    check_enough_rows,
    check_non_negative,
    check_verbose,
)
from julei._backends.dataset import Dataset, open_dataset
from julei._backends.fitting import atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages.progress import progress
from julei._saved import expect
from julei._saved.schema import SCHEMA, join_schema, split_schema
from julei.distances._schema import Schema
from julei.mixture._base import FiniteMixture
from julei.mixture._checks import check_range, check_reg_covar
from julei.mixture._em import EM
from julei.mixture._model import COVARIANCE_TYPES, CovarianceType
from julei.mixture.latent._checks import check_classes, check_size
from julei.mixture.latent._columns import fit_cells, kinds_of, new_cells
from julei.mixture.latent._model import Classes
from julei.mixture.latent._prior import Prior, fit_table
from julei.mixture.latent._sample import SAMPLES, CellSample
from julei.mixture.latent._starts import best_start, draw_rows, em_step

_TYPES = ("diag", "tied", "full")


class LatentClass(FiniteMixture):
    """Latent classes: one mixture over a table's numbers, ordered categories and unordered ones, with missing cells.

    Use it for surveys and for tables that mix numbers and categories. Within a class the numbers are normal, and each
    category is independent of the other columns. A missing cell is left out of its row's likelihood, and so is a level
    that the fit didn't see. No column needs scaling. Columns are typed as in `Gower`: text is a category.

    Parameters
    ----------
    n_components : int, default=1
        The number of classes. `bic` helps to choose it.
    categorical : list of columns, optional
        Columns that are unordered categories whatever they hold, by name or position, or a mask of them.
    ordinal : list of columns or dict, optional
        Ordered categories: columns of numbers such as ratings, or ``{column: levels}`` with the levels in order.
        Ordered pandas categoricals, Polars Enums and ordered Arrow dictionaries bring their own. They follow the
        adjacent-category logit model, in which a class has one parameter that shifts its answers up or down.
    covariance_type : {"diag", "tied", "full"}, default="diag"
        Each class has a variance for each number, or all share a covariance matrix, or each has its own.
    prior : float, default=1.0
        The number of imaginary rows in each class, which have the table's shares of the levels and a typical class's
        variances. They keep small classes from fitting too well. With 0, and `reg_covar` 0, the fit is plain maximum
        likelihood.
    reg_covar : "auto", float or array of shape (n_numbers,), default="auto"
        What is added to each variance. "auto" is the variance of rounding, by how often the column repeats a value,
        so that no class can shrink onto one count, rating or zero.
    n_init : int, default=8
        The number of starts from k-prototypes. The less likely half is dropped every few iterations, until one is left.
        They run on at most 20,000 rows.
    init : dict, optional
        One start instead, under the keys "weights", "means", "covariances" and "probabilities". Each is like the
        attribute of that name, and the last three are needed only if X has such columns. An ordered category
        keeps any departure from its model that the start has.
    tol : float, default=1e-5
        EM stops when an iteration changes the log-likelihood of an average row by less than this.
    max_iter : int, default=1000
        The most iterations from the start that was kept. A warning says if they weren't enough.
    random_state : int, RandomState or None, default=None
        The seed of the starts. One seed gives the same bits at any number of threads.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    weights_ : float64 array of shape (n_components,)
        Each class's share of the rows.
    numbers_ : list of int
        The positions of the columns that hold numbers.
    means_ : float64 array of shape (n_components, n_numbers)
        Each class's means of those columns.
    covariances_ : float64 array
        For k classes and d numbers, of shape (k, d) if diagonal, (d, d) if tied and (k, d, d) if full. A column that
        was constant has a variance of 0, and doesn't count.
    reg_covar_ : float64 array of shape (n_numbers,)
        What was added to each number's variances.
    levels_ : dict
        For the name or position of each category, its levels as text.
    probabilities_ : dict
        For each category, each class's probabilities of its levels: shape (n_components, n_levels).
    labels_ : int32 array of shape (n_samples,)
        Each row's most probable class, the lowest on a tie. It is a Dask array if X was on Dask.
    n_clusters_ : int
        The number of classes. One may be the most probable for no row.
    converged_ : bool
        Whether EM met `tol`.
    n_iter_ : int
        Its number of iterations.
    lower_bounds_ : list of float
        The log-likelihood of an average row as each of those began.
    lower_bound_ : float
        The last of them.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    GaussianMixture : A mixture over numbers alone, with more shapes of cluster.

    Notes
    -----
    An imaginary row has the table's shares of the levels, and the geometric mean of the classes' variances.

    Under ``reg_covar="auto"``, each value stands for an interval of width h, and h² / 2π is added to the column's
    variances: the least with which no interval has a probability above 1. With a share p of the rows at the commonest
    value, h is min(1, 3.7 p) times the median absolute deviation of the rows that aren't at the median. That is the
    step of counts and rounded numbers, the typical amount in a column of mostly zeros, and next to nothing where no
    value repeats.

    Half of the starts see a random half of the columns. The less likely half is dropped every eight iterations.

    References
    ----------
    .. [1] L. A. Goodman, "Exploratory latent structure analysis using both identifiable and unidentifiable models",
       Biometrika 61(2), 1974.
    .. [2] L. Hunt and M. Jorgensen, "Mixture model clustering for mixed data with missing information",
       Computational Statistics & Data Analysis 41(3), 2003.

    Examples
    --------
    >>> from julei import LatentClass
    >>> people = [[21, "bus"], [23, "bus"], [22, None], [61, "car"], [None, "car"], [65, "car"]]
    >>> model = LatentClass(2, random_state=0).fit(people)
    >>> model.labels_.tolist()
    [1, 1, 1, 0, 0, 0]
    >>> model.levels_, model.predict([[None, "bus"], [60, "tram"]]).tolist()
    ({1: ['bus', 'car']}, [1, 0])
    """

    _schema: Schema
    _saved = expect.Saved(
        {
            **expect.DASK_CLUSTERS,
            "weights_": expect.floats("k"),
            "numbers_": expect.typed(list[int]),
            "means_": expect.floats("km"),
            "covariances_": expect.typed(np.ndarray),
            "reg_covar_": expect.floats("m"),
            "levels_": expect.typed(dict[Any, list[str]]),
            "probabilities_": expect.typed(dict[Any, np.ndarray]),
            "converged_": expect.typed(bool),
            "n_iter_": expect.count(),
            "lower_bounds_": expect.typed(list[float]),
            "lower_bound_": expect.typed(float),
        },
        SCHEMA,
    )

    def __init__(
        self,
        n_components: int = 1,
        *,
        categorical: Any = None,
        ordinal: Any = None,
        covariance_type: str = "diag",
        prior: float = 1.0,
        reg_covar: Any = "auto",
        n_init: int = 8,
        init: Mapping[str, Any] | None = None,
        tol: float = 1e-5,
        max_iter: int = 1000,
        random_state: int | np.random.RandomState | None = None,
        verbose: int | bool = 0,
        n_jobs: int | None = None,
    ) -> None:
        self.n_components = n_components
        self.categorical = categorical
        self.ordinal = ordinal
        self.covariance_type = covariance_type
        self.prior = prior
        self.reg_covar = reg_covar
        self.n_init = n_init
        self.init = init
        self.tol = tol
        self.max_iter = max_iter
        self.random_state = random_state
        self.verbose = verbose
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the classes.

        Parameters
        ----------
        X : frame, array or list of rows
            None, NaN, nulls and text such as "?" or "NA" are missing cells. A Dask array or frame is fitted where it
            is: see docs/dask.md.
        y : ignored
        sample_weight : array of shape (n_samples,), optional
            Weight 0 is an absent row, and weight 3 is three copies.

        Returns
        -------
        self
        """
        k, em = check_count("n_components", self.n_components), self._check_arguments()
        covariance, threads, random = self._kind(), Threads(self.n_jobs), check_seed(self.random_state)
        self._schema, cells = fit_cells(self, X)
        kinds = kinds_of(self._schema)
        data = open_dataset(cells, sample_weight, threads, allow_missing=True)
        check_enough_rows("n_components", k, data.n_present)
        check_range(data)
        check_size(kinds, covariance, k)
        reg_covar = check_reg_covar(self.reg_covar, covariance, len(kinds.numbers))

        sample, (rows, weights) = SAMPLES[data.backend](data, kinds, k, threads), draw_rows(data, k)
        table, rounding = fit_table(sample, rows, weights, kinds)
        # An imaginary row weighs 1, or as an average row if the weights are shares.
        mass = self.prior * min(2.0 ** min(-data.exponent, 1), sample.total_weight / data.n_present)
        prior = Prior(kinds, covariance, table, mass, rounding if reg_covar is None else reg_covar)
        if self.init is None:
            if isinstance(sample, CellSample) and len(rows) == len(sample.X):
                drawn = sample
            else:
                drawn = CellSample(rows, weights, kinds, k, threads)
            start = best_start(drawn, prior, em, self.n_init, random)
        else:
            start = check_classes(self.init, "init[{!r}]", self._schema, covariance, k)
        step = em_step(sample, prior)
        with progress("EM", None, show=self.verbose) as advance:
            classes, likelihoods, has_converged = em.iterate(step, start, -math.inf, advance)
        self._publish(classes)
        self.reg_covar_, self.labels_, self.n_clusters_ = prior.reg_covar, sample.labels(classes), k
        self._record(likelihoods, has_converged)
        return self

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.allow_nan = inputs.categorical = inputs.string = True
        return tags

    def _check_arguments(self) -> EM:
        check_count("n_init", self.n_init)
        check_non_negative("prior", self.prior)
        check_verbose(self.verbose)
        keys = Classes._fields
        if self.init is not None and not (isinstance(self.init, Mapping) and self.init.keys() <= set(keys)):
            raise ValueError(f"init must be None, or a dict with keys among {keys}; got {self.init!r}.")
        return EM(check_count("max_iter", self.max_iter, minimum=0), check_non_negative("tol", self.tol))

    def _kind(self) -> CovarianceType:
        check_choice("covariance_type", self.covariance_type, _TYPES)
        return COVARIANCE_TYPES[self.covariance_type]

    def _publish(self, classes: Classes) -> None:
        schema, kinds = self._schema, kinds_of(self._schema)
        self.weights_, self.means_ = classes.weights, classes.means
        self.covariances_ = classes.covariances.reshape(self._kind().public_shape(*classes.means.shape))
        self.numbers_ = kinds.numbers.tolist()
        self.levels_ = {
            schema.title(each.position): list(each.levels.names) for each in schema.attributes if each.levels
        }
        columns = kinds.by_column(classes.probabilities)
        self.probabilities_ = {
            title: each.T.copy() for title, each in zip(self.levels_, columns, strict=True)
        }

    def _classes(self) -> Classes:
        check_is_fitted(self)
        fitted = {field: getattr(self, f"{field}_") for field in Classes._fields}
        return check_classes(fitted, "{}_", self._schema, self._kind(), len(self.means_))

    def _n_parameters(self) -> int:
        return self._classes().n_parameters(kinds_of(self._schema), self._kind())

    def _open_new(self, X: Any, sample_weight: Any = None) -> tuple[Any, Classes, Dataset]:
        classes, threads = self._classes(), Threads(self.n_jobs)
        data = open_dataset(new_cells(self, self._schema, X), sample_weight, threads, allow_missing=True)
        return (
            SAMPLES[data.backend](data, kinds_of(self._schema), len(classes.weights), threads),
            classes,
            data,
        )

    def _export_state(self) -> expect.Fields:
        return split_schema(self._schema)

    def _restore_state(self, **fields: Any) -> None:
        self._schema = join_schema(self, **fields)
        positions = [each.position for each in self._schema.attributes]
        expect.require(positions == list(range(self._schema.n_columns)), "every column, in order")
        self._classes()
