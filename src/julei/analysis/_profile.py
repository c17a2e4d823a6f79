"""What each cluster looks like in a column's own units."""

import numpy as np
from numpy.typing import NDArray

from julei.report import CategoryProfile, NumberProfile, Profile
from julei.tables import ColumnPlan, NumberColumn, TextColumn


def profile_column(plan: ColumnPlan, labels: NDArray[np.intp]) -> Profile:
    """Return a used column's profile. Labels run from 0, and each occurs."""
    if plan.role == "number" and isinstance(plan.column, NumberColumn):
        return _profile_numbers(plan.column, labels)
    return _profile_category(plan.column.as_text(), labels)


def _profile_numbers(column: NumberColumn, labels: NDArray[np.intp]) -> NumberProfile:
    """Return means of the values that are there: those filled in for clustering are left out."""
    n_clusters, unit = labels.max() + 1, column.magnitude
    values, labels = column.present / unit, labels[~column.missing]
    mean = values.mean()
    counts = np.bincount(labels, minlength=n_clusters)
    deviations = np.bincount(labels, weights=values - mean, minlength=n_clusters)
    means = [
        float((mean + total / n) * unit) if n else None for total, n in zip(deviations, counts, strict=True)
    ]
    return NumberProfile(means, float(mean * unit), float(values.std() * unit))


def _profile_category(column: TextColumn, labels: NDArray[np.intp]) -> CategoryProfile:
    levels = [*column.levels, None]
    cells = labels * len(levels) + column.codes % len(levels)  # a missing cell's -1 becomes the last level
    counts = np.bincount(cells, minlength=(labels.max() + 1) * len(levels)).reshape(-1, len(levels))
    overall = counts.sum(axis=0)
    return CategoryProfile(
        modes=[levels[code] for code in counts.argmax(axis=1)],
        shares=(counts.max(axis=1) / counts.sum(axis=1)).tolist(),
        overall_mode=levels[overall.argmax()],
        overall_share=float(overall.max() / len(labels)),
    )
