"""The summary as plain text. It holds no markup and no escape codes, so a user's text can't act as either."""

import textwrap
from collections.abc import Iterator

from julei._messages import Style
from julei._messages.numerals import format_share
from julei.report import _tables
from julei.report._indices import EXTERNAL, INTERNAL
from julei.report._results import AnalysisSummary, Search
from julei.report._text import GAP, align, align_in_parts, largest, printable
from julei.report._words import count, describe_fit, distinctness, truth_name


def format_summary(summary: AnalysisSummary, width: int, style: Style = "command") -> str:
    """Return the columns' roles, the clusters' profiles and statistics and the indices, for that width."""
    uses = [[name, use.role, use.reason.render(style)] for name, use in summary.columns.items()]
    shown = largest(summary.sizes)
    sections = [
        list(_headline(summary, width)),
        list(_search_lines(summary, summary.search, width)) if summary.search else [],
        [_columns_title(summary), *align(uses, n_left=3)],
        list(_profile_lines(summary, shown, width)),
        list(_statistics_lines(summary, shown, width)) if summary.statistics else [],
        list(_internal_lines(summary, width, style)),
        list(_external_lines(summary)) if summary.external else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _headline(summary: AnalysisSummary, width: int) -> Iterator[str]:
    if summary.method is None:
        source = f"as labelled by {printable(summary.labels or '')}"
    else:
        source = f"by {describe_fit(summary.method, summary.parameters)}"
    noun = "segment" if summary.structure == "none" and summary.n_clusters > 1 else "cluster"
    yield f"{summary.n_rows:,} rows in {count(summary.n_clusters, noun)}, {source}"
    if summary.structure is not None and summary.n_clusters > 1:
        yield from textwrap.wrap(" ".join(distinctness(summary)), max(width, 40))
    for n_rows, fate in [(summary.n_noise, "noise, in no cluster"), (summary.n_left_out, "left out")]:
        if n_rows:
            share = format_share(n_rows / summary.n_rows)
            yield f"{n_rows:,} of them ({share}) {'are' if n_rows > 1 else 'is'} {fate}"
    yield f"Distance: {summary.metric}, {summary.unit}"


def _columns_title(summary: AnalysisSummary) -> str:
    if summary.estimated and summary.estimated.is_sample_alone:
        return f"Columns (as in a sample of {summary.estimated.sample_size:,} rows)"
    return "Columns"


def _search_lines(summary: AnalysisSummary, search: Search, width: int) -> Iterator[str]:
    sample = f", on a sample of {search.sample_size:,} rows"
    is_sampled = search.sample_size < summary.n_rows - summary.n_left_out
    yield f"Search (the best of {count(len(search.candidates), 'candidate')}{sample * is_sampled})"
    yield from align(_tables.search_rows(search), n_left=2)
    yield from _wrap(_tables.search_note(search), width)


def _profile_lines(summary: AnalysisSummary, shown: list[int], width: int) -> Iterator[str]:
    yield "Clusters (a number's mean; a category's commonest value)"
    yield from align_in_parts(_tables.profile_rows(summary, shown, summary.profile), width)
    if len(shown) < summary.n_clusters:
        yield f"{GAP}These are the {len(shown)} largest clusters; --json or to_dict() has all {summary.n_clusters:,}."


def _statistics_lines(summary: AnalysisSummary, shown: list[int], width: int) -> Iterator[str]:
    is_estimated = summary.estimated is not None and "diameters" in summary.estimated.keys
    yield "Cluster statistics" + " (estimated; a diameter is at least this)" * is_estimated
    yield from align(_tables.statistics_rows(summary, shown), n_left=1)
    if summary.stability:
        yield from _wrap("Stability, from 0 to 1, is how well a cluster comes back on resampled rows.", width)


def _internal_lines(summary: AnalysisSummary, width: int, style: Style) -> Iterator[str]:
    share = format_share(summary.n_noise / (summary.n_rows - summary.n_left_out))
    yield "Internal indices" + f" (without the {share} of rows that are noise)" * (summary.n_noise > 0)
    estimated = summary.estimated.keys if summary.estimated else []
    scores = [[INTERNAL[key].name, _tables.score_text(score)] for key, score in summary.internal.items()]
    for key, line in zip(summary.internal, align(scores, n_left=1), strict=True):
        index = INTERNAL[key]
        yield f"{line}{GAP}{index.better} is better" + f"; {index.when_estimated}" * (key in estimated)
    for note in _tables.internal_notes(summary, style):
        yield from _wrap(note, width)


def _external_lines(summary: AnalysisSummary) -> Iterator[str]:
    noise = "; noise counts as one more cluster" * (summary.n_noise > 0)
    yield f"Agreement with {printable(truth_name(summary))} (1 is perfect{noise})"
    scores = [[EXTERNAL[key].name, _tables.score_text(score)] for key, score in summary.external.items()]
    yield from align(scores, n_left=1)


def _wrap(note: str, width: int) -> list[str]:
    return textwrap.wrap(note, max(width, 40), initial_indent=GAP, subsequent_indent=GAP)
