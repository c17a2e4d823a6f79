"""What the page says of each cluster: its name, what sets it apart, its rule and its members."""

from bisect import bisect
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from julei._catalog import METRICS
from julei._messages import phrase
from julei._messages.numerals import format_number, format_share
from julei.report._figures import Figures
from julei.report._results import (
    AnalysisSummary,
    CategoryProfile,
    ClusterRule,
    MemberNames,
    NumberProfile,
)
from julei.report._text import shorten
from julei.report._words import truth_name

if TYPE_CHECKING:
    from julei.plot._profiles import Profiles

_MAX_HIGHLIGHTS = 4
_MAX_COLUMN, _MAX_LEVEL = 120, 60  # characters
_MIN_CONTRAST = 0.3  # with the other rows, in standard deviations
_DEGREES = 0.5, 1.5  # of the contrast with all rows
_FINDINGS = {
    "high": ["{column} is a little high", "{column} is high", "{column} is very high"],
    "low": ["{column} is a little low", "{column} is low", "{column} is very low"],
}


class Highlight(NamedTuple):
    """One thing that sets a cluster apart: a finding on a column, and the figures that show it."""

    sign: str  # high, low or level
    column: str
    finding: str
    figures: str


class Said(NamedTuple):
    """What a cluster's texts in one column say."""

    column: str
    keywords: list[tuple[str, float]]  # each with the share of rows that have it
    typical: list[str]


class Card(NamedTuple):
    label: int  # in the figures
    id: str
    name: str  # the user's or the suggested one; empty where there is only the id
    size: int
    share: float
    highlights: list[Highlight]
    truth: str  # its commonest class, if the classes are known
    rule: ClusterRule | None
    members: MemberNames | None
    texts: list[Said]


def make_cards(summary: AnalysisSummary, figures: Figures) -> list[Card]:
    cards, names = [], summary.names
    for label, cluster in enumerate(figures.named):
        size, own_id = summary.sizes[cluster], summary.cluster_ids[cluster]
        share = summary.shares[cluster]
        if METRICS[summary.metric].is_geographic:
            highlights = _mean_location(summary, cluster)
        else:
            highlights = _highlights(summary, figures.profiles, label, share) if figures.profiles else []
        truth = _commonest_class(summary, figures.truth, label) if figures.truth else ""
        rule = summary.rules[cluster] if summary.rules else None
        members = summary.members[cluster] if summary.members else None
        name = "" if names[cluster] == own_id else names[cluster]
        texts = [
            Said(
                column,
                [*zip(each.keywords[cluster], each.shares[cluster], strict=False)],
                each.typical[cluster] if each.typical else [],
            )
            for column, each in summary.texts.items()
        ]
        cards.append(Card(label, own_id, name, size, share, highlights, truth, rule, members, texts))
    return cards


def as_shown(summary: AnalysisSummary, figures: Figures) -> Figures:
    """Return the figures as they are drawn, with any names that the user has given since they were measured."""
    figures = _as_summarized(summary, figures)
    if (found := figures.profiles) and summary.series:
        positions = {name: position for position, name in enumerate(summary.profile)}
        order = sorted(range(len(found.drawn)), key=lambda at: positions[found.columns[found.drawn[at]]])
        figures = replace(figures, profiles=replace(found, drawn=found.drawn[order]))
    return figures.with_cluster_names(summary.cluster_names) if summary.cluster_names else figures


def _as_summarized(summary: AnalysisSummary, figures: Figures) -> Figures:
    """Return the figures with the summary's means, so that both round alike, and with yes and no as a share of yes."""
    if (found := figures.profiles) is None:
        return figures
    levels, values, overall, contrasts = (
        [*found.levels],
        found.values.copy(),
        found.overall.copy(),
        found.contrasts.copy(),
    )
    for feature, column in enumerate(found.columns):
        own = summary.profile.get(column)
        if levels[feature] is None and not found.is_median[feature] and isinstance(own, NumberProfile):
            values[feature], overall[feature] = (
                [own.means[cluster] for cluster in figures.named],
                own.overall_mean,
            )
        elif levels[feature] and (profile := _yes_and_no(summary, column)):
            shares = profile.yes_shares
            levels[feature], overall[feature] = profile.yes, shares[-1]
            values[feature] = [shares[cluster] or 0 for cluster in figures.named]
            contrasts[feature] = (values[feature] - overall[feature]) / found.spreads[feature]
    keys = [(found.columns[feature], levels[feature]) for feature in found.drawn]
    drawn = found.drawn[[keys.index(key) for key in dict.fromkeys(keys)]]
    found = replace(found, levels=levels, values=values, overall=overall, contrasts=contrasts, drawn=drawn)
    return replace(figures, profiles=found)


