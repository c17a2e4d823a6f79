"""What each cluster looks like in a column's own units.

A profile follows from a tally, and the tallies of a table's chunks add up to the table's. Only medians need the rows.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.report import CategoryProfile, NumberProfile, Profile
from julei.tables import NOISE, ColumnPlan, NumberColumn
from julei.tables.columns._medians import GroupMedians
from julei.tables.encode._scaling import is_skewed

Tally = NDArray[Any]  # a row for noise, which may be empty, and one for each cluster


@dataclass(frozen=True)
class NumberProfiler:
    """Profiles a column by the means of its known values, without those that were filled in for clustering."""

    unit: float
    origin: float  # near the mean, in that unit

    def tally(self, values: NDArray[np.float64], labels: NDArray[np.intp], k: int) -> Tally:
        is_there = ~np.isnan(values)
        return _moments(values[is_there] / self.unit - self.origin, labels[is_there], k)

    def profile(self, tally: Tally) -> NumberProfile:
        noise_mean, *means, overall_mean = (
            float((self.origin + total / n) * self.unit) if n else None
            for n, total, _ in [*tally, tally.sum(axis=0)]
        )
        return NumberProfile(means, overall_mean or 0.0, _spread(tally) * self.unit, noise_mean)


@dataclass(frozen=True)
class Longitudes:
    """Profiles longitudes by their mean directions, since the mean of 179° and -179° is not 0."""

    origin: float  # near the mean direction, in degrees

    def tally(self, degrees: NDArray[np.float64], labels: NDArray[np.intp], k: int) -> Tally:
        turns, deviations = np.exp(1j * np.radians(degrees)), _wrap(degrees - self.origin)
        sums = [np.bincount(labels - NOISE, component, k + 1) for component in (turns.real, turns.imag)]
        return np.column_stack([_moments(deviations, labels, k), *sums])

    def profile(self, tally: Tally) -> NumberProfile:
        sums = tally[:, 3] + 1j * tally[:, 4]
        noise_mean, *means = np.angle(sums, deg=True).tolist()
        overall_mean = float(np.angle(sums.sum(), deg=True))
        return NumberProfile(means, overall_mean, _spread(tally), noise_mean if tally[0, 0] else None)


@dataclass(frozen=True)
class Categories:
    """Profiles a column by its commonest level. A cell is the index of a level, or negative if it is missing."""

    levels: list[str]

    def tally(self, indices: NDArray[Any], labels: NDArray[np.intp], k: int) -> Tally:
        width = len(self.levels) + 1
        cells = (labels - NOISE) * width + np.where(indices < 0, width - 1, indices)
        return np.bincount(cells, minlength=(k + 1) * width).reshape(-1, width)

    def profile(self, tally: Tally) -> CategoryProfile:
        levels, noise, clusters, overall = [*self.levels, None], tally[0], tally[1:], tally.sum(axis=0)
        return CategoryProfile(
            modes=[levels[index] for index in clusters.argmax(axis=1)],
            shares=(clusters.max(axis=1) / clusters.sum(axis=1)).tolist(),
            overall_mode=levels[overall.argmax()],
            overall_share=float(overall.max() / overall.sum()),
            noise_mode=levels[noise.argmax()] if noise.any() else None,
            noise_share=float(noise.max() / noise.sum()) if noise.any() else None,
        )


Profiler = NumberProfiler | Longitudes | Categories


def profiler_of(plan: ColumnPlan) -> tuple[Profiler, NDArray[Any]]:
    """Return the way to profile a used column, and the plan's own cells as that takes them."""
    column = plan.column
    if plan.role != "number" or not isinstance(column, NumberColumn):
        text = column.as_text()
        return Categories(text.levels), text.codes
    if plan.coding == "longitude":
        origin = np.angle(np.exp(1j * np.radians(column.values)).sum(), deg=True)
        return Longitudes(float(origin)), column.values
    return NumberProfiler(column.magnitude, float((column.present / column.magnitude).mean())), column.values


def profile_columns(plans: Iterable[ColumnPlan], labels: NDArray[np.intp]) -> dict[str, Profile]:
    """Return some columns' profiles. Labels are `NOISE` or run from 0, and each of those occurs."""
    k, profiles = int(labels.max()) + 1, {}
    medians = GroupMedians(labels - NOISE, k + 1)
    for plan in plans:
        profiler, cells = profiler_of(plan)
        profile = profiler.profile(profiler.tally(cells, labels, k))
        if isinstance(profile, NumberProfile) and isinstance(plan.column, NumberColumn):
            if isinstance(profiler, Longitudes):
                found = _wrap(medians.of(_wrap(cells - profiler.origin)) + profiler.origin)
            else:
                found, profile = medians.of(cells), replace(profile, is_skewed=is_skewed(plan.column))
            noise, *clusters, overall = (None if math.isnan(each) else each for each in found.tolist())
            profile = replace(profile, medians=clusters, overall_median=overall, noise_median=noise)
        profiles[plan.column.name] = profile
    return profiles


def _wrap(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    return (degrees + 180) % 360 - 180


def _moments(deviations: NDArray[np.float64], labels: NDArray[np.intp], k: int) -> Tally:
    groups = labels - NOISE
    return np.column_stack([np.bincount(groups, power, k + 1) for power in (None, deviations, deviations**2)])


def _spread(tally: Tally) -> float:
    count, total, squares = tally.sum(axis=0)[:3]
    return float(np.sqrt(max(squares / count - (total / count) ** 2, 0)))
