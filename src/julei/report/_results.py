"""What an analysis found, as plain Python values."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeVar

from julei._messages import Message, Style, merged, sentences, shareable

Structure = Literal["separate", "overlapping", "none"]


@dataclass(frozen=True)
class ColumnUse:
    """A column's role (number, category, excluded or truth) and the reason for it."""

    role: str
    reason: Message

    def to_dict(self, style: Style) -> dict[str, str]:
        return {"role": self.role, "reason": self.reason.render(style)}


@dataclass(frozen=True)
class NumberProfile:
    """A column's mean and median in each cluster, in its own units. None where a cluster has only missing values."""

    means: list[float | None]
    overall_mean: float
    overall_std: float
    noise_mean: float | None = None
    medians: list[float | None] | None = None  # None in an analysis that was saved without them
    overall_median: float | None = None
    noise_median: float | None = None
    is_skewed: bool = False  # so that the medians describe it better


@dataclass(frozen=True)
class CategoryProfile:
    """A column's commonest value in each cluster, and the share of rows that have it. None is missing."""

    modes: list[str | None]
    shares: list[float]
    overall_mode: str | None
    overall_share: float
    noise_mode: str | None = None
    noise_share: float | None = None


Profile = NumberProfile | CategoryProfile


@dataclass(frozen=True)
class Statistics:
    """How wide each cluster is, in the summary's unit, and the data row (from 1) that is its medoid."""

    # None where a sample has no row of the cluster, or there is no such index.
    medoid_rows: list[int | None]
    diameters: list[float | None]
    average_distances: list[float | None]
    silhouettes: list[float | None]


@dataclass(frozen=True)
class Estimates:
    """Which indices and statistics are estimated from a sample of rows, each measured against all rows."""

    sample_size: int
    keys: list[str]

    @property
    def is_sample_alone(self) -> bool:
        """Whether only the sample was available, so that even the columns' roles come from the sample."""
        return "columns" in self.keys


@dataclass(frozen=True)
class Candidate:
    """A clustering that the search tried. Its score is computed from the evidence. Higher is better in both."""

    method: str
    parameters: dict[str, Any]
    n_clusters: int
    score: float
    evidence: dict[str, float]


@dataclass(frozen=True)
class Search:
    """How the method or the number of clusters was chosen."""

    candidates: list[Candidate]  # the chosen one first, and then by falling score
    sample_size: int  # the rows that they were fitted on
    rule: str  # how the score is made, in a sentence


@dataclass(frozen=True, kw_only=True)
class AnalysisSummary:
    """Everything that is reported. Lists run over the clusters, and dictionaries over columns or indices."""

    n_rows: int
    method: str | None  # None for clusters that were read from the column `labels`
    labels: str | None = None
    parameters: dict[str, Any] = field(default_factory=dict)
    search: Search | None = None  # None where the user gave both the method and its settings
    metric: str
    unit: str
    seed: int
    structure: Structure | None = None  # None where the clusters were given, or claim to be no groups
    n_clusters: int
    cluster_ids: list[str]
    sizes: list[int]
    n_noise: int = 0
    n_left_out: int = 0  # rows with no label or no usable value; nothing below counts them
    columns: dict[str, ColumnUse]
    profile: dict[str, Profile]
    statistics: Statistics | None = None
    stability: list[float] | None = None  # from 0 to 1: how well each cluster comes back on resampled rows
    internal: dict[str, float]
    omitted: dict[str, Message] = field(default_factory=dict)  # why each other internal index isn't there
    estimated: Estimates | None = None
    external: dict[str, float]
    warnings: list[Message]

    def to_dict(self, style: Style) -> dict[str, Any]:
        """Return the summary in the types that JSON has. Infinity is a text that `float` reads back."""
        internal = {key: "Infinity" if value == math.inf else value for key, value in self.internal.items()}
        plain = asdict(replace(self, warnings=[]))
        return plain | {
            "columns": {name: use.to_dict(style) for name, use in self.columns.items()},
            "internal": internal,
            "omitted": {key: reason.render(style) for key, reason in self.omitted.items()},
            "warnings": sentences(self.warnings, style),
        }


Reported = TypeVar("Reported", bound=Any)


def passed_on(summary: Reported) -> Reported:
    """Return the summary without the private details of its warnings, for a report or a saved model."""
    used = {name for name, use in summary.columns.items() if use.role != "excluded"}
    return replace(summary, warnings=merged(shareable(summary.warnings, used)))
