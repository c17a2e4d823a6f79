"""The check of scikit-learn's `memory`, a tuning hint that has no effect here."""

from os import PathLike
from typing import Any


def check_memory(memory: Any) -> None:
    if not (isinstance(memory, str | PathLike | None) or hasattr(memory, "cache")):
        raise ValueError(f"memory must be a folder, a joblib.Memory or None; got {memory!r}.")
