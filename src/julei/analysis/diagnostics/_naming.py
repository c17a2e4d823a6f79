"""Suggest a short name for each cluster, from what sets it apart."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from julei._backends.arrays import Floats
from julei._messages import Message, Text, fragment
from julei.analysis.diagnostics._features import Feature, FeatureSample, remeasured, weighted_ranks
from julei.report import TextProfile
from julei.report._text import shorten_apart
from julei.tables import ColumnPlan, NumberColumn, TextColumn
from julei.tables.encode._coordinates import named_coordinates, unwrap_longitudes

_MIN_CONTRAST = 0.5
_MIN_NARROWNESS = 0.4
_MIN_RELATIVE = 0.5  # the strength of a further trait, as a share of the first one's
_FAMILIAR = 1.1  # favours a column that an earlier name has, so that names can be compared
_MAX_CORRELATION = 0.9  # of a further trait with an earlier one, past which it says nothing new
_MAX_CANDIDATES = 20
_EXTREME = 0.12  # the mean rank of a cluster that is very low, from either end
_JOINED = ["{first}", "{first}, {second}", "{first}, {second}, {third}"]
# From the lowest values to the highest.
_LATITUDES = [
    fragment("far south"),
    fragment("south"),
    fragment("central"),
    fragment("north"),
    fragment("far north"),
]
_LONGITUDES = [
    fragment("far west"),
    fragment("west"),
    fragment("central"),
    fragment("east"),
    fragment("far east"),
]


def suggest_names(
    sample: FeatureSample,
    n_clusters: int,
    series: Sequence[str],
    texts: Sequence[TextProfile],
    plans: Sequence[ColumnPlan],
) -> list[Message]:
    """Return names that all differ, with any keywords and then their traits in the columns' order.

    Clusters that would share one get "very", a third trait, and then their number. If the columns are a series,
    such as years, a trait names the whole run of columns of which it is true.
    """
    compass = {}
    if coordinates := _coordinates(plans):
        latitude, longitude = coordinates
        compass = {latitude.name: _LATITUDES, longitude.name: _LONGITUDES}
        sample = remeasured(sample, NumberColumn(longitude.name, unwrap_longitudes(longitude.values)))
    columns = series or list(dict.fromkeys(feature.column.name for feature in sample.features))
    short = dict(zip(columns, shorten_apart(columns), strict=True))
    names = list(map(unnamed, range(n_clusters)))
    pending = dict(enumerate(sample.clusters.tolist())) if sample.features or texts else {}
    traits, familiar = dict[int, list[int]](), set[str]()
    for index in pending:
        traits[index] = _traits(sample, index, familiar)
        familiar.update(sample.features[position].column.name for position in traits[index][:2])
    for n_traits, is_graded in [(2, False), (2, True), (3, True)]:
        for index, cluster in pending.items():
            features = [sample.features[position] for position in sorted(traits[index][:n_traits])]
            if series:
                words = _runs(features, sample, index, short, is_graded)
            else:
                words = [
                    compass[each.column.name][2 + _grade(each, index, is_graded)]
                    if each.column.name in compass
                    else _trait(each, index, short[each.column.name], is_graded)
                    for each in features
                ]
                words = [word for at, word in enumerate(words) if word not in words[:at]]
            names[cluster] = _joined(words)
            if keywords := next(filter(None, (each.keywords[cluster] for each in texts)), None):
                said = [Message("keyword", "{text}", text=each) for each in keywords[: 3 - len(words[:1])]]
                names[cluster] = _joined([_joined(said), *words[:2]])
            elif texts and not words:
                names[cluster] = Message("name", "various texts")
        counts = Counter(repr(names[cluster]) for cluster in sample.clusters)
        pending = {index: cluster for index, cluster in pending.items() if counts[repr(names[cluster])] > 1}
    for cluster in pending.values():
        names[cluster] = Message("name", "{name} ({number:d})", name=names[cluster], number=cluster)
    return names


def unnamed(cluster: int) -> Message:
    return Message("name", "cluster {number:d}", number=cluster)


def _coordinates(plans: Sequence[ColumnPlan]) -> list[NumberColumn]:
    """Return the latitude and the longitude, if the metric or their names say which they are."""
    numbers = [plan for plan in plans if plan.role == "number"]
    found = [plan.column for axis in ("latitude", "longitude") for plan in numbers if plan.coding == axis]
    return [each for each in found if isinstance(each, NumberColumn)] or named_coordinates(
        [plan.column for plan in numbers]
    )


def _traits(sample: FeatureSample, index: int, familiar: set[str]) -> list[int]:
    """Return the positions of up to three features that mark a cluster in different ways, the strongest first."""
    features, found = sample.features, dict[int, Floats]()
    strengths = [
        _strength(each, index) * (_FAMILIAR if each.column.name in familiar else 1) for each in features
    ]
    ranked = sorted(range(len(features)), key=lambda position: -strengths[position])
    for position in ranked[:_MAX_CANDIDATES]:
        if len(found) == len(_JOINED) or strengths[position] <= _MIN_RELATIVE * strengths[ranked[0]]:
            break
        feature = features[position]
        ranks = (weighted_ranks(feature.values(sample.rows), sample.weights) - 0.5) * np.sqrt(sample.weights)
        ranks /= np.linalg.norm(ranks) or 1
        if all(
            features[other].column is not feature.column and abs(ranks @ others) < _MAX_CORRELATION
            for other, others in found.items()
        ):
            found[position] = ranks
    return list(found)


def _strength(feature: Feature, index: int) -> float:
    """Return how well a feature marks a cluster, or 0 if its words wouldn't be true of most of the rows."""
    contrast, narrowness = float(feature.contrasts[index]), float(feature.narrowness[index])
    if not isinstance(feature.column, TextColumn):
        return (
            abs(contrast) if abs(contrast) >= _MIN_CONTRAST else narrowness * (narrowness >= _MIN_NARROWNESS)
        )
    if abs(contrast) < _MIN_CONTRAST:
        return 0.0
    if contrast > 0:
        return contrast * bool(feature.positions[index] > 0.5)
    # What rows are says more than what they aren't.
    return -contrast / 2 * bool(feature.positions[index] < _EXTREME)


