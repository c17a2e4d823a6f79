"""Read every chunk of a table once, to learn what a sample of its rows can't tell."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial, reduce
from pathlib import Path
from typing import Any, NamedTuple

import duckdb
import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError, Message, fragment
from julei.tables._errors import NoRowsError
from julei.tables.columns._columns import CellFormat, Certainty, Column, NumberColumn
from julei.tables.columns._frames import as_table
from julei.tables.columns._names import column_names
from julei.tables.columns._spelling import fold
from julei.tables.columns._table import Table
from julei.tables.distributed import _chunks
from julei.tables.distributed._chunks import TableChunk
from julei.tables.encode._exclusions import MAX_INTEGER_LEVELS
from julei.tables.encode._plan import MAX_LEVELS
from julei.tables.read._folders import find_parts
from julei.tables.read._raw_table import connect

Map = Callable[..., list[Any]]  # like `map`, but its calls may run on other machines, all at once

_MAX_CODES = 50  # distinct numbers; more are measurements, whose rare values must stay rare in a sample


class _ColumnScan(NamedTuple):
    """A column of one chunk."""

    type: str
    is_text: bool
    n_present: int
    first_rows: dict[str | None, int] | None  # of each value and of a missing cell, unless there are many
    span: tuple[float, float] | None  # of integers that are all distinct
    format: CellFormat
    certainty: Certainty


class _ChunkScan(NamedTuple):
    """What a worker found in one chunk."""

    n_rows: int
    skipped: NDArray[np.intp]
    columns: dict[str, _ColumnScan]
    has_names: bool
    warnings: list[Message]
    fields: Mapping[str, Any]  # in Arrow, of Parquet


@dataclass(frozen=True, eq=False)
class TableScan:
    """A table in chunks, none of them empty. Rows count from 0 through all chunks."""

    chunks: list[TableChunk]
    starts: NDArray[np.intp]  # of the chunks, and then the number of rows
    has_names: bool
    category_rows: list[int]  # rows among which every category occurs
    serial: set[str]  # the columns that count the rows
    formats: dict[str, tuple[CellFormat, Certainty]]  # of each column, by the evidence of all chunks
    mixed: set[str]  # those that are numbers in some chunks and text in others
    warnings: list[Message]

    @property
    def n_rows(self) -> int:
        return int(self.starts[-1])

    def draw(self, size: int, seed: int) -> NDArray[np.intp]:
        """Return some rising rows: a uniform sample, and one more for each category that it might miss."""
        drawn = np.random.default_rng(seed).choice(self.n_rows, min(size, self.n_rows), replace=False)
        return np.union1d(drawn, np.array(self.category_rows, np.intp))

    def split(self, rows: NDArray[np.intp]) -> list[NDArray[np.intp]]:
        """Return each chunk's share of some rising rows, counted from its own first."""
        shares = np.split(rows, np.searchsorted(rows, self.starts[1:-1]))
        return [share - start for share, start in zip(shares, self.starts, strict=False)]

    def take(self, rows: NDArray[np.intp], as_text: Collection[str], run: Map) -> Table:
        """Return some rising rows as a table. It has only the warnings that the scan didn't give."""
        wanted = [pair for pair in zip(self.chunks, self.split(rows), strict=True) if len(pair[1])]
        blocks = run(partial(_take, as_text=[*as_text, *self.mixed]), *zip(*wanted, strict=True))
        cells = {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}
        table = as_table(cells, as_text=as_text)
        columns = list(map(self._as_in_whole, table._columns))
        known = {(old.code, *old.facts.get("columns", [])) for old in self.warnings}
        news = [new for new in table._warnings if (new.code, *new.facts.get("columns", [])) not in known]
        return Table(columns, news, has_names=self.has_names, data_rows=self._data_rows(rows))

    def _as_in_whole(self, column: Column) -> Column:
        """Return a sample's column with what only all the rows show."""
        format, certainty = self.formats[column.name]
        if isinstance(column, NumberColumn):
            return replace(column, is_serial=column.name in self.serial, format=format, certainty=certainty)
        return replace(column, format=format)

    def _data_rows(self, rows: NDArray[np.intp]) -> NDArray[np.intp]:
        """Return some rows' indices among those of all chunks, the skipped ones included."""
        followers = [  # the table's row that follows each skipped one
            start + chunk.skipped - np.arange(len(chunk.skipped))
            for chunk, start in zip(self.chunks, self.starts, strict=False)
        ]
        return rows + np.searchsorted(np.concatenate(followers), rows, "right")


