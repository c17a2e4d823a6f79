"""A table's rows as points under a metric."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS, METRICS, MetricSpec
from julei._messages import InputError, Message, fragment
from julei.tables import (
    ColumnPlan,
    Encoding,
)
from julei.tables.encode._cells import categorical_positions, index_categories, ordinal_positions

_SCALE_UNITS = {"robust": "interquartile ranges", "none": "units of the columns"}


@dataclass(frozen=True, eq=False)
class TablePoints:
    """Row i of the matrix, and of each plan's column, is the table's row `rows[i]`. New rows have no plans.

    Under Gower the matrix has each category's index, and NaN for missing cells. Other metrics have estimates.
    """

    plans: list[ColumnPlan]
    rows: NDArray[np.intp]
    matrix: NDArray[Any]
    metric: str
    warnings: list[Message]
    encoding: Encoding
    is_estimated: NDArray[np.bool_] | None = None  # for each value of the matrix, unless none is
    data_rows: NDArray[np.intp] | None = None  # of the table's rows, where its file has rows that it lacks
    weights: NDArray[np.float64] | None = None  # of the points, all above 0, in the file's unit
    share: float = 1.0  # of the whole table's rows, or of its weight, that these points have

    def take(self, positions: NDArray[np.intp]) -> "TablePoints":
        """Return some of the points. As new rows do, they have no plans."""
        if np.array_equal(positions, np.arange(len(self.rows))):  # a copy of wide rows would be large
            return replace(self, plans=[])
        is_estimated = None if self.is_estimated is None else self.is_estimated[positions]
        rows, matrix = self.rows[positions], self.matrix[positions]
        taken = replace(self, plans=[], rows=rows, matrix=matrix, is_estimated=is_estimated)
        if self.weights is None:
            return replace(taken, share=self.share * len(rows) / max(len(self.rows), 1))
        weights = self.weights[positions]
        return replace(taken, weights=weights, share=self.share * float(weights.sum() / self.weights.sum()))

    @property
    def sample_weight(self) -> NDArray[np.float64] | None:
        """The weights for a fit. They average 1, so that their unit can't pass for more or fewer rows."""
        return None if self.weights is None else self.weights / self.weights.mean()

    @property
    def row_numbers(self) -> NDArray[np.intp]:
        """Each point's data row in the file, from 1."""
        return (self.rows if self.data_rows is None else self.data_rows[self.rows]) + 1

    @cached_property
    def row_names(self) -> NDArray[Any] | None:
        """Each point's name, if a column gives them. A row whose cell is empty goes by its number."""
        column = next((plan.column.as_text() for plan in self.plans if plan.role == "names"), None)
        if column is None:
            return None
        column = column.written or column
        names = np.array([*column.levels, None], object)[column.codes]
        names[column.missing] = [f"#{row}" for row in self.row_numbers[column.missing]]
        return names

    @property
    def with_holes(self) -> NDArray[Any]:
        """The matrix, with NaN for the numbers that were estimated."""
        return self.matrix if self.is_estimated is None else np.where(self.is_estimated, np.nan, self.matrix)

    @cached_property
    def cells(self) -> NDArray[Any]:
        """The rows with one column for each of the encoding's encoders, and NaN for missing and unseen cells.

        Numbers, ratings and ranks are scaled as in the matrix, and a category is its index. A number that has a marker
        is followed by a category, 1 in the marked rows. A table of complete numbers shares the matrix.
        """
        return index_categories(self.encoding, self.with_holes)

    @property
    def categorical(self) -> list[int]:
        """The positions of the unordered columns among the cells."""
        return categorical_positions(self.encoding)

    @property
    def ordinal(self) -> list[int]:
        """The positions of the ratings and the ranks among the cells."""
        return ordinal_positions(self.encoding)

    def input_for(self, model: Any) -> NDArray[Any]:
        """Return the rows as an estimator takes them. One that takes cells but no categories has those one-hot."""
        if not (takes_cells(model) and getattr(model, "allow_missing", True)):
            return self.matrix
        if takes_categories(model) and self.encoding.has_vectors:
            text = "This method models each column by itself, and so takes no texts or vectors; use {--method:kmeans}."
            raise InputError(text)
        return self.cells if takes_categories(model) else self.with_holes

    @property
    def spec(self) -> MetricSpec:
        return METRICS[self.metric]

    @property
    def unit(self) -> Message:
        """How to read a distance, in words."""
        kinds = {encoder.kind for encoder in self.encoding.encoders}
        if kinds == {"frequencies"}:
            return fragment("in shares of classes")
        is_plain = self.spec.learns_from_classes and "frequencies" not in kinds  # there was nothing to learn
        if kinds == {"one-hot"} and self.spec.category_distance:
            return fragment(
                "in units where one differing category counts {distance}",
                distance=self.spec.category_distance,
            )
        unit = fragment(_SCALE_UNITS.get(self.encoding.scale, "standard deviations"))
        if len(self.encoding.encoders) == 1 and self.encoding.has_vectors:
            unit = fragment("units of the vectors")
        return fragment("in {unit}" if is_plain else self.spec.unit, unit=unit)

    @cached_property
    def measure(self) -> Any:
        """The `metric` that estimators and indices take along with the matrix, or with some of its rows."""
        if not self.spec.skips_missing:
            return "euclidean" if self.spec.is_euclidean else self.metric
        from julei.distances import Gower

        # The encoding has put numbers and ranks between 0 and 1, so two rows fix the ranges.
        corners = np.repeat([[0.0], [1.0]], len(self.encoding.encoders), axis=1)
        coded = [index for index, encoder in enumerate(self.encoding.encoders) if encoder.kind == "code"]
        return Gower(categorical=coded).fit(corners)


def takes_cells(model: Any) -> bool:
    """Return whether an estimator is that of a method that takes cells."""
    name = f":{type(model).__name__}"
    return any(method.takes_cells and method.estimator.endswith(name) for method in METHODS.values())


def takes_categories(model: Any) -> bool:
    """Return whether an estimator gets one column for each category, and not one for each of its levels."""
    return takes_cells(model) and hasattr(model, "categorical")
