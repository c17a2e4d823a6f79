"""Find for each cluster a rule of a few conditions, with round thresholds, that picks out its rows.

A greedy search on a sample adds or moves one bound at a time, for the best F1 score, and drops a bound that later ones
make needless. All rows then score the rule.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.diagnostics._features import Feature, FeatureSample, RankColumn
from julei.report import ClusterRule, Condition
from julei.tables import NumberColumn, TextColumn

MAX_CONDITIONS = 3

_MAX_FEATURES = 10  # that are searched for one cluster
_MAX_STEPS = 8
_MIN_GAIN = 0.015  # in F1, for one more step
_ROUNDING_LOSS = 0.007  # in F1, for a rounder threshold or one bound fewer
_DIGITS = 9  # of a score, so that the order in which equal values are summed decides nothing
_MIN_SCORE = 0.5  # below which a rule would mislead


class _Side(NamedTuple):
    """A feature or its negative, so that every bound is a minimum."""

    feature: Feature
    sign: int

    def values(self, rows: Array | slice) -> Floats:
        return self.sign * self.feature.values(rows)


def find_rules(
    sample: FeatureSample, labels: Array, weights: Floats | None = None
) -> list[ClusterRule | None]:
    rules: list[ClusterRule | None] = [None] * (int(labels.max()) + 1)
    for index, cluster in enumerate(sample.clusters.tolist() if sample.features else []):
        if sides := _promising_sides(sample.features, index):
            bounds = _search(sides, sample, sample.groups == index)
            rules[cluster] = _scored(
                [(sides[side], bound) for side, bound in bounds.items()], labels == cluster, weights
            )
    return rules


def _promising_sides(features: list[Feature], index: int) -> list[_Side]:
    """Return both sides of the most telling features. Of two levels, "is" one reads better than "is not" the other."""
    ranked = sorted(features, key=lambda each: -max(abs(each.contrasts[index]), 2 * each.narrowness[index]))
    sides = [_Side(feature, sign) for sign in (1, -1) for feature in ranked[:_MAX_FEATURES]]
    return [
        side
        for side in sides
        if side.sign > 0 or side.feature.level is None or side.feature.column.n_distinct != 2
    ]


def _search(sides: list[_Side], sample: FeatureSample, is_member: Array) -> dict[int, float]:
    """Return a minimum for some of the sides."""
    values = np.array([side.values(sample.rows) for side in sides])
    is_level = np.array([side.feature.level is not None for side in sides])
    size, bounds = sample.weights @ is_member, dict[int, float]()
    best = 2 * size / (size + sample.weights.sum())  # that of no condition

    def best_cut(tried: list[int], is_taken: Array) -> tuple[float, int, Floats, Floats]:
        """Return the best score of a new minimum among some rows, its side, and that side's values and scores."""
        cells, weights = values[tried][:, is_taken], sample.weights[is_taken]
        order = np.argsort(-cells, axis=1)  # falling, with missing values last
        falling, hits = np.take_along_axis(cells, order, axis=1), weights * is_member[is_taken]
        scores = 2 * np.cumsum(hits[order], axis=1) / (size + np.cumsum(weights[order], axis=1))
        scores = scores.round(_DIGITS)
        scores[(falling == np.roll(falling, -1, axis=1)) | np.isnan(falling)] = 0
        scores[is_level[tried], -1] = 0  # which would take both values
        index = scores.max(axis=1).argmax()
        return scores[index].max(), tried[index], falling[index], scores[index]

    def taken(without: int | None = None) -> Array:
        others = [side for side in bounds if side != without]
        return np.asarray(([bounds[side] for side in others] <= values[others].T).all(axis=1))

    def score_without(side: int) -> float:
        is_taken = taken(without=side)
        hits = sample.weights @ (is_taken & is_member)
        return round(float(2 * hits / (size + sample.weights @ is_taken)), _DIGITS)

    for _ in range(_MAX_STEPS):
        held = {id(sides[side].feature) for side in bounds}
        free = [
            index
            for index, side in enumerate(sides)
            if index not in bounds and (len(held) < MAX_CONDITIONS or id(side.feature) in held)
        ]
        cuts = [best_cut([side], taken(without=side)) for side in bounds]
        cuts += [best_cut(free, taken())] if free else []
        score, side, falling, scores = max(cuts, key=lambda cut: cut[0])
        if score < best + _MIN_GAIN:
            break
        bounds[side], best = _round_bound(falling, scores, sides[side].feature)
        for earlier in [*bounds]:
            if earlier != side and (score := score_without(earlier)) >= best - _ROUNDING_LOSS:
                del bounds[earlier]
                best = score
    return bounds


def _round_bound(falling: Floats, scores: Floats, feature: Feature) -> tuple[float, float]:
    """Return the roundest minimum that scores nearly the best, and its score."""
    cut, known = int(scores.argmax()), falling[~np.isnan(falling)]
    if isinstance(feature.column, NumberColumn):
        # This is the first row past the best cuts.
        last = min(len(scores) - int(scores[::-1].argmax()), len(known) - 1)
        middle = known[cut] / 2 + known[last] / 2
        for bound in _round_numbers(float(middle), float(known[0] / 2 - known[-1] / 2)):
            n_taken = np.count_nonzero(known >= bound)
            is_natural = bound.is_integer() or not feature.column.is_whole
            if n_taken and is_natural and scores[n_taken - 1] >= scores[cut] - _ROUNDING_LOSS:
                return bound, float(scores[n_taken - 1])
    return float(known[cut]), float(scores[cut])


def _round_numbers(near: float, scale: float) -> Iterator[float]:
    """Yield the numbers on either side of one, the nearer first, in ever finer steps such as 10, 5, 1 and 0.5."""
    if not scale:
        return
    top = math.floor(math.log10(scale))
    for exponent in range(top, max(top - 15, -300), -1):
        for unit in (10, 5):
            steps = near / 10.0 ** (exponent - 1) / unit
            for count in sorted((math.floor(steps), math.ceil(steps)), key=lambda count: abs(count - steps)):
                yield float(f"{count * unit}e{exponent - 1}")


def _scored(
    bounds: list[tuple[_Side, float]], is_member: Array, weights: Floats | None
) -> ClusterRule | None:
    if not bounds:
        return None
    is_taken = np.logical_and.reduce([side.values(slice(None)) >= bound for side, bound in bounds])
    n_hits, n_taken, size = (
        float(np.count_nonzero(each) if weights is None else weights[each].sum())
        for each in (is_taken & is_member, is_taken, is_member)
    )
    if 2 * n_hits < _MIN_SCORE * (n_taken + size):
        return None
    conditions: dict[int, Condition] = {}
    for (feature, sign), bound in bounds:
        found = conditions.get(id(feature), Condition(feature.column.name))
        if isinstance(feature.column, TextColumn) and feature.level is not None:
            found = replace(found, level=feature.column.levels[feature.level], is_negated=sign < 0)
        elif isinstance(feature.column, RankColumn):
            level = feature.column.order[int(np.clip(sign * bound, *feature.column.ends))]
            found = replace(found, lowest=level) if sign > 0 else replace(found, highest=level)
        else:
            found = replace(found, minimum=bound) if sign > 0 else replace(found, maximum=0.0 - bound)
        conditions[id(feature)] = found
    return ClusterRule(
        list(conditions.values()),
        float(np.average(is_taken == is_member, weights=weights)),
        n_hits / size,
        n_hits / n_taken,
    )
