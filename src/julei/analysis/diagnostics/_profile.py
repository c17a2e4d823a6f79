"""What each cluster looks like in a column's own units.

A profile follows from a tally, and `add` turns the tallies of chunks into the table's. Only medians need the rows.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.report import CategoryProfile, NumberProfile, Profile
from julei.tables import NOISE, ColumnPlan, NumberColumn
from julei.tables.columns._columns import MISSING
from julei.tables.columns._medians import GroupMedians
from julei.tables.encode._scaling import is_skewed

Tally = NDArray[Any]  # a row for noise, which may be empty, and one for each cluster

_MAX_CELLS = 200_000  # of a cross-table


@dataclass(frozen=True)
class NumberProfiler:
    """Profiles a column by the means of its known values, without those that were filled in for clustering."""

    unit: float
    origin: float  # near the mean, in that unit

    def tally(self, values: NDArray[np.float64], labels: NDArray[np.intp], k: int) -> Tally:
        is_there = ~np.isnan(values)
        return _moments(values[is_there] / self.unit - self.origin, labels[is_there], k, values[is_there] < 0)

    def add(self, first: Tally, second: Tally) -> Tally:
        return _add_moments(first, second)

    def profile(self, tally: Tally) -> NumberProfile:
        noise_mean, *means, overall_mean = (
            float((self.origin + total / n) * self.unit) if n else None
            for n, total, *_ in [*tally, tally.sum(axis=0)]
        )
        profile = NumberProfile(means, overall_mean or 0.0, _spread(tally) * self.unit, noise_mean)
        totals = np.maximum(tally[:, 0] * self.origin + tally[:, 1], 0)
        if totals.any() and not tally[:, 3].any():
            profile = replace(profile, total_shares=(totals[1:] / totals.sum()).tolist())
        return _with_spreads(profile, tally, self.unit)


@dataclass(frozen=True)
class Longitudes:
    """Profiles longitudes by their mean directions, since the mean of 179° and -179° is not 0."""

    origin: float  # near the mean direction, in degrees

    def tally(self, degrees: NDArray[np.float64], labels: NDArray[np.intp], k: int) -> Tally:
        turns, deviations = np.exp(1j * np.radians(degrees)), _wrap(degrees - self.origin)
        return _moments(deviations, labels, k, turns.real, turns.imag)

    def add(self, first: Tally, second: Tally) -> Tally:
        return _add_moments(first, second)

    def profile(self, tally: Tally) -> NumberProfile:
        sums = tally[:, 3] + 1j * tally[:, 4]
        noise_mean, *means = np.angle(sums, deg=True).tolist()
        overall_mean = float(np.angle(sums.sum(), deg=True))
        profile = NumberProfile(means, overall_mean, _spread(tally), noise_mean if tally[0, 0] else None)
        return _with_spreads(profile, tally, 1.0)


@dataclass(frozen=True)
class Categories:
    """Profiles a column by its cross-table. A cell is the index of a level, `MISSING`, or `UNSEEN` in the sample."""

    levels: list[str]

    def tally(self, indices: NDArray[Any], labels: NDArray[np.intp], k: int) -> Tally:
        width = len(self.levels) + 2
        cells = (labels - NOISE) * width + np.where(
            indices < 0, len(self.levels) + MISSING - indices, indices
        )
        return np.bincount(cells, minlength=(k + 1) * width).reshape(-1, width)

    def add(self, first: Tally, second: Tally) -> Tally:
        return np.asarray(first + second)

    def profile(self, tally: Tally) -> CategoryProfile:
        sizes, tally = tally.sum(axis=1), tally[:, :-1]
        levels, noise, clusters, overall = [*self.levels, None], tally[0], tally[1:], tally.sum(axis=0)
        n_listed = min(np.count_nonzero(overall), max(_MAX_CELLS // len(tally), 3))
        listed = np.sort(np.argsort(-overall, kind="stable")[:n_listed])
        return CategoryProfile(
            modes=[levels[index] for index in clusters.argmax(axis=1)],
            shares=(clusters.max(axis=1) / sizes[1:]).tolist(),
            overall_mode=levels[overall.argmax()],
            overall_share=float(overall.max() / sizes.sum()),
            noise_mode=levels[noise.argmax()] if noise.any() else None,
            noise_share=float(noise.max() / sizes[0]) if noise.any() else None,
            levels=[levels[index] for index in listed],
            counts=clusters[:, listed].tolist(),
            noise_counts=noise[listed].tolist(),
        )


Profiler = NumberProfiler | Longitudes | Categories


def profiler_of(plan: ColumnPlan) -> tuple[Profiler, NDArray[Any]]:
    """Return the way to profile a column, and the plan's own cells as that takes them."""
    column = plan.column
    if "number" not in (plan.role, plan.coding) or not isinstance(column, NumberColumn):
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


def _moments(deviations: NDArray[np.float64], labels: NDArray[np.intp], k: int, *more: NDArray[Any]) -> Tally:
    """Return each group's count, its sum, its sum of squares about its own mean, and its sums of any more values."""
    groups = labels - NOISE
    counts, totals = (np.bincount(groups, each, k + 1) for each in (None, deviations))
    squares = np.square(deviations - (totals / np.maximum(counts, 1))[groups])
    return np.column_stack([counts, totals, *(np.bincount(groups, each, k + 1) for each in (squares, *more))])


def _add_moments(first: Tally, second: Tally) -> Tally:
    """Return the moments of two chunks together (Chan, Golub and LeVeque 1979)."""
    total, (m, n) = np.asarray(first + second), (first[:, 0], second[:, 0])
    shift = first[:, 1] / np.maximum(m, 1) - second[:, 1] / np.maximum(n, 1)
    total[:, 2] += shift**2 * m * n / np.maximum(m + n, 1)
    return total


def _spread(tally: Tally) -> float:
    counts, totals, squares = tally.T[:3]
    shifts = totals / np.maximum(counts, 1) - totals.sum() / counts.sum()
    return float(np.sqrt((squares.sum() + counts @ shifts**2) / counts.sum()))


def _with_spreads(profile: NumberProfile, tally: Tally, unit: float) -> NumberProfile:
    noise_count, *counts = map(int, tally[:, 0])
    noise_std, *stds = (math.sqrt(squares / (n - 1)) * unit if n > 1 else None for n, _, squares, *_ in tally)
    return replace(profile, counts=counts, stds=stds, noise_count=noise_count, noise_std=noise_std)
