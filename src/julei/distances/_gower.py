"""Gower's distance."""

import copy
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import atomic
from julei._backends.threads import split
from julei.distances._embeddings import MAX_EXPONENT, Embedding
from julei.distances._metric import Metric
from julei.distances._mixed import MixedMetric
from julei.distances._schema import CellTable, open_cells
from julei.distances.kernels._columnwise import GOWER, Columnwise


class Gower(MixedMetric):
    """Gower's distance between rows of numbers and categories, some of them missing.

    It is the weighted mean, over the columns that are present in both rows, of |x - y| / range for a number or
    a rank, and of 0 or 1 for an unordered category. Pass it as a `metric`: if it isn't fitted, a copy is fitted
    to the rows that it measures. `sklearn.clone` keeps the fit.

    Columns hold numbers or text by the rules of `TableEncoder`: "1.5" is a number, "?" is missing, and "Red" and
    "red" are one category. Text of digits alone, such as postcodes, is a category, and times are numbers of
    seconds. A column that didn't vary at fit counts 0 or 1, and a category that `fit` didn't see equals only itself.

    Parameters
    ----------
    weights : sequence or dict, optional
        A weight for each column, or ``{column: weight}`` for those that don't weigh 1. Weight 0 leaves a
        column out. A column is given by its name or position.
    categorical : list of columns, optional
        Columns that are unordered categories whatever they hold, or a mask of them. Words, booleans and
        unordered categorical types are categories anyway.
    ordinal : dict, optional
        ``{column: levels}``, each in order. Ordered pandas categoricals, Polars Enums and ordered Arrow
        dictionaries bring their own.

    Attributes
    ----------
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if the table had any.

    See Also
    --------
    MinkovDM : A distance for mixed columns that compares categories by their classes.
    pairwise : The matrix of distances.

    References
    ----------
    Gower, J. C. (1971). A general coefficient of similarity and some of its properties. Biometrics, 27(4).

    Examples
    --------
    >>> from julei.distances import Gower, pairwise
    >>> people = [[20, "red"], [30, "red"], [60, "blue"], [None, "blue"]]
    >>> pairwise([[40, "blue"]], people, metric=Gower().fit(people))
    array([[0.75 , 0.625, 0.25 , 0.   ]])
    """

    def __init__(self, *, weights: Any = None, categorical: Any = None, ordinal: Any = None) -> None:
        self.weights = weights
        self.categorical = categorical
        self.ordinal = ordinal

    @atomic
    def fit(self, table: Any, y: Any = None) -> Self:
        """Fix each column's meaning and range.

        Parameters
        ----------
        table : frame, array or list of rows
            None, NaN, NaT, nulls and text such as "?" or "NA" are missing cells.
        y : None
            Ignored.

        Returns
        -------
        self
        """
        return self._fit([open_cells(table, "the table")])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _fit(self, tables: Sequence[CellTable]) -> Self:
        schema = self._infer_schema(tables)
        ordered = schema._replace(attributes=tuple(a for a in schema.attributes if a.is_ordered))
        rows = np.concatenate([ordered.encode(table) for table in tables])
        ranges = np.zeros(len(schema.attributes))
        ranges[[a.is_ordered for a in schema.attributes]] = np.fmax.reduce(rows) - np.fmin.reduce(rows)
        self._schema, self._ranges = schema, np.nan_to_num(ranges)
        return self

    def _fitted_to(self, *tables: Any) -> Self:
        opened = [open_cells(table, name) for table, name in zip(tables, "XY", strict=False)]
        fitted = copy.copy(self)
        if self._schema is None:
            return fitted._fit(opened)
        fitted._schema = self._schema.including(opened)  # so that an unseen category has one code in all
        return fitted

    def _encode(self, table: Any, name: str) -> Floats:
        schema = self._fitted_schema
        rows = schema.encode(open_cells(table, name))
        sizes = np.ldexp(np.fmax.reduce(np.abs(rows)), -MAX_EXPONENT)
        if (overflows := (sizes > self._ranges) & (self._ranges > 0)).any():
            raise ValueError(
                f"The column {schema.title(schema.attributes[overflows.argmax()].position)!r} of {name} is so far "
                "beyond its fitted range that distances overflow. Fit the metric to these rows too."
            )
        return rows

    def _metric(self, magnitude: float) -> Metric:
        weights = np.array([attribute.weight for attribute in self._fitted_schema.attributes])
        weights = np.ldexp(weights, 1 - np.frexp(weights.max())[1])
        # Missing cells break the triangle inequality, and rows that come later may have some.
        kernel = Columnwise(GOWER, weights, self._ranges.copy())
        return Metric("gower", Embedding(), kernel, obeys_triangle=False, has_mean=False)

    def _check_pairs(self, rows: Floats, others: Floats, names: tuple[str, str] = ("X", "X")) -> None:
        present = ~np.isnan(rows), ~np.isnan(others)
        advice = "Drop such rows, or fill in some of their cells."
        for cells, name in zip(present, names, strict=True):
            if not (filled := cells.any(axis=1)).all():
                raise ValueError(
                    f"Row {filled.argmin()} of {name} has no value in any column that counts, so it has no "
                    f"Gower distance. {advice}"
                )
        if (pair := _disjoint_pair(*present)) is not None:
            raise ValueError(
                f"Row {pair[0]} of {names[0]} and row {pair[1]} of {names[1]} have no column in common, so "
                f"they have no Gower distance. {advice}"
            )


def _disjoint_pair(first: Array, second: Array) -> tuple[int, int] | None:
    """Return a row of each boolean array such that no column is True in both, if there are such rows."""
    if (first.all(axis=0) & second.all(axis=0)).any():
        return None
    rows, others = _candidates(first, second), _candidates(second, first)
    if not len(rows):
        return None
    patterns = second[others].T.astype(np.float32)
    for start, stop in split(len(rows), 1 + 2**22 // len(others)):
        shared = first[rows[start:stop]].astype(np.float32) @ patterns
        if not shared.all():
            row, other = divmod(int(shared.argmin()), len(others))
            return int(rows[start + row]), int(others[other])
    return None


def _candidates(present: Array, others: Array) -> Array:
    """Return the first row of each pattern that leaves room for the emptiest of the other rows."""
    rows = np.flatnonzero(present.sum(axis=1) + others.sum(axis=1).min() <= present.shape[1])
    packed = np.ascontiguousarray(np.packbits(present[rows], axis=1))
    return rows[np.sort(np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True)[1])]
