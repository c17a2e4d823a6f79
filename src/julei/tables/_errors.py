"""How a user's mistake is raised and worded."""

from pathlib import Path


class InputError(ValueError):
    """A mistake in a file or an option. Its message is one sentence that names the cause."""


class NoRowsError(InputError):
    """A file holds no data, which is no mistake in one part of many."""


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].removesuffix(".")
    return InputError(f"Can't read {str(path)!r}: {cause}.")


def too_wide(limit: int) -> InputError:
    return InputError(f"The table has more than the limit of {limit:,} columns.")
