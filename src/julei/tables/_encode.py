"""Turn planned columns into a matrix in which the metric is a fair measure."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from julei.tables._errors import InputError
from julei.tables._plan import ColumnPlan
from julei.tables._table import NumberColumn

MAX_VALUES = 500_000_000

# Two rows of different categories are then as far apart as 0.7 standard deviations of a number.
_CATEGORY_WEIGHT = 0.5


def encode(plans: Sequence[ColumnPlan]) -> NDArray[np.float64]:
    """Return one row for each of the table's: as a rule, numbers standardised and categories one-hot."""
    used = sorted((plan for plan in plans if plan.is_used), key=lambda plan: plan.coding == "longitude")
    widths = [_width(plan) for plan in used]
    n_rows, n_features = len(used[0].column.missing), sum(widths)
    if n_rows * n_features > MAX_VALUES:
        raise InputError(
            f"{n_rows:,} rows of {n_features:,} encoded columns need {n_rows * n_features * 8e-9:.1f} GB, "
            f"more than the limit of {MAX_VALUES * 8e-9:g} GB; leave some columns out with --ignore."
        )
    matrix = np.zeros((n_rows, n_features))
    for plan, block in zip(used, np.split(matrix, np.cumsum(widths)[:-1], axis=1), strict=True):
        column = plan.column
        if plan.coding == "one-hot":  # the code of a missing cell, -1, is the block's last column
            block[np.arange(n_rows), column.as_text().codes] = _CATEGORY_WEIGHT
        elif plan.coding == "code" or not isinstance(column, NumberColumn):
            block[:, 0] = column.as_text().codes
        elif plan.coding == "presence":
            block[:, 0] = np.abs(column.values) > 0
        elif plan.coding in ("latitude", "longitude"):
            block[:, 0] = np.radians(column.values)
        else:
            block[:, 0] = _standardise(column, plan.coding == "logarithm")
    return matrix


def _width(plan: ColumnPlan) -> int:
    return plan.column.n_distinct + bool(plan.column.missing.any()) if plan.coding == "one-hot" else 1


def _standardise(column: NumberColumn, logarithm: bool) -> NDArray[np.float64]:
    values = column.values / column.magnitude
    if (missing := column.missing).any():
        values[missing] = np.median(values[~missing])
    if logarithm:
        # Zeros are lifted by the smallest positive value: adding 1 would depend on the unit.
        values = np.log(values if values.all() else values + values[values > 0].min())
    values -= values.mean()
    return values / (values.std() or 1.0)
