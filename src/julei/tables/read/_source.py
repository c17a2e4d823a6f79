"""Open a table in a file of any format."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from julei._messages import InputError, Message
from julei.tables._errors import unreadable
from julei.tables.columns._formats import missing_codes, with_formats
from julei.tables.columns._frames import as_table, cell_list, split_any, write_cell
from julei.tables.columns._table import Table
from julei.tables.read._csv import read_csv
from julei.tables.read._decode import check_size
from julei.tables.read._failures import system_failures
from julei.tables.read._files import (
    ARFF,
    JSON,
    PARQUET,
    STATISTICAL,
    TABLE,
    check_writable,
    is_workbook,
    text_suffix,
)
from julei.tables.read._parse import parse_raw_table, parse_rows
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable
from julei.tables.read._transpose import NAME, transposed, transposed_cells
from julei.tables.read._typed import (
    open_parquet,
    parquet_columns,
    parse_typed,
    raw_table_of,
    raw_table_of_columns,
    read_array,
    read_parquet,
)
from julei.tables.read._write import check_room, write_rows
from julei.tables.read._xlsx import Worksheet
from julei.tables.read.formats._arff import read_arff
from julei.tables.read.formats._excel import SUFFIXES, read_workbook
from julei.tables.read.formats._json import read_json
from julei.tables.read.formats._statistical import read_statistical


@dataclass(frozen=True, eq=False)
class Source:
    """An open file's table, and the means to write its rows again."""

    path: Path | None
    table: Table
    raw_table: Callable[[], RawTable]

    def with_decimal(self, decimal: str | None) -> "Source":
        return replace(self, table=with_formats(self.table, {}, decimal))

    def check_output(self, out: Path) -> None:
        """Refuse, before any long work, a file that can't be written or can't hold the rows."""
        check_writable(out, TABLE, self.path)
        if is_workbook(out):
            check_room(self.raw_table())

    def write(
        self, out: str | os.PathLike[str], columns: Mapping[str, ArrayLike], sheets: Iterable[Worksheet] = ()
    ) -> list[Message]:
        """Write every row as it was, with new columns, whole or not at all; and return any notes.

        A new cell is empty where it is NaN, None or the integer `LEFT_OUT`. Only a workbook gets the sheets.
        """
        self.check_output(Path(out))
        return write_rows(self.raw_table(), self.table, columns, Path(out), sheets)


def source_of(data: Any, as_text: Iterable[str]) -> Source:
    """Return a table in memory, with its cells as a file would have them."""
    table = as_table(data, as_text=as_text)

    @cache
    def raw_table() -> RawTable:
        _, columns = split_any(data.to_dict() if isinstance(data, Table) else data)
        texts = (np.array(list(map(write_cell, cell_list(column))), object) for column in columns)
        return raw_table_of_columns(texts, table.columns)

    return Source(None, table, raw_table)


@contextmanager
def open_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    as_text: Iterable[str] = (),
    transpose: bool = False,
) -> Iterator[Source]:
    """Read a file as `read_table` does. Those of the columns named in `as_text` that it has are text."""
    with system_failures():
        yield from _open(Path(path), sheet, encoding, [*as_text, *[NAME] * transpose], transpose)


