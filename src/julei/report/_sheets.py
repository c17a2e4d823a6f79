"""The summary as the sheets of a workbook. Numbers stay numbers, with all their digits."""

import math
from collections.abc import Iterator, Sequence

from julei._messages import Style, phrase, sentences
from julei.report import _words
from julei.report._indices import EXTERNAL, INTERNAL
from julei.report._results import AnalysisSummary, CategoryProfile, NumberProfile, Profile, passed_on
from julei.report._text import listing, shorten
from julei.tables.read._xlsx import Cell, Formatted, Worksheet

_MAX_SIDE_BY_SIDE = 1000  # clusters
_MAX_TEXT = 10_000  # characters of a cell that julei words
_MEASURES = {"eta_squared": "eta squared", "cramers_v": "Cramér's V"}
_TESTS = {"kruskal_wallis": "Kruskal-Wallis", "chi_squared": "chi-squared"}

Row = Sequence[Cell]


def summary_sheets(summary: AnalysisSummary, command: str, style: Style) -> list[Worksheet]:
    summary = passed_on(summary)
    sheets = [
        Worksheet(phrase("Clusters"), _cluster_rows(summary), 2),
        Worksheet(phrase("Profiles"), _profile_rows(summary), 2),
        *[Worksheet(phrase("Differences"), _difference_rows(summary), 1)] * bool(summary.described),
        Worksheet(phrase("Settings"), _setting_rows(summary, command, style)),
    ]
    return [sheet._replace(rows=map(_cut, sheet.rows)) for sheet in sheets]


def _cut(row: Row) -> Row:
    return [shorten(cell, _MAX_TEXT) if isinstance(cell, str) else cell for cell in row]


def _share(share: float | None) -> Cell:
    return None if share is None else Formatted(share, "0.0%")


def _score(score: float | None) -> Cell:
    return None if score is None else Formatted(score, "0.000")


def _cluster_rows(summary: AnalysisSummary) -> Iterator[Row]:
    k, shares, weights = summary.n_clusters, summary.shares, summary.weights or []
    columns: dict[str, Row] = {
        phrase("cluster"): range(k),
        phrase("name"): summary.names,
        phrase("rows"): summary.sizes,
        **({phrase("weight"): weights[:k]} if weights else {}),
        phrase("share" if weights else "share of rows"): list(map(_share, shares[:k])),
    }
    if rules := summary.rules:
        columns |= {
            phrase("rule"): [rule.message.render("python") if rule else None for rule in rules],
            phrase("share of the cluster that the rule fits"): [
                _share(rule.recall) if rule else None for rule in rules
            ],
            phrase("share of the fitting rows in the cluster"): [
                _share(rule.precision) if rule else None for rule in rules
            ],
            phrase("share of all rows that it gets right"): [
                _share(rule.accuracy) if rule else None for rule in rules
            ],
        }
    for name, profile in summary.texts.items():
        columns[phrase("keywords in {name}", name=name)] = [
            _words.keyword_list(profile, each) for each in range(k)
        ]
        if profile.typical:
            columns[phrase("typical {name}", name=name)] = [" | ".join(each) for each in profile.typical]
    if summary.members:
        columns[phrase("typical rows")] = [listing(each.typical) for each in summary.members]
        columns[phrase("borderline rows")] = [listing(each.borderline) for each in summary.members]
    if summary.stability:
        columns[phrase("stability")] = list(map(_score, summary.stability))
    if summary.statistics:
        columns[phrase("silhouette")] = list(map(_score, summary.statistics.silhouettes))
    yield list(columns)
    yield from zip(*columns.values(), strict=True)
    if summary.n_noise:
        yield [-1, phrase("noise"), summary.n_noise, *weights[k:], _share(shares[k])]


def _profile_rows(summary: AnalysisSummary) -> Iterator[Row]:
    """Yield a row for each statistic of each column, with a cell for each cluster, any noise and all rows."""
    k, n_rows = summary.n_clusters, summary.n_rows - summary.n_left_out
    groups = [*range(min(k, _MAX_SIDE_BY_SIDE)), *[k] * (summary.n_noise > 0), k + 1]
    titles = [
        f"{id}: {name}" if id != name else id
        for id, name in zip(summary.cluster_ids, summary.names, strict=True)
    ]
    titles += [phrase("noise"), phrase("all")]
    sizes = [*summary.sizes, summary.n_noise, n_rows]
    yield [phrase("column"), phrase("statistic"), *(titles[group] for group in groups)]
    yield [None, phrase("rows"), *(sizes[group] for group in groups)]
    totals = summary.totals
    if summary.weights:
        yield [None, phrase("weight"), *(totals[group] for group in groups)]
    profiles: dict[str, Profile] = {name: each.profile for name, each in summary.described.items()}
    if summary.truth_profile:
        profiles[_words.truth_name(summary)] = summary.truth_profile
    for name, profile in (profiles | summary.profile).items():
        rows = (
            _number_rows(profile) if isinstance(profile, NumberProfile) else _category_rows(profile, totals)
        )
        for statistic, cells in rows:
            yield [name, statistic, *(cells[group] for group in groups)]


