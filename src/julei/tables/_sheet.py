"""A file's cells as they were written."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import duckdb

from julei._messages import Message

if TYPE_CHECKING:
    from julei.tables._parquet import Original

MAX_COLUMNS = 2000


def connect() -> duckdb.DuckDBPyConnection:
    """Return a database in memory that downloads nothing, prints nothing and spills to no folder."""
    config: dict[str, Any] = {
        "autoinstall_known_extensions": False,
        "autoload_known_extensions": False,
        "temp_directory": "",
    }
    database = duckdb.connect(config=config)
    database.execute("SET enable_progress_bar = false")
    return database


@dataclass(frozen=True, eq=False)
class Sheet:
    """The rows below a header, as text.

    The database's table `cells` has the columns c0, c1, ..., so that no text from a file is ever part of a
    query. Its first `n_rows` rows are data and the rest are footnotes; a cell that a line lacks is NULL.
    """

    database: duckdb.DuckDBPyConnection
    header: list[str]
    n_rows: int
    delimiter: str
    needs_bom: bool  # whether a copy in UTF-8 must say so, for the program that wrote the file to open it
    warnings: list[Message]
    has_header: bool = True
    stored_numbers: frozenset[int] = (
        frozenset()
    )  # columns whose points are decimal, since no person typed them
    original: "Original | None" = None  # of Parquet

    def column(self, index: int) -> list[str]:
        """Return one column's data."""
        query = f"SELECT coalesce(c{index}::VARCHAR, '') AS cell FROM cells"
        cells: list[str] = self.database.execute(query).fetchnumpy()["cell"].tolist()
        return cells[: self.n_rows]

    def has_decimal_commas(self) -> bool:
        """Return whether more of the first cells look like 1,5 than like 1.5."""
        query = r"""
            SELECT count_if(regexp_full_match(cell, '-?\d+,\d+')) > count_if(regexp_full_match(cell, '-?\d+\.\d+'))
            FROM (SELECT unnest([*COLUMNS(*)]) AS cell FROM (FROM cells LIMIT 1000))"""
        return bool(self.database.execute(query).fetchall()[0][0])
