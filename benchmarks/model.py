"""What a row of the benchmarks is. Rows travel between processes, so they hold no lambda or closure."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

KINDS = ("blobs", "uniform")  # of generated data
REAL = "real"


class SkipError(Exception):
    """A row can't run here. The message says why."""


class Settings(NamedTuple):
    """The defaults are the method. Anything less than all repeats at full size is not recorded."""

    kinds: tuple[str, ...] = KINDS
    repeats: int = 3
    scale: float = 1.0  # of the number of rows


class Contender(NamedTuple):
    """`prepare(problem)` does the imports and returns the function to time, which returns its answer."""

    name: str
    package: str | None  # None if pip doesn't install it
    prepare: Callable[[Any], Callable[[], Any]]
    compiles: bool = False  # so it first runs once untimed
    share: float = 1.0  # of the work that it does, where all would take minutes; its time is divided by this


class Verdict(NamedTuple):
    agrees: bool
    detail: str
    objectives: dict[str, float] | None = None  # by contender, where a figure shows them


class Race(NamedTuple):
    """julei against its peers.

    `make(kind, scale)` gives the same problem in every process. `check(problem, answers)` judges julei's
    answer, given everyone's by name. The floor and target are for blobs or real data; on uniform data the floor is 1.
    """

    name: str
    work: str
    floor: float
    target: float | None
    make: Callable[[str, float], Any]
    ours: Contender
    peers: tuple[Contender, ...]
    check: Callable[[Any, dict[str, Any]], Verdict]
    packages: tuple[str, ...] = ()  # that the data or the check needs
    # For data that `check` doesn't suit.
    uniform_check: Callable[[Any, dict[str, Any]], Verdict] | None = None
    is_real: bool = False  # so it has one kind of data


class Reading(NamedTuple):
    """A measured value, and the most that it may be."""

    what: str
    value: float
    limit: float
    unit: str = ""


class Limits(NamedTuple):
    """Measurements of julei against fixed limits."""

    name: str
    work: str
    measure: Callable[[Settings], Iterator[Reading]]
    packages: tuple[str, ...] = ()  # that it needs


def relative_error(own: np.ndarray, other: np.ndarray) -> float:
    """Return the largest relative difference. Only zero is near zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(own == other, 0, np.abs(own / other - 1)).max())


def ours(prepare: Callable[[Any], Callable[[], Any]]) -> Contender:
    return Contender("julei", "julei", prepare, compiles=True)
