"""The clustering methods, and the options that each takes."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from julei._messages import InputError, option
from julei.analysis.fitting import _fits
from julei.analysis.fitting._fits import Fit
from julei.analysis.fitting._options import Options, check_choice
from julei.analysis.fitting._points import UNITS, TablePoints, check_metric
from julei.analysis.fitting._warnings import library_warnings


class Method(NamedTuple):
    fit: Callable[[TablePoints, Options], Fit]
    needs: tuple[str, ...] = ()  # one of these settings; if k is among them, it can be chosen instead
    takes: tuple[str, ...] = ()  # and any of these
    metrics: Collection[str] = tuple(UNITS)

    @property
    def settings(self) -> tuple[str, ...]:
        return self.needs + self.takes


METHODS = {
    "kmeans": Method(_fits.kmeans, needs=("k",), metrics=("euclidean", "cosine", "minkovdm")),
    "kmedoids": Method(_fits.kmedoids, needs=("k",)),
    "gmm": Method(_fits.gmm, needs=("k",), takes=("covariance",), metrics=("euclidean", "minkovdm")),
    "dbscan": Method(_fits.dbscan, takes=("eps", "min_samples")),
    "hdbscan": Method(_fits.hdbscan, takes=("min_cluster_size", "min_samples", "assign_noise")),
    "agglomerative": Method(_fits.agglomerative, needs=("k", "threshold"), takes=("linkage",)),
    "genie": Method(_fits.genie, needs=("k",), takes=("gini_threshold",)),
    "threshold": Method(_fits.threshold, needs=("threshold",), takes=("definition", "max_diameter")),
}
SETTINGS = tuple(dict.fromkeys(name for method in METHODS.values() for name in method.settings))


def check_method(options: Options) -> None:
    """Refuse options that don't go together."""
    check_choice("method", options.method, ["auto", *METHODS])
    check_metric(options.metric)
    method, subject = METHODS.get(options.method), option("method", options.method)
    given = [name for name in SETTINGS if getattr(options, name) is not None]
    for name in given:
        if name not in (("k",) if method is None else method.settings):
            owners = [key for key, other in METHODS.items() if name in other.settings]
            text = "{option} doesn't apply to {subject}; it is for {owners}."
            raise InputError(text, option=option(name), subject=subject, owners=owners)
    if method is None:
        return
    if options.metric not in method.metrics:
        text = "{subject} takes {--metric:{metrics}}, not {metric}; kmedoids takes any."
        raise InputError(text, subject=subject, metrics=list(method.metrics), metric=options.metric)
    n_given = len(set(given) & set(method.needs))
    if n_given > 1 or (method.needs and not n_given and "k" not in method.needs):
        needs = list(map(option, method.needs))
        text = "{subject} needs {needs}{value}."
        raise InputError(text, subject=subject, needs=needs, value=", but not both" * (n_given > 1))


def is_open(options: Options) -> bool:
    """Whether the method or the number of clusters is left to choose."""
    if options.method == "auto":
        return True
    needs = METHODS[options.method].needs
    return bool(needs) and all(getattr(options, name) is None for name in needs)


def fit(points: TablePoints, options: Options) -> Fit:
    """Cluster the points, with options that `check_method` has passed."""
    with library_warnings() as messages:
        found = METHODS[options.method].fit(points, options)
    return found._replace(warnings=tuple(messages))
