"""The median of a column in each group of rows."""

from itertools import pairwise

import numpy as np

from julei._backends.arrays import Array, Floats


class GroupMedians:
    """The medians of groups that are numbered from 0. The rows are sorted once, for any number of columns."""

    def __init__(self, groups: Array, n_groups: int) -> None:
        self._groups = groups
        self._order = np.argsort(groups.astype(np.min_scalar_type(n_groups)), kind="stable")  # a radix sort
        self._bounds = np.append(0, np.bincount(groups, minlength=n_groups).cumsum())

    def of(self, values: Floats) -> Floats:
        """Return each group's median, and then that of all rows. NaN is left out, and stands for no value."""
        grouped, counts = values[self._order], np.diff(self._bounds)
        counts -= np.bincount(self._groups[np.isnan(values)], minlength=len(counts))
        members = (grouped[start:stop] for start, stop in pairwise(self._bounds.tolist()))
        return np.array([*map(_median, members, counts.tolist()), _median(grouped, counts.sum())])


def _median(values: Floats, count: int) -> float:
    """Return the median of the `count` values that are not NaN. The values are reordered in place."""
    if not count:
        return np.nan
    values.partition(middle := count // 2)  # NaN goes last
    return float(values[middle] if count % 2 else values[:middle].max() / 2 + values[middle] / 2)
