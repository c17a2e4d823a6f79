"""The LVQ estimator."""

from typing import Any, Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from julei._backends.checks import check_choice, check_rows
from julei._backends.fitting import atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import Message, fragment, warn
from julei._messages.numerals import as_float
from julei._messages.progress import progress
from julei._saved import expect
from julei.kmeans._scaling import embed
from julei.lvq._base import PROTOTYPES, PrototypeClassifier
from julei.lvq._classes import ClassLabels, check_targets, check_two_classes, united
from julei.lvq._online import VARIANTS, Learner, UpdateRule, train
from julei.lvq._starts import Prototypes, covering, given_start, topped_up

_ADVICE = fragment("Use more prototypes, a lower learning_rate, or GLVQ.")


class LVQ(PrototypeClassifier):
    """Kohonen's learning vector quantisation: a row has the class of its nearest prototype.

    Training takes one row at a time. It pulls a prototype of the row's class towards the row, and pushes a prototype
    of another class away. Use `LVQ` for Kohonen's own rules or for a stream of rows, and `GLVQ` otherwise.

    Parameters
    ----------
    prototypes_per_class : int, default=1
        The number of prototypes for each class. A class with fewer distinct rows gets one for each row. More
        prototypes can follow classes of any shape; choose the number by cross-validation.
    variant : {"lvq1", "olvq1", "lvq2.1", "lvq3"}, default="lvq1"
        "lvq1" moves the nearest prototype, and so does "olvq1", at a rate of that prototype's own. "lvq2.1" moves
        the two nearest, if just one has the row's class and the row is inside the window between them. "lvq3"
        also pulls them if both have its class.
    learning_rate : float, default=0.05
        The share of its distance to the row by which a prototype moves, above 0 and at most 1. In `fit` it falls
        linearly to 0 over `max_iter` epochs. Under "olvq1" it is each prototype's initial and maximum rate.
    max_iter : int, default=20
        The maximum number of epochs. Each takes every row once, in a new random order.
    tol : float, default=1e-4
        `fit` stops after an epoch whose squared moves add up to at most `tol` times the first epoch's.
    window : float, default=0.2
        From 0 to 1. A row is inside the window if the ratio of its two smallest distances is above
        (1 - window) / (1 + window). In R's package class, `window=w` is ``win = 2w / (1 + w²)``.
    epsilon : float, default=0.1
        From 0 to 1: the share of the rate at which "lvq3" pulls two prototypes of the row's class.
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
        The number of threads for the start and for prediction. None is every usable core.

    Attributes
    ----------
    prototypes_ : float64 array of shape (n_prototypes, n_features)
        The prototypes.
    prototype_labels_ : array of shape (n_prototypes,)
        The class of each prototype.
    classes_ : array of shape (n_classes,)
        The classes, sorted.
    learning_rates_ : float64 array of shape (n_prototypes,)
        Each prototype's own rate, with which `partial_fit` continues under "olvq1". Other variants leave it alone.
    n_iter_ : int
        The number of epochs run. Each call of `partial_fit` adds one.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    julei.GLVQ : Minimises a cost, uses every core, and can learn which columns matter.

    Notes
    -----
    Under "olvq1", a prototype's rate η becomes η / (1 + η) after a pull, and η / (1 − η) after a push. Under "lvq2.1"
    and "lvq3", the one of the two nearest that has the row's class is pulled, and the other is pushed.

    References
    ----------
    Kohonen, T. (2001). Self-Organizing Maps, third edition, chapter 6. Springer.

    Examples
    --------
    >>> from julei import LVQ
    >>> model = LVQ(random_state=0).fit([[0], [1], [2], [10], [11], [12]], ["low"] * 3 + ["high"] * 3)
    >>> model.prototypes_.round().ravel().tolist(), model.prototype_labels_.tolist()
    ([11.0, 1.0], ['high', 'low'])
    >>> model.predict([[4]]).tolist(), model.assign([[4]]).tolist()
    (['low'], [1])
    """

    _saved = expect.Saved({**PROTOTYPES, "learning_rates_": expect.floats("k")})

    def __init__(
        self,
        prototypes_per_class: int = 1,
        *,
        variant: str = "lvq1",
        learning_rate: float = 0.05,
        max_iter: int = 20,
        tol: float = 1e-4,
        window: float = 0.2,
        epsilon: float = 0.1,
        initial_prototypes: Any = "kmeans",
        initial_labels: Any = None,
        verbose: int | bool = 0,
        random_state: int | np.random.RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.prototypes_per_class = prototypes_per_class
        self.variant = variant
        self.learning_rate = learning_rate
        self.max_iter = max_iter
        self.tol = tol
        self.window = window
        self.epsilon = epsilon
        self.initial_prototypes = initial_prototypes
        self.initial_labels = initial_labels
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any) -> Self:
        """Initialise the prototypes and train them. If they run away from the rows, warn and keep the start.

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
        rule, threads, random = self._rule(), Threads(self.n_jobs), check_seed(self.random_state)
        checked = check_rows(X, threads, estimator=self)
        targets = check_two_classes(check_targets(y, len(checked.X)))
        start, classes = self._start(checked.X, targets, random, threads)
        data, rates = embed(checked, "euclidean", start.points), np.full(len(start.points), rule.rate)
        learner = Learner(data.enter(start.points), start.labels.indices, rule, rates)
        with progress("Epochs", self.max_iter, show=self.verbose) as advance:
            n_iter, ran_away = train(learner, data.rows, classes, self.max_iter, self.tol, random, advance)
        if ran_away:
            text = "The prototypes ran away from their rows by epoch {n:d}, so the starting ones are kept. {advice}"
            warn(ConvergenceWarning(Message("ran_away", text, n=int(n_iter), advice=_ADVICE)))
        points = start.points if ran_away else data.leave(learner.prototypes)
        self._set_prototypes(Prototypes(points, start.labels), n_iter)
        self.learning_rates_ = rates if ran_away else learner.own_rates
        return self

    @atomic
    def partial_fit(self, X: Any, y: Any, classes: Any = None) -> Self:
        """Take one step for each row, in order, at `learning_rate`.

        Unless the start was given, a class that has fewer than `prototypes_per_class` first draws the rest from
        these rows. So classes may turn up in any call.

        Parameters
        ----------
        X : array or frame of shape (n_samples, n_features)
            The rows.
        y : array of shape (n_samples,)
            Each row's class.
        classes : array, optional
            Classes to list in `classes_` even before they have rows. In this call, y may hold no other class.

        Returns
        -------
        self
        """
        rule, threads, random = self._rule(), Threads(self.n_jobs), check_seed(self.random_state)
        is_fitted = self.__sklearn_is_fitted__()
        checked = check_rows(X, threads, estimator=self, reset=not is_fitted)
        targets = check_targets(y, len(checked.X), classes)
        start = self._current_prototypes(checked.X.shape[1], targets)
        if isinstance(method := self.initial_prototypes, str):
            start = topped_up(start, checked.X, targets, self.prototypes_per_class, method, random, threads)
        start, indices = covering(start, targets)
        rates = np.full(len(start.points), rule.rate)
        if is_fitted:
            known = self.learning_rates_[: len(self.prototypes_)]
            rates[: len(known)] = np.minimum(known, rule.rate)
        data = embed(checked, "euclidean", start.points)
        learner = Learner(data.enter(start.points), start.labels.indices, rule, rates)
        learner.learn(
            data.rows, indices, np.arange(len(indices)), lambda steps: np.full(len(steps), rule.rate)
        )
        with np.errstate(over="ignore"):
            points = data.leave(learner.prototypes)
        if not learner.is_in_range() or not np.isfinite(points).all():
            raise ValueError(f"These rows push the prototypes out of range, so none was learnt. {_ADVICE}")
        self._set_prototypes(Prototypes(points, start.labels), self.n_iter_ + 1 if is_fitted else 1)
        self.learning_rates_ = learner.own_rates
        return self

    def _current_prototypes(self, n_features: int, targets: ClassLabels) -> Prototypes:
        """Return the prototypes that `partial_fit` continues from."""
        if self.__sklearn_is_fitted__():
            labels = ClassLabels.of(self.prototype_labels_, "prototype_labels_")
            return Prototypes(self._fitted_points(), labels.among(united(self.classes_, labels.classes)))
        if not isinstance(self.initial_prototypes, str):
            return given_start(self.initial_prototypes, self.initial_labels, n_features)
        return Prototypes(np.empty((0, n_features)), ClassLabels(targets.classes, targets.indices[:0]))

    def _rule(self) -> UpdateRule:
        self._check_parameters()
        check_choice("variant", self.variant, VARIANTS)
        rate = _check_share("learning_rate", self.learning_rate)
        if rate == 0:
            raise ValueError("learning_rate must be above 0, or nothing is learnt.")
        window, epsilon = _check_share("window", self.window), _check_share("epsilon", self.epsilon)
        return UpdateRule.of(self.variant, rate, window, epsilon)


def _check_share(name: str, value: Any) -> float:
    if not 0 <= as_float(value) <= 1:
        raise ValueError(f"{name} must be a number from 0 to 1; got {value!r}.")
    return float(value)
