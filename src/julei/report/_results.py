"""What an analysis found, as plain Python values."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Literal, TypeVar

from julei._messages import Message, Style, Text, merged, sentences, shareable
from julei.report._steps import Steps

Structure = Literal["separate", "overlapping", "none"]

_YES_BY_NO = {"0": "1", "0.0": "1.0", "no": "yes", "n": "y", "false": "true", "否": "是"}


@dataclass(frozen=True)
class ColumnUse:
    """A column's role, such as number, category, text, excluded or truth, and the reason for it."""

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
    # The rest are None in an analysis that was saved without them.
    counts: list[int] | None = None  # of the cells that have a value
    stds: list[float | None] | None = None  # sample standard deviations, as a spreadsheet's STDEV gives them
    total_shares: list[float] | None = None  # of the column's sum; None too if a value is negative
    noise_count: int = 0
    noise_std: float | None = None


@dataclass(frozen=True)
class CategoryProfile:
    """A column's commonest value in each cluster, and the share of rows that have it. None is missing."""

    modes: list[str | None]
    shares: list[float]
    overall_mode: str | None
    overall_share: float
    noise_mode: str | None = None
    noise_share: float | None = None
    # The cross-table, which an older analysis lacks. One of very many values has only the commonest.
    levels: list[str | None] = field(default_factory=list)
    # The rows or weights, by cluster and then by level.
    counts: list[list[float]] = field(default_factory=list)
    noise_counts: list[float] = field(default_factory=list)

    @property
    def yes(self) -> str | None:
        """The value that means yes, if this is a column of yes and no, of 1 and 0, or of ticks among blanks."""
        known = {level.casefold(): level for level in self.levels if level is not None}
        if len(known) == 1 and None in self.levels and known.keys().isdisjoint(_YES_BY_NO):
            return next(iter(known.values()))
        return next((known[yes] for no, yes in _YES_BY_NO.items() if known.keys() == {no, yes}), None)

    @property
    def yes_shares(self) -> list[float | None]:
        """The share of `yes` among the answers: in each cluster, in the noise and in all rows."""
        groups = [*self.counts, self.noise_counts]
        groups.append(list(map(sum, zip(*groups, strict=True))))
        yes = self.levels.index(self.yes)
        has_no = sum(level is not None for level in self.levels) > 1  # among ticks, a blank is the no
        answers = [sum(counts[:2] if has_no else counts) for counts in groups]
        return [counts[yes] / n if n else None for counts, n in zip(groups, answers, strict=True)]


Profile = NumberProfile | CategoryProfile


@dataclass(frozen=True)
class TextProfile:
    """What each cluster's texts in one column are about."""

    keywords: list[list[str]]  # from the most telling
    shares: list[list[float]]  # of the cluster's rows that have each keyword
    typical: list[list[str]] | None = None  # the texts nearest to its centre, where single rows may be shown


@dataclass(frozen=True)
class Described:
    """A column that wasn't clustered, and how far it differs between the clusters. Noise and gaps aren't counted."""

    profile: Profile
    measure: str  # eta_squared for numbers, cramers_v for categories
    effect_size: float | None  # from 0 to 1; None where there is nothing to compare
    test: str | None  # kruskal_wallis or chi_squared; None for weighted rows
    p_value: float | None  # None where the rows are too few for the test


@dataclass(frozen=True)
class Condition:
    """A number from `minimum` to `maximum`, both included; an ordered level from `lowest` to `highest`; or a
    category that is, or is not, `level`.
    """

    column: str
    minimum: float | None = None
    maximum: float | None = None
    level: str | None = None
    is_negated: bool = False
    lowest: str | None = None
    highest: str | None = None

    @property
    def message(self) -> Message:
        low, high = (
            self.lowest or _threshold_text(self.minimum),
            self.highest or _threshold_text(self.maximum),
        )
        if self.level is not None:
            text = "{column} ≠ {level}" if self.is_negated else "{column} = {level}"
        elif low == high:
            text = "{column} = {low}"
        elif low and high:
            text = "{column} from {low} to {high}"
        else:
            text = "{column} ≥ {low}" if low else "{column} ≤ {high}"
        is_numeral = not any(map(str.isalpha, self.column))  # such as a year, which would read as a value
        column = Message("column", "column {name}", name=self.column) if is_numeral else self.column
        return Message("condition", text, column=column, level=self.level, low=low, high=high)


def _threshold_text(value: float | None) -> str | None:
    """Return all of a threshold's digits. Below 10,000 it may be a year, and so has no comma."""
    return None if value is None else format(value, "z,.15g" if abs(value) >= 10_000 else "z.15g")


