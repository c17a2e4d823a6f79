"""Each method's estimator, run with the user's options.

Estimators are imported when they run, so that a mistake is reported without the wait for scikit-learn.
"""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, option
from julei.analysis.fitting._options import Options, check_choice
from julei.analysis.fitting._points import TablePoints

T = TypeVar("T")

EUCLIDEAN_LINKAGES = ("ward", "centroid", "median")
OTHER_LINKAGES = ("single", "complete", "average", "weighted")
COVARIANCES = ("full", "tied", "diag", "spherical")
DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")

DENSE = 5  # rows: the estimators' own default


class Fit(NamedTuple):
    model: Any  # fitted
    parameters: dict[str, Any]  # what decided the clusters, defaults included, in the user's units
    warnings: tuple[Message, ...] = ()

    @property
    def labels(self) -> NDArray[np.intp]:
        return np.asarray(self.model.labels_, np.intp)


def kmeans(points: TablePoints, options: Options, max_starts: int = 10) -> Fit:
    from julei.kmeans import KMeans

    # On one-hot columns a single start often ends in a poor optimum, even when it is refined.
    # Past 100,000 rows there are fewer starts, to bound the wait.
    n_starts = min(max(1_000_000 // len(points.matrix), 1), max_starts)
    model = KMeans(_given(options.k), metric=points.measure, n_init=n_starts, random_state=options.seed)
    return Fit(_fitted(model, points, options), {"seed": options.seed})


def kmedoids(points: TablePoints, options: Options) -> Fit:
    from julei.kmedoids import KMedoids

    model = KMedoids(_given(options.k), metric=points.measure, random_state=options.seed)
    return Fit(_fitted(model, points, options), {"seed": options.seed})


def gmm(points: TablePoints, options: Options) -> Fit:
    covariance = "full" if options.covariance is None else options.covariance
    check_choice("covariance", covariance, COVARIANCES)
    from julei.analysis.fitting._mixture import fit_mixture

    model = fit_mixture(points, _given(options.k), covariance, options)
    return Fit(model, {"covariance": covariance, "seed": options.seed})


def dbscan(points: TablePoints, options: Options) -> Fit:
    eps, min_samples = options.eps or "auto", options.min_samples or DENSE
    check_rows_suffice(points, "min_samples", min_samples)
    if eps == "auto" and len(points.matrix) == 1:
        raise InputError("{--eps:auto} needs two rows or more; give a distance.")
    from julei.density import DBSCAN

    radius = eps if eps == "auto" else eps / points.scale
    model = _fitted(DBSCAN(radius, min_samples=min_samples, metric=points.measure), points, options)
    used = model.eps_ * points.scale if eps == "auto" else eps
    return Fit(model, {"eps": used, "min_samples": min_samples})


def hdbscan(points: TablePoints, options: Options) -> Fit:
    size = options.min_cluster_size or DENSE
    sizes = {"min_cluster_size": size, "min_samples": options.min_samples or size}
    for name, count in sizes.items():
        check_rows_suffice(points, name, count)
    from julei.density import HDBSCAN

    parameters: dict[str, Any] = sizes | {"assign_noise": bool(options.assign_noise)}
    return Fit(_fitted(HDBSCAN(**parameters, metric=points.measure), points, options), parameters)


def agglomerative(points: TablePoints, options: Options) -> Fit:
    is_euclidean = options.metric in ("euclidean", "mahalanobis", "minkovdm")
    linkage = options.linkage if options.linkage is not None else "ward" if is_euclidean else "average"
    check_choice("linkage", linkage, EUCLIDEAN_LINKAGES + OTHER_LINKAGES)
    if linkage in EUCLIDEAN_LINKAGES and not is_euclidean:
        text = "{--linkage:{linkage}} needs Euclidean distances; with {--metric:{metric}}, choose {others}."
        raise InputError(text, linkage=linkage, metric=options.metric, others=list(OTHER_LINKAGES))
    from julei.hierarchy import AgglomerativeClustering

    model = AgglomerativeClustering(options.k, linkage=linkage, metric=points.measure)
    parameters: dict[str, Any] = {"linkage": linkage}
    if (
        options.threshold is not None
    ):  # the estimator's is strict, and the option means one thing in all methods
        model.distance_threshold = math.nextafter(options.threshold / points.scale, math.inf)
        parameters["threshold"] = options.threshold
    return Fit(_fitted(model, points, options), parameters)


def genie(points: TablePoints, options: Options) -> Fit:
    from julei.hierarchy import Genie

    model = Genie(_given(options.k), metric=points.measure)
    if options.gini_threshold is not None:
        model.gini_threshold = options.gini_threshold
    return Fit(_fitted(model, points, options), {"gini_threshold": model.gini_threshold})


def threshold(points: TablePoints, options: Options) -> Fit:
    definition = "diameter" if options.definition is None else options.definition.replace("-", "_")
    check_choice("definition", definition, DEFINITIONS)
    limits = {"threshold": _given(options.threshold)}
    if options.max_diameter is not None:
        if definition != "pair_mean":
            text = "{--max-diameter} doesn't apply to {--definition:{definition}}; it is for pair_mean."
            raise InputError(text, definition=definition)
        limits["max_diameter"] = options.max_diameter
    from julei.hierarchy import ThresholdClustering

    scaled: dict[str, Any] = {name: limit / points.scale for name, limit in limits.items()}
    model = ThresholdClustering(**scaled, definition=definition, metric=points.measure)
    return Fit(_fitted(model, points, options), {"definition": definition, **limits})


def check_rows_suffice(points: TablePoints, name: str, count: int) -> None:
    if count > (n_rows := len(points.matrix)):
        text = "{option} is more than the table's {n_rows} row(s); choose a smaller one."
        raise InputError(text, option=option(name, count), n_rows=n_rows)


def _fitted(model: T, points: TablePoints, options: Options) -> T:
    estimator: Any = model
    estimator.set_params(verbose=int(options.verbose)).fit(points.matrix).set_params(verbose=0)
    return model


def _given(setting: T | None) -> T:
    """Return a setting that the method needs, as `check_method` has made sure."""
    assert setting is not None
    return setting
