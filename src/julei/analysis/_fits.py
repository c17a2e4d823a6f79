"""Each method's estimator, run with the user's options.

Estimators are imported when they run, so that a mistake is reported without the wait for scikit-learn.
"""

import math
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from julei.analysis._options import Options, check_choice, either, flag
from julei.analysis._points import Points
from julei.tables import InputError

T = TypeVar("T")

EUCLIDEAN_LINKAGES = ("ward", "centroid", "median")
OTHER_LINKAGES = ("single", "complete", "average", "weighted")
DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")

_DENSE = 5  # rows: the estimators' own default


class Fit(NamedTuple):
    labels: NDArray[np.integer[Any]]
    parameters: dict[str, Any]  # what decided the clusters, defaults included, in the user's units
    warnings: tuple[str, ...] = ()


def kmeans(points: Points, options: Options) -> Fit:
    from julei.kmeans import KMeans

    # On one-hot columns a single start often ends in a poor optimum, even when it is refined.
    # Past 100,000 rows there are fewer starts, to bound the wait.
    n_starts = min(max(1_000_000 // len(points.matrix), 1), 10)
    model = KMeans(_given(options.k), metric=options.metric, n_init=n_starts, random_state=options.seed)
    return Fit(model.fit(points.matrix).labels_, {"seed": options.seed})


def kmedoids(points: Points, options: Options) -> Fit:
    from julei.kmedoids import KMedoids

    model = KMedoids(_given(options.k), metric=options.metric, random_state=options.seed)
    return Fit(model.fit(points.matrix).labels_, {"seed": options.seed})


def dbscan(points: Points, options: Options) -> Fit:
    eps, min_samples = options.eps or "auto", options.min_samples or _DENSE
    check_rows_suffice(points, "min_samples", min_samples)
    if eps == "auto" and len(points.matrix) == 1:
        raise InputError("--eps auto needs two rows or more; give a distance.")
    from julei.density import DBSCAN

    radius = eps if eps == "auto" else eps / points.scale
    model = DBSCAN(radius, min_samples=min_samples, metric=options.metric).fit(points.matrix)
    used = model.eps_ * points.scale if eps == "auto" else eps
    return Fit(model.labels_, {"eps": used, "min_samples": min_samples})


def hdbscan(points: Points, options: Options) -> Fit:
    size = options.min_cluster_size or _DENSE
    sizes = {"min_cluster_size": size, "min_samples": options.min_samples or size}
    for name, count in sizes.items():
        check_rows_suffice(points, name, count)
    from julei.density import HDBSCAN

    parameters: dict[str, Any] = sizes | {"assign_noise": bool(options.assign_noise)}
    return Fit(HDBSCAN(**parameters, metric=options.metric).fit(points.matrix).labels_, parameters)


def agglomerative(points: Points, options: Options) -> Fit:
    is_euclidean = options.metric in ("euclidean", "mahalanobis")
    linkage = options.linkage if options.linkage is not None else "ward" if is_euclidean else "average"
    check_choice("linkage", linkage, EUCLIDEAN_LINKAGES + OTHER_LINKAGES)
    if linkage in EUCLIDEAN_LINKAGES and not is_euclidean:
        raise InputError(
            f"--linkage {linkage} needs Euclidean distances; with --metric {options.metric}, "
            f"choose {either(OTHER_LINKAGES)}."
        )
    from julei.hierarchy import AgglomerativeClustering

    model = AgglomerativeClustering(options.k, linkage=linkage, metric=options.metric)
    parameters: dict[str, Any] = {"linkage": linkage}
    if (
        options.threshold is not None
    ):  # the estimator's is strict, and the option means one thing in all methods
        model.distance_threshold = math.nextafter(options.threshold / points.scale, math.inf)
        parameters["threshold"] = options.threshold
    return Fit(model.fit(points.matrix).labels_, parameters)


def genie(points: Points, options: Options) -> Fit:
    from julei.hierarchy import Genie

    model = Genie(_given(options.k), metric=options.metric)
    if options.gini_threshold is not None:
        model.gini_threshold = options.gini_threshold
    return Fit(model.fit(points.matrix).labels_, {"gini_threshold": model.gini_threshold})


def threshold(points: Points, options: Options) -> Fit:
    definition = "diameter" if options.definition is None else options.definition.replace("-", "_")
    check_choice("definition", definition, DEFINITIONS)
    limits = {"threshold": _given(options.threshold)}
    if options.max_diameter is not None:
        if definition != "pair_mean":
            raise InputError(
                f"--max-diameter doesn't apply to --definition {definition}; it is for pair_mean."
            )
        limits["max_diameter"] = options.max_diameter
    from julei.hierarchy import ThresholdClustering

    scaled: dict[str, Any] = {name: limit / points.scale for name, limit in limits.items()}
    model = ThresholdClustering(**scaled, definition=definition, metric=options.metric)
    return Fit(model.fit(points.matrix).labels_, {"definition": definition, **limits})


def check_rows_suffice(points: Points, name: str, count: int) -> None:
    if count > (n_rows := len(points.matrix)):
        raise InputError(
            f"{flag(name)} {count} is more than the table's {n_rows:,} row(s); choose a smaller one."
        )


def _given(setting: T | None) -> T:
    """Return a setting that the method needs, as `check_method` has made sure."""
    assert setting is not None
    return setting