@dataclass(frozen=True)
class ClusterRule:
    """Up to three conditions, in the file's units, that together roughly pick out a cluster's rows."""

    conditions: list[Condition]
    accuracy: float  # the share of all rows that it rightly takes or leaves
    recall: float  # the share of the cluster's rows that meet it
    precision: float  # the share of the rows that meet it that are in the cluster

    @property
    def message(self) -> Message:
        text = ["{first}", "{first} and {second}", "{first}, {second} and {third}"][len(self.conditions) - 1]
        parts = zip(("first", "second", "third"), self.conditions, strict=False)
        return Message("rule", text, **{key: condition.message for key, condition in parts})


@dataclass(frozen=True)
class MemberNames:
    """A cluster's rows, by name. A large cluster lists only the first of them."""

    names: list[str]  # from the nearest to the centre outward
    typical: list[str]  # a few that are nearest to the centre
    borderline: list[str]  # a few that are about as near to another cluster, or nearer
    next_clusters: list[int]  # that other cluster, for each of them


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
    inertia_share: float | None = None  # of the rows' variance, the part that is within the clusters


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
    unit: Text
    seed: int
    structure: Structure | None = None  # None where the clusters were given, or claim to be no groups
    n_clusters: int
    other_levels: list[int] = field(default_factory=list)  # their numbers of clusters
    cluster_ids: list[str]
    cluster_names: list[str] | None = None  # the user's
    suggested_names: list[Message] | None = None  # None in an analysis that was saved without them
    sizes: list[int]
    n_noise: int = 0
    weights: list[float] | None = None  # the sum of the rows' weights in each cluster, and last in the noise
    n_left_out: int = 0  # rows with no label or no usable value; nothing below counts them
    columns: dict[str, ColumnUse]
    profile: dict[str, Profile]
    series: list[str] = field(default_factory=list)  # the columns of one measure, such as years
    texts: dict[str, TextProfile] = field(default_factory=dict)
    described: dict[str, Described] = field(default_factory=dict)
    truth_profile: CategoryProfile | None = None  # the cross-table with the known classes
    rules: list[ClusterRule | None] | None = None  # None for a cluster that no short rule picks out
    members: list[MemberNames] | None = None  # only with row names
    noise_members: list[str] | None = None  # the first rows that are noise, likewise
    statistics: Statistics | None = None
    stability: list[float] | None = None  # from 0 to 1: how well each cluster comes back on resampled rows
    internal: dict[str, float]
    omitted: dict[str, Message] = field(default_factory=dict)  # why each other internal index isn't there
    estimated: Estimates | None = None
    external: dict[str, float]
    warnings: list[Message]
    steps: Steps | None = None

    @property
    def totals(self) -> list[float]:
        """What shares are made of: the rows, or their weights, in each cluster, in the noise and in all."""
        totals: list[float] = [*(self.weights or [*self.sizes, self.n_noise])]
        return [*totals, sum(totals)]

    @property
    def shares(self) -> list[float]:
        """The `totals`, each as a share of the last."""
        totals = self.totals
        return [total / (totals[-1] or 1) for total in totals]

    @property
    def names(self) -> list[str]:
        """What to call each cluster: the user's name, or else the suggested one, or else its id."""
        suggested = [name.render("python") for name in self.suggested_names or []]
        return list(self.cluster_names or suggested or self.cluster_ids)

    @property
    def n_used(self) -> int:
        """The number of columns that were clustered."""
        return sum(use.role in ("number", "category", "text", "vector") for use in self.columns.values())

    def without_rows(self) -> "AnalysisSummary":
        """Return the summary without the names and the texts of single rows."""
        texts = {name: replace(each, typical=None) for name, each in self.texts.items()}
        return replace(self, members=None, noise_members=None, texts=texts)

    def to_dict(self, style: Style) -> dict[str, Any]:
        """Return the summary in the types that JSON has. Infinity is a text that `float` reads back."""
        internal = {key: "Infinity" if value == math.inf else value for key, value in self.internal.items()}
        plain = asdict(replace(self, steps=None, warnings=[]))
        for rule, fields in zip(self.rules or [], plain["rules"] or [], strict=True):
            if rule is not None:
                fields["text"] = rule.message.render(style)
        levels = sorted([self.n_clusters, *plain.pop("other_levels")])
        names = (
            None if self.suggested_names is None else [name.render(style) for name in self.suggested_names]
        )
        return plain | {
            "unit": str(self.unit),
            "levels": levels,
            "suggested_names": names,
            "columns": {name: use.to_dict(style) for name, use in self.columns.items()},
            "steps": self.steps and self.steps.to_dict(),
            "internal": internal,
            "omitted": {key: reason.render(style) for key, reason in self.omitted.items()},
            "warnings": sentences(self.warnings, style),
        }


Reported = TypeVar("Reported", bound=Any)


def passed_on(summary: Reported) -> Reported:
    """Return the summary without the private details of its warnings, for a report or a saved model."""
    used = {name for name, use in summary.columns.items() if use.role != "excluded"}
    return replace(summary, warnings=merged(shareable(summary.warnings, used)))
