"""Write any file whole or not at all, under a name that fits its format, and never over the input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple

from julei._messages import Message, fragment, phrase
from julei.tables._errors import unwritable

PARQUET = (".parquet", ".pq")
XLSX = ".xlsx"
JSON = (".json", ".jsonl", ".ndjson")
ARFF = ".arff"
STATISTICAL = (".sav", ".zsav", ".dta", ".sas7bdat", ".xpt")

_TEXT = (".csv", ".tsv", ".tab", ".txt")


class Format(NamedTuple):
    """What an output is written as."""

    noun: Message
    extensions: tuple[str, ...]
    advice: Message
    takes_any_extension: bool = True  # but for those of other formats


TABLE = Format(
    fragment("a table"),
    (*PARQUET, XLSX, *_TEXT, *(f"{extension}.gz" for extension in _TEXT), ".gz"),
    fragment(
        "rows are written as CSV, Excel or Parquet, so give it the extension .csv, .tsv, .csv.gz, .xlsx or "
        ".parquet"
    ),
    takes_any_extension=False,
)
PARTS = Format(
    fragment("a folder"), PARQUET, fragment("the rows of a table in parts go to a folder of Parquet files")
)
REPORT = Format(
    fragment("a report"),
    (".html", ".htm"),
    fragment("a report is a web page, so give it the extension .html"),
)
MODEL = Format(
    fragment("a model"),
    (".julei", ".zip"),
    fragment("that names another format, so give it the extension .julei"),
)

_KNOWN_EXTENSIONS = {
    *(extension for kind in (TABLE, REPORT, MODEL) for extension in kind.extensions),
    *(".xlsm", ".xlsb", ".xls", ".ods", ".npy", ".npz", ".xml", ".feather"),
    *(*JSON, ARFF, *STATISTICAL),
    *(".pdf", ".doc", ".docx", ".odt", ".rtf", ".ppt", ".pptx", ".md", ".tex", ".py", ".ipynb"),
    *(".png", ".jpg", ".jpeg", ".gif", ".svg"),
}


def is_workbook(path: Path) -> bool:
    return path.suffix.lower() == XLSX


def text_suffix(path: Path) -> str:
    """Return the extension of a file of text, whether or not it is gzipped."""
    return _extension(path).removesuffix(".gz")


def check_writable(path: Path, kind: Format, source: Path | None = None) -> None:
    """Refuse a path that can't be written as that format, or only at the cost of another file, before any long work."""
    try:
        obstacle = _find_obstacle(path, source) or _find_misfit(path, kind)
    except OSError as error:
        raise unwritable(path, error.strerror) from error
    if obstacle:
        raise unwritable(path, obstacle)


def _find_misfit(path: Path, kind: Format) -> Message | None:
    """Return why a name doesn't suit a format. One that tells no format may replace only a file of the same."""
    extension, target = _extension(path), Path(os.path.realpath(path))
    is_foreign = path.suffix.lower() in _KNOWN_EXTENSIONS or (extension and not kind.takes_any_extension)
    if is_foreign and extension not in kind.extensions:
        return kind.advice
    # A model is a zip, but few zips are models.
    is_named = _extension(target) in kind.extensions and target.suffix.lower() != ".zip"
    if not is_named and target.exists() and _format_of(target) not in (kind, None):
        return fragment("that would replace a file that is not {kind}, so give another name", kind=kind.noun)
    return None


def _extension(path: Path) -> str:
    name = path.name.lower()
    return Path(name[:-3]).suffix + ".gz" if name.endswith(".gz") else Path(name).suffix


def _format_of(path: Path) -> Format | None:
    """Tell julei's own outputs by their first bytes. Any other file may be a table, and an empty one is nothing."""
    with path.open("rb") as file:
        head = file.read(40)
    if head.startswith(b"PK") and head.endswith(b"julei.json"):  # the name of the zip's first member
        return MODEL
    return REPORT if head.startswith(b"<!doctype html>") else TABLE if head else None


def _find_obstacle(path: Path, source: Path | None) -> Message | None:
    if path.exists() and not path.is_file():
        return fragment("it is a folder or a device, and not a file")
    if path.exists() and source is not None and source.exists() and path.samefile(source):
        return fragment("that would overwrite the input, so give another name")
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        return fragment("its folder does not exist")
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return fragment("it or its folder is read-only")
    return None


@contextmanager
def draft_of(path: Path, kind: Format) -> Iterator[Path]:
    """Yield a path to write, in a folder of its own. It takes the place of `path` if the block ends well."""
    check_writable(path, kind)
    target = Path(os.path.realpath(path))
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".julei-") as folder:
            yield (draft := Path(folder, "draft"))
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise unwritable(path, error.strerror or error) from error


@contextmanager
def scratch_file() -> Iterator[Path]:
    """Yield a path for a temporary copy. On Linux it is in no folder, so a killed process leaves nothing."""
    try:
        with ExitStack() as stack:
            path = Path(f"/proc/self/fd/{stack.enter_context(TemporaryFile()).fileno()}")
            yield path if path.exists() else Path(stack.enter_context(TemporaryDirectory()), "copy")
    except OSError as error:
        text = (
            "Can't make a working copy of the table ({cause}); free some space in the temporary folder, or name "
            "another in TMPDIR"
        )
        raise OSError(error.errno, phrase(text, cause=error.strerror)) from error
