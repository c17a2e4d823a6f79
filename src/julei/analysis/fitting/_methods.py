"""Check a method's settings against the catalog, and fit its estimator with them."""

import inspect
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS, METRICS, check_choice, with_role
from julei._catalog._method import Task
from julei._messages import InputError, Message, option
from julei.analysis.fitting._encode import check_metric
from julei.analysis.fitting._names import checked_names
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._sizes import size_arguments
from julei.analysis.fitting._warnings import library_warnings


class Fit(NamedTuple):
    model: Any  # fitted
    parameters: dict[str, Any]  # what decided the clusters, defaults included, in the user's units
    warnings: list[Message]

    @property
    def labels(self) -> NDArray[np.intp]:
        return np.asarray(self.model.labels_, np.intp)


def check_method(options: Options) -> None:
    """Refuse options that don't go together."""
    check_choice("method", options.method, ["auto", *METHODS])
    check_metric(options.metric)
    checked_names(options.cluster_names, options.k or len(options.cluster_names))
    method, subject = METHODS.get(options.method), option("method", options.method)
    for name in options.given:
        if name not in (["k"] if method is None else method.setting_names):
            owners = [key for key, other in METHODS.items() if name in other.setting_names]
            text = "{option} doesn't apply to {subject}; it is for {owners}."
            raise InputError(text, option=option(name), subject=subject, owners=owners)
    if method is None:
        return
    if options.metric not in method.metrics:
        text = "{subject} takes {--metric:{metrics}}, not {metric}; {other} takes any."
        other = with_role("central", options.metric)[-1]
        raise InputError(text, subject=subject, metrics=method.metrics, metric=options.metric, other=other)
    n_given = len(options.given.keys() & method.needs)
    if n_given > 1 or (method.needs and not n_given and "k" not in method.needs):
        text = "{subject} needs {needs}, but not both." if n_given > 1 else "{subject} needs {needs}."
        raise InputError(text, subject=subject, needs=list(map(option, method.needs)))
    settings_of(options)


def settings_of(options: Options) -> dict[str, Any]:
    """Return all the settings of the options' method, checked and with their defaults. Some may be None."""
    method, given = METHODS[options.method], options.given
    settings = {
        each.name: each.check(given[each.name]) if each.name in given else each.default
        for each in method.settings
    }
    return settings | method.complete(settings, METRICS[options.metric])


def with_choices(options: Options, parameters: dict[str, Any]) -> Options:
    """Return the options with each name that was left to a fit, such as a mixture's covariance, as that fit chose."""
    settings = settings_of(options)
    names = [
        each.name
        for each in METHODS[options.method].settings
        if each.choices and settings[each.name] == "auto"
    ]
    return replace(options, settings={**options.settings, **{name: parameters[name] for name in names}})


def is_open(options: Options) -> bool:
    """Return whether the number of clusters of a named method is left to choose."""
    needs = METHODS[options.method].needs
    return options.k_range is not None or (bool(needs) and options.given.keys().isdisjoint(needs))


def fit(
    points: TablePoints, options: Options, *, is_trial: bool = False, start: NDArray[np.intp] | None = None
) -> Fit:
    """Cluster the points, with options that `check_method` has passed. A trial is quiet, and may try fewer starts."""
    method, settings, arguments = METHODS[options.method], settings_of(options), {}
    for setting in method.settings:
        value = settings[setting.name]
        if setting.counts_rows:
            check_rows_suffice(points, setting.name, value)
        is_distance = setting.is_distance and value not in (None, "auto")
        arguments[setting.argument or setting.name] = value / points.spec.scale if is_distance else value
    if options.bounds_sizes:
        arguments |= size_arguments(points, options, is_trial)
    arguments |= method.arguments(arguments, Task(len(points.matrix), points.spec, is_trial, options.exact))

    estimator = method.load()  # only now, so that a mistake is reported without the wait for scikit-learn
    common = {
        "metric": points.measure,
        "random_state": options.seed,
        "verbose": int(options.verbose and not is_trial),
    }
    if method.takes_cells:
        common |= {"categorical": points.categorical, "ordinal": points.ordinal}
    common = {name: common[name] for name in common if name in inspect.signature(estimator).parameters}
    model = estimator(**common | arguments)
    with library_warnings() as messages:
        if start is not None:
            resolve_name(method.fit_from)(model, points, start)
        elif method.fit:
            resolve_name(method.fit)(model, points)
        elif method.takes_weights:
            model.fit(points.input_for(model), sample_weight=points.sample_weight)
        else:
            model.fit(points.input_for(model))
    model.set_params(verbose=0)

    for setting in method.settings:
        if settings[setting.name] == "auto":
            unit = points.spec.scale if setting.is_distance else 1
            settings[setting.name] = getattr(model, setting.fitted) * unit
    settings |= method.reports(model)
    settings |= {"k": None, "seed": common.get("random_state")}  # k is reported as the number of clusters
    return Fit(model, {name: value for name, value in settings.items() if value is not None}, messages)


def check_rows_suffice(points: TablePoints, name: str, count: int | None) -> None:
    if count is not None and count > (n_rows := len(points.matrix)):
        text = "{option} is more than the table's {n_rows} {n_rows:row|rows}; choose a smaller one."
        raise InputError(text, option=option(name, count), n_rows=n_rows)
