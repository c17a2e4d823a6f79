"""Write any file whole or not at all, and never over the input."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from julei.tables._errors import InputError


def check_writable(path: Path, source: Path | None = None) -> None:
    """Refuse a path that can't be written, or only at the cost of the input, before any long work."""
    try:
        obstacle = _find_obstacle(path, source)
    except OSError as error:
        obstacle = error.strerror
    if obstacle:
        raise InputError(f"Can't write {str(path)!r}: {obstacle}.")


def _find_obstacle(path: Path, source: Path | None) -> str | None:
    if path.exists() and not path.is_file():
        return "it is a folder or a device, and not a file"
    if path.exists() and source is not None and source.exists() and path.samefile(source):
        return "that would overwrite the input, so give another name"
    folder = Path(os.path.realpath(path)).parent
    if not folder.is_dir():
        return "its folder does not exist"
    if not os.access(folder, os.W_OK) or (path.exists() and not os.access(path, os.W_OK)):
        return "it or its folder is read-only"
    return None


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """Yield a path to write, in a folder of its own. It takes the place of `path` if the block ends well."""
    check_writable(path)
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
        raise InputError(f"Can't write {str(path)!r}: {error.strerror or error}.") from error
