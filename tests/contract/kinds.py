"""The kinds of member, behind one interface: `member.run(X, y, **options)` returns named results.

`y` is the classes of a classifier, the labels of an internal index, and unused by a clusterer. For an external
index, X is the other labelling. Whatever a signature tells is read from it and has no field here.
"""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cache

import numpy as np
from scipy import sparse
from sklearn import cluster, metrics, mixture
from sklearn.base import clone, is_classifier

from tests.contract import inputs
from tests.contract.compare import attributes, bits

WEIGHT_CHECKS = (
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weight_equivalence_on_sparse_data",
)
MANY_GROUPS = 200


@dataclass(frozen=True, eq=False)
class Member:
    subject: object
    oracle: Callable
    _: KW_ONLY
    lengths: tuple[str, ...] = ()  # parameters in the unit of X, such as `eps`
    differs: tuple[str, ...] = ()  # what is missing or has another default than in scikit-learn, on purpose
    large: int = 10_000  # rows that are quick, yet enough to be shared among threads
    serial: bool = False  # it never uses a second thread
    sets_aside: bool = False  # rows with NaN or infinity get labels of their own, and no refusal
    budget: float = 2e6  # bytes that it may hold beyond linear memory; infinite if it is exempt

    @property
    def name(self):
        return self.public.__name__

    @property
    def signature(self):
        return inspect.signature(self.public).parameters

    @property
    def twin(self):
        """scikit-learn's class or function of the same name, or None."""
        homes = (module for module in (cluster, mixture, metrics) if hasattr(module, self.name))
        return getattr(next(homes, None), self.name, None)

    @property
    def metric(self):
        return self.options.get("metric", "euclidean")

    @property
    def count(self):
        """The name of the parameter that sets the number of clusters, or None."""
        return next((name for name in ("n_clusters", "n_components") if self.settings.get(name)), None)

    @property
    def settings(self):
        return {name: p.default for name, p in self.signature.items()} | self.options

    @property
    def takes_cells(self):
        """Whether missing cells and text have a meaning to it."""
        return "categorical" in self.signature

    def accepted(self, **options):
        return {name: value for name, value in options.items() if name in self.signature}

    def scaled(self, factor):
        return {name: factor * self.settings[name] for name in self.lengths}

    def sample(self, n_rows=160, n_groups=4):
        return inputs.blobs(n_rows, n_groups)

    def hard_samples(self):
        return inputs.awkward_tables()

    def heavy(self, times=1, **options):
        """Run on many rows in many groups, for few rounds."""
        many = {self.count: MANY_GROUPS} if self.count else {}
        X, y = self.sample(times * self.large, MANY_GROUPS)
        return self.run(X, y, **many | self.accepted(**{"max_iter": 3, "n_jobs": 2} | options))

    def __str__(self):
        return f"{self.name}({', '.join(f'{name}={value}' for name, value in self.options.items())})"


@dataclass(frozen=True, eq=False, kw_only=True)
class Estimator(Member):
    """An unfitted clusterer or classifier. `oracle(model, X, y)` returns attributes that it must have."""

    start: Callable = lambda model, X, y: {}  # parameters that leave the fit nothing to draw
    excused: tuple[str, ...] = ()  # from `check_estimator`
    checked: dict = field(default_factory=dict)  # parameters that are set for it

    @property
    def public(self):
        return type(self.subject)

    @property
    def options(self):
        """The parameters that are not at their defaults."""
        given = self.subject.get_params(deep=False)
        return {name: value for name, value in given.items() if value != self.signature[name].default}

    @property
    def is_classifier(self):
        return is_classifier(self.subject)

    @property
    def takes_weights(self):
        return "sample_weight" in inspect.signature(self.subject.fit).parameters

    def new(self, **options):
        return clone(self.subject).set_params(**self.accepted(random_state=0) | options)

    def label_of(self, value):
        """Return the label of a row that is set aside for having this value."""
        return -2 - np.isnan(value)

    def started(self, X, y):
        return self.new(**self.start(self.subject, X, y))

    def run(self, X, y, **options):
        model = self.new(**options).fit(X, y)
        results = {
            name: np.vstack(sparse.find(value)) if sparse.issparse(value) else value
            for name, value in attributes(model).items()
        }
        return results | {"predict": model.predict(X)}


class OfHdbscanPackage(Estimator):
    """It has the hdbscan package's arguments, in their order, and no twin in scikit-learn."""

    name = "hdbscan.HDBSCAN"

    def label_of(self, value):
        return -1


class OnCategories(Estimator):
    """An estimator to which every distinct number is a category. Its samples are rounded to single digits."""

    takes_cells = True

    def sample(self, n_rows=160, n_groups=4):
        X, y = super().sample(n_rows, n_groups)
        return X.round() % 10, y

    def hard_samples(self):
        return ((X.round() % 10, y) for X, y in super().hard_samples())


class OnColumns(Estimator):
    """A transformer that clusters the columns. It labels no rows, and so is not among the `ESTIMATORS`."""

    def run(self, X, y, **options):
        model = self.new(**options).fit(X, y)
        return attributes(model) | {"transform": model.transform(X)}

    def heavy(self, times=1, **options):
        X, _ = self.sample(times * self.large, MANY_GROUPS)
        return self.run(X.T, None, n_clusters=MANY_GROUPS, **self.accepted(**{"n_jobs": 2} | options))


@dataclass(frozen=True, eq=False, kw_only=True)
class Index(Member):
    """An internal index. `oracle(X, labels, **options)` returns its value."""

    options: dict = field(default_factory=dict)

    @property
    def public(self):
        return self.subject

    def run(self, X, y, **options):
        return {"score": self.subject(X, y, **self.accepted(random_state=0) | self.options | options)}


@dataclass(frozen=True, eq=False, kw_only=True)
class ExternalIndex(Index):
    """`oracle(labels_true, labels_pred, **options)` returns its value where the partitions differ."""

    large: int = 500_001

    def sample(self, n_rows=160, n_groups=4):
        return inputs.labellings(n_rows, n_groups)

    def hard_samples(self):
        return inputs.awkward_labellings()


@cache
def heavy_bits(member):
    return bits(member.heavy(n_jobs=1))