def _number_rows(profile: NumberProfile) -> Iterator[tuple[str, Row]]:
    decimals = 2 - math.floor(math.log10(profile.overall_std or 1))
    code = "0.00E+00" if not -12 < decimals < 9 else "#,##0" if decimals < 1 else "0." + "0" * decimals

    def amounts(*values: float | None) -> Row:
        return [None if value is None else Formatted(value, code) for value in values]

    n = sum(profile.counts or []) + profile.noise_count
    if profile.counts is not None:
        yield phrase("count"), [*profile.counts, profile.noise_count, n]
    yield phrase("mean"), amounts(*profile.means, profile.noise_mean, profile.overall_mean)
    if profile.medians is not None:
        yield phrase("median"), amounts(*profile.medians, profile.noise_median, profile.overall_median)
    if profile.stds is not None:
        overall = profile.overall_std * math.sqrt(n / (n - 1)) if n > 1 else None
        yield phrase("standard deviation"), amounts(*profile.stds, profile.noise_std, overall)
    if (shares := profile.total_shares) is not None:
        yield phrase("share of the total"), list(map(_share, [*shares, max(1 - sum(shares), 0), 1]))


def _category_rows(profile: CategoryProfile, sizes: list[float]) -> Iterator[tuple[str, Row]]:
    if not profile.levels:  # as in an analysis that was saved without them
        yield phrase("commonest value"), [*profile.modes, profile.noise_mode, profile.overall_mode]
        shares = [*profile.shares, profile.noise_share, profile.overall_share]
        yield phrase("its share of rows"), list(map(_share, shares))
        return
    names = [phrase("missing") if level is None else level for level in profile.levels]
    table = [[*counts, sum(counts)] for counts in zip(*profile.counts, profile.noise_counts, strict=True)]
    for name, counts in zip(names, table, strict=True):
        yield phrase("rows with {value}", value=name), counts
    for name, counts in zip(names, table, strict=True):
        cells = [_share(count / size) if size else None for count, size in zip(counts, sizes, strict=True)]
        yield phrase("share with {value}", value=name), cells


def _difference_rows(summary: AnalysisSummary) -> Iterator[Row]:
    yield list(map(phrase, ["column", "effect size", "measure", "p-value", "test", "in words"]))
    for name, each in summary.described.items():
        p_value = None if each.p_value is None else Formatted(each.p_value, '[<0.001]"<0.001";0.000')
        measure, test = phrase(_MEASURES[each.measure]), each.test and phrase(_TESTS[each.test])
        yield [name, _score(each.effect_size), measure, p_value, test, _words.difference_sentence(name, each)]


def _setting_rows(summary: AnalysisSummary, command: str, style: Style) -> Iterator[Row]:
    yield list(map(phrase, ["setting", "value", "meaning"]))
    yield [phrase("result"), _words.headline(summary), " ".join(_words.verdict(summary))]
    yield [phrase("method"), summary.method, _words.provenance(summary)]
    yield from ([name, str(value)] for name, value in ({"seed": summary.seed} | summary.parameters).items())
    yield [phrase("distance"), summary.metric, str(summary.unit)]
    yield [phrase("to repeat this"), command]
    yield from ([phrase("warning"), None, warning] for warning in sentences(summary.warnings, style))
    yield from ([phrase("note"), None, note.render(style)] for note in _words.sampling_notes(summary))
    if summary.n_clusters > _MAX_SIDE_BY_SIDE:
        yield [
            phrase("note"),
            None,
            phrase("The profiles have the {n} largest clusters.", n=_MAX_SIDE_BY_SIDE),
        ]
    yield []
    for key, score in (summary.internal | summary.external).items():
        index = INTERNAL.get(key) or EXTERNAL[key]
        yield [phrase(index.name), _score(score), phrase(index.meaning)]
    if summary.stability:
        yield [
            phrase("stability"),
            None,
            phrase("How well a cluster comes back on resampled rows. From 0 to 1."),
        ]
    yield []
    yield list(map(phrase, ["column", "role", "reason"]))
    yield from ([name, phrase(use.role), use.reason.render(style)] for name, use in summary.columns.items())
