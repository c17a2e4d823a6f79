"""Suggest a short name for each cluster, from what sets it apart."""

from collections import Counter

from julei._messages import Message
from julei.analysis.diagnostics._features import Feature, FeatureSample
from julei.report._text import shorten_apart
from julei.tables import TextColumn

_MIN_CONTRAST = 0.5
_MIN_NARROWNESS = 0.4
_MIN_RELATIVE = 0.5  # the strength of a further trait, as a share of the first one's
_EXTREME = 0.12  # the mean rank of a cluster that is very low, from either end
_JOINED = ["{first}", "{first}, {second}", "{first}, {second}, {third}"]


def suggest_names(sample: FeatureSample, n_clusters: int) -> list[Message]:
    """Return names that all differ. Clusters that would share one get "very", a third trait, and then their number."""
    columns = list(dict.fromkeys(feature.column.name for feature in sample.features))
    short = dict(zip(columns, shorten_apart(columns), strict=True))
    names = list(map(unnamed, range(n_clusters)))
    pending = dict(enumerate(sample.clusters.tolist())) if sample.features else {}
    traits = {index: _traits(sample.features, index) for index in pending}
    for n_traits, is_graded in [(2, False), (2, True), (3, True)]:
        for index, cluster in pending.items():
            words = [
                _trait(each, index, short[each.column.name], is_graded) for each in traits[index][:n_traits]
            ]
            names[cluster] = _joined(words)
        counts = Counter(repr(names[cluster]) for cluster in sample.clusters)
        pending = {index: cluster for index, cluster in pending.items() if counts[repr(names[cluster])] > 1}
    for cluster in pending.values():
        names[cluster] = Message("name", "{name} ({number:d})", name=names[cluster], number=cluster)
    return names


def unnamed(cluster: int) -> Message:
    return Message("name", "cluster {number:d}", number=cluster)


def _traits(features: list[Feature], index: int) -> list[Feature]:
    """Return up to three features that mark a cluster, of different columns and the strongest first."""
    strengths = [_strength(feature, index) for feature in features]
    found: dict[str, Feature] = {}
    for position in sorted(range(len(features)), key=lambda position: -strengths[position]):
        if len(found) == len(_JOINED) or strengths[position] <= _MIN_RELATIVE * max(strengths):
            break
        found.setdefault(features[position].column.name, features[position])
    return list(found.values())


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
    return (
        -contrast / 2 * bool(feature.positions[index] < _EXTREME)
    )  # what rows are says more than what they aren't


def _trait(feature: Feature, index: int, column: str, is_graded: bool) -> Message:
    contrast = feature.contrasts[index]
    if isinstance(feature.column, TextColumn) and feature.level is not None:
        text = "{column} = {level}" if contrast > 0 else "{column} ≠ {level}"
        return Message("trait", text, column=column, level=feature.column.levels[feature.level])
    if abs(contrast) < _MIN_CONTRAST:
        text = "medium {column}"
    elif is_graded and abs(feature.positions[index] - 0.5) >= 0.5 - _EXTREME:
        text = "very high {column}" if contrast > 0 else "very low {column}"
    else:
        text = "high {column}" if contrast > 0 else "low {column}"
    return Message("trait", text, column=column)


def _joined(traits: list[Message]) -> Message:
    if not traits:
        return Message("name", "near the average")
    return Message(
        "name", _JOINED[len(traits) - 1], **dict(zip(("first", "second", "third"), traits, strict=False))
    )
