"""A method's own options. Each is a flag of `julei cluster` and an argument of `analyze`."""

import sys
from collections.abc import Collection
from contextlib import suppress
from dataclasses import KW_ONLY, dataclass
from numbers import Integral, Real
from typing import Any

from julei._messages import InputError, Message, fragment, option

Values = dict[str, Any]  # settings or an estimator's arguments, by name


@dataclass(frozen=True)
class Setting:
    """An option. Methods that share a name share its declaration, or at least its type and limits."""

    name: str
    type: type  # int, float, bool, or str for one of `choices`
    help: str
    _: KW_ONLY
    default: Any = None  # None leaves it to the method's `complete`, or else unset
    argument: str = ""  # the estimator's name for it, if that differs
    choices: tuple[str, ...] = ()
    min: float = 0
    max: float = sys.float_info.max / 2
    wanted: Message | None = None  # the valid values in words, where "of at least `min`" is not all
    takes_auto: bool = False
    fitted: str = ""  # the estimator's attribute that has the value which was used for "auto"
    is_distance: bool = False  # given in the metric's unit, such as kilometres
    counts_rows: bool = False  # and so can't exceed the table's

    @property
    def valid(self) -> Message:
        """The valid numbers, in words."""
        text = "a whole number of at least {min}" if self.type is int else "a number of at least {min}"
        wanted = self.wanted or fragment(text, min=self.min)
        return fragment("auto or {wanted}", wanted=wanted) if self.takes_auto else wanted

    def check(self, value: Any) -> Any:
        """Return a value that a user gave in its plain form, or None if it asks for nothing."""
        if self.type is bool:
            return bool(value) or None
        if self.type is str:
            name = value.lower().replace("-", "_") if isinstance(value, str) else value
            name = next((choice for choice in self.choices if choice.lower() == name), name)
            return check_choice(self.name, name, self.choices)
        if self.takes_auto and isinstance(value, str) and value.lower() == "auto":
            return "auto" if self.fitted else None  # without an estimator's choice, the search makes one
        if isinstance(value, Integral if self.type is int else Real) and not isinstance(value, bool):
            with suppress(OverflowError):
                if self.min <= float(value) <= self.max:  # which NaN fails
                    return self.type(value)
        raise InputError(
            "{name} must be {valid}; got {value}.", name=self.name, valid=self.valid, value=repr(value)
        )


def check_choice(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        text = "{option} takes {choices}, not {value!r}."
        raise InputError(text, option=option(name), choices=list(choices), value=str(value))
    return value


K = Setting(
    "k", int, "The number of clusters", argument="n_clusters", min=1, takes_auto=True, counts_rows=True
)


def check_k(value: Any) -> int | tuple[int, int] | None:
    """Return a number of clusters, or the least and the greatest to choose from, or None for any."""
    if not isinstance(value, tuple | list | range):
        return K.check(value)  # type: ignore[no-any-return]
    ends = [K.check(end) for end in ([*value[:1], *value[-1:]] if isinstance(value, range) else value)]
    if len(ends) != 2 or None in ends or ends[0] > ends[1] or getattr(value, "step", 1) != 1:
        text = "A range for k is its least and its greatest number, such as (3, 8); got {value}."
        raise InputError(text, value=repr(value))
    return ends[0] if ends[0] == ends[1] else tuple(ends)


SIZES = (
    Setting(
        "min_size", float, "the fewest rows of a cluster, or its least total weight", argument="size_min"
    ),
    Setting(
        "max_size", float, "the most rows of a cluster, or its greatest total weight", argument="size_max"
    ),
)
MIN_SAMPLES = Setting("min_samples", int, "the rows that make a neighbourhood dense", min=1, counts_rows=True)
DENSE = 5  # rows: the default of the density estimators' counts
