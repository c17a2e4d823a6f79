"""Turn a file into text."""

import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

import charset_normalizer

from julei.tables._errors import InputError, quote, unreadable

MAX_BYTES = 10**9


class Decoded(NamedTuple):
    text: str
    needs_bom: bool
    warnings: list[str]


def check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{str(path)!r} is larger than the limit of {MAX_BYTES / 1e9:g} GB.")


def read_text(path: Path, encoding: str | None) -> Decoded:
    """Return a file's text, in the given encoding or else the likeliest one."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
    check_size(path, len(content))
    warnings = []
    if encoding is None:
        # A few lines of digits can pass for Chinese in UTF-16, whose line ends always hold a zero byte.
        unfit = [] if 0 in content else ["utf_16_be", "utf_16_le"]
        guess = charset_normalizer.from_bytes(content, cp_exclusion=unfit, preemptive_behaviour=False).best()
        if guess is None:
            raise InputError(f"{str(path)!r} is not text; save it as CSV, or give its --encoding.")
        encoding = guess.encoding
        if not encoding.startswith(("ascii", "utf")):
            warnings.append(f"The file was read as {encoding}; if its letters look wrong, give --encoding.")
    try:
        text = content.decode(encoding)
    except LookupError as error:
        raise InputError(f"Unknown encoding {quote(encoding)}; try utf-8, cp1252 or gbk.") from error
    except UnicodeError as error:
        raise InputError(f"{str(path)!r} is not in {encoding}; give another --encoding.") from error
    body = text.removeprefix("\ufeff")
    is_plain_utf8 = len(content) == (len(body) if body.isascii() else len(body.encode()))
    return Decoded(body, not is_plain_utf8, warnings)
