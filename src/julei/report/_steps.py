"""The rounds of a fit, as plain values. Rows are data rows, counted from 1."""

from dataclasses import asdict, dataclass
from typing import Any

Cells = dict[str, Any]  # a number in each column's own unit, or the nearest category
Matrix = list[list[float]]

_ONLY_DRAWN = ("plane", "places", "spreads")


@dataclass(frozen=True)
class Expansion:
    """A core row, and the rows of its neighbourhood that it adds to the cluster."""

    core_row: int
    adds: list[int]


@dataclass(frozen=True, kw_only=True)
class Round:
    """The state after one round. Round 0 is the start. A field is None where the method has no such thing."""

    round: int
    clusters: list[list[int]] | None = None
    centers: list[Cells] | None = None
    sse: float | None = None  # the sum of the squared distances from the members to their centres

    weights: list[float] | None = None
    covariances: list[Matrix] | None = None  # in the file's units, where all columns are only scaled
    log_likelihood: float | None = None  # of all the encoded rows

    row: int | None = None  # the one that LVQ learns from, or that DBSCAN's cluster grows from
    distances: list[float] | None = None  # from it to each prototype, before the move
    nearest: int | None = None  # the prototype that moves, from 1
    is_pulled: bool | None = None
    expansions: list[Expansion] | None = None

    merged: list[list[int]] | None = None
    height: float | None = None

    places: Matrix | None = None  # of the centres, on the plane
    spreads: list[Matrix] | None = None  # the covariances there


@dataclass(frozen=True)
class Plane:
    """Where the pictures put each row. If the axes are columns, `ranges` has their least and greatest values."""

    rows: list[int]
    places: Matrix
    ranges: dict[str, list[float]]


@dataclass(frozen=True, kw_only=True)
class Steps:
    """Clusters and prototypes are in the order of their starts. They hold single rows, so they are never saved."""

    method: str
    start_rows: list[int] | None = None
    cluster_numbers: list[int] | None = None  # under which each of the clusters is reported in the end
    is_scaled: bool
    has_logarithms: bool
    first_probabilities: Matrix | None = None  # of each row and component: the first E step
    classes: list[str] | None = None  # of the prototypes
    rate: float | None = None
    core_rows: list[int] | None = None
    noise: list[int] | None = None
    cut: int | None = None  # the number of merges that give the reported clusters
    rounds: list[Round]
    plane: Plane

    def to_dict(self) -> dict[str, Any]:
        def reported(fields: list[tuple[str, Any]]) -> dict[str, Any]:
            return {name: value for name, value in fields if value is not None and name not in _ONLY_DRAWN}

        return asdict(self, dict_factory=reported)
