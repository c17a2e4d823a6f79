"""The cells of a table of thousands of columns. DuckDB would take some 30 kB for each, and seconds for a query."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import compute

from julei.tables.read._files import scratch_file
from julei.tables.read._raw_table import BLANKS, RawTable, connect

_BATCH_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class WideTable(RawTable):
    """A raw table that has an Arrow array for each line, as long as the header, in place of the table `cells`."""

    lines: list[pa.Array] = field(kw_only=True)

    @classmethod
    def of_columns(cls, header: list[str], columns: Iterable[pa.Array]) -> "WideTable":
        """The columns have one type."""
        cells = pa.concat_arrays(list(columns))
        n_rows = len(cells) // len(header)
        lines = [cells.take(np.arange(row, len(cells), n_rows)) for row in range(n_rows)]
        return cls(connect(), header, n_rows, ",", False, [], lines=lines)

    @contextmanager
    def set_aside(self) -> Iterator[Callable[[], RawTable]]:
        """Move the lines to a temporary file, to leave the memory to the clustering. Yield a function to get them."""

        @cache
        def restored() -> RawTable:
            with pa.OSFile(str(copy)) as file:
                return replace(self, lines=[batch.column(0) for batch in pa.ipc.open_stream(file)])

        with scratch_file() as copy:
            with copy.open("wb") as file, pa.ipc.new_stream(file, pa.schema({"c0": pa.string()})) as stream:
                for row in range(len(self.lines)):
                    stream.write_batch(pa.record_batch({"c0": self.texts(row)}))
            self.database.unregister("cells")
            self.lines.clear()
            pa.default_memory_pool().release_unused()
            yield restored
        restored.cache_clear()
        pa.default_memory_pool().release_unused()

    def batches(self, rows: NDArray[np.intp]) -> Iterator[slice]:
        """Make some lines at a time the table `cells`, with all their cells in c0, and yield which they are."""
        step = 1 + _BATCH_CELLS // len(self.header)
        for start in range(0, len(rows), step):
            cells = pa.chunked_array([self.texts(row) for row in rows[start : start + step]])
            self.database.register("cells", pa.table({"c0": cells}))
            yield slice(start, start + step)

    def texts(self, row: int) -> pa.Array:
        return self.lines[row].cast(pa.string())

    def row(self, row: int) -> tuple[Any, ...]:
        return tuple(self.texts(row).to_numpy(zero_copy_only=False))

    def count(self, index: int, cell: str) -> int:
        return self.column(index).count(cell)

    def column(self, index: int) -> list[str]:
        return [self.lines[row][index].as_py() or "" for row in self.rows.tolist()]

    def longest_cell(self) -> int:
        lengths = (compute.utf8_length(self.texts(row)) for row in range(len(self.lines)))
        return max(compute.max(each).as_py() or 0 for each in lengths)

    def columns_like(self, pattern: str) -> list[int]:
        margins = np.zeros(len(self.header), np.intp)
        for row in range(len(self.lines)):
            cells = self.texts(row).fill_null("")
            margins += 2 * np.asarray(compute.match_substring_regex(cells, f"^(?:{pattern})$"))
            margins -= np.asarray(compute.not_equal(cells, ""))
        return list(np.flatnonzero(margins > 0).tolist())

    def has_decimal_commas(self) -> bool:
        next(self.batches(self.rows[:1]))
        return super().has_decimal_commas()

    def lone_cells(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        rows = [
            row for row, line in enumerate(self.lines) if not (_has_text(line[1:9]) or _has_text(line[9:]))
        ]
        return np.array(rows, np.intp), np.array([_has_text(self.lines[row][:1]) for row in rows], bool)

    def headings(self) -> list[int]:
        (rows, is_filled), firsts = self.lone_cells(), [line[0].as_py() for line in self.lines]
        others = np.delete(np.array(firsts, object), rows).tolist()
        if 2 * len(names := set(others)) > len(others):
            return []
        return [row for row in rows[is_filled].tolist() if firsts[row] not in names]

    def rows_like(self, cells: Mapping[int, str]) -> NDArray[np.intp]:
        def is_like(line: pa.Array) -> bool:
            found = (re.sub("^[ \ufeff]+|[ \ufeff]+$", "", line[index].as_py() or "") for index in cells)
            pairs = enumerate(zip(found, cells.values(), strict=True))
            return all(own == cell or (rank > 1 and not own) for rank, (own, cell) in pairs)

        return np.flatnonzero(list(map(is_like, self.lines)))

    def rows_lacking(self, index: int) -> NDArray[np.intp]:
        return np.flatnonzero([not line[index].is_valid for line in self.lines])

    def cut_at(self, end: int) -> "WideTable":
        return replace(self, lines=self.lines[:end], skipped=self.skipped[self.skipped < end])

    def to_arrow(self) -> list[pa.Array]:
        """Return the columns, with every line."""
        cells = pa.concat_arrays(self.lines)
        return [
            cells.take(np.arange(index, len(cells), len(self.header))) for index in range(len(self.header))
        ]


def _has_text(cells: pa.Array) -> bool:
    return bool(compute.any(compute.match_substring_regex(cells, f"[^{BLANKS}]")).as_py())
