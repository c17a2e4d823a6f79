"""Put the results of an analysis into sentences."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from julei._catalog import METHODS, METRICS
from julei._messages.numerals import format_number, format_share
from julei.report._results import AnalysisSummary, CategoryProfile, NumberProfile
from julei.report._text import shorten

if TYPE_CHECKING:
    from julei.plot._profiles import Profiles

_MAX_HIGHLIGHTS = 4
_MAX_QUOTE = 60
_MIN_CONTRAST = 0.3  # with the other rows, in standard deviations
_GREAT_CONTRAST = 1.5
STABLE = 0.75

_BY_STRUCTURE = {
    "separate": "The clusters are separate groups: the rows thin out between them.",
    "overlapping": "The rows form groups that overlap, so some rows lie between two clusters.",
    "none": "The rows form one cloud with no natural groups. The segments divide it into rows that are alike.",
}
# The minimum value at which each sentence holds.
_BY_SILHOUETTE = [
    (0.7, "The clusters lie well apart: most rows are much nearer to their own than to the next."),
    (0.5, "The clusters are distinct: most rows are clearly nearer to their own than to the next."),
    (
        0.25,
        "The clusters are moderately distinct: rows are nearer to their own than to the next, but not by much.",
    ),
    (-1, "The clusters are diffuse or far from round: rows are hardly nearer to their own than to the next."),
]
_BY_AGREEMENT = [
    (1, "exactly"),
    (0.8, "closely"),
    (0.5, "in large part"),
    (0.2, "in part"),
    (-1, "little, if at all"),
]


class Highlight(NamedTuple):
    """One thing that sets a cluster apart: `column` is `finding`, as `figures` show."""

    sign: str  # high, low or level
    column: str
    finding: str
    figures: str


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _quoted(text: str) -> str:
    return f"“{shorten(text, _MAX_QUOTE)}”"


def describe_fit(method: str, parameters: Mapping[str, Any]) -> str:
    settings = [_setting(name, value) for name, value in parameters.items() if value is not False]
    return f"{method} with {', '.join(settings)}" if settings else method


def _setting(name: str, value: object) -> str:
    shown = "" if value is True else f" {value:g}" if isinstance(value, float) else f" {value}"
    return name.replace("_", "-") + shown


def provenance(summary: AnalysisSummary) -> str:
    """Return where the clusters come from, and how they are measured."""
    n_used, n_columns = len(summary.profile), len(summary.columns)
    columns = f"{n_used:,} of the table's " * (n_used < n_columns) + count(n_columns, "column")
    measured = f"on {columns}, under the {METRICS[summary.metric].title} distance"
    if summary.method is None:
        return f"The clusters are those of the column {_quoted(summary.labels or '')}, measured {measured}."
    settings = {name: value for name, value in summary.parameters.items() if name != "seed"}
    fit = describe_fit(METHODS[summary.method].title, settings)
    n_tried = len(summary.search.candidates) if summary.search else 1
    return f"Found by {fit}, {f'the best of {n_tried:,} candidates, ' * (n_tried > 1)}{measured}."


def truth_name(summary: AnalysisSummary) -> str:
    return next(name for name, use in summary.columns.items() if use.role == "truth")


def headline(summary: AnalysisSummary) -> str:
    rows = count(summary.n_rows - summary.n_left_out, "row")
    if not summary.n_clusters:
        return f"No cluster in {rows}: all is noise"
    if summary.n_clusters > 1 and summary.structure == "none":
        return f"{rows} in {count(summary.n_clusters, 'segment')} of one cloud"
    return f"{rows} in {count(summary.n_clusters, 'cluster')}" + ", and noise" * (summary.n_noise > 0)


def distinctness(summary: AnalysisSummary) -> Iterator[str]:
    """Yield how distinct two clusters or more are. Without a verdict, the silhouette tells."""
    silhouette = summary.internal.get("silhouette")
    if summary.structure is not None:
        yield _BY_STRUCTURE[summary.structure]
    elif silhouette is not None:
        yield next(sentence for minimum, sentence in _BY_SILHOUETTE if silhouette >= minimum)


def verdict(summary: AnalysisSummary) -> Iterator[str]:
    """Yield what the evidence says of the clusters."""
    if not summary.n_clusters:
        none_found = "No group of rows is dense or large enough to be a cluster."
        yield none_found if summary.method else "No row has a cluster."
    elif summary.n_clusters == 1:
        yield f"The rows{' that are not noise' * (summary.n_noise > 0)} form a single group."
    else:
        yield from distinctness(summary)
    if summary.stability:
        n_weak = sum(stability < STABLE for stability in summary.stability)
        weak = f"Of the {summary.n_clusters:,}, {n_weak:,} {'do' if n_weak > 1 else 'does'} not come back reliably"
        yield f"{weak if n_weak else 'Each comes back'} when the rows are resampled."
    if (agreement := summary.external.get("adjusted_rand")) is not None and summary.n_clusters > 1:
        degree = next(words for minimum, words in _BY_AGREEMENT if agreement >= minimum)
        yield f"They match {_quoted(truth_name(summary))} {degree}."
    if summary.n_noise and summary.n_clusters:
        share = format_share(summary.n_noise / (summary.n_rows - summary.n_left_out))
        yield f"Of the rows, {summary.n_noise:,} ({share}) {'are' if summary.n_noise > 1 else 'is'} in no cluster."


def highlights(profiles: "Profiles", label: int, share: float) -> list[Highlight]:
    """Return the features in which a cluster, with that share of the rows, differs most from the other rows."""
    contrasts = profiles.contrasts[:, label]
    strengths = [abs(z) if level is None else z for z, level in zip(contrasts, profiles.levels, strict=True)]
    found: dict[str, Highlight] = {}
    for feature in sorted(range(len(strengths)), key=lambda feature: -strengths[feature]):
        if strengths[feature] < _MIN_CONTRAST * (1 - share) or len(found) == _MAX_HIGHLIGHTS:
            break
        found.setdefault(profiles.columns[feature], _highlight(profiles, feature, label))
    return list(found.values())


def _highlight(profiles: "Profiles", feature: int, label: int) -> Highlight:
    column, level, value = (
        profiles.columns[feature],
        profiles.levels[feature],
        profiles.values[feature, label],
    )
    own, overall = profiles.format(feature, value), profiles.format(feature, profiles.overall[feature])
    if level is None:
        contrast = profiles.contrasts[feature, label]
        sign = "high" if contrast > 0 else "low"
        degree = "very " if abs(contrast) >= _GREAT_CONTRAST else ""
        kind = "median" if profiles.is_median[feature] else "mean"
        return Highlight(sign, column, degree + sign, f"{kind} {own}, against {overall} overall")
    degree = "always" if value == 1 else "mostly" if value > 0.5 else "often"
    shown = _quoted(level) if level else "missing"
    return Highlight("level", column, f"{degree} {shown}", f"{own} of rows, against {overall} overall")


def commonest_class(summary: AnalysisSummary, truth: CategoryProfile, label: int) -> str:
    shown = "missing" if (mode := truth.modes[label]) is None else _quoted(mode)
    return f"{shorten(truth_name(summary))}: {format_share(truth.shares[label])} {shown}"


def mean_location(summary: AnalysisSummary, cluster: int) -> list[Highlight]:
    """Return the mean of each coordinate, for locations on the globe."""
    return [
        Highlight("level", name, f"around {format_number(mean, min(profile.overall_std, 1))}°", "")
        for name, profile in summary.profile.items()
        if isinstance(profile, NumberProfile) and (mean := profile.means[cluster]) is not None
    ]
