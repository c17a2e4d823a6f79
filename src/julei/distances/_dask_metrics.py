"""The metrics of Dask's rows: those that a block can apply without seeing the others."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from julei._backends.checks import Checked, check_rows
from julei._backends.threads import Threads
from julei.distances._catalog import canonical_name, named_metric
from julei.distances._data import MetricData
from julei.distances._metric import Metric

_NAMES = (
    "euclidean",
    "sqeuclidean",
    "manhattan",
    "chebyshev",
    "minkowski",
    "cosine",
    "correlation",
    "haversine",
)


def block_metric(metric: Any, params: Mapping[str, Any], n_columns: int, magnitude: float = 1.0) -> Metric:
    """Return the metric of rows whose greatest absolute value, in all blocks, is `magnitude`."""
    if not isinstance(metric, str) or (name := canonical_name(metric)) not in _NAMES:
        raise ValueError(
            f"X is a Dask collection, for which metric must be one of {', '.join(map(repr, _NAMES))}; "
            f"got {metric!r}. Call its compute() if it fits in memory."
        )
    if n_columns == 0:
        raise ValueError("X has no columns; pass at least one.")
    return named_metric(name, Checked(np.empty((0, n_columns)), magnitude), params)


def block_data(block: Any, metric: Metric) -> MetricData:
    """Check a block that has rows."""
    checked = check_rows(block, Threads(1))
    metric.embedding.check(checked, "X")
    return MetricData(metric, checked.X)
