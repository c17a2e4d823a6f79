"""Read delimited text into a raw table."""

import glob
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import duckdb

from julei._messages import InputError, Message, fragment
from julei.tables._errors import MAX_COLUMNS, NoRowsError, check_width, too_wide
from julei.tables.columns._names import numbered_names
from julei.tables.columns._spelling import decimal_marks
from julei.tables.read._byte_ranges import QUOTED, SEAM, ByteRange
from julei.tables.read._decode import read_text
from julei.tables.read._escape import MAYBE_ESCAPED, unescape, unescape_line
from julei.tables.read._files import scratch_file
from julei.tables.read._layout import count_header_rows, filled, find_start
from julei.tables.read._raw_table import MAX_SQL_COLUMNS, RawTable, connect
from julei.tables.read._skipped import skip_lines
from julei.tables.read._typed import check_cells
from julei.tables.read.formats._lined_up import with_single_tabs

T = TypeVar("T")

_HEAD_ROWS = 200
_HEAD_BYTES = 2**22  # which end the head of a wide table, after its first rows
_MIN_HEAD_ROWS = 8
_HEAD_COLUMNS = 500  # that tell a header from data
_END = "\x1e\x04"  # a last line of our own: DuckDB drops whatever follows a quote that is never closed
_QUOTING = """quote = '"', escape = '"', comment = '', compression = 'none'"""
# Each passes over quoted cells, in short runs that take little memory. Its group holds the text that is to stay.
_RETURN = re.compile(rb'((?:[^"\r]+|%b|"){1,1000})|\r\n?' % QUOTED)
_BLANK_LINE = re.compile(rb'((?:[^"\n]+|%b|"|(?<=[^\n])\n){1,1000})|\n' % QUOTED)
_DOUBLED_CELL = re.compile(rb"%b(?![^,;\t|\r\n ])" % QUOTED)
_BACKSLASHED_CELL = re.compile(rb'(?<![^,;\t|\r\n ])"(?>(?:[^"\\]+|\\"?)*)"(?![^,;\t|\r\n ])')
_CELL = r' *(?:"((?>[^"]*(?:""[^"]*)*))")?([^%s\n]*)(.?)'
_DOCUMENT = re.compile(rb'\s*(?:\{\s*"|\[\s*[\[{]|<(?:!doctype|html|table|\?xml))', re.IGNORECASE)
# Two cells that may be one, split at a decimal mark, at a mark of thousands or within a sentence.
_SPLIT_CELL = re.compile(r"(?:^|,)[^\w,]*(?:\d+|[1-9]\d*(?:\.\d{3})+),(?:\d+|\d{3}\.\d+)[^\w,]*(?:,|$)|, ")


class _Record(NamedTuple):
    cells: list[str]
    start: int  # offsets in the text
    end: int
    has_stray_quote: bool = False


class _Header(NamedTuple):
    cells: list[str]
    is_own: bool  # whether the file has it
    start: int  # the offset of the data
    n_skipped: int = 0  # of the first lines from there


def read_csv(path: Path, *, encoding: str | None = None, byte_range: ByteRange | None = None) -> RawTable:
    """Return the cells of a CSV file, without its titles."""
    text, needs_bom, warnings = read_text(path, encoding, byte_range)
    if _DOCUMENT.match(text):
        raise InputError(
            "{path} is JSON, HTML or XML; give JSON the extension .json, or else save it as CSV.", path=path
        )
    text = _with_doubled_quotes(text)
    if b"\r" in text:  # DuckDB takes one kind of line end a file; those inside quotes belong to their cell
        text = _RETURN.sub(lambda match: match[1] or b"\n", text)
    head = _unquoted_head(text)
    if (lined_up := with_single_tabs(text, head, warnings)) is not None:
        text, delimiter = lined_up, "\t"
    else:
        delimiter = _sniff_delimiter(head)
    return split_cells(text, delimiter, needs_bom, warnings, byte_range)