def _yes_and_no(summary: AnalysisSummary, column: str) -> CategoryProfile | None:
    profile = summary.profile.get(column)
    return profile if isinstance(profile, CategoryProfile) and profile.yes is not None else None


def _highlights(summary: AnalysisSummary, profiles: "Profiles", label: int, share: float) -> list[Highlight]:
    """Return the features in which a cluster, with that share of the rows, differs most from the other rows.

    Of a category, only a value that is common in the cluster counts. A yes counts also where it is rare.
    """
    strengths = [
        abs(contrast) if level is None or (level and _yes_and_no(summary, column)) else contrast
        for contrast, level, column in zip(
            profiles.contrasts[:, label], profiles.levels, profiles.columns, strict=True
        )
    ]
    found: dict[str, Highlight] = {}
    for feature in sorted(range(len(strengths)), key=lambda feature: -strengths[feature]):
        if strengths[feature] < _MIN_CONTRAST * (1 - share) or len(found) == _MAX_HIGHLIGHTS:
            break
        column = profiles.columns[feature]
        is_number = isinstance(summary.profile.get(column), NumberProfile)
        found.setdefault(column, _highlight(profiles, feature, label, is_number=is_number))
    return list(found.values())


def _highlight(profiles: "Profiles", feature: int, label: int, *, is_number: bool) -> Highlight:
    column, level = shorten(profiles.columns[feature], _MAX_COLUMN), profiles.levels[feature]
    own, overall = (
        profiles.format(feature, each)
        for each in (profiles.values[feature, label], profiles.overall[feature])
    )
    contrast, facts = profiles.contrasts[feature, label], {"column": column, "own": own, "overall": overall}
    if level is None:
        sign, degree = "high" if contrast > 0 else "low", bisect(_DEGREES, abs(contrast))
        finding = phrase(_FINDINGS[sign][degree], **facts)
        if profiles.is_median[feature]:
            figures = phrase("median {own}, against {overall} overall", **facts)
        else:
            figures = phrase("mean {own}, against {overall} overall", **facts)
        return Highlight(sign, column, finding, figures)
    if not level:
        finding = phrase("{column} is missing in {own} of the rows", **facts)
    elif not is_number:
        finding = phrase(
            "{column} is “{level}” in {own} of the rows", level=shorten(level, _MAX_LEVEL), **facts
        )
    elif (value := level.removeprefix("not ")) == level:
        finding = phrase("{column} is {value} in {own} of the rows", value=value, **facts)
    else:
        finding = phrase("{column} is not {value} in {own} of the rows", value=value, **facts)
    return Highlight(
        "level" if contrast > 0 else "low", column, finding, phrase("against {overall} overall", **facts)
    )


def _commonest_class(summary: AnalysisSummary, truth: CategoryProfile, label: int) -> str:
    facts = {"column": shorten(truth_name(summary)), "own": format_share(truth.shares[label])}
    if (mode := truth.modes[label]) is None:
        return phrase("{column} is missing in {own} of the rows", **facts)
    return phrase("{column} is “{level}” in {own} of the rows", level=shorten(mode, _MAX_LEVEL), **facts)


def _mean_location(summary: AnalysisSummary, cluster: int) -> list[Highlight]:
    """Return the mean of each coordinate, for locations on the globe."""
    found = []
    for name, profile in summary.profile.items():
        if isinstance(profile, NumberProfile) and (mean := profile.means[cluster]) is not None:
            column, degrees = shorten(name, _MAX_COLUMN), format_number(mean, min(profile.overall_std, 1))
            found.append(
                Highlight(
                    "level",
                    column,
                    phrase("{column} is around {degrees}°", column=column, degrees=degrees),
                    "",
                )
            )
    return found
