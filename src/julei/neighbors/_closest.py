"""Find the fitted row whose label a new row takes in `predict`."""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.distances._numbered import FunctionData
from julei.neighbors._index import Index
from julei.neighbors._nearest import nearest_neighbors


def closest_rows(index: Index, new: MetricData, threads: Threads) -> tuple[Floats, Array]:
    """Return the distance to each new row's nearest row, and that row. On a tie an equal row wins, else the lowest.

    Under Gower with missing cells, Yule's metric or a function, a row may be at 0 from rows that are far apart.
    """
    distances, rows = (found[:, 0] for found in nearest_neighbors(index, 1, threads, new))
    fitted, touching = index.data, np.flatnonzero(distances == 0)
    may_differ = isinstance(fitted, FunctionData) or fitted.table is not None or fitted.metric.name == "yule"
    if len(touching) and may_differ:
        patterns = np.concatenate([_patterns(fitted), _patterns(new.part(touching))])
        _, firsts, kinds = np.unique(patterns, return_index=True, return_inverse=True)
        equals = firsts[kinds[len(fitted) :]]
        rows[touching] = np.where(equals < len(fitted), equals, rows[touching])
    return distances, rows


def _patterns(data: MetricData) -> Array:
    """Return each row's bytes, with one spelling for 0 and one for NaN."""
    values = data.source[data.rows[:, 0].astype(np.intp)] if isinstance(data, FunctionData) else data.rows
    values = np.ascontiguousarray(np.where(np.isnan(values), np.nan, values + 0.0), np.float64)
    return values.view(f"V{values[0].nbytes}")[:, 0]