def scan_files(
    path: Path, encoding: str | None, decimal: str | None, as_text: Collection[str], run: Map
) -> TableScan:
    """Scan a file, or the files in a folder or under a pattern."""
    parts = find_parts(path).items()
    files = [TableChunk(str(file), file.absolute(), encoding, decimal, keys) for file, keys in parts]
    if encoding is not None and all(file.is_typed for file in files):
        raise InputError("{--encoding} is for files of text, and {path} has none.", path=path)
    chunks = [chunk for cut in run(partial(TableChunk.cut, size=_chunks.CHUNK_BYTES), files) for chunk in cut]
    looked = zip(chunks, run(partial(_scan_chunk, as_text=as_text), chunks), strict=True)
    if not (found := [(chunk, scan) for chunk, scan in looked if scan is not None]):
        raise InputError("{path} has no rows of data.", path=path)
    chunks, scans = [chunk for chunk, _ in found], [scan for _, scan in found]
    _check_alike(chunks, scans)
    starts = np.cumsum([0, *(scan.n_rows for scan in scans)])
    columns = {name: [scan.columns[name] for scan in scans] for name in scans[0].columns}
    types = {name: _common_type(seen) for name, seen in columns.items()}
    fields = {name: field for name in columns if (field := _common_field(name, scans)) is not None}
    formats = {name: _common_format(name, seen) for name, seen in columns.items()}
    marks = {name: format.decimal for name, (format, _) in formats.items()}
    above: Counter[str] = Counter()
    for index, (chunk, scan) in enumerate(found):
        chunk = replace(chunk, n_rows=scan.n_rows, skipped=scan.skipped, rows_above=above[chunk.name])
        chunks[index] = replace(chunk, types=types, marks=marks, fields=fields)
        above[chunk.name] += scan.n_rows + len(scan.skipped)
    mixed = {name: note for name, seen in columns.items() if (note := _mixed_warning(name, seen, chunks))}
    return TableScan(
        chunks,
        starts,
        scans[0].has_names,
        category_rows=[row for seen in columns.values() for row in _category_rows(seen, starts)],
        serial={name for name, seen in columns.items() if _is_serial(seen)},
        formats=formats,
        mixed=set(mixed),
        warnings=[*locate_warnings(chunks, [scan.warnings for scan in scans]), *mixed.values()],
    )


def locate_warnings(chunks: Sequence[TableChunk], warnings: Iterable[list[Message]]) -> list[Message]:
    """Return the warnings of all chunks, each with its file."""
    return [chunk.located(warning) for chunk, own in zip(chunks, warnings, strict=True) for warning in own]


def _scan_chunk(chunk: TableChunk, as_text: Collection[str]) -> _ChunkScan | None:
    try:
        with chunk.open(as_text) as source:
            raw, table = source.raw_table(), source.table
            kinds = dict(zip(column_names(raw.header, []), raw.database.table("cells").types, strict=True))
    except NoRowsError:
        return None
    columns = {column.name: _scan_column(column, str(kinds[column.name])) for column in table._columns}
    fields = raw.original.fields if raw.original else {}
    return _ChunkScan(len(table), raw.skipped, columns, table._has_names, table._warnings, fields)


def _scan_column(column: Column, kind: str) -> _ColumnScan:
    n_present, first_rows, span = int(np.count_nonzero(~column.missing)), None, None
    is_text = not isinstance(column, NumberColumn)
    if column.n_distinct <= (MAX_LEVELS if is_text else _MAX_CODES):
        text = column.as_text()
        keys = [*(fold(level, keep_case=True) for level in text.levels), None]
        codes, rows = np.unique(text.codes, return_index=True)
        first_rows = {keys[code]: row for code, row in zip(codes.tolist(), rows.tolist(), strict=True)}
    if isinstance(column, NumberColumn) and column.n_distinct == n_present > 0 and column.is_whole:
        span = column.ends
    certainty = column.certainty if isinstance(column, NumberColumn) else Certainty.GUESSED
    return _ColumnScan(kind, is_text and n_present > 0, n_present, first_rows, span, column.format, certainty)


def _take(chunk: TableChunk, rows: NDArray[np.intp], as_text: Collection[str]) -> dict[str, NDArray[Any]]:
    with chunk.open(as_text) as source:
        return {name: source.table[name][rows] for name in source.table}


