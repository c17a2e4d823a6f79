"""The clustering methods, and the options that each takes.

Estimators are imported when they run, so that a mistake is reported without the wait for scikit-learn.
"""

import warnings
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.analysis._options import Options, check_choice, either, flag
from julei.analysis._points import UNITS, Points, check_metric
from julei.tables import InputError


class Fit(NamedTuple):
    labels: NDArray[np.integer[Any]]
    parameters: dict[str, Any]  # what decided the clusters, defaults included, in the user's units
    warnings: tuple[str, ...] = ()


class Method(NamedTuple):
    fit: Callable[[Points, Options], Fit]
    needs: tuple[str, ...] = ()  # exactly one of these settings
    takes: tuple[str, ...] = ()  # and any of these
    metrics: Collection[str] = tuple(UNITS)

    @property
    def settings(self) -> tuple[str, ...]:
        return self.needs + self.takes


def _kmeans(points: Points, options: Options) -> Fit:
    from julei.kmeans import KMeans

    # On one-hot columns a single start often ends in a poor optimum, even when it is refined.
    # Past 100,000 rows there are fewer starts, to bound the wait.
    n_starts = min(max(1_000_000 // len(points.matrix), 1), 10)
    model = KMeans(_k(options), metric=options.metric, n_init=n_starts, random_state=options.seed)
    return Fit(model.fit(points.matrix).labels_, {"seed": options.seed})


def _kmedoids(points: Points, options: Options) -> Fit:
    from julei.kmedoids import KMedoids

    model = KMedoids(_k(options), metric=options.metric, random_state=options.seed)
    return Fit(model.fit(points.matrix).labels_, {"seed": options.seed})


def _k(options: Options) -> int:
    assert options.k is not None
    return options.k


METHODS = {
    "kmeans": Method(_kmeans, needs=("k",), metrics=("euclidean", "cosine")),
    "kmedoids": Method(_kmedoids, needs=("k",)),
}


def check_method(options: Options) -> None:
    """Refuse options that don't go together."""
    check_choice("method", options.method, METHODS)
    check_metric(options.metric)
    method, subject = METHODS[options.method], f"--method {options.method}"
    settings = dict.fromkeys(name for other in METHODS.values() for name in other.settings)
    given = [name for name in settings if getattr(options, name) is not None]
    for name in given:
        if name not in method.settings:
            owners = either([key for key, other in METHODS.items() if name in other.settings])
            raise InputError(f"{flag(name)} doesn't apply to {subject}; it is for {owners}.")
    if options.metric not in method.metrics:
        raise InputError(
            f"{subject} takes --metric {either(method.metrics)}, not {options.metric}; kmedoids takes any."
        )
    if method.needs and (n_given := len(set(given) & set(method.needs))) != 1:
        needs = either([flag(name) for name in method.needs])
        raise InputError(f"{subject} needs {needs}{', but not both' * (n_given > 1)}.")


def fit(points: Points, options: Options) -> Fit:
    """Cluster the points, with options that `check_method` has passed."""
    if options.k is not None and options.k > (n_rows := len(points.matrix)):
        raise InputError(f"-k {options.k} is more than the table's {n_rows:,} row(s); choose a smaller k.")
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        warnings.filterwarnings("ignore", "X has only .* distinct")  # doubts_about_fit words it
        found = METHODS[options.method].fit(points, options)
    return found._replace(warnings=tuple(str(warning.message) for warning in caught))