def _with_doubled_quotes(text: bytes) -> bytes:
    """R's write.table puts a backslash before a quote within a cell. That is taken only if nothing else fits."""
    if (
        b'\\"' in text
        and b'"' in _DOUBLED_CELL.sub(b"", text)
        and b'"' not in _BACKSLASHED_CELL.sub(b"", text)
    ):
        return text.replace(b'\\"', b'""')
    return text


def split_cells(
    text: bytes,
    delimiter: str,
    needs_bom: bool,
    warnings: list[Message],
    byte_range: ByteRange | None = None,
    *,
    starts_with_header: bool = False,
) -> RawTable:
    """Return the cells of a text whose lines end in line feeds."""
    header, has_header, start, n_skipped = _find_header(text, delimiter, warnings, starts_with_header)
    if byte_range is not None and byte_range.start:
        start, n_skipped = text.index(SEAM) + len(SEAM), 0
    database = connect()
    if len(header) > MAX_SQL_COLUMNS:
        from julei.tables.read._wide import WideTable

        lines = list(_load_lines(text, start, delimiter, len(header)))
        if MAYBE_ESCAPED.search(text):
            header, lines = (
                unescape_line(database, header).to_pylist(),
                [unescape_line(database, line) for line in lines],
            )
        raw: RawTable = WideTable(
            database, header, len(lines), delimiter, needs_bom, warnings, has_header, lines=lines
        )
    else:
        with scratch_file() as copy:  # DuckDB would take the user's path for a glob or an address
            n_rows = _load_cells(database, text, start, copy, delimiter, len(header))
        if MAYBE_ESCAPED.search(text):
            header = unescape(database, header)
        raw = RawTable(database, header, n_rows, delimiter, needs_bom, warnings, has_header)
    return skip_lines(raw.without(range(n_skipped)), is_last=byte_range is None or byte_range.is_last)


def _lines(text: bytes) -> Iterator[re.Match[bytes]]:
    return re.finditer(rb".*\n|.+", text)


def _head(rows: Iterable[T], start_of: Callable[[T], int]) -> Iterator[T]:
    for index, row in enumerate(islice(rows, _HEAD_ROWS)):
        if index >= _MIN_HEAD_ROWS and start_of(row) > _HEAD_BYTES:
            return
        yield row


def _unquoted_head(text: bytes) -> list[str]:
    """Return the first lines, with an x for each quoted cell."""
    head = b"".join(line[0] for line in _head(_lines(text), re.Match.start))
    return [line[0].decode() for line in _lines(re.sub(QUOTED + b'|["\r]', b"x", head))]


def _sniff_delimiter(head: list[str]) -> str:
    """Return the separator that DuckDB finds. It goes by the first line that it is shown, and prefers commas."""
    lines = [line for line in head if re.search(r"[,;\t|]", line)]
    lines = [line for line in lines if not line.startswith("#")] or lines
    if not lines:
        return ","
    if max(map(lines[0].count, ",;\t|")) > 2 * MAX_COLUMNS + 2:
        raise too_wide()
    sample = "".join(lines)
    if all(re.search(r"[;\t]", line.strip()) for line in lines):  # then commas are decimal marks, or prose
        sample = sample.replace(",", "x")
    # The sniffer is slow on many columns.
    sample = re.sub(rf"(?m)^((?:[^,;\t|\n]*[,;\t|]){{{_HEAD_COLUMNS}}}).*", r"\1x", sample)
    query = f"SELECT Delimiter FROM sniff_csv(?, {_QUOTING}, skip=0, ignore_errors=true, all_varchar=true)"
    try:
        with connect() as database, scratch_file() as copy:
            copy.write_bytes(sample.encode())
            return str(database.execute(query, [glob.escape(str(copy))]).fetchall()[0][0])
    except duckdb.Error as error:
        raise InputError("The file is not a table separated by commas, semicolons, tabs or bars.") from error


def _records(text: bytes, delimiter: str) -> Iterator[_Record]:
    """Yield the rows that aren't empty, without the spaces before their cells."""
    return (
        each
        for each in _split_lines(text, delimiter, 0, keeps_spaces=False)
        if any(map(str.strip, each.cells))
    )


