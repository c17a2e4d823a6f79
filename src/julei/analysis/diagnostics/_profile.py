"""What each cluster looks like in a column's own units.

A profile follows from a tally, and `add` turns the tallies of chunks into the table's. Only medians need the rows.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._backends.arrays import Floats
from julei._backends.threads import split
from julei.report import CategoryProfile, NumberProfile, Profile
from julei.tables import NOISE, ColumnPlan, NumberColumn
from julei.tables.columns._columns import MISSING
from julei.tables.columns._levels import Levels
from julei.tables.columns._medians import GroupMedians
from julei.tables.encode._scaling import is_skewed

Tally = NDArray[Any]  # a row for noise, which may be empty, and one for each cluster
Weights = NDArray[np.float64] | None

_MAX_CELLS = 200_000  # of a cross-table
_BLOCK_VALUES = 2**16  # of the columns that are profiled together


@dataclass(frozen=True)
class NumberProfiler:
    """Profiles a column by the means of its known values, without those that were filled in for clustering."""

    unit: float
    origin: float  # near the mean, in that unit

    def tally(
        self, values: NDArray[np.float64], labels: NDArray[np.intp], k: int, weights: Weights = None
    ) -> Tally:
        return np.asarray(_tally_numbers(values[None], self.unit, self.origin, labels, k, weights)[0])

    def add(self, first: Tally, second: Tally) -> Tally:
        return _add_moments(first, second)

    def profile(self, tally: Tally) -> NumberProfile:
        return next(_number_profiles(tally[None], self.unit, self.origin))


@dataclass(frozen=True)
class Longitudes:
    """Profiles longitudes by their mean directions, since the mean of 179° and -179° is not 0."""

    origin: float  # near the mean direction, in degrees

    def tally(
        self, degrees: NDArray[np.float64], labels: NDArray[np.intp], k: int, weights: Weights = None
    ) -> Tally:
        turns, deviations = np.exp(1j * np.radians(degrees)), _wrap(degrees - self.origin)
        return _moments(deviations, labels, k, weights, turns.real, turns.imag)

    def add(self, first: Tally, second: Tally) -> Tally:
        return _add_moments(first, second)

    def profile(self, tally: Tally) -> NumberProfile:
        sums = tally[:, 3] + 1j * tally[:, 4]
        noise_mean, *means = np.angle(sums, deg=True).tolist()
        overall_mean = float(np.angle(sums.sum(), deg=True))
        return replace(
            next(_number_profiles(tally[None], 1.0, 0.0)),
            means=means,
            overall_mean=overall_mean,
            noise_mean=noise_mean if tally[0, 0] else None,
            total_shares=None,
        )


@dataclass(frozen=True)
class Categories:
    """Profiles a column by its cross-table. A cell is the index of a level, `MISSING`, or `UNSEEN` in the sample."""

    levels: list[str]

    def tally(
        self, indices: NDArray[Any], labels: NDArray[np.intp], k: int, weights: Weights = None
    ) -> Tally:
        width = len(self.levels) + 2
        cells = (labels - NOISE) * width + np.where(
            indices < 0, len(self.levels) + MISSING - indices, indices
        )
        return np.bincount(cells, weights, minlength=(k + 1) * width).reshape(-1, width)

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
    if not (_has_means(plan) and isinstance(column, NumberColumn)):
        text = column.as_text()
        if plan.coding != "rank":
            return Categories(list(text.levels)), text.codes
        ranks = np.zeros(text.n_distinct + 1)  # of the levels, and last of a missing cell
        ranks[text.codes] = Levels(list(plan.order), is_text=False).codes_of(column)
        order = ranks[:-1].argsort(kind="stable")
        return Categories([text.levels[code] for code in order]), np.append(order.argsort(), MISSING)[
            text.codes
        ]
    if plan.coding == "longitude":
        origin = np.angle(np.exp(1j * np.radians(column.values)).sum(), deg=True)
        return Longitudes(float(origin)), column.values
    return NumberProfiler(column.magnitude, _origins(column.values / column.magnitude).item()), column.values


def profile_columns(
    plans: Iterable[ColumnPlan], labels: NDArray[np.intp], weights: Weights = None
) -> dict[str, Profile]:
    """Return some columns' profiles. Labels are `NOISE` or run from 0, and each of those occurs."""
    k, plans = int(labels.max()) + 1, list(plans)
    medians = GroupMedians(labels - NOISE, k + 1, weights)
    plain = [plan.column for plan in plans if _has_means(plan) and plan.coding != "longitude"]
    numbers = [column for column in plain if isinstance(column, NumberColumn)]
    together: dict[str, NumberProfile] = {}
    for start, stop in split(len(numbers), 1 + _BLOCK_VALUES // len(labels)):
        together.update(_profile_numbers(numbers[start:stop], labels, k, medians, weights))

    for name in (plan.column.name for plan in plans if plan.coding == "latitude"):  # which don't add up
        together[name] = replace(together[name], total_shares=None)

    def alone(plan: ColumnPlan) -> Profile:
        profiler, cells = profiler_of(plan)
        profile = profiler.profile(profiler.tally(cells, labels, k, weights))
        if isinstance(profile, NumberProfile) and isinstance(profiler, Longitudes):
            found = _wrap(medians.of(_wrap(cells - profiler.origin)) + profiler.origin)
            return _with_medians(profile, _or_none(found), False)
        return profile

    return {plan.column.name: together.get(plan.column.name) or alone(plan) for plan in plans}


def _has_means(plan: ColumnPlan) -> bool:
    return "number" in (plan.role, plan.coding)


def _profile_numbers(
    columns: Sequence[NumberColumn], labels: NDArray[np.intp], k: int, medians: GroupMedians, weights: Weights
) -> Iterator[tuple[str, NumberProfile]]:
    values = np.array([column.values for column in columns])
    units = np.array([[column.magnitude] for column in columns])
    origins = _origins(values / units)
    profiles = _number_profiles(_tally_numbers(values, units, origins, labels, k, weights), units, origins)
    for column, profile, found in zip(columns, profiles, _or_none(medians.of(values)), strict=True):
        yield column.name, _with_medians(profile, found, is_skewed(column))


def _with_medians(profile: NumberProfile, medians: list[Any], is_skewed: bool) -> NumberProfile:
    noise, *clusters, overall = medians
    return replace(profile, medians=clusters, overall_median=overall, noise_median=noise, is_skewed=is_skewed)


def _origins(values: Floats) -> Floats:
    return np.asarray(values.mean(axis=-1, keepdims=True, where=~np.isnan(values)))


def _tally_numbers(
    values: Floats,
    units: Floats | float,
    origins: Floats | float,
    labels: NDArray[np.intp],
    k: int,
    weights: Weights,
) -> Tally:
    """Return a tally for each row of `values`, which is a column of the table."""
    is_there, n_columns = ~np.isnan(values), len(values)
    groups = labels + (k + 1) * np.arange(n_columns)[:, None]
    deviations, is_negative = (values / units - origins)[is_there], values[is_there] < 0
    weights = None if weights is None else np.broadcast_to(weights, values.shape)[is_there]
    return _moments(deviations, groups[is_there], n_columns * (k + 1) - 1, weights, is_negative).reshape(
        n_columns, k + 1, -1
    )


def _number_profiles(
    tallies: Tally, units: Floats | float, origins: Floats | float
) -> Iterator[NumberProfile]:
    """Yield a profile without medians for each of some columns' tallies."""
    weights, totals, squares, negatives, *_, counts = np.moveaxis(tallies, -1, 0)
    known = weights.sum(axis=1, keepdims=True)
    sums = np.maximum(weights * origins + totals, 0)
    with np.errstate(invalid="ignore", divide="ignore"):
        shifts, overall = totals / weights, totals.sum(axis=1, keepdims=True) / known
        stds = np.where(counts > 1, np.sqrt(squares / (counts - 1) * (counts / weights)) * units, np.nan)
        shares = sums[:, 1:] / sums.sum(axis=1, keepdims=True)
    between = weights * np.square(np.nan_to_num(shifts - overall))
    spreads = np.sqrt((squares + between).sum(axis=1, keepdims=True) / known) * units
    means = (origins + np.hstack([shifts, overall])) * units
    has_shares = sums.any(axis=1) & ~negatives.any(axis=1)
    found = zip(_or_none(means), _or_none(stds), counts.astype(int).tolist(), strict=True)
    for index, (own_means, own_stds, own_counts) in enumerate(found):
        yield NumberProfile(
            means=own_means[1:-1],
            overall_mean=own_means[-1] or 0.0,
            overall_std=spreads.item(index),
            noise_mean=own_means[0],
            counts=own_counts[1:],
            stds=own_stds[1:],
            total_shares=shares[index].tolist() if has_shares[index] else None,
            noise_count=own_counts[0],
            noise_std=own_stds[0],
        )


def _or_none(values: Floats) -> list[Any]:
    """Return the values as lists, with None for NaN."""
    return list(np.where(np.isnan(values), np.array(None), values).tolist())


def _wrap(degrees: NDArray[np.float64]) -> NDArray[np.float64]:
    return (degrees + 180) % 360 - 180


def _moments(
    deviations: NDArray[np.float64], labels: NDArray[np.intp], k: int, weights: Weights, *more: NDArray[Any]
) -> Tally:
    """Return each group's weight, sum, sum of squares about its own mean, sums of any more values, and rows."""
    groups = labels - NOISE

    def sums(values: NDArray[Any]) -> NDArray[Any]:
        return np.bincount(groups, values if weights is None else values * weights, k + 1)

    counts, totals = np.bincount(groups, minlength=k + 1), sums(deviations)
    sizes = counts if weights is None else np.bincount(groups, weights, k + 1)
    squares = np.square(deviations - (totals / np.where(counts, sizes, 1))[groups])
    return np.column_stack([sizes, totals, *map(sums, (squares, *more)), counts])


def _add_moments(first: Tally, second: Tally) -> Tally:
    """Return the moments of two chunks together (Chan, Golub and LeVeque 1979)."""
    total, (m, n) = np.asarray(first + second), (first[:, 0], second[:, 0])
    shift = first[:, 1] / np.maximum(m, 1) - second[:, 1] / np.maximum(n, 1)
    total[:, 2] += shift**2 * m * n / np.maximum(m + n, 1)
    return total
