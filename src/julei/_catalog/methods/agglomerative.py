"""Agglomerative clustering."""

import math

from julei._catalog._method import Method, Task
from julei._catalog._metrics import MetricSpec
from julei._catalog._settings import K, Setting, Values
from julei._messages import InputError

_EUCLIDEAN_LINKAGES = ("ward", "centroid", "median")
_OTHER_LINKAGES = ("single", "complete", "average", "weighted")


def _linkage(settings: Values, metric: MetricSpec) -> Values:
    is_euclidean = metric.is_euclidean or metric.whitens
    linkage = settings["linkage"] or ("ward" if is_euclidean else "average")
    if linkage in _EUCLIDEAN_LINKAGES and not is_euclidean:
        text = "{--linkage:{linkage}} needs Euclidean distances; with {--metric:{metric}}, choose {others}."
        raise InputError(text, linkage=linkage, metric=metric.name, others=list(_OTHER_LINKAGES))
    return {"linkage": linkage}


def _cut(arguments: Values, task: Task) -> Values:
    """The estimator's threshold is strict, but the option includes its value, as in all other methods."""
    height = arguments["distance_threshold"]
    return {} if height is None else {"distance_threshold": math.nextafter(height, math.inf)}


AGGLOMERATIVE = Method(
    "julei.hierarchy:AgglomerativeClustering",
    "agglomerative",
    "agglomerative clustering",
    settings=[
        K,
        Setting(
            "linkage", str, "the distance between clusters", choices=_EUCLIDEAN_LINKAGES + _OTHER_LINKAGES
        ),
        Setting("threshold", float, "the height of the cut", argument="distance_threshold", is_distance=True),
    ],
    needs=["k", "threshold"],
    complete=_linkage,
    arguments=_cut,
    examples=[{"k": 4, "linkage": linkage} for linkage in (None, "average", "complete", "single")],
    steps="julei.analysis.steps._merges:steps",
    builds_tree=True,
    predicts_from_rows=True,
)
