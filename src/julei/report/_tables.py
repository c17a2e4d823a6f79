"""The tables that the terminal and the page share, as rows of text. The first row is the header."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping

from julei._messages import Style, phrase
from julei._messages.numerals import format_count, format_number, format_share, format_skewed
from julei.report._indices import EVIDENCE, INTERNAL
from julei.report._results import AnalysisSummary, Candidate, CategoryProfile, Profile, Search
from julei.report._text import shorten, shorten_apart
from julei.report._words import describe_fit

Rows = list[list[str]]

_OTHER_COUNTS = 3
_OTHER_METHODS = 2


def profile_rows(summary: AnalysisSummary, shown: list[int], names: Iterable[str]) -> Rows:
    """Return those columns' profiles: a cell for each shown cluster, for any noise and for all rows."""
    n_rows, groups = summary.n_rows - summary.n_left_out, _groups(summary, shown)
    sizes, shares = [*summary.sizes, summary.n_noise, n_rows], summary.shares
    return [
        _header(summary, groups),
        [phrase("rows"), *(f"{sizes[group]:,} ({format_share(shares[group])})" for group in groups)],
        *(row for name in names for row in _column_rows(name, summary.profile[name], groups)),
    ]


def brief_rows(summary: AnalysisSummary, shown: list[int], profiles: Mapping[str, Profile]) -> Rows:
    """Return one row for each profile. A skewed column has its medians."""
    groups, names = _groups(summary, shown), shorten_apart(list(profiles))
    rows = (_column_rows(name, each, groups)[0] for name, each in zip(names, profiles.values(), strict=True))
    return [_header(summary, groups), *rows]


def cross_rows(summary: AnalysisSummary, shown: list[int], profile: CategoryProfile) -> Rows:
    """Return how many rows of each group have each value."""
    groups, rows = _groups(summary, shown), []
    for name, *counts in zip(
        shorten_apart(profile.levels), *profile.counts, profile.noise_counts, strict=True
    ):
        counts.append(sum(counts))
        rows.append([name, *(format_count(counts[group]) for group in groups)])
    return [_header(summary, groups), *rows]


def _groups(summary: AnalysisSummary, shown: list[int]) -> list[int]:
    """Return the shown clusters, then k for any noise, and k + 1 for all rows."""
    return [*shown, *[summary.n_clusters] * (summary.n_noise > 0), summary.n_clusters + 1]


def _header(summary: AnalysisSummary, groups: list[int]) -> list[str]:
    ids = [*summary.cluster_ids, phrase("noise"), phrase("all")]
    return [phrase("cluster"), *shorten_apart([ids[group] for group in groups])]


def _column_rows(name: str, profile: Profile, groups: list[int]) -> Rows:
    if isinstance(profile, CategoryProfile) and profile.yes is not None:
        chosen = map(profile.yes_shares.__getitem__, groups)
        title = phrase("{column} = {level}", column=name, level=shorten(profile.yes))
        return [[title, *(phrase("missing") if share is None else format_share(share) for share in chosen)]]
    if isinstance(profile, CategoryProfile):
        modes = [*profile.modes, profile.noise_mode, profile.overall_mode]
        shares = [*profile.shares, profile.noise_share, profile.overall_share]
        values = shorten_apart([modes[group] for group in groups])
        percentages = [format_share(shares[group] or 0) for group in groups]
        return [[name, *map("{} {:>4}".format, values, percentages)]]

    def cells(numbers: list[float | None], write: Callable[[float, float], str]) -> list[str]:
        chosen = (numbers[group] for group in groups)
        return [
            phrase("missing") if number is None else write(number, profile.overall_std) for number in chosen
        ]

    means = [*profile.means, profile.noise_mean, profile.overall_mean]
    if not profile.is_skewed or profile.medians is None:
        return [[name, *cells(means, format_number)]]
    medians = [*profile.medians, profile.noise_median, profile.overall_median]
    return [
        [phrase("{column} (median)", column=name), *cells(medians, format_skewed)],
        [phrase("{column} (mean)", column=name), *cells(means, format_skewed)],
    ]