def _runs(
    features: list[Feature], sample: FeatureSample, index: int, series: dict[str, str], is_graded: bool
) -> list[Message]:
    """Return a trait for each run of neighbouring columns that holds one of the features, and has its wording."""
    wordings = {each.column.name: _trait(each, index, "", is_graded).template for each in sample.features}
    by_name, traits = {each.column.name: each for each in features}, []
    for _, names in groupby(series, wordings.get):
        run = list(names)
        if feature := next(filter(None, map(by_name.get, run)), None):
            first, last = series[run[0]], series[run[-1]]
            text = "in {first}" if len(run) == 1 else "from {first} to {last}"
            span = (
                fragment("throughout") if len(run) == len(series) else fragment(text, first=first, last=last)
            )
            traits.append(_trait(feature, index, span, is_graded))
    return traits


def _trait(feature: Feature, index: int, column: Text, is_graded: bool) -> Message:
    contrast = feature.contrasts[index]
    if isinstance(feature.column, TextColumn) and feature.level is not None:
        text = "{column} = {level}" if contrast > 0 else "{column} ≠ {level}"
        return Message("trait", text, column=column, level=feature.column.levels[feature.level])
    if not (grade := _grade(feature, index, is_graded)):
        text = "medium {column}"
    elif abs(grade) == 2:
        text = "very high {column}" if contrast > 0 else "very low {column}"
    else:
        text = "high {column}" if contrast > 0 else "low {column}"
    return Message("trait", text, column=column)


def _grade(feature: Feature, index: int, is_graded: bool) -> int:
    """Return how high a cluster's numbers are, from -1 to 1, or if graded from -2 to 2."""
    if abs(contrast := feature.contrasts[index]) < _MIN_CONTRAST:
        return 0
    is_extreme = is_graded and abs(feature.positions[index] - 0.5) >= 0.5 - _EXTREME
    return (1 if contrast > 0 else -1) * (2 if is_extreme else 1)


def _joined(traits: list[Message]) -> Message:
    if not traits:
        return Message("name", "near the average")
    return Message(
        "name", _JOINED[len(traits) - 1], **dict(zip(("first", "second", "third"), traits, strict=False))
    )
