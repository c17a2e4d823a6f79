"""The summary as plain text. It holds no markup and no escape codes, so a user's text can't act as either."""

import math
import textwrap
from collections.abc import Iterator

from julei.report._indices import INTERNAL, external_name
from julei.report._results import CategoryProfile, Profile, Statistics, Summary
from julei.report._text import GAP, align, align_in_parts, format_number, format_share, printable, shorten

_MOST_CLUSTERS = 30


def format_summary(summary: Summary, width: int) -> str:
    """Return the columns' roles, the clusters' profiles and statistics and the indices, for that width."""
    uses = [[name, use.role, use.reason] for name, use in summary.columns.items()]
    by_size = sorted(range(summary.n_clusters), key=lambda cluster: -summary.sizes[cluster])
    shown = sorted(by_size[:_MOST_CLUSTERS])
    sections = [
        list(_headline(summary)),
        ["Columns", *align(uses, n_left=3)],
        list(_profile_lines(summary, shown, width)),
        list(_statistics_lines(summary, summary.statistics, shown)) if summary.statistics else [],
        list(_internal_lines(summary, width)),
        list(_external_lines(summary)) if summary.external else [],
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines)


def _headline(summary: Summary) -> Iterator[str]:
    clusters = f"{summary.n_clusters:,} cluster{'s' * (summary.n_clusters != 1)}"
    if summary.method is None:
        source = f"as labelled by {printable(summary.labels or '')}"
    else:
        settings = [_setting(name, value) for name, value in summary.parameters.items() if value is not False]
        source = f"by {summary.method} with {', '.join(settings)}"
    yield f"{summary.n_rows:,} rows in {clusters}, {source}"
    for count, fate in [(summary.n_noise, "noise, in no cluster"), (summary.n_left_out, "left out")]:
        if count:
            yield f"{count:,} of them ({format_share(count / summary.n_rows)}) {'are' if count > 1 else 'is'} {fate}"
    yield f"Distance: {summary.metric}, {summary.unit}"


def _setting(name: str, value: object) -> str:
    shown = "" if value is True else f" {value:g}" if isinstance(value, float) else f" {value}"
    return name.replace("_", "-") + shown


def _profile_lines(summary: Summary, shown: list[int], width: int) -> Iterator[str]:
    """Yield a table with a column for each cluster, for any noise and for all rows."""
    yield "Clusters (a number's mean; a category's commonest value)"
    n_rows, k = summary.n_rows - summary.n_left_out, summary.n_clusters
    ids, sizes = [*summary.cluster_ids, "noise", "all"], [*summary.sizes, summary.n_noise, n_rows]
    groups = [*shown, *[k] * (summary.n_noise > 0), k + 1]
    rows = [
        ["cluster", *(shorten(ids[group]) for group in groups)],
        ["rows", *(f"{sizes[group]:,} ({format_share(sizes[group] / n_rows)})" for group in groups)],
        *([name, *_profile_cells(profile, groups)] for name, profile in summary.profile.items()),
    ]
    yield from align_in_parts(rows, width)
    if len(shown) < k:
        yield f"{GAP}These are the {len(shown)} largest clusters; --json has all {k:,}."


def _profile_cells(profile: Profile, groups: list[int]) -> list[str]:
    if isinstance(profile, CategoryProfile):
        modes = [*profile.modes, profile.noise_mode, profile.overall_mode]
        shares = [*profile.shares, profile.noise_share, profile.overall_share]
        return [f"{shorten(modes[group])} {shares[group]:4.0%}" for group in groups]
    means = [*profile.means, profile.noise_mean, profile.overall_mean]
    chosen = (means[group] for group in groups)
    return ["missing" if mean is None else format_number(mean, profile.overall_std) for mean in chosen]


def _statistics_lines(summary: Summary, statistics: Statistics, shown: list[int]) -> Iterator[str]:
    is_estimated = summary.estimated is not None and "diameters" in summary.estimated.keys
    yield "Cluster statistics" + " (estimated; a diameter is at least this)" * is_estimated
    spread = min(filter(None, (statistics.diameters[cluster] for cluster in shown)), default=0.0)
    rows = [["cluster", "rows", "diameter", "average distance", "silhouette", "medoid's data row"]]
    for cluster in shown:
        silhouette = statistics.silhouettes[cluster]
        rows.append(
            [
                shorten(summary.cluster_ids[cluster]),
                f"{summary.sizes[cluster]:,}",
                format_number(statistics.diameters[cluster], spread),
                format_number(statistics.average_distances[cluster], spread),
                "-" if silhouette is None else f"{silhouette:z.3f}",
                f"{statistics.medoid_rows[cluster]:,}",
            ]
        )
    yield from align(rows, n_left=1)


def _internal_lines(summary: Summary, width: int) -> Iterator[str]:
    share = format_share(summary.n_noise / (summary.n_rows - summary.n_left_out))
    yield "Internal indices" + f" (without the {share} of rows that are noise)" * (summary.n_noise > 0)
    estimated = summary.estimated.keys if summary.estimated else []
    scores = [
        [INTERNAL[key].name, "infinite" if score == math.inf else f"{score:z,.3f}"]
        for key, score in summary.internal.items()
    ]
    for key, line in zip(summary.internal, align(scores, n_left=1), strict=True):
        index = INTERNAL[key]
        yield f"{line}{GAP}{index.better} is better" + f"; {index.when_estimated}" * (key in estimated)
    for note in _internal_notes(summary):
        yield from textwrap.wrap(note, max(width, 40), initial_indent=GAP, subsequent_indent=GAP)


def _internal_notes(summary: Summary) -> Iterator[str]:
    for reason in dict.fromkeys(summary.omitted.values()):
        names = [INTERNAL[key].name for key, why in summary.omitted.items() if why == reason]
        yield f"Left out: {'; '.join(names)}. {reason}" if summary.internal else reason
    if summary.estimated:
        size = summary.estimated.sample_size
        yield f"Estimates measure a sample of {size:,} rows against all rows; --exact measures every pair."


def _external_lines(summary: Summary) -> Iterator[str]:
    truth = next(name for name, use in summary.columns.items() if use.role == "truth")
    noise = "; noise counts as one more cluster" * (summary.n_noise > 0)
    yield f"Agreement with {printable(truth)} (1 is perfect{noise})"
    yield from align(
        [[external_name(key), f"{score:z.3f}"] for key, score in summary.external.items()], n_left=1
    )
