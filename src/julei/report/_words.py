"""The findings in sentences."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from julei._engine.numerals import format_number, format_share
from julei.report._results import NumberProfile, Summary
from julei.report._text import shorten

if TYPE_CHECKING:
    from julei.plot._profiles import Profiles

_MOST_MARKS = 4
_LEAST_CONTRAST = 0.3  # with the other rows, in standard deviations
_GREAT_CONTRAST = 1.5
_STABLE = 0.75

# The least value at which each sentence holds.
_BY_SILHOUETTE = [
    (0.5, "The clusters lie well apart: most rows are much nearer to their own than to the next."),
    (0.25, "The clusters touch: rows are nearer to their own than to the next, but not by much."),
    (-1, "The clusters overlap or are far from round: rows are hardly nearer to their own than to the next."),
]
_BY_AGREEMENT = [
    (1, "exactly"),
    (0.8, "closely"),
    (0.5, "in large part"),
    (0.2, "in part"),
    (-1, "little, if at all"),
]


class Mark(NamedTuple):
    """One thing that sets a cluster apart: `column` is `finding`, as `figures` show."""

    sign: str  # high, low or level
    column: str
    finding: str
    figures: str


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def describe_fit(method: str, parameters: Mapping[str, Any]) -> str:
    settings = [_setting(name, value) for name, value in parameters.items() if value is not False]
    return f"{method} with {', '.join(settings)}" if settings else method


def _setting(name: str, value: object) -> str:
    shown = "" if value is True else f" {value:g}" if isinstance(value, float) else f" {value}"
    return name.replace("_", "-") + shown


def truth_name(summary: Summary) -> str:
    return next(name for name, use in summary.columns.items() if use.role == "truth")


def headline(summary: Summary) -> str:
    rows = count(summary.n_rows - summary.n_left_out, "row")
    if not summary.n_clusters:
        return f"No cluster in {rows}: all is noise"
    return f"{rows} in {count(summary.n_clusters, 'cluster')}" + ", and noise" * (summary.n_noise > 0)


def verdict(summary: Summary) -> Iterator[str]:
    """Yield what the evidence says of the clusters."""
    if (silhouette := summary.internal.get("silhouette")) is not None:
        yield next(sentence for least, sentence in _BY_SILHOUETTE if silhouette >= least)
    if summary.stability and summary.n_clusters > 1:
        n_weak = sum(stability < _STABLE for stability in summary.stability)
        weak = f"{n_weak:,} of the {summary.n_clusters:,} {'do' if n_weak > 1 else 'does'} not come back reliably"
        yield f"{weak if n_weak else 'Each comes back'} when the rows are resampled."
    if summary.n_noise and summary.n_clusters:
        share = format_share(summary.n_noise / (summary.n_rows - summary.n_left_out))
        yield f"Noise, which is in no cluster, takes {count(summary.n_noise, 'row')} ({share})."
    if (agreement := summary.external.get("adjusted_rand")) is not None and summary.n_clusters > 1:
        degree = next(words for least, words in _BY_AGREEMENT if agreement >= least)
        yield f"They match “{shorten(truth_name(summary))}” {degree}."


def marks(profiles: "Profiles", code: int, share: float) -> list[Mark]:
    """Return the traits in which a cluster, with that share of the rows, differs most from the other rows."""
    contrasts = profiles.contrasts[:, code]
    strengths = [abs(z) if level is None else z for z, level in zip(contrasts, profiles.levels, strict=True)]
    found: dict[str, Mark] = {}
    for trait in sorted(range(len(strengths)), key=lambda trait: -strengths[trait]):
        if strengths[trait] < _LEAST_CONTRAST * (1 - share) or len(found) == _MOST_MARKS:
            break
        column, level = profiles.columns[trait], profiles.levels[trait]
        own, overall = (
            profiles.format(trait, v) for v in (profiles.values[trait, code], profiles.overall[trait])
        )
        if level is None:
            sign = "high" if contrasts[trait] > 0 else "low"
            degree = "very " * int(strengths[trait] >= _GREAT_CONTRAST)
            mark = Mark(sign, column, degree + sign, f"{own} on average, against {overall} overall")
        else:
            degree = (
                "" if (part := profiles.values[trait, code]) == 1 else "mostly " if part > 0.5 else "often "
            )
            mark = Mark(
                "level",
                column,
                f"{degree}“{shorten(level)}”",
                f"in {own} of its rows, against {overall} overall",
            )
        found.setdefault(column, mark)
    return list(found.values())


def whereabouts(summary: Summary, cluster: int) -> list[Mark]:
    """Return the mean of each coordinate, for places on the globe."""
    return [
        Mark("level", name, f"around {format_number(mean, 1)}°", "")
        for name, profile in summary.profile.items()
        if isinstance(profile, NumberProfile) and (mean := profile.means[cluster]) is not None
    ]
