"""Find the files of a table that is in a folder or under a pattern, and write a folder of such files."""

import glob
import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

from julei._messages import InputError, fragment
from julei.tables._errors import unreadable, unwritable
from julei.tables.columns._spelling import natural_key
from julei.tables.read._files import PARTS, check_writable

_WRITTEN = re.compile(r"clustered-\d+\.parquet")
_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"


def has_parts(path: Path) -> bool:
    """Return whether a path is a folder or a pattern. A file's own name may hold brackets."""
    return os.path.isdir(path) or (glob.escape(str(path)) != str(path) and not os.path.lexists(path))  # noqa: PTH112


def find_parts(path: Path) -> dict[Path, dict[str, str | None]]:
    """Return the files in the order of their names, and for each the values of folders named like year=2024."""
    if not has_parts(path):
        try:
            path.stat()
        except OSError as error:
            raise unreadable(path, error) from error
        return {path: {}}
    matches = [path] if path.is_dir() else map(Path, glob.glob(str(path), recursive=True))  # noqa: PTH207
    root = next(folder for folder in (path, *path.parents) if folder.is_dir() or not has_parts(folder))
    try:
        files = {file for match in matches if not _is_hidden(match, root) for file in _files_in(match)}
    except OSError as error:
        raise unreadable(Path(error.filename), error) from error
    if not files:
        text = "{path} holds no file to read." if path.is_dir() else "{path} matches no file to read."
        raise InputError(text, path=path)
    return {file: _keys(file.relative_to(root)) for file in sorted(files, key=_in_order)}


def _is_hidden(path: Path, root: Path) -> bool:
    """Return whether a file is no data. Spark and the like keep their own notes under names such as _SUCCESS."""
    return any(name.startswith(("_", ".")) and "=" not in name for name in path.relative_to(root).parts)


def _files_in(path: Path) -> Iterator[Path]:
    if not path.is_dir():
        yield path
        return
    for entry in path.iterdir():
        if not _is_hidden(entry, path):
            yield from _files_in(entry)


def _in_order(path: Path) -> tuple[list[str], Path]:
    return list(map(natural_key, path.parts)), path


def _keys(path: Path) -> dict[str, str | None]:
    pairs = (name.split("=", 1) for name in path.parent.parts if "=" in name)
    return {unquote(key): None if value == _NO_VALUE else unquote(value) for key, value in pairs}


def check_outputs(source: Path, out: Path | None, files: Sequence[Path]) -> None:
    """Refuse a folder `out` and other files that can't be written, or only at the cost of the input."""
    inputs = {part.resolve() for part in find_parts(source)}
    for path in files if out is None else [out, *files]:
        target = path.resolve()
        if any(part.is_relative_to(target) for part in inputs):
            raise unwritable(path, fragment("that would overwrite the input, so give another name"))
        if source.is_dir() and target.is_relative_to(source.resolve()):
            raise unwritable(path, fragment("it would become a part of the input, so give another folder"))
        if out is not None and path is not out and target.is_relative_to(out.resolve()):
            raise InputError("Can't write {path}: {--out} replaces that folder, so give another.", path=path)
    if out is not None:
        _check_folder(out)


def _check_folder(path: Path) -> None:
    if not path.exists():
        return check_writable(path, PARTS)
    if not path.is_dir():
        obstacle = fragment("it is a file, and the rows of a table in parts go to a folder")
    elif not all(os.access(folder, os.R_OK | os.W_OK) for folder in (path, path.resolve().parent)):
        obstacle = fragment("it or its folder is read-only")
    elif others := sorted(entry.name for entry in path.iterdir() if not _WRITTEN.fullmatch(entry.name)):
        obstacle = fragment("it holds {name!r}, so give a new or empty folder", name=others[0])
    else:
        return None
    raise unwritable(path, obstacle)


@contextmanager
def draft_parts(path: Path, count: int) -> Iterator[list[Path]]:
    """Yield some paths to write. If the block ends well, a folder of those files takes the place of `path`."""
    target, width = path.resolve(), max(len(str(count)), 5)
    try:
        with TemporaryDirectory(dir=target.parent, prefix=".julei-", ignore_cleanup_errors=True) as folder:
            yield (parts := [Path(folder, f"clustered-{number:0{width}}.parquet") for number in range(count)])
            (draft := Path(folder, "draft")).mkdir()
            for part in parts:  # which leaves behind whatever a worker that died had begun
                part.rename(draft / part.name)
            _check_folder(path)
            if target.exists():
                target.rename(Path(folder, "earlier"))
            draft.rename(target)
    except OSError as error:
        raise unwritable(path, error.strerror or error) from error
