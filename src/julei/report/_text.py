"""Names and tables as plain text."""

import re
from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile

from rich.cells import cell_len, chop_cells, set_cell_size

from julei._messages import phrase

GAP = "  "

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_WORDS = re.compile(" ?(?:[^ ，。；：、]+[，。；：、]*|[，。；：、]+)")  # each with the space before it
_MAX_VALUE = 24  # characters
_MAX_SHOWN = 30


def printable(text: str) -> str:
    """Return a text with its control characters spelled out, so that a terminal shows them and doesn't act on them."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def align(rows: Sequence[Sequence[str]], n_left: int) -> Iterator[str]:
    """Yield indented lines, with the first `n_left` cells flush left and the others flush right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + pads[i] if i < n_left else pads[i] + cell for i, cell in enumerate(row)]
        yield (GAP + GAP.join(cells)).rstrip()


def align_in_parts(rows: Sequence[Sequence[str]], width: int) -> Iterator[str]:
    """Yield a table in as many parts as the width calls for, each with the first column."""
    names, *columns = zip(*rows, strict=True)
    name_width, *widths = (len(GAP) + max(map(cell_len, column)) for column in (names, *columns))
    per_part = max(1, (width - name_width) // max(widths))
    for start in range(0, len(columns), per_part):
        if start:
            yield ""
        yield from align(list(zip(names, *columns[start : start + per_part], strict=True)), n_left=1)


def wrap(text: str, width: int, start: str = "") -> list[str]:
    """Break a text at its spaces and Chinese stops. The first line begins with `start`, and the rest as far in."""
    room, lines = max(width - cell_len(start), 20), list[str]()
    for word in _WORDS.findall(printable(text).replace("。 ", "。")):
        if lines and cell_len(lines[-1] + word) <= room:
            lines[-1] += word
        else:
            lines += chop_cells(word.lstrip(" "), room)
    return [(" " * cell_len(start) if index else start) + line for index, line in enumerate(lines)]


def clip(line: str, width: int) -> str:
    return line if cell_len(line) <= width else f"{set_cell_size(line, width - 3).rstrip()}..."


def listing(names: Sequence[str]) -> str:
    """Join names with commas, or with semicolons if one has a comma of its own."""
    return ("; " if any("," in name for name in names) else ", ").join(names)


def fit_list(names: Sequence[str], width: int, total: int = 0) -> str:
    """Return as many names as fit in that width, at least one, and the number of the others out of a total."""
    ends = accumulate(cell_len(name) + 2 for name in names)
    n_fitting = len(list(takewhile(lambda end: end <= width + 2, ends)))
    for n_shown in range(min(len(names), max(n_fitting, 1)), 0, -1):
        text = printable(listing(names[:n_shown]))
        if n_more := (total or len(names)) - n_shown:
            text = phrase("{names} and {n} more", names=text, n=n_more)
        if cell_len(text) <= width or n_shown == 1:
            return text
    return ""


def largest(sizes: Sequence[int]) -> list[int]:
    """Return the indices of the largest clusters, classes or prototypes that a table has room for, in order."""
    return sorted(sorted(range(len(sizes)), key=lambda index: -sizes[index])[:_MAX_SHOWN])


def shorten(value: str | None, limit: int = _MAX_VALUE) -> str:
    if value is None:
        return phrase("missing")
    return value if len(value) <= limit else f"{value[: limit - 3]}..."


def shorten_apart(values: Sequence[str | None]) -> list[str]:
    """Shorten the values, but less if two would then read the same."""
    short = [shorten(value) for value in values]
    is_ambiguous = len(set(short)) < len(set(values))
    return [shorten(value, 5 * _MAX_VALUE) for value in values] if is_ambiguous else short
