"""A file's cells as they were written."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import duckdb
import numpy as np
from numpy.typing import ArrayLike, NDArray

from julei._messages import Message

if TYPE_CHECKING:
    from julei.tables.read._parquet import ParquetRows

MAX_SQL_COLUMNS = 2000  # a table of more is a `WideTable`
BLANKS = r"\s\p{Z}\x00\x1a"  # as a class of RE2, which DuckDB and Arrow both use


def _is_filled(names: Sequence[str]) -> str:
    cells = ", ".join(names) or "''"
    return f"regexp_matches(concat({cells}), '[^{BLANKS}]')"


def connect() -> duckdb.DuckDBPyConnection:
    """Return a database in memory that downloads nothing, prints nothing and spills to no folder."""
    no_extensions = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**no_extensions, "temp_directory": ""})
    database.execute("SET enable_progress_bar = false")
    return database


@dataclass(frozen=True, eq=False)
class RawTable:
    """The rows below a header, as text.

    The database's table `cells` has the columns c0, c1, ..., so that no text from a file is ever part of a
    query. It has every data row, in order, and a cell that a line lacks is NULL. Of these rows, `n_rows` make the
    table. The others, such as empty rows and totals, are `skipped`, and are only written out again.
    """

    database: duckdb.DuckDBPyConnection
    header: list[str]
    n_rows: int
    delimiter: str
    needs_bom: bool  # whether a copy in UTF-8 must say so, for the program that wrote the file to open it
    warnings: list[Message]
    has_header: bool = True
    stored_numbers: frozenset[int] = frozenset()  # columns that no person typed, so points are decimal
    original: "ParquetRows | None" = None  # of Parquet
    skipped: NDArray[np.intp] = field(default_factory=lambda: np.empty(0, np.intp))  # rising

    @cached_property
    def rows(self) -> NDArray[np.intp]:
        """Where the table's rows are in `cells`."""
        return np.delete(np.arange(self.n_rows + len(self.skipped)), self.skipped)

    def without(self, rows: ArrayLike, *warnings: Message) -> "RawTable":
        """Return the raw table with more of the rows of `cells` skipped."""
        skipped = np.union1d(self.skipped, np.asarray(rows, np.intp))
        n_rows = self.n_rows + len(self.skipped) - len(skipped)
        return replace(self, n_rows=n_rows, skipped=skipped, warnings=[*self.warnings, *warnings])

    def without_skipped(self, cells: NDArray[Any]) -> NDArray[Any]:
        """Return the table's rows of an array that has all those of `cells`."""
        return cells[self.rows] if len(self.skipped) else cells

    @contextmanager
    def set_aside(self) -> Iterator[Callable[[], "RawTable"]]:
        """Yield a function that gives the raw table again, for when its rows are written."""
        yield lambda: self

    def row(self, row: int) -> tuple[Any, ...]:
        return self.database.execute(f"FROM cells WHERE rowid = {row:d}").fetchall()[0]

    def count(self, index: int, cell: str) -> int:
        """Return how many of the table's rows have a cell in a column."""
        rows = self.database.execute(f"SELECT rowid FROM cells WHERE c{index} = ?", [cell]).fetchnumpy()
        return len(np.setdiff1d(rows["rowid"], self.skipped, assume_unique=True))

    def column(self, index: int) -> list[str]:
        """Return one column's data."""
        query = f"SELECT coalesce(c{index}::VARCHAR, '') AS cell FROM cells"
        cells: list[str] = self.without_skipped(self.database.execute(query).fetchnumpy()["cell"]).tolist()
        return cells

    def longest_cell(self) -> int:
        lengths = self.database.execute("SELECT max(length(COLUMNS(*)::VARCHAR)) FROM cells").fetchall()[0]
        return int(max(filter(None, lengths), default=0))

    def columns_like(self, pattern: str) -> list[int]:
        """Return the columns in which most filled cells match a pattern."""
        query = "SELECT avg(regexp_full_match(nullif(COLUMNS(*)::VARCHAR, ''), ?)::INTEGER) > 0.5 FROM cells"
        return list(np.flatnonzero(self.database.execute(query, [pattern]).fetchall()[0]).tolist())

    @property
    def _has_others(self) -> str:
        return _is_filled([f"c{index}" for index in range(1, len(self.header))])

    def lone_cells(self) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """Return the lines that are blank after their first cell, and whether that one is filled."""
        query = f"SELECT rowid, {_is_filled(['c0'])} AS is_filled FROM cells WHERE NOT {self._has_others}"
        rows, is_filled = map(np.asarray, self.database.execute(query).fetchnumpy().values())
        return rows, is_filled

    def headings(self) -> list[int]:
        """Return the lines of only a first cell that no fuller line has, if the first cells of those repeat."""
        query = f"SELECT 2 * count(DISTINCT c0) <= count(*) FROM cells WHERE {self._has_others}"
        if not self.database.execute(query).fetchall()[0][0]:
            return []
        query = f"""
            SELECT rowid FROM cells ANTI JOIN (SELECT c0 FROM cells WHERE {self._has_others}) USING (c0)
            WHERE {_is_filled(["c0"])} ORDER BY rowid"""
        return [row for (row,) in self.database.execute(query).fetchall()]

    def rows_like(self, cells: Mapping[int, str]) -> NDArray[np.intp]:
        """Return the lines that have the first two of these cells, and each of the others or else a blank."""
        own = [f"trim(coalesce(c{index}, ''), ' ' || chr(65279))" for index in cells]
        same = " AND ".join(f"{cell} = ?" if i < 2 else f"{cell} IN (?, '')" for i, cell in enumerate(own))
        first = min(cells)  # a quick test of one column comes first
        return self._rows_where(f"contains(c{first}, ?) AND {same}", cells[first], *cells.values())

    def rows_lacking(self, index: int) -> NDArray[np.intp]:
        """Return the lines that end before a column."""
        return self._rows_where(f"c{index} IS NULL")

    def _rows_where(self, condition: str, *cells: str) -> NDArray[np.intp]:
        rows = self.database.execute(f"SELECT rowid FROM cells WHERE {condition}", cells).fetchnumpy()
        return np.asarray(rows["rowid"])

    def cut_at(self, end: int) -> "RawTable":
        """Delete the lines from one on, which are all skipped."""
        self.database.execute(f"DELETE FROM cells WHERE rowid >= {end}")
        return replace(self, skipped=self.skipped[self.skipped < end])

    def has_decimal_commas(self) -> bool:
        """Return whether more of the first cells look like 1,5 than like 1.5."""
        query = r"""
            SELECT count_if(regexp_full_match(cell, '-?\d+,\d+')) > count_if(regexp_full_match(cell, '-?\d+\.\d+'))
            FROM (SELECT unnest([*COLUMNS(*)]) AS cell FROM (FROM cells LIMIT 1000))"""
        return bool(self.database.execute(query).fetchall()[0][0])