def _open(
    path: Path, sheet: str | int | None, encoding: str | None, as_text: list[str], transpose: bool
) -> Iterator[Source]:
    suffix = path.suffix.lower()
    try:
        check_size(path, path.stat().st_size)
    except OSError as error:
        raise unreadable(path, error) from error
    if sheet is not None and suffix not in SUFFIXES:
        raise InputError("{--sheet} is for workbooks, and {path} is not one.", path=path)
    if encoding is not None and suffix in (*SUFFIXES, *PARQUET, ".npy"):
        raise InputError("{--encoding} is for files of text, and {path} is not one.", path=path)
    if suffix == ".npy":
        array = read_array(path)
        if transpose and not isinstance(array := transposed(array), np.ndarray):
            yield replace(source_of(array, as_text), path=path)
            return
        table = as_table(array, as_text=as_text)
        yield Source(path, table, lambda: raw_table_of(array, table.columns))
        return
    if suffix in STATISTICAL:
        table, raw_table = read_statistical(path, encoding, as_text)
        turned = transpose and source_of(transposed(table), as_text)
        yield replace(turned, path=path) if turned else Source(path, table, cache(raw_table))
        return
    if text_suffix(path) in (*JSON, ARFF):
        cells, nominal = (
            read_arff(path, encoding) if text_suffix(path) == ARFF else (read_json(path, encoding), [])
        )
        cells = transposed_cells(cells) if transpose else cells
        with cells.database:
            yield Source(path, parse_rows(cells, [*as_text, *nominal]), lambda: cells)
        return
    if suffix in PARQUET:
        original = open_parquet(path)
        if transpose or len(original.header) > MAX_SQL_COLUMNS:
            columns = parquet_columns(original)
            source = source_of(transposed(columns) if transpose else columns, as_text)
            kept = None if transpose else original
            yield Source(path, source.table, lambda: replace(source.raw_table(), original=kept))
            return
        cells = read_parquet(path)
    else:
        cells = read_workbook(path, sheet) if suffix in SUFFIXES else read_csv(path, encoding=encoding)
        cells = transposed_cells(cells) if transpose else cells
    with cells.database:
        if suffix in PARQUET:
            table = parse_typed(cells, as_text)
        else:
            table, cells = parse_raw_table(cells, as_text)
        with cells.set_aside() as restored:
            yield Source(path, table, restored)


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    encoding: str | None = None,
    missing: Any = None,
    decimal: str | None = None,
    transpose: bool = False,
) -> Table:
    """Read a table from a file, as people and programs really save them.

    Titles, empty rows and totals are skipped, and numbers are read in any common spelling. What was skipped or
    guessed is in the table's `warnings`. An ambiguous or damaged file raises `ValueError`.

    Parameters
    ----------
    path : str or path
        By its extension, a workbook (.xlsx, .xlsm, .xlsb, .xls, .ods), Parquet (.parquet, .pq), an array (.npy),
        JSON records (.json, .jsonl, .ndjson), ARFF, or a file of SPSS, Stata or SAS (.sav, .zsav, .dta, .sas7bdat,
        .xpt). Any other file is delimited text, such as CSV or TSV, and gzipped if it ends in .gz.
    sheet : str or int, optional
        A workbook's sheet, by its name or its number from 1. By default, the largest.
    encoding : str, optional
        The encoding of delimited text, such as "gbk". By default it is detected.
    missing : list or dict, optional
        Codes that stand for a missing cell, such as ``[9, 99]``; or ``{column: codes}``.
    decimal : {"point", "comma"}, optional
        The decimal mark, where cells such as 1,234 leave it open.
    transpose : bool
        Make each column a row. The header becomes the column "name", and a first column of names the header.

    Returns
    -------
    Table
        The columns, each of numbers or of text.

    See Also
    --------
    TableEncoder : Turn a table's columns into numbers.
    analyze : Read a table and cluster it in one call.

    Notes
    -----
    These lines are skipped:

    - up to 100 lines of titles or comments above the header;
    - up to 5 more rows of header, such as units, which have words where the columns hold numbers;
    - empty rows, the header again, remarks at the end, and headings amid a first column of categories;
    - up to 12 statistics at the end, sums on top, and subtotals above or below each group.

    A row is taken for a statistic if at least half of its numbers (on top, of its large ones) equal that statistic of
    the other rows, to their printed rounding, and real rows would hardly do so by chance. Where there are too few
    digits to tell, a last row labelled "Mean" or "Average" is skipped, and so is a "Total" that is larger than the
    rest. A row named "Max" or "SD" stays unless its numbers agree or it follows a statistic.

    Without a header, the columns are `column1`, `column2` and so on. A header of numbers is taken for data, unless it
    counts up from 0 or through years. Row names under a blank first name, or under none as from R's `write.table`, are
    the id `Unnamed: 0`, and a second column `x` is `x_2`.

    Columns may be lined up with runs of spaces or tabs if each line then has as many cells. In delimited text, a row
    with too few cells has the last ones missing. One with too many, or a stray quote, is refused with its line.

    In a workbook, a cell merged down a column counts for each row (.xlsx, .xlsm and .xls), and a whole number shown
    with leading zeros is read as shown (.xlsx and .xlsm). Other number formats are ignored, so no digit is rounded
    away. A stray cell far from the table is refused by its address, unless it holds only spaces.

    Where no other cell tells what `1,234` or `1.234` is, the decimal mark is a comma in a file of semicolons and
    otherwise a point. That gets a warning, unless a point is taken as decimal or values such as `950` bear out the
    thousands. If the signs conflict, the column needs `decimal`.

    `12,-` is a whole price, and a column of only `20-`, `30-` and the like is text. `$ -`, or a dash padded with
    spaces, is zero, as in the accounting format, but a dash alone is text. The spellings of a category are not gathered
    in a column that has over 10,000 of them.

    Examples
    --------
    >>> from julei import read_table
    >>> penguins = read_table("examples/penguins.csv")
    >>> penguins.shape
    (344, 8)
    >>> penguins["body_mass_g"][:4]
    array([3750., 3800., 3250.,   nan])
    """
    with open_table(path, sheet=sheet, encoding=encoding, transpose=transpose) as source:
        return with_formats(source.table, missing_codes(missing), decimal)
