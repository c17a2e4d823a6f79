"""The value difference metric, and its union with Minkowski's."""

import contextlib
import copy
import math
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import TransformerMixin

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.budget import require_memory
from julei._backends.checks import Checked
from julei._backends.dask_input import refuse_dask
from julei._backends.fitting import atomic
from julei.distances._catalog import check_power, minkowski
from julei.distances._metric import Metric
from julei.distances._mixed import MixedMetric
from julei.distances._schema import Attribute, CellTable, Schema, level_codes, numbered, open_cells
from julei.tables.columns._frames import as_cells, cell_list, write_cell
from julei.tables.encode._fit import class_frequencies

_FEWER_CLASSES = "Give y fewer classes, or leave out columns of identifiers with weights=."


class MinkovDM(TransformerMixin, MixedMetric):  # type: ignore[misc]
    """Minkowski's distance over ordered columns, joined with the value difference metric over the others.

    Two categories a and b are alike if they go with the same classes: VDM(a, b) is the sum over classes i of
    |P(i | a) - P(i | b)| ** p. The distance between rows is the p-th root of the weighted sum of |x - y| ** p
    for numbers and ranks, which are not scaled, and of VDM for unordered categories.

    A category that is missing, or that `fit` didn't see, has the classes' overall frequencies. A missing number
    or rank is refused. Fit it before passing it as a `metric`; `sklearn.clone` keeps the fit.

    Parameters
    ----------
    p : float, default=2
        The power: positive, or infinity for the greatest difference.
    weights : sequence or dict, optional
        A weight for each column, or ``{column: weight}`` for those that don't weigh 1. Weight 0 leaves a
        column out.
    categorical : list of columns, optional
        Columns that are unordered categories whatever they hold. The others are typed as by `Gower`.
    ordinal : dict, optional
        ``{column: levels}``, each in order.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
        The labels, sorted if they can be.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if the table had any.

    See Also
    --------
    Gower : A distance for mixed columns that needs no labels.
    pairwise : The matrix of distances.

    References
    ----------
    Stanfill, C. and Waltz, D. (1986). Toward memory-based reasoning. Communications of the ACM, 29(12).

    Zhou, Z.-H. (2021). Machine Learning, chapter 9. Springer.

    Examples
    --------
    >>> from julei.distances import MinkovDM, pairwise
    >>> melons = [[3, "green"], [5, "green"], [4, "dark"], [4, "pale"]]
    >>> metric = MinkovDM(p=1).fit(melons, ["ripe", "unripe", "ripe", "unripe"])
    >>> metric.vdm(1, "green", "dark")
    1.0
    >>> pairwise(melons[:1], melons, metric=metric)
    array([[0., 2., 2., 2.]])
    >>> metric.transform([[3, "dark"]])
    array([[3., 1., 0.]])
    """

    def __init__(
        self, p: float = 2, *, weights: Any = None, categorical: Any = None, ordinal: Any = None
    ) -> None:
        self.p = p
        self.weights = weights
        self.categorical = categorical
        self.ordinal = ordinal

    @atomic
    def fit(self, table: Any, y: Any = None) -> Self:
        """Count the classes that go with each category.

        Parameters
        ----------
        table : frame, array or list of rows
            None, NaN, NaT, nulls and text such as "?" or "NA" are missing cells.
        y : array of shape (n_samples,)
            Each row's class, or its cluster from an earlier clustering. Only unordered columns need it.

        Returns
        -------
        self
        """
        check_power(self.p)
        opened = open_cells(table, "the table")
        schema = self._infer_schema([opened])
        if y is None and (unordered := [a for a in schema.attributes if not a.is_ordered]):
            raise ValueError(
                f"MinkovDM needs labels to compare the categories of column {schema.title(unordered[0].position)!r}. "
                "Call fit(table, y), or use Gower."
            )
        classes, labels = ([], np.empty(0, int)) if y is None else _classes(y, len(opened.columns[0]))
        self._frequencies = [
            None if attribute.is_ordered else _frequencies(attribute, codes, labels)
            for attribute, codes in zip(schema.attributes, _cells(schema, opened).T, strict=True)
        ]
        self._schema, self.classes_ = schema, np.fromiter(classes, object, len(classes))
        return self

    @blockwise(np.float64, lambda model: len(model.get_feature_names_out()))
    def transform(self, X: Any) -> Floats:
        """Return rows of numbers whose plain Minkowski distances, with this `p`, are this metric's.

        An ordered column gives one coordinate, and an unordered one a frequency for each of `classes_`. Each is
        multiplied by the p-th root of its column's weight.
        """
        rows = self._encode(X, "X")
        rows *= self._coordinate_weights() ** (1 / check_power(self.p))
        return rows

    def vdm(self, column: Any, a: Any, b: Any) -> float:
        """Return the unweighted VDM between two categories of a column, with no root taken.

        Where `p` is infinite, it is the greatest difference in one class's frequency.
        """
        schema, p = self._fitted_schema, check_power(self.p)
        position = schema.position(column, "vdm")
        for attribute, frequencies in zip(schema.attributes, self._frequencies, strict=True):
            if attribute.position == position and attribute.levels and frequencies is not None:
                codes, _ = level_codes(attribute.levels, [a, b])
                gaps = np.ptp(frequencies[_known(codes, len(frequencies))], axis=0)
                return float(gaps.max() if p == math.inf else (gaps**p).sum())
        raise ValueError(
            f"The column {column!r} is ordered or has weight 0, so it has no VDM. Name it in categorical=, "
            "give it a weight, and fit again."
        )

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return a name for each column of `transform`: its own, or ``column_class`` for a frequency."""
        schema = self._fitted_schema
        given = schema.names if input_features is None else input_features
        names = [f"x{position}" for position in range(schema.n_columns)] if given is None else list(given)
        if len(names) != schema.n_columns:
            raise ValueError(f"input_features must have a name for each of {schema.n_columns} columns.")
        ends = {True: [""], False: [f"_{label}" for label in self.classes_]}
        features = [f"{names[a.position]}{end}" for a in schema.attributes for end in ends[a.is_ordered]]
        return np.array(features, object)

    def _fitted_to(self, *tables: Any) -> Self:
        fitted = copy.copy(self)
        fitted._schema = self._fitted_schema  # which refuses if there is none: the labels aren't here
        return fitted

    def _encode(self, table: Any, name: str) -> Floats:
        cells = _cells(self._fitted_schema, open_cells(table, name))
        shape = len(cells), len(self._coordinate_weights())
        require_memory(8 * math.prod(shape), f"Embedding {shape[0]:,} × {shape[1]:,} numbers", _FEWER_CLASSES)
        rows, start = np.empty(shape), 0
        for frequencies, values in zip(self._frequencies, cells.T, strict=True):
            block = values[:, None] if frequencies is None else frequencies[_known(values, len(frequencies))]
            rows[:, start : start + block.shape[1]] = block
            start += block.shape[1]
        return rows

    def _metric(self, magnitude: float) -> Metric:
        weights = self._coordinate_weights()
        rows = Checked(np.empty((0, len(weights))), magnitude)
        return replace(minkowski(rows, self.p, None if (weights == 1).all() else weights), name="MinkovDM")

    def _coordinate_weights(self) -> Floats:
        attributes = self._fitted_schema.attributes
        widths = [1 if attribute.is_ordered else len(self.classes_) for attribute in attributes]
        return np.repeat([attribute.weight for attribute in attributes], widths)


def _cells(schema: Schema, table: CellTable) -> Floats:
    cells = schema.encode(table)
    for attribute, values in zip(schema.attributes, cells.T, strict=True):
        if attribute.is_ordered and (missing := np.isnan(values)).any():
            raise ValueError(
                f"Row {missing.argmax()}, column {schema.title(attribute.position)!r} of {table.name} is missing "
                "(NaN), and MinkovDM has no distance to a missing number or rank. Fill it in, or use Gower."
            )
    return cells


def _known(codes: Floats, n_frequencies: int) -> Array:
    """Return each code's row of frequencies: the last if it is missing or unseen."""
    return np.asarray(np.fmin(codes, n_frequencies - 1), np.intp)


