"""What the estimators that take a metric share."""

from collections.abc import Mapping
from typing import Any

import narwhals as nw
import numpy as np

from julei._backends.arrays import Array


class MetricMixin:
    metric: Any
    metric_params: Mapping[str, Any] | None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()  # type: ignore[misc]
        tags.input_tags.pairwise = tags.input_tags.positive_only = self._is_precomputed
        tags.input_tags.sparse = not self._is_precomputed
        return tags

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.metric, str) and self.metric.lower() == "precomputed"

    def _metric_params(self) -> Mapping[str, Any]:
        if not isinstance(self.metric_params, Mapping | None):
            raise ValueError(f"metric_params must be a dict or None; got {self.metric_params!r}.")
        return self.metric_params or {}


def table_rows(table: Any, rows: Array) -> Any:
    """Return some rows of a table of mixed columns, in the form that the user gave."""
    frame = nw.from_native(table, eager_only=True, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        return frame[rows].to_native()
    return table[rows] if isinstance(table, np.ndarray) else np.array(table, object)[rows]
