"""The methods that run on Dask's workers, each with the start that it takes from a sample."""

from collections.abc import Callable, Collection
from dataclasses import replace
from typing import Any, NamedTuple

from julei.analysis._fits import Fit
from julei.analysis._methods import METHODS, fit
from julei.analysis._options import Options
from julei.analysis._points import Points
from julei.analysis._warnings import library_warnings
from julei.tables import InputError


class Refit(NamedTuple):
    fit: Callable[[Points, Any, Options], Fit]  # takes the sample, and all rows as a Dask array
    metrics: Collection[str]


def refit(sample: Points, matrix: Any, options: Options) -> Fit:
    """Cluster all rows, with options that leave neither the method nor k open."""
    try:
        with library_warnings() as messages:
            found = REFITS[options.method].fit(sample, matrix, options)
    except ValueError as refusal:
        raise InputError(str(refusal)) from refusal
    return found._replace(warnings=(*found.warnings, *messages))


def _kmeans(sample: Points, matrix: Any, options: Options) -> Fit:
    start = fit(sample, replace(options, verbose=False))
    centers = start.model.cluster_centers_
    return _go_on(start, matrix, options, n_clusters=len(centers), init=centers, n_init=1)


def _gmm(sample: Points, matrix: Any, options: Options) -> Fit:
    start = fit(sample, replace(options, verbose=False))
    names = ("weights", "means", "precisions")
    return _go_on(
        start, matrix, options, **{f"{name}_init": getattr(start.model, f"{name}_") for name in names}
    )


def _go_on(start: Fit, matrix: Any, options: Options, **settings: Any) -> Fit:
    model = start.model.set_params(**settings, verbose=int(options.verbose)).fit(matrix)
    return Fit(model.set_params(verbose=0), start.parameters)


def _dbscan(sample: Points, matrix: Any, options: Options) -> Fit:
    """Only a radius is taken from the sample."""
    warnings = []
    if options.eps in (None, "auto"):
        options = replace(options, eps=fit(sample, replace(options, verbose=False)).parameters["eps"])
        warnings.append(
            f"--eps was chosen on a sample of {len(sample.matrix):,} rows, which lie farther apart than all rows "
            "do; a smaller one finds finer clusters, and more noise."
        )
    return METHODS["dbscan"].fit(replace(sample, matrix=matrix), options)._replace(warnings=tuple(warnings))


REFITS = {
    "kmeans": Refit(_kmeans, METHODS["kmeans"].metrics),
    "gmm": Refit(_gmm, METHODS["gmm"].metrics),
    "dbscan": Refit(_dbscan, ("euclidean", "sqeuclidean", "manhattan", "chebyshev", "haversine", "minkovdm")),
}
