"""The methods that run on Dask's workers, each with the start that it takes from a sample."""

import copy
from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from julei._messages import InputError, Message
from julei.analysis.fitting._fits import Fit
from julei.analysis.fitting._methods import METHODS, fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._warnings import library_warnings
from julei.density._dask_partitions import HaloError


class Refit(NamedTuple):
    fit: Callable[[TablePoints, Any, Options], Fit]  # takes the sample, and all rows as a Dask array
    metrics: Collection[str]


def refit(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    """Cluster all rows, with options that leave neither the method nor k open."""
    with library_warnings() as messages:
        found = REFITS[options.method].fit(sample, matrix, options)
    return found._replace(warnings=(*found.warnings, *messages))


def without_rows(model: Any) -> Any:
    """Return a model that outlives the workers, since it has nothing for each row. DBSCAN is then not fitted."""
    from sklearn.base import clone

    bare = clone(model) if hasattr(model, "components_") else copy.copy(model)
    bare.labels_ = np.empty(0, model.labels_.dtype)
    return bare


def _kmeans(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    start = fit(sample, replace(options, verbose=False))
    centers = start.model.cluster_centers_
    init = centers if len(centers) == options.k else "k-means++"  # all rows may have more distinct ones
    return _go_on(start, matrix, options, init=init, n_init=1)


def _gmm(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    start = fit(sample, replace(options, verbose=False))
    names = ("weights", "means", "precisions")
    return _go_on(
        start, matrix, options, **{f"{name}_init": getattr(start.model, f"{name}_") for name in names}
    )


def _go_on(start: Fit, matrix: Any, options: Options, **settings: Any) -> Fit:
    model = start.model.set_params(**settings, verbose=int(options.verbose)).fit(matrix)
    return Fit(model.set_params(verbose=0), start.parameters)


def _dbscan(sample: TablePoints, matrix: Any, options: Options) -> Fit:
    """Only a radius is taken from the sample."""
    warnings = []
    if options.eps in (None, "auto"):
        options = replace(options, eps=fit(sample, replace(options, verbose=False)).parameters["eps"])
        warnings.append(
            Message(
                "eps_from_sample",
                "{--eps} was chosen on a sample of {n_rows} rows, which lie farther apart than all rows "
                "do; a smaller one finds finer clusters, and more noise.",
                n_rows=len(sample.matrix),
            )
        )
    try:
        found = METHODS["dbscan"].fit(replace(sample, matrix=matrix), options)
    except HaloError as refusal:
        text = (
            "With {--eps:{eps}} in {shape} encoded column(s), neighbourhoods overlap too much to share the rows among "
            "workers; choose a smaller one, fewer columns or another method."
        )
        raise InputError(text, eps=options.eps, shape=matrix.shape[1]) from refusal
    return found._replace(warnings=tuple(warnings))


REFITS = {
    "kmeans": Refit(_kmeans, METHODS["kmeans"].metrics),
    "gmm": Refit(_gmm, METHODS["gmm"].metrics),
    "dbscan": Refit(
        _dbscan,
        (
            "euclidean",
            "sqeuclidean",
            "manhattan",
            "chebyshev",
            "cosine",
            "correlation",
            "haversine",
            "minkovdm",
        ),
    ),
}
