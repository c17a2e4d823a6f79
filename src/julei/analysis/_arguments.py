"""Turn the arguments of `analyze` into the options that the command would have parsed."""

import os
from collections.abc import Callable, Iterable, Mapping
from collections.abc import Set as AbstractSet
from numbers import Integral
from typing import Any

from julei._catalog import SETTINGS
from julei._catalog._settings import check_k
from julei.analysis.fitting._options import Options
from julei.tables.columns._formats import missing_codes
from julei.tables.columns._frames import write_cell


def check_options(given: Mapping[str, Any], settings: Mapping[str, Any]) -> Options:
    if unknown := [name for name in settings if name not in SETTINGS]:
        raise TypeError(f"analyze() got an unexpected keyword argument {unknown[0]!r}")
    values: dict[str, Any] = {
        "seed": _seed(given["random_state"]),
        "transpose": bool(given["transpose"]),
        "exact": bool(given["exact"]),
        "keep_rows": bool(given["keep_rows"]),
        "details": bool(given["details"]),
        "steps": bool(given["steps"]),
        "verbose": bool(given["verbose"]),
    }
    for name, value in {**given, **settings}.items():
        if value is not None and name in _CHECKS:
            values[name] = _CHECKS[name](name, value)
    return Options.of(values)


def _seed(random_state: Any) -> int:
    from julei._backends.seeds import check_seed

    random = check_seed(random_state)
    return int(random_state if isinstance(random_state, Integral) else random.randint(2**31))


def _word(name: str, value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be a name, as a string; got {value!r}.")
    return value.lower()


def _column(name: str, value: Any) -> str:
    if not isinstance(value, str | Integral):
        raise ValueError(f"{name} takes the names of columns of the table; got a {type(value).__name__}.")
    return str(value)


def _columns(name: str, value: Any) -> list[str]:
    names = [_column(name, each) for each in (value if _is_list(value) else [value])]
    if name == "columns" and not names:
        raise ValueError("columns names no column; leave it out to use all that suit.")
    return names


def _model(name: str, value: Any) -> str:
    if not isinstance(value, str | os.PathLike):
        raise ValueError(f"{name} takes a model's name or its folder; got a {type(value).__name__}.")
    return os.fspath(value)


def _names(name: str, value: Any) -> list[str]:
    if not _is_order(value):
        raise ValueError(f"{name} must be a list, with a name for each cluster in order; got {value!r}.")
    return list(value)


def _rows(name: str, value: Any) -> list[int]:
    rows = list(value) if _is_order(value) else []
    if not rows or not all(isinstance(row, Integral) for row in rows):
        raise ValueError(f"{name} must list row numbers, counted from 1, such as [6, 12, 24].")
    return list(map(int, rows))


def _orders(name: str, value: Any) -> dict[str, list[str]]:
    if not isinstance(value, Mapping) or not all(map(_is_order, value.values())):
        raise ValueError(f"{name} must map each column to a list of its levels, from the lowest.")
    return {_column(name, column): list(map(write_cell, levels)) for column, levels in value.items()}


def _is_list(value: Any) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str)


def _is_order(value: Any) -> bool:
    return _is_list(value) and not isinstance(value, AbstractSet | Mapping)


def _setting(name: str, value: Any) -> Any:
    """Check a method's setting. A name is checked later, against the choices of the method that is given."""
    return _word(name, value) if SETTINGS[name].type is str else SETTINGS[name].check(value)


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(("method", "scale", "metric", "decimal", "lang"), _word),
    **dict.fromkeys(("truth", "classes", "row_names", "weight"), _column),
    **dict.fromkeys(("columns", "ignore", "categorical", "describe", "text"), _columns),
    "cluster_names": _names,
    "init": _rows,
    "embed": _model,
    "ordinal": _orders,
    "missing": lambda name, value: missing_codes(value),
    **dict.fromkeys(SETTINGS, _setting),
    "k": lambda name, value: check_k(value),
}
