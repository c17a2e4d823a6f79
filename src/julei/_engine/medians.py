"""The median of a column in each group of rows."""

from itertools import pairwise

import numpy as np

from julei._engine.arrays import Array, Floats


class GroupMedians:
    """Sorts the rows by group once, for any number of columns. Groups run from 0."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self._groups = groups
        self._order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # a radix sort
        self._bounds = np.append(0, np.bincount(groups, minlength=n_groups).cumsum())

    def of(self, values: Floats) -> Floats:
        """Return each group's median, and then that of all rows. NaN is left out, and stands for no value."""
        grouped, starts = values[self._order], self._bounds[:-1]
        for start, stop in pairwise(self._bounds.tolist()):
            grouped[start:stop].sort()  # NaN goes last
        counts = np.diff(self._bounds) - np.bincount(self._groups[np.isnan(values)], minlength=len(starts))
        overall = _middles(np.sort(values), np.zeros(1, np.intp), counts.sum(keepdims=True))
        return np.append(_middles(grouped, starts, counts), overall)


def _middles(values: Floats, starts: Array, counts: Array) -> Floats:
    low, high = (values.take(starts + place, mode="clip") for place in ((counts - 1) // 2, counts // 2))
    return np.where(counts > 0, low / 2 + high / 2, np.nan)
