"""Checks of loaded fields. Kernels trust shapes and indices, so these are settled before one sees them.

A check takes a value and the model's sizes by their letters, and returns the value or raises ValueError. The first
field that has a letter sets it, and the others must agree.
"""

from collections.abc import Callable, Mapping
from functools import reduce
from numbers import Integral, Real
from types import MappingProxyType, UnionType
from typing import Any, Literal, NamedTuple, Union, get_args, get_origin

import numpy as np

from julei._backends.arrays import Array
from julei._messages.numerals import as_float
from julei.tables import NOISE

Fields = dict[str, Any]
Sizes = dict[str, int]
Check = Callable[[Any, Sizes], Any]


class Absentable(NamedTuple):
    """The check of a field that needn't be there."""

    check: Check


Checks = Mapping[str, Check | Absentable]


class Saved(NamedTuple):
    """An estimator's class attribute `_saved`: the fields that a file holds of its fit, each with its check.

    Sizes are d columns, k clusters, n fitted rows and m reference rows. Files hold the fields' names for good.
    """

    attributes: Checks  # all the public fitted attributes
    # What the estimator's `_export_state` returns and its `_restore_state` takes.
    state: Checks = MappingProxyType({})


def check_fields(fields: Fields, checks: Checks, sizes: Sizes) -> Fields:
    """Return the checked fields. They must be those that `checks` names, which run in their order."""
    if unknown := fields.keys() - checks.keys():
        raise ValueError(f"the format has no field {min(unknown)}")
    checked = {}
    for name, check in checks.items():
        if name in fields:
            try:
                checked[name] = (check.check if isinstance(check, Absentable) else check)(fields[name], sizes)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
        elif not isinstance(check, Absentable):
            raise ValueError(f"{name} is missing")
    return checked


def require(condition: Any, wanted: str) -> None:
    if not condition:
        raise ValueError(f"expected {wanted}")


def anything(value: Any, sizes: Sizes) -> Any:
    return value


def or_none(check: Check) -> Check:
    return lambda value, sizes: None if value is None else check(value, sizes)


def one_of(*choices: str | bool) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, str | bool | np.bool_) and value in choices, f"one of {choices}")
        return value

    return check


def number(minimum: float = -np.inf, maximum: float = np.inf) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        require(minimum <= as_float(value) <= maximum, f"a number from {minimum} to {maximum}")
        return value

    return check


def count(letter: str = "", minimum: int = 0) -> Check:
    def check(value: Any, sizes: Sizes) -> Any:
        require(isinstance(value, Integral) and int(value) >= minimum, f"a whole number from {minimum}")
        if letter:
            require(sizes.setdefault(letter, int(value)) == value, str(sizes[letter]))
        return value

    return check


def array(shape: str) -> Check:
    """Any type of cell. `shape` has a letter for each axis."""

    def check(value: Any, sizes: Sizes) -> Array:
        require(isinstance(value, np.ndarray) and value.ndim == len(shape), f"an array of {len(shape)} axes")
        wanted = tuple(map(sizes.setdefault, shape, value.shape))
        require(value.shape == wanted, f"the shape {wanted}, not {value.shape}")
        return np.asarray(value)

    return check


def floats(shape: str, *, finite: bool = True) -> Check:
    def check(value: Any, sizes: Sizes) -> Array:
        values: Array = array(shape)(value, sizes)
        require(values.dtype in (np.float32, np.float64), "float32 or float64")
        require(not finite or np.isfinite(values).all(), "finite numbers")
        return values

    return check


def indices(shape: str, below: str, minimum: int = 0) -> Check:
    """Integers from `minimum` to one less than a size."""

    def check(value: Any, sizes: Sizes) -> Array:
        values: Array = array(shape)(value, sizes)
        is_within = values.dtype.kind == "i" and ((values >= minimum) & (values < sizes[below])).all()
        require(is_within, f"integers from {minimum} to {sizes[below] - 1}")
        return values

    return check


_ALIKE: dict[Any, Any] = {int: int | Integral, float: float | Real, bool: bool | np.bool_}


def typed(hint: Any) -> Check:
    conforms = _type_test(hint)

    def check(value: Any, sizes: Sizes) -> Any:
        require(conforms(value), f"another type than {type(value).__name__}, or other items")
        return value

    return check


def _type_test(hint: Any) -> Callable[[Any], bool]:
    """Return a test for a type. The hint is taken apart once, since a wide table's model has millions of values."""
    origin, parts = get_origin(hint), get_args(hint)
    if alias := getattr(origin or hint, "__value__", None):  # of a `type` statement, as NDArray may be
        return _type_test(alias)
    if origin is Literal:
        return lambda value: value in parts
    tests = list(map(_type_test, parts)) if origin in (Union, UnionType, list, dict) else []
    if origin in (Union, UnionType):
        return reduce(lambda first, second: lambda value: first(value) or second(value), tests)
    if origin is list:
        return lambda value: isinstance(value, list) and all(map(tests[0], value))
    if origin is dict:
        return lambda value: (
            isinstance(value, dict) and all(map(tests[0], value)) and all(map(tests[1], value.values()))
        )
    types = object if hint is Any else _ALIKE.get(hint, origin or hint)
    return lambda value: isinstance(value, types)


COLUMNS: Checks = {"n_features_in_": count("d", minimum=1), "feature_names_in_": Absentable(array("d"))}
_LABELS = indices("n", "k", NOISE)
CLUSTERS: Checks = {**COLUMNS, "n_clusters_": count("k"), "labels_": _LABELS}
DASK_CLUSTERS: Checks = {**CLUSTERS, "labels_": Absentable(_LABELS)}  # labels that are on Dask aren't saved
