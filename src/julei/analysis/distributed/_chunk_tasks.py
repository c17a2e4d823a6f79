"""What a worker does with one chunk of a table."""

from collections.abc import Mapping
from dataclasses import dataclass
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei._messages import Message
from julei.analysis.diagnostics._profile import Categories, Profiler, Tally
from julei.analysis.fitting._assign import Assigner, predict_points
from julei.analysis.fitting._encode import encode_new_rows
from julei.tables import Column, Encoding
from julei.tables.columns._levels import Levels
from julei.tables.columns._spelling import fold
from julei.tables.distributed._chunks import TableChunk


class LabelledChunk(NamedTuple):
    tallies: list[Tally]  # for each used column
    classes: NDArray[np.int64]  # of the clustered rows whose truth is known, and
    clusters: NDArray[np.intp]  # their clusters
    sampled: NDArray[np.intp]  # the clusters of the rows that were asked for
    warnings: list[Message]


@dataclass(frozen=True, eq=False)
class ChunkReader:
    """How the chunks are read and encoded."""

    as_text: list[str]
    encoding: Encoding
    metric: str
    model: Any = None  # a fitted model, or for `encode` any estimator of the kind that takes the rows

    def encode(self, chunk: TableChunk) -> NDArray[Any]:
        with chunk.open(self.as_text) as source:
            return encode_new_rows(source.table, self.encoding, self.metric).input_for(self.model)

    def predict(self, chunk: TableChunk) -> NDArray[Any]:
        with chunk.open(self.as_text) as source:
            return predict_points(self.model, encode_new_rows(source.table, self.encoding, self.metric))

    def write(self, chunk: TableChunk, columns: Mapping[str, NDArray[Any]], path: Path) -> list[Message]:
        with chunk.open(self.as_text) as source:
            return source.write(path, columns)


@dataclass(frozen=True, eq=False)
class Labeller:
    """How the chunks are described and written, once the model has labelled them."""

    reader: ChunkReader
    assigner: Assigner
    n_clusters: int
    profilers: Mapping[str, Profiler]
    truth: str | None

    def label(
        self, chunk: TableChunk, labels: NDArray[Any], sampled: NDArray[np.intp], path: Path | None
    ) -> LabelledChunk:
        with chunk.open(self.reader.as_text) as source:
            table = source.table
            points = encode_new_rows(table, self.reader.encoding, self.reader.metric)
            columns = self.assigner.columns(points, labels, len(table))
            notes = [] if path is None else source.write(path, columns)
        clusters = columns["cluster"][points.rows]
        used = self.reader.encoding.read_columns(table)
        tallies = [
            profiler.tally(self._cells(used[name])[points.rows], clusters, self.n_clusters)
            for name, profiler in self.profilers.items()
        ]
        classes, known = np.empty(0, np.int64), np.empty(0, np.intp)
        if self.truth is not None:
            truth = table._by_name[self.truth].take(points.rows)
            classes, known = _class_keys(truth), clusters[~truth.missing]
        # Missing cells need no warning here, since the columns' roles say what becomes of them.
        messages = [warning for warning in points.warnings if warning.code != "missing_cells"]
        return LabelledChunk(tallies, classes, known, columns["cluster"][sampled], [*messages, *notes])

    def _cells(self, column: Column) -> NDArray[Any]:
        profiler = self.profilers[column.name]
        encoder = next(encoder for encoder in self.reader.encoding.encoders if encoder.name == column.name)
        if isinstance(profiler, Categories):
            is_text = encoder.levels is not None and encoder.levels.is_text
            return Levels(profiler.levels, is_text).codes_of(column)
        return encoder.amounts(column)


def _class_keys(truth: Column) -> NDArray[np.int64]:
    """Return a number for each cell that isn't missing, which every chunk gives to the same class."""
    text = truth.as_text()
    digests = b"".join(blake2b(fold(level).encode(), digest_size=8).digest() for level in text.levels)
    return np.frombuffer(digests, "<i8")[text.codes[~text.missing]]
