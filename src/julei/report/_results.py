"""What an analysis found, as plain Python values."""

from dataclasses import asdict, dataclass
from typing import Any


@dataclass(frozen=True)
class ColumnUse:
    """A column's role (number, category, excluded or truth) and the reason for it."""

    role: str
    reason: str


@dataclass(frozen=True)
class NumberProfile:
    """A column's mean in each cluster, in its own units. None where a cluster has only missing values."""

    means: list[float | None]
    overall_mean: float
    overall_std: float


@dataclass(frozen=True)
class CategoryProfile:
    """A column's commonest value in each cluster, and the share of rows that have it. None is missing."""

    modes: list[str | None]
    shares: list[float]
    overall_mode: str | None
    overall_share: float


Profile = NumberProfile | CategoryProfile


@dataclass(frozen=True)
class Summary:
    """Everything that is reported. Lists run over the clusters, and dictionaries over columns or indices."""

    n_rows: int
    method: str
    seed: int
    n_clusters: int
    sizes: list[int]
    n_noise: int
    columns: dict[str, ColumnUse]
    profile: dict[str, Profile]
    internal: dict[str, float]
    external: dict[str, float]
    warnings: list[str]

    def to_dict(self) -> dict[str, Any]:
        """Return the summary in the types that JSON has."""
        return asdict(self)
