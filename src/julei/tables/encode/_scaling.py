"""Put measurements in different units on one scale."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.tables.columns._columns import NumberColumn

MAX_SKEW = 2.0
# Each choice of scale, and what it does to a column.
SCALED = {
    "auto": "standardised",
    "standard": "standardised",
    "robust": "divided by its interquartile range",
    "none": "not scaled",
}


@dataclass(frozen=True)
class Scaling:
    """x becomes (x - center) / spread or, with an `offset`, (log(max(x, minimum) + offset) - center) / spread."""

    center: float
    spread: float
    offset: float | None
    fill: float | None  # what a missing x is taken as; None leaves it missing
    minimum: float  # the range that was fitted
    maximum: float

    def apply(self, values: NDArray[np.float64]) -> NDArray[np.float64]:
        if self.fill is not None:
            values = np.where(np.isnan(values), self.fill, values)
        if self.offset is not None:
            values = np.log(np.maximum(values, self.minimum) + self.offset)
        return (values - self.center) / self.spread

    def covers(self, values: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Return whether each value is within the range that was fitted."""
        return (values >= self.minimum) & (values <= self.maximum)

    def invert(self, scaled: NDArray[np.float64]) -> NDArray[np.float64]:
        values = scaled * self.spread + self.center
        return values if self.offset is None else np.exp(values) - self.offset


def fit_scaling(
    column: NumberColumn, scale: str, *, logarithm: bool = False, weights: NDArray[np.float64] | None = None
) -> Scaling:
    """Fit one of `SCALED`, or "range", to the known values."""
    minimum, maximum = column.ends
    values, unit, offset = column.present, column.magnitude, None
    if logarithm:
        # Zeros are lifted by the smallest positive value: adding 1 would depend on the unit.
        offset = 0.0 if minimum else float(column.distinct[1])
        values, unit = np.log(values + offset), 1.0
    weights = None if weights is None else weights[~column.missing]
    center, spread = (0.0, 1.0) if scale == "none" else _locate(values / unit, scale, weights) * unit
    return Scaling(float(center), float(spread) or 1.0, offset, None, minimum, maximum)


def _locate(
    values: NDArray[np.float64], scale: str, weights: NDArray[np.float64] | None
) -> NDArray[np.float64]:
    """Return a centre and a spread."""
    if scale == "range":
        return np.array([values.min(), np.ptp(values)])
    mean = np.average(values, weights=weights)
    std = np.sqrt(np.average(np.square(values - mean), weights=weights))
    if scale == "robust":
        method: Any = "linear" if weights is None else "inverted_cdf"  # the only one that takes weights
        lower, median, upper = np.percentile(values, [25, 50, 75], method=method, weights=weights)
        return np.array([median, upper - lower or std])
    return np.array([mean, std])


def is_skewed(column: NumberColumn) -> bool:
    """Return whether a few far values decide the mean. Of two values, the mean is a share and tells all."""
    return column.n_distinct > 2 and abs(column.skewness) > MAX_SKEW
