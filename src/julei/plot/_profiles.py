"""How each cluster differs from all rows, column by column.

A *feature* is a column of numbers, or one level of a category. Its value in some rows is their mean, or the share
of them that have the level. A skewed column has the median, since a few far values would decide its mean.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from rich.cells import cell_len
from scipy.special import ndtri
from scipy.stats import rankdata

from julei._backends.arrays import Array, Floats
from julei._messages import Text, phrase
from julei._messages.numerals import format_number, format_share, format_skewed
from julei.plot._groups import PlotGroups
from julei.plot._style import LITERAL, NAME_WIDTH, clip_apart, finish
from julei.tables import Column, NumberColumn, TextColumn
from julei.tables.columns._columns import MISSING
from julei.tables.columns._medians import GroupMedians
from julei.tables.encode._scaling import is_skewed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_SHARE_SPREAD = 0.5  # the greatest standard deviation of a level; its own would make much of rare ones
_FEATURES_PER_CLUSTER = 4
_MAX_LEVELS = 3  # drawn of one category
_MAX_WRITTEN = 10  # clusters, for values to fit in the cells
_FEATURE_WIDTH = 28
_DARKEST = 2.0  # standard deviations
_OTHER_THAN = re.compile(r"not (-?\d[\d.e+-]*)")  # the level of the rows that lack a number's commonest value


@dataclass(frozen=True, eq=False)
class Profiles:
    """The features that distinguish the named clusters, the most distinctive first."""

    columns: list[str]
    levels: list[str | None]  # None for numbers; empty for missing cells
    values: Floats  # a row for each feature, a column for each cluster; NaN where all are missing
    contrasts: Floats  # how many standard deviations each value is above that of all rows
    overall: Floats
    spreads: Floats
    is_median: list[bool]
    drawn: Array  # the features in the figure; the others distinguish only a small cluster
    names: list[str]
    note: Text

    @property
    def has_crowded_names(self) -> bool:
        return min(max(map(cell_len, self.names), default=0), NAME_WIDTH) * (len(self.names) + 1) > 44

    def level_name(self, feature: int) -> str:
        level = self.levels[feature] or phrase("missing")
        other = _OTHER_THAN.fullmatch(level)
        return phrase("not {value}", value=other[1]) if other else level

    def format(self, feature: int, value: float) -> str:
        if self.levels[feature] is not None:
            return format_share(value)
        if np.isnan(value):
            return "–"
        return (format_skewed if self.is_median[feature] else format_number)(value, self.spreads[feature])


class _ProfileRow(NamedTuple):
    column: str
    level: str | None
    values: Floats
    contrasts: Floats
    overall: float
    spread: float
    is_median: bool = False
    is_drawable: bool = True


def measure_profiles(
    columns: Sequence[Column], groups: PlotGroups, n_drawn: int, weights: Floats | None = None
) -> Profiles:
    """Return the profiles. Every column must have at least one value."""
    k = len(groups.names)
    labels = np.where(groups.labels < 0, k, np.minimum(groups.labels, k))  # all other rows are one more group
    sizes, medians = np.bincount(labels, weights, k)[:k], GroupMedians(labels, k + 1, weights)
    features: list[_ProfileRow] = []
    for column in columns:
        if isinstance(column, TextColumn):
            features += _levels(column, labels, k, weights)
            continue
        means = _numbers(column, labels, sizes, weights)
        features += (
            _skewed(column, means.spread, medians, labels, sizes, weights) if is_skewed(column) else [means]
        )
    features.sort(key=lambda feature: -np.square(feature.contrasts) @ np.sqrt(sizes))
    drawn = [index for index, feature in enumerate(features) if feature.is_drawable][:n_drawn]
    marks = np.array([np.abs(t.contrasts) if t.level is None else t.contrasts for t in features])
    chosen = np.union1d(drawn, np.argsort(-marks, axis=0, kind="stable")[:_FEATURES_PER_CLUSTER]).astype(
        np.intp
    )
    features = [features[index] for index in chosen]
    return Profiles(
        columns=[feature.column for feature in features],
        levels=[feature.level for feature in features],
        values=np.array([feature.values for feature in features]),
        contrasts=np.array([feature.contrasts for feature in features]),
        overall=np.array([feature.overall for feature in features]),
        spreads=np.array([feature.spread for feature in features]),
        is_median=[feature.is_median for feature in features],
        drawn=np.searchsorted(chosen, drawn),
        names=groups.names,
        note=groups.note,
    )


def _skewed(
    column: NumberColumn,
    spread: float,
    medians: GroupMedians,
    labels: Array,
    sizes: Array,
    weights: Floats | None,
) -> Iterator[_ProfileRow]:
    """Yield a skewed column's features. A median's contrast is the normal quantile of its rows' mean rank.

    The median's own rank would overstate it, as among small counts a few rows can move the median by a whole step.
    """
    k, ranked, found = len(sizes), np.sort(column.present), medians.of(column.values)
    ranks = np.nan_to_num(rankdata(column.values, nan_policy="omit") / (len(ranked) + 1), nan=0.5)
    scores = ndtri(np.bincount(labels, ranks if weights is None else ranks * weights, k + 1)[:k] / sizes)
    contrasts = np.where(np.sign(found[:k] - found[-1]) == np.sign(scores), scores, 0.0)
    yield _ProfileRow(column.name, None, found[:k], contrasts, found[-1], spread, True)
    # Where half of the rows have one value, such as 0, clusters that differ may all have that median.
    for tie in np.unique(ranked[[(len(ranked) - 1) // 2, len(ranked) // 2]]):
        if 2 * np.count_nonzero(is_tie := column.values == tie) >= len(ranked):
            levels = [f"not {tie:.15g}", f"{tie:.15g}"]
            cells = np.where(column.missing, MISSING, is_tie).astype(np.int32)
            for feature in _levels(TextColumn(column.name, cells, levels), labels, k, weights):
                if feature.level == levels[1]:
                    yield feature._replace(is_drawable=True)
                elif feature.level:  # for the cards of clusters whose median tells nothing
                    yield feature._replace(
                        contrasts=feature.contrasts * (found[:k] == tie), is_drawable=False
                    )


def _numbers(column: NumberColumn, labels: Array, sizes: Array, weights: Floats | None) -> _ProfileRow:
    values = column.present
    if not np.isfinite(unit := np.abs(values).max() or 1.0):
        raise ValueError(f"Column {column.name!r} of X contains infinity. Drop such rows, or use NaN.")
    values = values / unit
    k, labels, weights = (
        len(sizes),
        labels[~column.missing],
        None if weights is None else weights[~column.missing],
    )
    values -= (mean := np.average(values, weights=weights))
    spread = np.sqrt(np.average(np.square(values), weights=weights)) or 1.0
    weighted = values if weights is None else values * weights
    sums, counts = (np.bincount(labels, each, k + 1)[:k] for each in (weighted, weights))
    deviations = np.divide(sums, counts, out=np.full(k, np.nan), where=counts > 0)
    contrasts = sums / sizes / spread  # missing cells count as average, so that a few values mark no cluster
    return _ProfileRow(column.name, None, (mean + deviations) * unit, contrasts, mean * unit, spread * unit)


def _levels(column: TextColumn, labels: Array, k: int, weights: Floats | None) -> Iterator[_ProfileRow]:
    """Yield each level that is the one most over-represented in some cluster."""
    levels = [*column.levels, ""]
    cells = labels * len(levels) + column.codes % len(levels)
    counts = np.bincount(cells, weights, minlength=(k + 1) * len(levels)).reshape(k + 1, -1)
    shares, overall = counts[:k] / counts[:k].sum(axis=1, keepdims=True), counts.sum(axis=0) / counts.sum()
    excess = shares - overall
    marked = sorted(set(excess.argmax(axis=1).tolist()), key=lambda level: -excess[:, level].max())
    n_drawable = _MAX_LEVELS if np.count_nonzero(overall) > 2 else 1  # of two levels, one implies the other
    for rank, level in enumerate(marked):
        numbers = shares[:, level], excess[:, level] / _SHARE_SPREAD, overall[level], _SHARE_SPREAD
        yield _ProfileRow(column.name, levels[level], *numbers, is_drawable=rank < n_drawable)


def feature_names(found: Profiles) -> list[str]:
    """Return the names of the features that are drawn."""
    levels = clip_apart(list(map(found.level_name, range(len(found.levels)))), _FEATURE_WIDTH // 2)

    def name(i: int) -> str:
        suffix = (
            phrase("{column} (median)", column="") * found.is_median[i]
            if found.levels[i] is None
            else f": {levels[i]}"
        )
        return clip_apart(found.columns, _FEATURE_WIDTH - cell_len(suffix))[i] + suffix

    return list(map(name, found.drawn))


def draw_profiles(ax: "Axes", found: Profiles) -> "Axes":
    k, n_features = len(found.names), len(found.drawn)
    is_written = k <= _MAX_WRITTEN
    contrasts = np.pad(found.contrasts[found.drawn], [(0, 0), (0, int(is_written))])  # and all rows
    shades = 0.8 * np.clip(contrasts / _DARKEST, -1, 1)
    edges = np.arange(k + is_written + 1) - 0.5, np.arange(n_features + 1) - 0.5
    ax.pcolormesh(*edges, shades, cmap="RdBu_r", vmin=-1, vmax=1, edgecolors="white", linewidth=1.5)
    for y, feature in enumerate(found.drawn if is_written else ()):
        cells = [found.format(feature, value) for value in (*found.values[feature], found.overall[feature])]
        if max(map(len, cells)) * (k + 1) > 56:  # too long to fit
            continue
        for x, cell in enumerate(cells):
            ink = "white" if abs(shades[y, x]) > 0.6 else "black"
            ax.text(x, y, cell, ha="center", va="center", size="small" if k < 6 else "x-small", color=ink)
    names = clip_apart(found.names, NAME_WIDTH) + ["all"] * is_written
    ax.set_xticks(range(len(names)), names, rotation=90 * found.has_crowded_names, **LITERAL)
    ax.set_yticks(range(n_features), feature_names(found), **LITERAL)
    ax.set_ylim(n_features - 0.5, -0.5)
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    return finish(ax, phrase("Cluster (red is above all rows, and blue below)"), "", found.note)
