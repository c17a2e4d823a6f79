"""A table's rows as points under a metric."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from julei.analysis._options import Options, check_choice
from julei.tables import ColumnPlan, InputError, Table, encode, find_coordinates, plan_columns

EARTH_RADIUS = 6371.0088  # km, the mean

# Each metric, and how to read its distances.
UNITS = {
    "euclidean": "in standard deviations",
    "sqeuclidean": "in squared standard deviations",
    "manhattan": "in standard deviations",
    "chebyshev": "in standard deviations",
    "mahalanobis": "in standard deviations",
    "cosine": "from 0 to 2",
    "correlation": "from 0 to 2",
    "hamming": "as the share of columns that differ",
    "jaccard": "from 0 to 1",
    "haversine": "in kilometres",
}
_ONLY_IN_PYTHON = {
    "gower": "euclidean takes categories too",
    "minkovdm": "euclidean takes categories too",
    "minkowski": "manhattan, euclidean and chebyshev are its p = 1, 2 and infinity",
    "precomputed": "the command reads a row for each thing, and no matrix",
}


@dataclass(frozen=True, eq=False)
class Points:
    """Row i of the matrix, and of each plan's column, is the table's row `rows[i]`."""

    plans: list[ColumnPlan]
    rows: NDArray[np.intp]
    matrix: NDArray[np.float64]
    metric: str
    warnings: list[str]

    @property
    def scale(self) -> float:
        """The user's units of distance in one of the library's."""
        return EARTH_RADIUS if self.metric == "haversine" else 1.0


def check_metric(metric: str) -> None:
    if metric in _ONLY_IN_PYTHON:
        raise InputError(f"--metric {metric} is only in the Python library; {_ONLY_IN_PYTHON[metric]}.")
    check_choice("metric", metric, UNITS)


def place_rows(table: Table, options: Options, labels: str | None = None) -> Points:
    """Plan and encode a table's columns, leaving out the rows that lack a label or a coordinate."""
    needed = [] if labels is None else [table.find(labels, "--labels")]
    columns: Sequence[str] = options.columns
    if options.metric == "haversine":
        coordinates = find_coordinates(table, columns=columns, ignore=options.ignore)
        columns = [column.name for column in coordinates]
        needed += coordinates
    is_kept, warnings = np.ones(table.n_rows, bool), []
    for column in needed:
        if n_lacking := np.count_nonzero(is_kept & column.missing):
            warnings.append(f"{n_lacking:,} row(s) have no {column.name!r}, so they are left out.")
        is_kept &= ~column.missing
    if not is_kept.any():
        raise InputError(f"No row has a value in {' and '.join(repr(column.name) for column in needed)}.")
    rows = np.flatnonzero(is_kept)
    plans = plan_columns(
        table,
        columns=columns,
        ignore=options.ignore,
        truth=options.truth,
        labels=labels,
        metric=options.metric,
        rows=rows,
    )
    points = Points(plans, rows, encode(plans), options.metric, warnings)
    _check_measurable(points)
    return points


def _check_measurable(points: Points) -> None:
    """Refuse what the library would, in the table's terms."""
    matrix, advice = points.matrix, "choose other columns or another metric"
    if points.metric == "mahalanobis":
        from julei.distances._whitening import whitening

        try:
            whitening(matrix, None, None)
        except ValueError as error:
            raise InputError(
                "--metric mahalanobis needs more rows than columns, no categories and no column that follows "
                f"from the others; {advice}."
            ) from error
    if points.metric in ("cosine", "correlation"):
        if matrix.shape[1] == 1:
            raise InputError(f"--metric {points.metric} needs two columns or more; {advice}.")
        is_flat = ~matrix.any(axis=1) if points.metric == "cosine" else np.ptp(matrix, axis=1) == 0
        if is_flat.any():
            raise InputError(
                f"Data row {points.rows[is_flat.argmax()] + 1:,} has no {points.metric} distance, since its "
                f"standardised values are all {matrix[is_flat.argmax(), 0]:z.3g}; {advice}."
            )
