"""What each cluster looks like in a column's own units."""

import numpy as np
from numpy.typing import NDArray

from julei.report import CategoryProfile, NumberProfile, Profile
from julei.tables import NOISE, ColumnPlan, NumberColumn, TextColumn


def profile_column(plan: ColumnPlan, labels: NDArray[np.intp]) -> Profile:
    """Return a used column's profile. Labels are `NOISE` or run from 0, and each of those occurs."""
    groups, n_groups = labels - NOISE, int(labels.max()) - NOISE + 1  # noise is group 0, which may be empty
    if plan.role != "number" or not isinstance(plan.column, NumberColumn):
        return _profile_category(plan.column.as_text(), groups, n_groups)
    if plan.coding == "longitude":
        return _profile_longitudes(plan.column.values, groups, n_groups)
    return _profile_numbers(plan.column, groups, n_groups)


def _profile_numbers(column: NumberColumn, groups: NDArray[np.intp], n_groups: int) -> NumberProfile:
    """Return means of the values that are there: those filled in for clustering are left out."""
    unit = column.magnitude
    values, groups = column.present / unit, groups[~column.missing]
    mean = values.mean()
    counts = np.bincount(groups, minlength=n_groups)
    deviations = np.bincount(groups, weights=values - mean, minlength=n_groups)
    noise_mean, *means = (
        float((mean + total / n) * unit) if n else None for total, n in zip(deviations, counts, strict=True)
    )
    return NumberProfile(means, float(mean * unit), float(values.std() * unit), noise_mean)


def _profile_longitudes(
    degrees: NDArray[np.float64], groups: NDArray[np.intp], n_groups: int
) -> NumberProfile:
    """Return mean directions, since the mean of 179° and -179° is not 0."""
    turns = np.exp(1j * np.radians(degrees))
    sums = np.bincount(groups, turns.real, n_groups) + 1j * np.bincount(groups, turns.imag, n_groups)
    noise_mean, *means = np.angle(sums, deg=True).tolist()
    spread = float(np.angle(turns * sums.sum().conjugate(), deg=True).std()) if np.ptp(degrees) else 0.0
    overall_mean = float(np.angle(sums.sum(), deg=True))
    return NumberProfile(means, overall_mean, spread, None if groups.all() else noise_mean)


def _profile_category(column: TextColumn, groups: NDArray[np.intp], n_groups: int) -> CategoryProfile:
    levels = [*column.levels, None]
    cells = groups * len(levels) + column.codes % len(levels)  # a missing cell's -1 becomes the last level
    counts = np.bincount(cells, minlength=n_groups * len(levels)).reshape(-1, len(levels))
    noise, clusters, overall = counts[0], counts[1:], counts.sum(axis=0)
    return CategoryProfile(
        modes=[levels[code] for code in clusters.argmax(axis=1)],
        shares=(clusters.max(axis=1) / clusters.sum(axis=1)).tolist(),
        overall_mode=levels[overall.argmax()],
        overall_share=float(overall.max() / len(groups)),
        noise_mode=levels[noise.argmax()] if noise.any() else None,
        noise_share=float(noise.max() / noise.sum()) if noise.any() else None,
    )
