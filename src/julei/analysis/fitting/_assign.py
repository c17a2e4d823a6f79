"""Give new rows the clusters of a fitted model."""

import os
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import Message
from julei.analysis.fitting._encode import encode_new_rows
from julei.analysis.fitting._names import name_rows
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._prototypes import NearestPrototype
from julei.tables import LEFT_OUT, NOISE, Encoding, Table


class Assignment(NamedTuple):
    # `cluster`; `cluster_name` if they are named; `probability` for a mixture
    columns: dict[str, NDArray[Any]]
    warnings: list[Message]


@dataclass(frozen=True, eq=False)
class Assigner:
    """An estimator or a `NearestPrototype`, fitted to encoded rows. Its label i is reported as `numbers[i]`."""

    encoding: Encoding
    metric: str
    model: Any
    numbers: NDArray[np.intp]
    names: list[str] | None = None  # the user's, for the reported clusters

    def assign(self, table: Table) -> Assignment:
        """Return the columns to add to a table of new rows."""
        points = encode_new_rows(table, self.encoding, self.metric)
        labels = predict_points(self.model, points)
        return Assignment(
            self.columns(points, labels, len(table)),
            [*self.encoding.reading_warnings(table), *points.warnings],
        )

    def renumber(self, labels: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
        return np.append(self.numbers, NOISE).take(labels)

    def with_model_in(self, folder: str | os.PathLike[str] | None) -> "Assigner":
        """Return the assigner with its sentence model in a folder, if one is given."""
        if folder is None:
            return self
        return replace(
            self, encoding=self.encoding.with_sentence_models(lambda model: model.in_folder(folder))
        )

    def with_names(self, clusters: NDArray[np.intp]) -> dict[str, NDArray[Any]]:
        """Return the column of reported clusters, and that of their names if the user gave any."""
        return {"cluster": clusters} | (
            {"cluster_name": name_rows(clusters, self.names)} if self.names else {}
        )

    def columns(
        self, points: TablePoints, labels: NDArray[np.integer[Any]], n_rows: int
    ) -> dict[str, NDArray[Any]]:
        """Return the columns to add to a table, given the model's labels for the points, which are some of its rows."""
        clusters = np.full(n_rows, LEFT_OUT)
        clusters[points.rows] = self.renumber(labels)
        columns = self.with_names(clusters)
        if hasattr(self.model, "predict_proba"):
            columns["probability"] = np.full(n_rows, np.nan)
            X = points.input_for(self.model)
            step = max(2**22 // len(self.numbers), 1)  # rows whose probabilities are held at once
            for start in range(0, len(labels), step):
                probabilities = self.model.predict_proba(X[start : start + step])
                columns["probability"][points.rows[start : start + step]] = probabilities.max(axis=1).round(6)
        return columns


def predict_points(model: Any, points: TablePoints) -> NDArray[np.integer[Any]]:
    """Return a model's own labels for some encoded rows, or for none."""
    if not len(points.rows):
        return np.empty(0, np.intp)
    is_summary = isinstance(model, NearestPrototype)
    return np.asarray(model.label(points) if is_summary else model.predict(points.input_for(model)))


def number_by_size(
    labels: NDArray[np.integer[Any]], n_labels: int, weights: NDArray[np.float64] | None = None
) -> NDArray[np.intp]:
    """Return each label's number, from 0 for the largest cluster. Of equal ones, the earlier row comes first."""
    clustered = labels[labels != NOISE]
    first_rows = np.full(n_labels, len(labels))
    first_rows[clustered[::-1]] = np.arange(len(clustered))[::-1]
    return number_by(np.bincount(labels - NOISE, weights, n_labels + 1)[1:], first_rows)


def number_by(sizes: NDArray[Any], first_rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.argsort(np.lexsort((first_rows, -sizes)))