def _split_lines(text: bytes, delimiter: str, start: int, *, keeps_spaces: bool) -> Iterator[_Record]:
    """Yield each line's cells. The csv module refuses a long cell, unless a global limit is raised."""
    separator, pattern = delimiter.encode(), re.compile((_CELL % re.escape(delimiter)).encode(), re.DOTALL)
    while start < len(text):
        cells, position, is_stray, is_open = list[str](), start, False, True
        end = quote = -1  # of this line of the text, and its last quote
        while is_open and len(cells) <= MAX_COLUMNS + 1:
            if position > end:
                end = found if (found := text.find(b"\n", position)) >= 0 else len(text)
                quote = text.rfind(b'"', position, end)
            if position > quote:
                rest = text[position:end].decode().split(delimiter, MAX_COLUMNS + 2)
                cells += rest if keeps_spaces else [each.lstrip(" ") for each in rest]
                position = end + 1
                break
            cell = pattern.match(text, position)
            assert cell is not None
            spaces = text[position : cell.start(2)] if keeps_spaces and cell[1] is None else b""
            cells.append(((cell[1] or spaces).replace(b'""', b'"') + cell[2]).decode())
            is_stray |= cell[2].startswith(b'"') if cell[1] is None else bool(cell[2].strip())
            position, is_open = cell.end(), cell[3] == separator
        check_width(len(cells), has_row_names=not decimal_marks(cells[0]))
        yield _Record(cells, start, min(position, len(text)), is_stray)
        start = position


def _find_header(text: bytes, delimiter: str, warnings: list[Message], is_first: bool) -> _Header:
    if not (head := list(_head(_records(text, delimiter), lambda record: record.start))):
        raise NoRowsError("The file is empty.")
    # The first columns of a wide table are enough to judge it by.
    crop = _HEAD_COLUMNS if max(len(record.cells) for record in head) > MAX_SQL_COLUMNS else None
    cropped = [record.cells[:crop] for record in head]
    index, has_header = (0, True) if is_first else find_start(cropped)
    first, below = head[index], [record.cells for record in head[index + 1 :]]
    width, second = len(first.cells), below[0] if below else first.cells
    is_ambiguous = delimiter == "," and (not has_header or width == 1 or width != len(second))
    if width == len(second) == 1 and 1 < first.cells[0].count(",") == second[0].count(",") and has_header:
        raise InputError("Each line is one cell that holds commas; split it into columns, and save again.")
    if is_ambiguous and re.search(r"[;\t]", "".join(first.cells + second)):
        raise InputError(
            "It is unclear what separates the cells; make the column names the file's first line, and "
            "quote any cell that holds a comma, a semicolon or a tab."
        )
    if index:
        wording = "Skipped {count} {count:row|rows} above the table[, from {cells!r}]."
        warnings.append(Message("title_rows", wording, count=index, cells=filled(head[0].cells)[:1]))
    # Some programs end each row of data with a separator.
    unnamed = [""] * max((len(row) - width for row in below if not filled(row[width:])), default=0)
    if not has_header:
        wording = "The first row looks like data, so the columns are named column1, column2 and so on."
        warnings.append(Message("no_header", wording))
        return _Header(numbered_names(width) + unnamed, False, first.start)
    if not is_first and all(map(decimal_marks, first.cells)):
        wording = "The first row is taken as the header, though it holds only numbers."
        warnings.append(Message("numeric_header", wording))
    is_unquoted = delimiter == "," and not text.startswith(b'"', first.end)
    may_be_split = (_SPLIT_CELL.search(text[row.start : row.end].decode()) for row in head[index + 1 :])
    if _has_row_names(width, below) and not (is_unquoted and all(may_be_split)):
        wording = "The header is one cell short, so the first column is taken as the rows' names."
        warnings.append(Message("row_names", wording))
        return _Header(["", *first.cells], True, first.end)
    if not (extra := head[index + 1 :][: count_header_rows(cropped[index + 1 :])]):
        return _Header(first.cells + unnamed, True, first.end)
    wording = "Skipped {count} {count:row|rows} of units or other words under the header[: {cells!r}]."
    warnings.append(Message("header_rows", wording, count=len(extra), cells=filled(below[0])))
    # Nothing tells such a row from "Ann,absent,sick", so it keeps its place in --out.
    n_lines = re.sub(QUOTED, b"", text[first.end : extra[-1].end]).count(b"\n")
    return _Header(first.cells + unnamed, True, first.end, n_lines)