def _classes(y: Any, n_rows: int) -> tuple[list[Any], Array]:
    """Return the distinct labels, and each row's number among them."""
    refuse_dask(y, "y")
    if (y := as_cells(y)).shape != (n_rows,):
        raise ValueError(f"y has shape {y.shape}; give one value for each of {n_rows} rows.")
    labels = cell_list(y)
    classes = list(dict.fromkeys(labels))
    if missing := [each for each in classes if not isinstance(each, str | bytes) and not write_cell(each)]:
        row = next(row for row, label in enumerate(labels) if label is missing[0])
        raise ValueError(f"y is missing in row {row}. Fit to the rows that have a label.")
    if fractions := [label for label in classes if isinstance(label, float) and not label.is_integer()]:
        raise ValueError(f"y holds {fractions[0]}, a measurement and not a class. Cut it into intervals.")
    with contextlib.suppress(TypeError):
        classes = sorted(classes)
    return classes, np.fromiter(map(numbered(classes).__getitem__, labels), np.intp, n_rows)


def _frequencies(attribute: Attribute, codes: Floats, labels: Array) -> Floats:
    """Return P(class | category) with a row for each code, and then a row of the overall frequencies."""
    assert attribute.levels is not None
    shape = len(attribute.levels.names) + 1, int(labels.max()) + 1
    require_memory(16 * math.prod(shape), f"Counting {shape[0]:,} × {shape[1]:,} frequencies", _FEWER_CLASSES)
    return class_frequencies(_known(codes, shape[0]), labels, shape)
