"""How a user's mistake is raised and worded."""

import re
from collections.abc import Callable
from pathlib import Path


class InputError(ValueError):
    """A mistake in a file or an option. Its message is one sentence that names the cause."""


class NoRowsError(InputError):
    """A file holds no data, which is no mistake in one part of many."""


def unreadable(path: Path, error: Exception) -> InputError:
    cause = getattr(error, "strerror", None) or str(error).partition("\n")[0].removesuffix(".")
    return InputError(f"Can't read {str(path)!r}: {cause}.")


def renumber_rows(message: str, number_of: Callable[[int], int]) -> str:
    """Return a mistake's text with other numbers in "data row 5" and "data rows 5 and 7"."""

    def renumber(rows: re.Match[str]) -> str:
        return re.sub(r"\d+(?:,\d{3})*", lambda row: f"{number_of(int(row[0].replace(',', ''))):,}", rows[0])

    return re.sub(r"[Dd]ata row(?: [\d,]+|s [\d,]+ and [\d,]+)", renumber, message)


def too_wide(limit: int) -> InputError:
    return InputError(f"The table has more than the limit of {limit:,} columns.")
