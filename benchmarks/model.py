"""What a row of the benchmarks is. Rows travel between processes, so they hold no lambda or closure."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

KINDS = ("blobs", "uniform")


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


class Verdict(NamedTuple):
    agrees: bool
    detail: str


class Race(NamedTuple):
    """julei against its peers.

    `make(kind, scale)` gives the same problem in every process. `check(problem, answers)` judges julei's
    answer, given everyone's by name. The floor and target are for blobs; on uniform data the floor is 1.
    """

    name: str
    work: str
    floor: float
    target: float
    make: Callable[[str, float], Any]
    ours: Contender
    peers: tuple[Contender, ...]
    check: Callable[[Any, dict[str, Any]], Verdict]
    judges: tuple[str, ...] = ()  # packages that the check needs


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


def ours(prepare: Callable[[Any], Callable[[], Any]]) -> Contender:
    return Contender("julei", "julei", prepare, compiles=True)
