"""Cut a large file of delimited text between its rows, so that each byte range can be read on its own."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path

# Atomic groups stand for possessive repeats, which Python 3.11.0 to 3.11.4 get wrong.
QUOTED = rb'(?<![^,;\t|\r\n ])(?>(?:"(?>[^"]*)")+)'  # only a quote at the start of a cell opens one
SEAM = b"\x1e\x02\n"  # a line of our own, between a file's head and a byte range from further down

_HEAD_ROWS = 1000  # more than are looked at to find the separator and the header
_ROW = rb'(?>(?:[^"\n]+|%b(?!")|(?<=[^,;\t|\r\n ])")*)\n' % QUOTED
_ROWS = re.compile(rb"(?:%b){,%d}" % (_ROW, _HEAD_ROWS))
_BOM = b"\xef\xbb\xbf"


@dataclass(frozen=True)
class ByteRange:
    """The bytes from `start` to `stop`. Those before `head` show how the file is laid out."""

    head: int
    start: int
    stop: int
    is_last: bool
    lines_skipped: int  # what to add to a line's number in what `read` returns, for its number in the file

    def read(self, file: BufferedIOBase) -> bytes:
        head = file.read(self.head) + SEAM if self.start else b""
        file.seek(self.start)
        return head + file.read(self.stop - self.start)


def cut_text(path: Path, size: int) -> Iterator[ByteRange | None]:
    """Yield byte ranges of about `size` bytes; or None, for a file that is small or can only be read whole."""
    length = path.stat().st_size
    if length <= size or path.suffix.lower() == ".gz":
        yield None
        return
    with path.open("rb") as file:
        block = file.read(size)
        head = next(_row_ends(block), 0)
        if not head or 0 in block[:head]:  # as in UTF-16, where a line's end is not one byte
            yield None
            return
        start, lines_above, head_lines = 0, 0, block.count(b"\n", 0, head) + 1
        while start < length:
            end = max(_row_ends(block), default=0) if b'"' in block else block.rfind(b"\n") + 1
            # Where no row ends, a quote is never closed. Reading the byte range tells which.
            end = len(block) if len(block) < size or not end else end
            lines_skipped = lines_above - head_lines * (start > 0)
            yield ByteRange(head, start, start + end, start + end >= length, lines_skipped)
            start, lines_above = start + end, lines_above + block.count(b"\n", 0, end)
            file.seek(start)
            block = file.read(size)


def _row_ends(block: bytes) -> Iterator[int]:
    """Yield where each batch of whole rows ends. A pattern takes memory for every row that it matches at once."""
    text, end = block.replace(_BOM, b"   ", block.startswith(_BOM)), 0
    while (batch := _ROWS.match(text, end)) and batch.end() > end:
        yield (end := batch.end())
