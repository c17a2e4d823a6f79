"""Fit a method to all rows on Dask's workers, with the start or the settings that a sample gives."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from julei._catalog import METHODS
from julei._messages import InputError, Message, option
from julei.analysis.fitting._methods import Fit, fit, settings_of
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._warnings import library_warnings
from julei.density._dask_partitions import HaloError


def refit(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    """Cluster all rows, which are a Dask array, with options that leave neither the method nor k open."""
    if (resume := METHODS[options.method].resume) is None:
        return _fit_at_once(sample, matrix, options)
    model, parameters, _ = fit(sample, replace(options, verbose=False))
    with library_warnings() as messages:
        model.set_params(**resume(model), verbose=int(options.verbose)).fit(matrix)
    return Fit(model.set_params(verbose=0), parameters, messages)


def without_rows(model: Any) -> Any:
    """Return a model that outlives the workers, since it has nothing for each row. DBSCAN is then not fitted."""
    from sklearn.base import clone

    detached = clone(model) if hasattr(model, "components_") else copy.copy(model)
    detached.labels_ = np.empty(0, model.labels_.dtype)
    return detached


def _fit_at_once(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    """Fit all rows at once. Only the settings that are "auto" are taken from the sample."""
    warnings = []
    for name in (name for name, value in settings_of(options).items() if value == "auto"):
        value = fit(sample, replace(options, verbose=False)).parameters[name]
        options = replace(options, settings={**options.settings, name: value})
        text = (
            "{option} was chosen on a sample of {n_rows} rows, which lie farther apart than all rows do; a smaller "
            "one finds finer clusters, and more noise."
        )
        warnings.append(Message(f"{name}_from_sample", text, option=option(name), n_rows=len(sample.matrix)))
    try:
        found = fit(replace(sample, matrix=matrix), options)
    except HaloError as refusal:
        text = (
            "With {--eps:{eps}} in {width} encoded {width:column|columns}, "
            "neighbourhoods overlap too much to share the rows among "
            "workers; choose a smaller one, fewer columns or another method."
        )
        raise InputError(text, eps=options.settings["eps"], width=matrix.shape[1]) from refusal
    return found._replace(warnings=[*warnings, *found.warnings])
