"""The median of a column in each group of rows."""

from itertools import pairwise

import numpy as np

from julei._backends.arrays import Array, Floats


class GroupMedians:
    """The medians of groups that are numbered from 0. The rows are sorted once, for any number of columns."""

    def __init__(self, groups: Array, n_groups: int, weights: Floats | None = None) -> None:
        self._weights = weights
        self._order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # a radix sort
        self._bounds = np.append(0, np.bincount(groups, minlength=n_groups).cumsum())

    def of(self, values: Floats) -> Floats:
        """Return each group's median, and then that of all rows, for a column or for each row of a matrix of columns.

        NaN is left out, and stands for no value.
        """
        if (weights := self._weights) is not None:
            groups = [*np.split(self._order, self._bounds[1:-1]), self._order]
            return np.stack([_weighted_medians(values[..., rows], weights[rows]) for rows in groups], axis=-1)
        grouped = values.take(self._order, axis=-1)
        members = (grouped[..., start:stop] for start, stop in pairwise(self._bounds.tolist()))
        return np.stack([*map(medians_of, members), medians_of(grouped)], axis=-1)


def _weighted_medians(values: Floats, weights: Floats) -> Floats:
    """Return the values that halve the weight. With whole weights, they are the medians of that many copies."""
    if not len(weights):
        return np.full(values.shape[:-1], np.nan)
    order = values.argsort()  # NaN goes last
    values = np.take_along_axis(values, order, -1)
    totals = np.cumsum(weights[order] * ~np.isnan(values), axis=-1)
    half, rounding = totals[..., -1:] / 2, len(weights) * np.finfo(float).eps
    lower, upper = (
        np.take_along_axis(values, (totals < half * side).sum(axis=-1, keepdims=True), -1)[..., 0]
        for side in (1 - rounding, 1 + rounding)
    )
    return np.asarray(lower / 2 + upper / 2)


def medians_of(values: Floats) -> Floats:
    """Return the medians along the last axis, which is sorted in place."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    values.sort()  # NaN goes last
    counts = values.shape[-1] - np.isnan(values).sum(axis=-1, keepdims=True)
    lower, upper = (np.take_along_axis(values, each // 2, -1)[..., 0] for each in (counts - 1, counts))
    return np.where(lower == upper, lower, lower / 2 + upper / 2)
