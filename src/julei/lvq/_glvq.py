"""The GLVQ estimator."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from julei._backends.arrays import Floats, middle
from julei._backends.budget import require_memory
from julei._backends.checks import check_rows
from julei._backends.fitting import atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import Message, warn
from julei._messages.progress import progress
from julei._saved import expect
from julei.kmeans._dense import DenseRows
from julei.kmeans._rows import RowMatrix
from julei.kmeans._scaling import embed
from julei.lvq._base import PROTOTYPES, PrototypeClassifier
from julei.lvq._classes import check_targets, check_two_classes
from julei.lvq._cost import mean_cost
from julei.lvq._descent import minimize
from julei.lvq._factor import NO_FACTOR, Factor, normalized, project, projected_rows, relevance_of
from julei.lvq._starts import Prototypes

_RELEVANCES = (None, "diagonal", "matrix")
_PARAMETER_COPIES = 40  # arrays of the parameters' size that a fit holds at its peak
_UNIT_SAMPLE = 1000


def _saved_weights(value: Any, sizes: expect.Sizes) -> Any:
    """Check saved weights: there are none, or one for each column, or one for each pair of columns."""
    return None if value is None else expect.floats("d" if np.ndim(value) == 1 else "dd")(value, sizes)


class GLVQ(PrototypeClassifier):
    """Generalised learning vector quantisation, which can also learn how much each column matters.

    A row gets the class of its nearest prototype. A fit minimises a smooth approximation of the share of misclassified
    rows, by L-BFGS, so there is no learning rate to choose. Put the columns in comparable units first.

    Parameters
    ----------
    prototypes_per_class : int, default=1
        The number of prototypes for each class. A class with fewer distinct rows gets one for each row. More
        prototypes can follow classes of any shape; choose the number by cross-validation.
    relevance : {None, "diagonal", "matrix"}, default=None
        The metric to learn: none, a weight for each column, or a matrix that also weighs pairs of columns and
        needs more rows.
    max_iter : int, default=1000
        The maximum number of descent steps, each of which passes over all rows. A fit that reaches it warns.
    tol : float, default=1e-5
        A fit stops when ten steps have lowered `cost_` by at most `tol` each, on average.
    initial_prototypes : {"kmeans", "random"} or array of shape (n_prototypes, n_features), default="kmeans"
        The starting prototypes: each class's k-means centres, distinct rows drawn at random, or the given array.
        An outlier can drag a centre away, but not a random row.
    initial_labels : array of shape (n_prototypes,), optional
        The class of each given prototype. `prototypes_per_class` is then ignored, so the classes can have unequal
        numbers of prototypes.
    verbose : int or bool, default=0
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed. One seed gives the same bits at any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    prototypes_ : float64 array of shape (n_prototypes, n_features)
        The prototypes.
    prototype_labels_ : array of shape (n_prototypes,)
        The class of each prototype.
    classes_ : array of shape (n_classes,)
        The classes, sorted.
    relevance_ : float64 array of shape (n_features,) or (n_features, n_features), or None
        The learnt Λ of the squared distance (x - p)ᵀΛ(x - p), or its diagonal. The diagonal adds up to 1.
    projection_ : float64 array of the same shape, or None
        Ω, with Λ = ΩᵀΩ: the learnt distance is the Euclidean one between Ωx and Ωp.
    cost_ : float
        The mean cost of a row, from 0 to 1.
    n_iter_ : int
        The number of steps tried. The last is not taken if it doesn't lower the cost.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    julei.LVQ : Kohonen's online rules, with `partial_fit`.

    References
    ----------
    Sato, A. and Yamada, K. (1995). Generalized learning vector quantization. Advances in Neural Information
    Processing Systems 8.

    Hammer, B. and Villmann, T. (2002). Generalized relevance learning vector quantization. Neural Networks 15,
    1059–1068.

    Schneider, P., Biehl, M. and Hammer, B. (2009). Adaptive relevance matrices in learning vector quantization.
    Neural Computation 21, 3532–3561.

    Examples
    --------
    >>> from julei import GLVQ
    >>> X = [[0, 0], [0, 9], [0.1, 4], [1, 1], [1, 8], [0.9, 6]]
    >>> model = GLVQ(relevance="diagonal").fit(X, ["left"] * 3 + ["right"] * 3)
    >>> model.relevance_.round(2).tolist()
    [1.0, 0.0]
    >>> model.predict([[0.8, 0]]).tolist()
    ['right']
    """

    _saved = expect.Saved(
        {**PROTOTYPES, "relevance_": _saved_weights, "projection_": _saved_weights, "cost_": expect.number()}
    )

    def __init__(
        self,
        prototypes_per_class: int = 1,
        *,
        relevance: str | None = None,
        max_iter: int = 1000,
        tol: float = 1e-5,
        initial_prototypes: Any = "kmeans",
        initial_labels: Any = None,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.relevance = relevance
        self.max_iter = max_iter
        self.tol = tol
        self.initial_prototypes = initial_prototypes
        self.initial_labels = initial_labels
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any) -> Self:
        """Initialise the prototypes, and then optimise them and the metric.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows.
        y : array of shape (n_samples,)
            Each row's class: numbers, text, or any other hashable values. Fractions and NaN are refused.

        Returns
        -------
        self
        """
        self._check_parameters()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        checked = check_rows(X, threads, estimator=self)
        first_factor = self._first_factor(checked.X.shape[1])
        targets = check_two_classes(check_targets(y, len(checked.X)))
        start, classes = self._start(checked.X, targets, random, threads)
        data = embed(checked, "euclidean", start.points)
        origin = middle(data.enter(start.points))
        rows = projected_rows(data.rows, origin, NO_FACTOR, threads)
        first_points, unit = data.enter(start.points) - origin, _unit(rows)
        if first_factor.size and (varies := rows.min(axis=0) < rows.max(axis=0)).any():
            first_factor *= varies  # a constant column has no gradient, so it would keep its first relevance

        # The optimiser sees one unitless vector: the prototypes' moves, and then the factor.
        def unpacked(vector: Floats) -> tuple[Floats, Factor]:
            moves, factor = np.split(vector, [first_points.size])
            return first_points + unit * moves.reshape(first_points.shape), factor.reshape(first_factor.shape)

        def cost(vector: Floats) -> tuple[float, Floats]:
            points, factor = unpacked(vector)
            gradient = mean_cost(rows, classes, points, start.labels.indices, factor, threads)
            return gradient.cost, np.append(unit * gradient.prototypes, gradient.factor)

        with progress("Descending", None, show=self.verbose) as advance:
            vector = np.append(np.zeros(first_points.size), first_factor)
            minimum = minimize(cost, vector, self.max_iter, self.tol, advance)
        if not minimum.has_converged:
            text = "The cost is still falling after max_iter={n:d} steps. Raise it or tol."
            warn(ConvergenceWarning(Message("not_converged", text, n=int(self.max_iter))))
        points, factor = unpacked(minimum.point)
        self._set_prototypes(Prototypes(data.leave(points + origin), start.labels), minimum.n_iter)
        self.projection_ = normalized(factor) if factor.size else None
        self.relevance_ = None if self.projection_ is None else relevance_of(self.projection_)
        self.cost_ = minimum.cost
        return self

    def _first_factor(self, n_features: int) -> Factor:
        if not isinstance(self.relevance, str | None) or self.relevance not in _RELEVANCES:
            raise ValueError(f"relevance must be None, 'diagonal' or 'matrix'; got {self.relevance!r}.")
        if self.relevance == "matrix":
            purpose = f"A relevance matrix of {n_features:,} columns"
            require_memory(8 * _PARAMETER_COPIES * n_features**2, purpose, "Use relevance='diagonal'.")
            return np.eye(n_features)
        return np.ones(n_features) if self.relevance else NO_FACTOR

    def _under_metric(self, rows: RowMatrix, points: Floats, threads: Threads) -> tuple[RowMatrix, Floats]:
        if self.projection_ is None:
            return rows, points
        factor, n_features = np.asarray(self.projection_, dtype=np.float64), rows.shape[1]
        if factor.shape not in [(n_features,), (n_features, n_features)] or not (np.abs(factor) <= 1).all():
            raise ValueError(f"projection_ must hold numbers from -1 to 1 for {n_features} columns. Refit.")
        origin = middle(points)
        return DenseRows(projected_rows(rows, origin, factor, threads)), project(points - origin, factor)


def _unit(rows: Floats) -> float:
    """Return the typical size of a value in centred rows, which a few far rows don't change."""
    sizes = np.sqrt(np.square(rows[:: -(-len(rows) // _UNIT_SAMPLE)]).mean(axis=1))
    return float(np.median(sizes[sizes > 0])) if sizes.any() else float(np.abs(rows).max())
