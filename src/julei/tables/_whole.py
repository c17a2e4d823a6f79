"""Write a file whole or not at all."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from julei.tables._errors import InputError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield the path of a draft, in a folder of its own. If the block ends well, it takes the place of `path`."""
    target = Path(os.path.realpath(path))
    try:
        if target.exists() and not (target.is_file() and os.access(target, os.W_OK)):
            raise OSError("it is a folder, a device or a read-only file")
        with TemporaryDirectory(dir=target.parent, prefix=".julei-") as folder:
            draft = Path(folder, "draft")
            yield draft
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
    except OSError as error:
        raise InputError(f"Can't write {str(path)!r}: {error.strerror or error}.") from error
