"""Read columns that are separated by spaces, or lined up with runs of tabs and spaces."""

import io
import re
from collections.abc import Iterator
from statistics import median_low

from julei._messages import InputError, Message
from julei.tables.columns._spelling import decimal_marks
from julei.tables.read._byte_ranges import QUOTED, SEAM

_WIDE_GAP = r"(?: *\t| {2})[ \t]*"  # beside which a cell may hold single spaces
_ANY_GAP = r"[ \t]+"
_OTHER_SEPARATOR = re.compile(r"[;|]|(?<!\d),|,(?!\d)")  # a comma between digits is part of a number


def with_single_tabs(text: bytes, head: list[str], warnings: list[Message]) -> bytes | None:
    """Return such a text with one tab between its cells, and None for any other. `head` is without quoted cells."""
    lines = [line.rstrip("\n") for line in head if line.strip() and not line.startswith("#")]
    lines = [line for line in lines if line.encode() != SEAM.strip()]
    if not lines or ("\t" not in lines[0] and "," in lines[0]):
        return None
    if any("\t" in line.strip() for line in lines):
        gap = _gap_with_tabs(text, lines)
        wording = "The columns are read as lined up, so a run of tabs or spaces is one separator."
    else:
        gap = _gap_of_spaces(lines, starts_with_quotes=bool(re.match(rb'".*\n"', text)))
        wording = "The file is read as separated by spaces, for want of any other separator."
    if gap is None:
        return None
    warnings.append(Message("spaces", wording))
    gaps = re.compile(rb"^#.*|%b|^[ \t]+|[ \t]+$|(%b)" % (QUOTED, gap.encode()), re.MULTILINE)
    return gaps.sub(lambda match: b"\t" if match[1] else match[0].strip(b" \t"), text)


def _count(gap: str, line: str) -> int:
    return len(re.split(gap, line.strip(" \t\n")))


def _gap_of_spaces(lines: list[str], *, starts_with_quotes: bool) -> str | None:
    if _OTHER_SEPARATOR.search(" ".join(lines)):
        return None
    header, *counts = every = [_count(_ANY_GAP, line) for line in lines]
    if len({*every}) == 1:
        return _ANY_GAP if header > 1 else None
    if len(wide := {_count(_WIDE_GAP, line) for line in lines}) == 1 and wide != {1}:
        return _WIDE_GAP
    # R's write.table leaves no cell in the header for the rows' names, which all differ.
    has_names = len({line.split()[0] for line in lines[1:]}) == len(counts) > 1 and header > 1
    if {*counts} == {header + 1} and (starts_with_quotes or has_names):
        return _ANY_GAP
    # 1 234 is one number.
    if median_low(every) > 1 and not all(decimal_marks(line.strip()) for line in lines[1:]):
        text = "Only spaces separate the cells, and lines have from {min} to {max}; use commas or tabs."
        raise InputError(text, min=min(every), max=max(every))
    return None


def _gap_with_tabs(text: bytes, lines: list[str]) -> str | None:
    """Two tabs may enclose an empty cell. They don't if the lines differ in their tabs, and agree in their values."""
    has_prose = any(re.search(r"[^\W\d] [^\W\d]", line) for line in lines[1:])
    n_tabs = lines[0].rstrip().count("\t")
    for gap in (
        [_WIDE_GAP] if has_prose or _OTHER_SEPARATOR.search(" ".join(lines)) else [_WIDE_GAP, _ANY_GAP]
    ):
        if (width := _count(gap, lines[0])) == 1 or any(_count(gap, line) != width for line in lines):
            continue
        odd = (line for line in _data_lines(text) if line.rstrip().count(b"\t") != n_tabs)
        if {_count(gap, _unquoted(line)) for line in odd} == {width} and all(
            _count(gap, _unquoted(line)) == width for line in _data_lines(text)
        ):
            return gap
    return None


def _data_lines(text: bytes) -> Iterator[bytes]:
    return (line for line in io.BytesIO(text) if not (line.isspace() or line.startswith((b"#", SEAM))))


def _unquoted(line: bytes) -> str:
    return re.sub(QUOTED, b"x", line).decode()
