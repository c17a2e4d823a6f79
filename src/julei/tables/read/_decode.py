"""Turn a file into UTF-8."""

import codecs
import gzip
import zlib
from pathlib import Path
from typing import NamedTuple

from julei._messages import InputError, Message
from julei.tables._errors import unreadable
from julei.tables.read._byte_ranges import ByteRange

MAX_BYTES = 10**9

_SLICE = 2**20
_LIKE_ASCII = ["hz", "utf-7"]  # these are written in ASCII, so a cell of ASCII can pass for them
# Hardly any table is in these, and they read the € of Windows as a letter.
_RARE = ["mac-cyrillic", "mac-greek", "mac-iceland", "mac-latin2", "mac-turkish"]


class Decoded(NamedTuple):
    content: bytes  # in UTF-8, since one emoji makes a str four times as large
    needs_bom: bool
    warnings: list[Message]


def check_size(path: Path, size: int, max_bytes: int | None = None) -> None:
    if size > (max_bytes := max_bytes or MAX_BYTES):
        text = "{path} is larger than the limit of {max_bytes} GB."
        raise InputError(text, path=path, max_bytes=max_bytes / 1e9)


def read_text(
    path: Path, encoding: str | None, byte_range: ByteRange | None = None, *, max_bytes: int | None = None
) -> Decoded:
    """Return a file's text, or some of it, in the given encoding or else the likeliest one."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            content = file.read((max_bytes or MAX_BYTES) + 1) if byte_range is None else byte_range.read(file)
    except (OSError, EOFError, zlib.error) as error:
        raise unreadable(path, error) from error
    check_size(path, len(content), max_bytes)
    warnings, is_given = [], encoding is not None
    if encoding is None:
        encoding = _detect(content) or "utf-8"  # many control characters make even ASCII look binary
        if not encoding.startswith(("ascii", "utf")):
            text = "The file was read as {encoding}; if its letters look wrong, give {--encoding}."
            warnings.append(Message("guessed_encoding", text, encoding=encoding))
    try:
        slices = (content[start : start + _SLICE] for start in range(0, len(content), _SLICE))
        "".encode(encoding)  # which refuses the codecs that are not for text
        if content.isascii() and codecs.lookup(encoding).name in ("ascii", "utf-8"):
            return Decoded(content, False, warnings)  # without a copy
        body = b"".join(map(str.encode, codecs.iterdecode(slices, encoding))).removeprefix(codecs.BOM_UTF8)
    except LookupError as error:
        raise InputError("Unknown encoding {name!r}; try utf-8, cp1252 or gbk.", name=encoding) from error
    except UnicodeError as error:
        if is_given:
            text = "{path} is not in {encoding}; give another {--encoding}."
            raise InputError(text, path=path, encoding=encoding) from error
        text = "{path} is not text; unpack it, or give its true extension (.xlsx, .parquet, .npy, .gz) or {--encoding}."
        raise InputError(text, path=path) from error
    return Decoded(body, body != content, warnings)


def _detect(content: bytes) -> str | None:
    import chardet

    return chardet.detect(
        content,
        max_bytes=MAX_BYTES,  # a file's only letter that is not ASCII may be its last
        encoding_era=chardet.EncodingEra.MODERN_WEB | chardet.EncodingEra.LEGACY_MAC,
        exclude_encodings=[*_LIKE_ASCII, *_RARE],
        no_match_encoding=None,
        prefer_superset=False,
        compat_names=False,
    )["encoding"]
