"""The median of a column in each group of rows."""

from itertools import pairwise

import numpy as np

from julei._backends.arrays import Array, Floats


class GroupMedians:
    """The medians of groups that are numbered from 0. The rows are sorted once, for any number of columns."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self._order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # a radix sort
        self._bounds = np.append(0, np.bincount(groups, minlength=n_groups).cumsum())

    def of(self, values: Floats) -> Floats:
        """Return each group's median, and then that of all rows, for a column or for each row of a matrix of columns.

        NaN is left out, and stands for no value.
        """
        grouped = values.take(self._order, axis=-1)
        members = (grouped[..., start:stop] for start, stop in pairwise(self._bounds.tolist()))
        return np.stack([*map(medians_of, members), medians_of(grouped)], axis=-1)


def medians_of(values: Floats) -> Floats:
    """Return the medians along the last axis, which is sorted in place."""
    if not values.shape[-1]:
        return np.full(values.shape[:-1], np.nan)
    values.sort()  # NaN goes last
    counts = values.shape[-1] - np.isnan(values).sum(axis=-1, keepdims=True)
    lower, upper = (np.take_along_axis(values, each // 2, -1)[..., 0] for each in (counts - 1, counts))
    return np.where(lower == upper, lower, lower / 2 + upper / 2)
