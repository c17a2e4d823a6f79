"""Give a table's rows to an estimator that was fitted without an analysis, and so takes its columns as they are."""

import math
import warnings
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METRICS
from julei._messages import InputError, Message, fragment
from julei.analysis.fitting._assign import Assigner, Assignment
from julei.analysis.fitting._encode import lacks_distance
from julei.analysis.fitting._points import TablePoints
from julei.distances import Gower
from julei.distances._catalog import canonical_name
from julei.distances._schema import Attribute
from julei.tables import Column, Encoding, Table, TextColumn
from julei.tables.columns._levels import Levels
from julei.tables.columns._names import numbered_names
from julei.tables.encode._column_encoder import ColumnEncoder
from julei.tables.encode._scaling import Scaling

_UNSCALED = Scaling(0.0, 1.0, None, None, -math.inf, math.inf)
_FLAGS = Levels(["false", "true"], True)
_UNSEEN = "<a category that was not fitted>"


class StandaloneAssigner:
    """Assigns new rows. Columns are found by the names that the estimator or its metric saw, or else by position."""

    def __init__(self, model: Any) -> None:
        self.model, n_columns = model, model.n_features_in_
        data = getattr(model, "_reference_data", None)
        self._mixed = None if data is None else data.table  # a fitted Gower or MinkovDM
        names = getattr(self._mixed, "feature_names_in_", getattr(model, "feature_names_in_", None))
        self.names = numbered_names(n_columns) if names is None else list(names)
        if self._mixed is None:
            self._attributes = [Attribute(position, 1, True, None) for position in range(n_columns)]
        else:
            self._attributes = list(self._mixed._fitted_schema.attributes)
        encoders = [_encoder(self.names[each.position], each) for each in self._attributes]
        self.encoding = Encoding(encoders, "none", n_columns, names is not None)

    def assign(self, table: Table) -> Assignment:
        """Return the columns to add to a table of new rows."""
        columns = self.encoding.find_columns(table)
        encoding = replace(
            self.encoding, encoders=[_for_cells(p, columns[p.name]) for p in self.encoding.encoders]
        )
        with table._rows_as_in_file():
            messages = [
                *encoding.reading_warnings(table),
                *encoding.warnings_for(table),
                *self._warnings(table),
            ]
            matrix = encoding.apply(table)
        is_lost = self._is_lost(matrix)
        if is_lost.any():
            text = "The model can't measure {count} {count:row|rows}, so {count:it is|they are} left out."
            messages.append(Message("unmeasurable", text, count=int(is_lost.sum())))
        rows = np.flatnonzero(~is_lost)
        X = matrix[rows] if self._mixed is None else self._as_cells(matrix[rows])
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "X does not have valid feature names")  # they were matched
                return Assignment(self._columns(X, rows, len(table)), messages)
        except ValueError as refusal:
            text = "The model refuses these rows, which it counts from 0: {refusal}"
            raise InputError(text, refusal=refusal) from refusal

    def _warnings(self, table: Table) -> list[Message]:
        messages = []
        if table._has_names != self.encoding.has_names:
            lacking = fragment("model" if table._has_names else "file")
            text = "The {lacking} has no names for its columns, so they are matched by position."
            messages.append(Message("by_position", text, lacking=lacking))
        return messages

    def _is_lost(self, matrix: NDArray[Any]) -> NDArray[np.bool_]:
        is_missing = np.isnan(matrix)
        if isinstance(self._mixed, Gower):
            return np.asarray(is_missing.all(axis=1))
        is_lost = is_missing[:, [each.is_ordered for each in self._attributes]].any(axis=1)
        metric = getattr(self.model, "metric", None)
        if isinstance(metric, str) and (name := canonical_name(metric)) in METRICS:
            is_lost |= lacks_distance(matrix, METRICS[name])
        return np.asarray(is_lost)

    def _as_cells(self, matrix: NDArray[Any]) -> NDArray[Any]:
        """Return the rows with the names of their categories, and None in the columns that it skips."""
        cells = np.empty((len(matrix), self.encoding.n_columns), object)
        for attribute, values in zip(self._attributes, matrix.T, strict=True):
            if attribute.levels is not None:
                levels = np.fromiter([*attribute.levels.names, _UNSEEN, None], object)
                values = levels[np.nan_to_num(values, nan=-1).astype(np.intp)]
            cells[:, attribute.position] = values
        return cells

    def _columns(self, X: NDArray[Any], rows: NDArray[np.intp], n_rows: int) -> dict[str, NDArray[Any]]:
        labels = self.model.predict(X) if len(rows) else np.empty(0, np.intp)
        if hasattr(self.model, "classes_"):
            classes = np.full(n_rows, None)
            classes[rows] = labels
            return {"predicted": classes}
        same = Assigner(self.encoding, "", self.model, np.arange(self.model.n_clusters_))
        return same.columns(TablePoints([], rows, X, "", [], self.encoding), labels, n_rows)


def _for_cells(encoder: ColumnEncoder, column: Column) -> ColumnEncoder:
    """Return an encoder that reads a column of true and false as 1 and 0, as the estimator saw them."""
    is_flag = encoder.levels is None and isinstance(column, TextColumn) and not _FLAGS.unseen_in(column)
    return replace(encoder, kind="rank", levels=_FLAGS) if is_flag else encoder


def _encoder(name: str, attribute: Attribute) -> ColumnEncoder:
    kind = "number" if attribute.levels is None else "rank" if attribute.is_ordered else "code"
    scaling, format = _UNSCALED if attribute.is_ordered else None, attribute.format
    return ColumnEncoder(name, attribute.position, kind, scaling, levels=attribute.levels, format=format)