def _has_row_names(width: int, rows: list[list[str]]) -> bool:
    """Return whether rows start with names of their own, for which R's write.table leaves no cell in the header."""
    is_wider = {len(row) for row in rows} == {width + 1} and any(row[-1].strip() for row in rows)
    return is_wider and len({row[0] for row in rows}) == len(rows) > 1


def _load_cells(
    database: duckdb.DuckDBPyConnection, text: bytes, start: int, copy: Path, delimiter: str, width: int
) -> int:
    """Create the table `cells`, with a row for each line of the text after `start`, and return their number."""
    body: bytes | memoryview = memoryview(text)[start:]
    if text.find(b"\n\n", max(start - 1, 0)) >= 0:  # DuckDB would skip a blank line
        body = _BLANK_LINE.sub(lambda match: match[1] or b'""\n', body)
    with copy.open("wb") as file:
        file.writelines((body, b"\n" * (body[-1:] not in (b"", b"\n")), f"{_END}\n".encode()))
    names = [f"c{index}" for index in range(width)]
    # No unquoted cell is a line end, so an empty cell stays '' and NULL is left for what a short line lacks.
    query = f"""
        CREATE TABLE cells AS
        FROM read_csv(?, delim = ?, columns = ?, {_QUOTING}, new_line = '\\n', header = false,
                      auto_detect = false, hive_partitioning = false, null_padding = true, parallel = false,
                      nullstr = chr(10), allow_quoted_nulls = false)"""
    try:
        database.execute(query, [glob.escape(str(copy)), delimiter, dict.fromkeys(names, "VARCHAR")])
    except duckdb.InvalidInputException as error:
        number = re.search(r"Error on Line: (\d+)", str(error))
        line = None if number is None else int(number[1]) + text.count(b"\n", 0, start)
        raise _malformed(line, width if "Expected Number of Columns" in str(error) else None) from error
    last = "rowid = (SELECT max(rowid) FROM cells)"
    if database.execute(f"DELETE FROM cells WHERE {last} AND c0 = ?", [_END]).fetchall() != [(1,)]:
        line = text.count(b"\n", 0, text.rfind(b'"')) + 1
        raise InputError("Line {line:d} has a quote that is never closed.", line=line)
    return int(database.execute("SELECT count(*) FROM cells").fetchall()[0][0])


def _load_lines(text: bytes, start: int, delimiter: str, width: int) -> Iterator[Any]:
    """Yield an Arrow array for each line of the text after `start`, with nulls for the cells that it lacks."""
    import pyarrow as pa

    for index, record in enumerate(_split_lines(text, delimiter, start, keeps_spaces=True)):
        if record.has_stray_quote or len(record.cells) > width:
            raise _malformed(
                text.count(b"\n", 0, record.start) + 1, None if record.has_stray_quote else width
            )
        check_cells(index + 1, width)
        cells = pa.array(record.cells, pa.string())
        yield pa.concat_arrays([cells, pa.nulls(width - len(cells), pa.string())])


def _malformed(line: int | None, width: int | None) -> InputError:
    """The header's width is given if the line has more cells."""
    if width is not None:
        fault = fragment(
            "has more cells than the header's {n}; quote any cell that holds the separator", n=width
        )
    else:
        fault = fragment("has a stray or unclosed quote, or is longer than 2 MB")
    if line is None:
        return InputError("A line {fault}.", fault=fault)
    return InputError("Line {line:d} {fault}.", line=line, fault=fault)
