"""Write a file's rows again, with what a fitted model makes of them."""

from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, Style, sentences
from julei.analysis._analysis import Analysis
from julei.analysis._lvq import Classifier
from julei.analysis._standalone import StandaloneAssigner
from julei.analysis.fitting._assign import Assignment
from julei.analysis.fitting._files import Input
from julei.analysis.fitting._stages import is_long, stage
from julei.analysis.fitting._warnings import library_warnings
from julei.tables import LEFT_OUT, NOISE, Encoding, Table
from julei.tables.columns._frames import write_cell
from julei.tables.columns._names import names_like


@dataclass(frozen=True)
class Prediction:
    """What was written. `counts` has the rows of each cluster or class that got any."""

    n_rows: int
    column: str
    counts: dict[str, int]
    n_noise: int
    n_left_out: int
    warnings: list[Message]
    cluster_names: list[str] | None = None

    def to_dict(self, style: Style) -> dict[str, Any]:
        return asdict(replace(self, warnings=[])) | {"warnings": sentences(self.warnings, style)}


class _Predictor(NamedTuple):
    """What all kinds of model have in common."""

    encoding: Encoding
    assign: Callable[[Table], Assignment]
    known: list[str]  # the columns of the fitted table, unused ones included, which need no warning


def predict_file(
    model: Any,
    file: Input,
    out: Path,
    *,
    decimal: str | None = None,
    transpose: bool | None = None,
    embed: str | None = None,
    verbose: bool = False,
) -> Prediction:
    """Predict a file's rows, and write them to `out`. The model is an analysis or an estimator."""
    predictor = _predictor(model, embed)
    file = replace(file, transpose=predictor.encoding.is_transposed if transpose is None else transpose)
    with file.open(predictor.encoding.text_columns, verbose) as source:
        source = source.with_decimal(decimal)
        source.check_output(out)
        table, show = source.table, verbose and is_long(source.table)
        with stage("Predicting", show):
            columns, messages = predictor.assign(table)
        with stage("Writing", show):
            notes = source.write(out, columns)
    name, cells = next(iter(columns.items()))
    found = _tally(name, cells, [*messages, *_unknown_columns(table, predictor), *notes])
    return replace(found, cluster_names=model._assigner.names if isinstance(model, Analysis) else None)


def _predictor(model: Any, embed: str | None) -> _Predictor:
    if isinstance(model, Analysis):
        assigner = model._assigner.with_model_in(embed)
        return _Predictor(assigner.encoding, assigner.assign, list(model._summary.columns))
    if isinstance(model, Classifier):
        return _Predictor(model.encoding, partial(_classify, model), list(model.summary.columns))
    if not hasattr(model, "predict"):
        text = "The model is a {name}, which predicts nothing; give a saved analysis or clusterer."
        raise InputError(text, name=type(model).__name__)
    standalone = StandaloneAssigner(model)
    return _Predictor(standalone.encoding, standalone.assign, standalone.names)


def _classify(classifier: Classifier, table: Table) -> Assignment:
    with library_warnings() as messages:
        classes = classifier.predict(table)
    return Assignment({"predicted": classes}, [*classifier.encoding.reading_warnings(table), *messages])


def _unknown_columns(table: Table, predictor: _Predictor) -> list[Message]:
    encoding, _, known = predictor
    used = {column.name for column in encoding.find_columns(table).values()}
    is_by_name = table._has_names and encoding.has_names
    fitted = dict.fromkeys(known)
    names = [
        name for name in table.columns if is_by_name and name not in used and not names_like(fitted, name)
    ]
    text = "The model wasn't fitted with {columns!r}, which it passes over."
    return [Message("unknown_columns", text, columns=names)] if names else []


def _tally(name: str, cells: NDArray[Any], warnings: list[Message]) -> Prediction:
    if name != "cluster":
        classes = Counter(map(write_cell, cells.tolist()))
        n_left_out = classes.pop("", 0)
        return Prediction(len(cells), name, dict(classes.most_common()), 0, n_left_out, warnings)
    clusters = dict(zip(*(each.tolist() for each in np.unique(cells, return_counts=True)), strict=True))
    n_noise, n_left_out = clusters.pop(NOISE, 0), clusters.pop(LEFT_OUT, 0)
    counts = {str(label): count for label, count in clusters.items()}
    return Prediction(len(cells), name, counts, n_noise, n_left_out, warnings)
