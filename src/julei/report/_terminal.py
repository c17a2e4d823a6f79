"""The summary as plain text. It holds no markup and no escape codes, so a user's text can't act as either."""

import math
import re
from collections.abc import Iterator, Sequence

from rich.cells import cell_len

from julei.report._results import CategoryProfile, Profile, Summary

_CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")
_GAP = "  "
_LONGEST_VALUE = 24
_INDEX_NAMES = {
    "adjusted_rand": "adjusted Rand index",
    "rand": "Rand index",
    "pair_jaccard": "Jaccard index of pairs",
    "fowlkes_mallows": "Fowlkes-Mallows index",
    "normalized_mutual_info": "normalised mutual information",
    "adjusted_mutual_info": "adjusted mutual information",
    "v_measure": "V-measure",
}


def printable(text: str) -> str:
    """Return a text with its control characters spelled out, for a terminal to show and not obey."""
    return _CONTROLS.sub(lambda control: ascii(control[0])[1:-1], text)


def format_summary(summary: Summary, width: int) -> str:
    """Return the columns' roles, the clusters' profiles and the indices, for a terminal of that width."""
    clusters = f"{summary.n_clusters} cluster{'s' * (summary.n_clusters != 1)}"
    uses = [[name, use.role, use.reason] for name, use in summary.columns.items()]
    sections = [
        [f"{summary.n_rows:,} rows in {clusters}, by {summary.method} with seed {summary.seed}"],
        ["Columns", *_align(uses, n_left=3)],
        ["Clusters (a number's mean; a category's commonest value)", *_profile_lines(summary, width)],
    ]
    if summary.external:
        truth = next(name for name, use in summary.columns.items() if use.role == "truth")
        scores = [[_index_name(key), f"{score:.3f}"] for key, score in summary.external.items()]
        sections.append([f"Agreement with {printable(truth)} (1 is perfect)", *_align(scores, n_left=1)])
    return "\n\n".join("\n".join(lines) for lines in sections)


def _index_name(key: str) -> str:
    return _INDEX_NAMES.get(key, key.replace("_", " "))


def _align(rows: Sequence[Sequence[str]], n_left: int) -> Iterator[str]:
    """Yield indented lines, with the first `n_left` cells flush left and the others flush right."""
    rows = [[printable(cell) for cell in row] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        pads = [" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)]
        cells = [cell + pads[i] if i < n_left else pads[i] + cell for i, cell in enumerate(row)]
        yield (_GAP + _GAP.join(cells)).rstrip()


def _profile_lines(summary: Summary, width: int) -> Iterator[str]:
    """Yield a table with a column for each cluster, in as many parts as the width calls for."""
    sizes = [*summary.sizes, summary.n_rows]
    rows = [
        ["cluster", *map(str, range(summary.n_clusters)), "all"],
        ["rows", *(f"{size:,} ({size / summary.n_rows:.0%})" for size in sizes)],
        *([name, *_profile_cells(profile)] for name, profile in summary.profile.items()),
    ]
    names, *columns = zip(*rows, strict=True)
    name_width, *widths = (len(_GAP) + max(map(cell_len, column)) for column in (names, *columns))
    per_part = max(1, (width - name_width) // max(widths))
    for start in range(0, len(columns), per_part):
        if start:
            yield ""
        yield from _align(list(zip(names, *columns[start : start + per_part], strict=True)), n_left=1)


def _profile_cells(profile: Profile) -> list[str]:
    if isinstance(profile, CategoryProfile):
        modes, shares = [*profile.modes, profile.overall_mode], [*profile.shares, profile.overall_share]
        return [f"{_shorten(mode)} {share:4.0%}" for mode, share in zip(modes, shares, strict=True)]
    means = [*profile.means, profile.overall_mean]
    return ["missing" if mean is None else _format_number(mean, profile.overall_std) for mean in means]


def _shorten(value: str | None) -> str:
    if value is None:
        return "missing"
    return value if len(value) <= _LONGEST_VALUE else f"{value[: _LONGEST_VALUE - 3]}..."


def _format_number(value: float, spread: float) -> str:
    """Return a number to the third digit of its column's spread, so that clusters far from 0 still differ."""
    decimals = 2 - math.floor(math.log10(spread or 1))
    if -12 < decimals < 9:
        return f"{value:z,.{max(decimals, 0)}f}"
    digits = decimals + math.floor(math.log10(abs(value) or spread))
    return f"{value:.{min(max(digits, 2), 16)}e}"
