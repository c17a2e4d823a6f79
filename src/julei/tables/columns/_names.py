"""Make the names of columns distinct, and find the one that an option means."""

import difflib
import re
from collections.abc import Collection, Sequence
from functools import lru_cache

from julei._messages import InputError, Message, fragment, option, quote_some
from julei.tables.columns._spelling import fold

_ROW_LABELS = "Unnamed: 0"  # pandas and R leave the name of theirs blank, and pandas reads it back as this
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[-_.,:/ ]+(?=\d)")
_PUNCTUATION = re.compile(r"""(?<=\w)-(?=\w)| - |[][_.,:;/()"'’?]""")


def column_names(header: list[str], warnings: list[Message]) -> list[str]:
    """Return a name for each cell of a header, none blank and no two alike."""
    names: dict[str, None] = {}
    for number, cell in enumerate(header, start=1):
        name = " ".join(cell.split()) or (f"column{number}" if number > 1 else _ROW_LABELS)
        if name in names:
            name = unused_name(name, {*names, *header})
            text = "A name that is repeated gets a number: {columns!r}."
            warnings.append(Message("repeated_name", text, columns=[name]))
        names[name] = None
    return list(names)


def unused_name(name: str, taken: set[str]) -> str:
    """Return the first of name, name_2, name_3, ... that isn't taken."""
    candidate, number = name, 1
    while candidate in taken:
        number += 1
        candidate = f"{name}_{number}"
    return candidate


def numbered_names(count: int) -> list[str]:
    return [f"column{number + 1}" for number in range(count)]


def names_like(names: Collection[str], name: str) -> list[str]:
    """Return that name, or else those that differ from it only by case, spacing or punctuation between words."""
    if name in names:
        return [name]
    key = _key(name)
    return [other for other in names if key and _key(other) == key]


@lru_cache(2**16)
def _key(name: str) -> str:
    """Return a name without case, spaces or punctuation. Signs such as % stay, and Q1.1 differs from Q11."""
    return "".join(_PUNCTUATION.sub(" ", _BETWEEN_DIGITS.sub("|", fold(name))).split())


def expand_names(names: Sequence[str], listed: str) -> list[str]:
    """Return the names in a text such as A1:A5,C2, where a range has all columns from one of its ends to the other.

    A column's own name comes first, whatever it holds. A name that means no column is returned as it is.
    """
    if not {":", ","} & {*listed} or names_like(names, listed):
        return [listed]
    for colon in re.finditer(":", listed):
        ends = [names_like(names, end.strip()) for end in (listed[: colon.start()], listed[colon.end() :])]
        if all(len(alike) == 1 for alike in ends):
            first, last = sorted(names.index(alike[0]) for alike in ends)
            return list(names[first : last + 1])
    parts = [part.strip() for part in listed.split("," if "," in listed else ":")]
    if not all(parts) or ("," not in listed and len(parts) > 2):
        return [listed]
    return [name for part in parts for name in expand_names(names, part)]


def find_name(names: Sequence[str], name: str, argument: str) -> str:
    """Return that name, or the only one that differs from it by case, spacing or punctuation."""
    if len(alike := names_like(names, name)) == 1:
        return alike[0]
    close = alike or difflib.get_close_matches(name, names, n=1)
    hint = fragment(
        "did you mean {names}?" if close else "there are {names}.", names=quote_some(close[:1] or names, 10)
    )
    text = "{option} names {name!r}, which is not a column; {hint}"
    raise InputError(text, option=option(argument), name=name, hint=hint)
