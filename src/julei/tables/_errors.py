"""The mistakes that every file format shares."""

import errno
from pathlib import Path

from julei._messages import InputError, fragment

MAX_COLUMNS = 50_000  # beside one that names the rows

_COMMON_CAUSES = {
    errno.ENOENT: fragment("No such file or directory"),
    errno.EACCES: fragment("Permission denied"),
    errno.EISDIR: fragment("Is a directory"),
}


class NoRowsError(InputError):
    """A file holds no data, which is no mistake if it is one of many in a folder."""


def unreadable(path: Path, error: Exception) -> InputError:
    cause: object = getattr(error, "strerror", None) or str(error).partition("\n")[0].removesuffix(".")
    cause = _COMMON_CAUSES.get(getattr(error, "errno", 0), cause)
    return InputError("Can't read {path}: {cause}.", path=path, cause=cause)


def unwritable(path: Path, cause: object) -> InputError:
    return InputError("Can't write {path}: {cause}.", path=path, cause=cause)


def types_differ(error: Exception) -> InputError:
    cause = str(error).partition("\n")[0]
    return InputError("A column's type doesn't go with that in other parts ({cause}).", cause=cause)


def too_wide(limit: int = MAX_COLUMNS) -> InputError:
    return InputError("The table has more than the limit of {limit} columns.", limit=limit)


def check_width(n_columns: int, *, has_row_names: bool) -> None:
    if n_columns - has_row_names > MAX_COLUMNS:
        raise too_wide()
