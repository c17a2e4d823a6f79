"""The page's tables of profiles. Each has a column for each shown cluster, for any noise, and for all rows."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from julei._messages import phrase
from julei._messages.numerals import format_count, format_number, format_share, format_skewed
from julei.report._results import AnalysisSummary, CategoryProfile, NumberProfile, Profile
from julei.report._tables import Rows

if TYPE_CHECKING:
    from julei.plot._profiles import Profiles

_MAX_LEVELS = 12  # of a cross-table
_DARKEST = 2.0  # standard deviations
_ABOVE, _BELOW = "#d6554b", "#3d8bc9"


class Cell(NamedTuple):
    text: str
    contrast: float
    color: str


class ShadedRow(NamedTuple):
    column: str
    name: str
    cells: list[Cell]  # without the noise
    overall: str


def shaded_rows(found: "Profiles") -> list[ShadedRow]:
    """Return the distinctive features, with each cluster's difference from all rows as a colour."""
    rows = []
    for feature in found.drawn:
        name, level = found.columns[feature], found.levels[feature]
        if found.is_median[feature]:
            name = phrase("{column} (median)", column=name)
        elif level is not None:
            name = f"{name}: {found.level_name(feature)}"
        cells = [
            Cell(found.format(feature, value), round(contrast, 3), _shade(contrast))
            for value, contrast in zip(found.values[feature], found.contrasts[feature], strict=True)
        ]
        rows.append(
            ShadedRow(found.columns[feature], name, cells, found.format(feature, found.overall[feature]))
        )
    return rows


def _shade(contrast: float) -> str:
    return f"{_ABOVE if contrast > 0 else _BELOW}{round(200 * min(abs(contrast) / _DARKEST, 1)):02x}"


def column_rows(summary: AnalysisSummary, shown: list[int], profile: Profile) -> Rows:
    """Return a number's statistics, or a category's cross-table. There is no header."""
    rows = _number_rows(profile) if isinstance(profile, NumberProfile) else _category_rows(summary, profile)
    groups = [*shown, *[-2] * (summary.n_noise > 0), -1]
    return [[name, *(cells[group] for group in groups)] for name, cells in rows]


def _number_rows(profile: NumberProfile) -> list[tuple[str, list[str]]]:
    write = format_skewed if profile.is_skewed else format_number

    def cells(*values: float | None) -> list[str]:
        return ["–" if value is None else write(value, profile.overall_std) for value in values]

    rows = [(phrase("mean"), cells(*profile.means, profile.noise_mean, profile.overall_mean))]
    if profile.medians is not None:
        rows.append((phrase("median"), cells(*profile.medians, profile.noise_median, profile.overall_median)))
    if profile.stds is None or profile.counts is None:
        return rows
    counts = [*profile.counts, profile.noise_count]
    # The overall one is a population's, and the others are samples'.
    overall = profile.overall_std * (sum(counts) / (sum(counts) - 1)) ** 0.5 if sum(counts) > 1 else None
    rows.append((phrase("standard deviation"), cells(*profile.stds, profile.noise_std, overall)))
    if shares := profile.total_shares:
        rows.append(
            (phrase("share of the total"), [*map(format_share, [*shares, max(1 - sum(shares), 0), 1])])
        )
    return [*rows, (phrase("rows with a value"), [f"{count:,}" for count in (*counts, sum(counts))])]


def _category_rows(summary: AnalysisSummary, profile: CategoryProfile) -> list[tuple[str, list[str]]]:
    if not profile.levels:  # of an older analysis
        modes = [*profile.modes, profile.noise_mode, profile.overall_mode]
        shares = [*profile.shares, profile.noise_share or 0, profile.overall_share]
        cells = [f"{_level(mode)} {format_share(share)}" for mode, share in zip(modes, shares, strict=True)]
        return [(phrase("commonest value"), cells)]
    sizes = summary.totals
    by_level = [[*counts, sum(counts)] for counts in zip(*profile.counts, profile.noise_counts, strict=True)]
    listed = sorted(sorted(range(len(by_level)), key=lambda level: -by_level[level][-1])[:_MAX_LEVELS])
    rows = [(_level(profile.levels[level]), by_level[level]) for level in listed]
    rest = [size - sum(by_level[level][group] for level in listed) for group, size in enumerate(sizes)]
    rest = [n if n > 1e-9 * size else 0 for n, size in zip(rest, sizes, strict=True)]  # sums of weights round
    rows += [(phrase("other values"), rest)] * any(rest)
    return [(name, _counted(counts, sizes)) for name, counts in rows]


def _counted(counts: Sequence[float], sizes: Sequence[float]) -> list[str]:
    return [
        f"{format_count(n)} ({format_share(round(n / size, 12))})" if n else "0"
        for n, size in zip(counts, sizes, strict=True)
    ]


def _level(level: str | None) -> str:
    return phrase("missing") if level is None else level