def _common_format(name: str, seen: Sequence[_ColumnScan]) -> tuple[CellFormat, Certainty]:
    """Return a column's format: that of a chunk which shows the decimal mark, or else of the least certain one."""
    if len(units := sorted({each.format.unit for each in seen if each.format.unit})) > 1:
        text = "{name!r} is in {units!r}, from part to part; give all parts one unit."
        raise InputError(text, name=name, units=units)
    best = min(seen, key=lambda each: (each.certainty != Certainty.SHOWN, each.certainty))
    return replace(best.format, unit=next(iter(units), None)), best.certainty


def _check_alike(chunks: Sequence[TableChunk], scans: Sequence[_ChunkScan]) -> None:
    first, names = chunks[0].name, scans[0].columns
    for chunk, scan in zip(chunks, scans, strict=True):
        lacking = [name for name in names if name not in scan.columns]
        added = [name for name in scan.columns if name not in names]
        if scan.has_names != scans[0].has_names:
            named, unnamed = (chunk.name, first) if scan.has_names else (first, chunk.name)
            text = "{named!r} has a header and {unnamed!r} has none; give every part the same."
            raise InputError(text, named=Path(named), unnamed=Path(unnamed))
        if lacking or added:
            way = "lacks {lacking!r}[ and has {added!r}]" if lacking else "has {added!r}"
            difference = fragment(way, lacking=lacking, added=added)
            text = (
                "Unlike {first!r}, {name!r} {difference}; all parts need the same columns, and a pattern such as "
                "'*.csv' leaves other files out."
            )
            raise InputError(text, first=Path(first), name=Path(chunk.name), difference=difference)
    warnings = (warning for scan in scans for warning in scan.warnings)
    encodings = sorted({each.facts["encoding"] for each in warnings if each.code == "guessed_encoding"})
    if len(encodings) > 1:
        text = "The text could be in {encodings!r}, from part to part; give its {--encoding}."
        raise InputError(text, encodings=encodings)


def _common_type(seen: Sequence[_ColumnScan]) -> str:
    """Return a type that holds the values of all chunks. A column that is empty in one may have any there."""
    kinds = sorted({each.type for each in seen if each.n_present} or {each.type for each in seen})
    if len(kinds) == 1:
        return kinds[0]
    with connect() as database:
        wide = [database.sqltype("DOUBLE" if kind == "FLOAT" else kind) for kind in kinds]
        cells = [database.values(duckdb.ConstantExpression(None).cast(kind)) for kind in wide]
        return str(reduce(duckdb.DuckDBPyRelation.union, cells).types[0])


def _common_field(name: str, scans: Sequence[_ChunkScan]) -> Any:
    """Return the Arrow field to write a column in, unless a chunk lacks one or the column's cells are converted."""
    if not all(name in scan.fields for scan in scans):
        return None
    from julei.tables.read._parquet import common_field

    kinds = {scan.columns[name].type for scan in scans if str(scan.fields[name].type) != "null"}
    return common_field([scan.fields[name] for scan in scans]) if len(kinds) <= 1 else None


def _mixed_warning(name: str, seen: Sequence[_ColumnScan], chunks: Sequence[TableChunk]) -> Message | None:
    files = {each.is_text: chunk.name for each, chunk in zip(seen, chunks, strict=True) if each.n_present}
    if len(files) < 2:
        return None
    text = "The cells of {columns!r} are numbers in some parts, and text in others."
    return Message("mixed_kinds", text, columns=[name], files=[files[False], files[True]])


def _category_rows(seen: Sequence[_ColumnScan], starts: NDArray[np.intp]) -> Iterator[int]:
    first_rows: dict[str | None, int] = {}
    limit = MAX_LEVELS if any(each.is_text for each in seen) else _MAX_CODES
    for each, start in zip(seen, starts.tolist(), strict=False):
        for key, row in (each.first_rows or {}).items():
            first_rows.setdefault(key, start + row)
        if each.first_rows is None or len(first_rows) > limit + 1:
            return
    yield from first_rows.values()


def _is_serial(seen: Sequence[_ColumnScan]) -> bool:
    """Return whether a column's integers are consecutive through all chunks, or within each, as an index is."""
    filled = [each for each in seen if each.n_present]
    spans = np.array([each.span for each in filled if each.span is not None])
    if not 0 < len(spans) == len(filled):
        return False
    counts = np.array([each.n_present for each in filled])
    is_restarted = counts.max() > MAX_INTEGER_LEVELS and np.all(np.ptp(spans, axis=1) + 1 == counts)
    return bool(is_restarted or np.ptp(spans) + 1 == counts.sum())