def statistics_rows(summary: AnalysisSummary, shown: list[int]) -> Rows:
    if (statistics := summary.statistics) is None:
        return []
    spread = min(filter(None, (statistics.diameters[cluster] for cluster in shown)), default=0.0)
    titles = map(phrase, ["cluster", "rows", "diameter", "average distance", "silhouette"])
    rows = [[*titles, *[phrase("stability")] * bool(summary.stability), phrase("most central row")]]
    names = shorten_apart([summary.cluster_ids[cluster] for cluster in shown])
    for name, cluster in zip(names, shown, strict=True):
        silhouette, medoid = statistics.silhouettes[cluster], statistics.medoid_rows[cluster]
        widths = statistics.diameters[cluster], statistics.average_distances[cluster]
        cells = ["-" if width is None else format_number(width, spread) for width in widths]
        cells.append("-" if silhouette is None else score_text(silhouette))
        if summary.stability:
            cells.append(f"{summary.stability[cluster]:.2f}")
        rows.append([name, f"{summary.sizes[cluster]:,}", *cells, "-" if medoid is None else f"{medoid:,}"])
    return rows


def search_rows(search: Search) -> Rows:
    """Return the choice and its runners-up."""
    listed = [search.candidates[0], *_runners_up(search)]
    keys = list(dict.fromkeys(key for candidate in listed for key in candidate.evidence))
    rows = [
        ["", *map(phrase, ["method", "clusters", "score"]), *(phrase(key.replace("_", " ")) for key in keys)]
    ]
    for index, candidate in enumerate(listed):
        settings = {name: value for name, value in candidate.parameters.items() if name not in ("seed", "k")}
        evidence = (score_text(candidate.evidence[key]) if key in candidate.evidence else "-" for key in keys)
        fit, k = describe_fit(candidate.method, settings), f"{candidate.n_clusters:,}"
        rows.append(
            [phrase("runner-up" if index else "chosen"), fit, k, score_text(candidate.score), *evidence]
        )
    return rows


def search_note(search: Search) -> str:
    """Return what the columns of evidence mean. A score without such evidence is explained by its rule."""
    shown = [key for key in search.candidates[0].evidence if key in EVIDENCE]
    notes = (
        phrase("{name} is {meaning}.", name=phrase(key).capitalize(), meaning=phrase(EVIDENCE[key]))
        for key in shown
    )
    return " ".join(notes) or phrase(search.rule)


def _runners_up(search: Search) -> list[Candidate]:
    """Return the best candidates at a few other numbers of clusters, and of a few other methods."""
    by_count: dict[int, int] = {}
    by_method: dict[str, int] = {}
    for index, candidate in enumerate(search.candidates):
        by_count.setdefault(candidate.n_clusters, index)
        by_method.setdefault(candidate.method, index)
    counts = [*by_count.values()][1 : 1 + _OTHER_COUNTS]
    methods = [*by_method.values()][1 : 1 + _OTHER_METHODS + _OTHER_COUNTS - len(counts)]
    return [search.candidates[index] for index in sorted({*counts, *methods})]


def score_text(score: float) -> str:
    return phrase("infinite") if score == math.inf else f"{score:z,.3f}"


def internal_notes(summary: AnalysisSummary, style: Style) -> Iterator[str]:
    omitted = {key: reason.render(style) for key, reason in summary.omitted.items()}
    for reason in dict.fromkeys(omitted.values()):
        names = [phrase(INTERNAL[key].name) for key, why in omitted.items() if why == reason]
        yield (
            phrase("Left out: {names}. {reason}", names="; ".join(names), reason=reason)
            if summary.internal
            else reason
        )
    if summary.estimated and summary.estimated.is_sample_alone:
        text = (
            "From a sample of {n} rows: the columns' roles and scales, any medians, the "
            "cluster statistics, the internal indices, and a report's cards and figures. From all rows: the clusters, "
            "their sizes, the table's means and commonest values, and any agreement with known classes."
        )
        yield phrase(text, n=summary.estimated.sample_size)
    elif summary.estimated:
        text = (
            "Estimates measure a sample of {n} rows against all rows; --exact or exact=True takes every pair."
        )
        yield phrase(text, n=summary.estimated.sample_size)
