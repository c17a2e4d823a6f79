"""How a user's mistake is raised and worded."""

from collections.abc import Sequence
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


def quote(text: str) -> str:
    """Return a user's text in quotes, on one line and cut to a readable length."""
    return repr(text if len(text) <= 60 else f"{text[:57]}...")


def quote_some(texts: Sequence[str], most: int = 3) -> str:
    """Return the first few texts in quotes, and how many more there are."""
    shown = ", ".join(quote(text) for text in texts[:most])
    return shown if len(texts) <= most else f"{shown} and {len(texts) - most:,} more"
