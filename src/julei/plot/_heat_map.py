"""Every row of a small table: the whole dendrogram, beside a heat map of the rows' values."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.distances._pairwise import distance_matrix
from julei.plot._dendrogram import Dendrogram, branch_lines, leaf_names
from julei.plot._style import LITERAL, clip_apart, color, mark
from julei.tables import Column, NumberColumn
from julei.tables.encode._scaling import is_skewed

if TYPE_CHECKING:
    from matplotlib.axes import Axes

COLUMN_WIDTH = 22  # letters

_MAX_COLUMNS = 24
_MAX_LEVELS = 3  # drawn of one category
_DARKEST = 2.5  # standard deviations
_TREE_WIDTH = 9  # as that of so many columns, unless that is most of the figure


@dataclass(frozen=True, eq=False)
class HeatMap:
    """The contrasts have a row for each leaf of the tree, in standard deviations from the column's mean, or NaN."""

    tree: Dendrogram
    contrasts: Floats
    columns: list[str]
    n_columns: int  # before the least distinctive were left out
    is_methods_tree: bool  # or else it was built within the clusters, to order the rows
    row_names: list[str] | None = None  # of the leaves

    @property
    def leaf_names(self) -> list[str]:
        return leaf_names(replace(self.tree, row_names=self.row_names))


def tree_within_clusters(data: MetricData, labels: Array, threads: Threads) -> Floats:
    """Return the average linkage that completes each cluster before it joins two. No merge is below an earlier one."""
    from julei.hierarchy import linkage

    distances = distance_matrix(data, data, threads)
    unit = distances.max() or 1.0
    # Distances are then at most 1 within clusters, and at least 2 between them.
    Z = linkage(
        (distances / unit + 2 * (labels[:, None] != labels))[np.triu_indices(len(labels), 1)], "average"
    )
    Z[:, 2] = np.maximum.accumulate(Z[:, 2] - 2 * (Z[:, 2] > 1.5)) * unit
    return np.asarray(Z)


def measure_heat_map(
    tree: Dendrogram, order: Array, columns: Sequence[Column], labels: Array, *, is_methods_tree: bool
) -> HeatMap:
    """Return the heat map of the rows in that order, which is the leaves'."""
    names, contrasts = zip(*(each for column in columns for each in _contrasts(column)), strict=True)
    _, clusters, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    strengths = [np.square(np.bincount(clusters, np.nan_to_num(each))) @ (1 / sizes) for each in contrasts]
    drawn = np.sort(np.argsort(np.negative(strengths), kind="stable")[:_MAX_COLUMNS])
    values = np.array(contrasts)[drawn].T[order]
    return HeatMap(tree, values, [names[index] for index in drawn], len(names), is_methods_tree)


def _contrasts(column: Column) -> Iterator[tuple[str, Floats]]:
    """Yield a number's standard scores, which are from ranks if it is skewed, or a category's commonest levels."""
    if isinstance(column, NumberColumn):
        if is_skewed(column):
            yield column.name, ndtri(rankdata(column.values, nan_policy="omit") / (len(column.present) + 1))
        else:
            values = column.values / (np.abs(column.present).max() or 1)
            yield column.name, (values - np.nanmean(values)) / (np.nanstd(values) or 1)
        return
    counts = np.bincount(column.codes[~column.missing], minlength=len(column.levels))
    n_drawn = _MAX_LEVELS if np.count_nonzero(counts) > 2 else 1  # of two levels, one implies the other
    for level in np.argsort(-counts, kind="stable")[:n_drawn]:
        yield (
            f"{column.name}: {column.levels[level]}",
            np.where(column.missing, np.nan, 1.5 * (column.codes == level)),
        )


def draw_heat_map(ax: "Axes", found: HeatMap) -> "Axes":
    """The cells lie from 0 to 1, and the tree to the left of them."""
    from matplotlib import colormaps

    n_rows, n_columns = found.contrasts.shape
    lines, _, top = branch_lines(found.tree)
    strip, width = 0.035, min(_TREE_WIDTH / n_columns, 0.8)
    for label, (across, heights) in lines.items():
        ax.plot(-strip - width * heights / top, across, color=color(label), linewidth=1, gid=mark(label))
    labels, first = found.tree.labels[:n_rows], 0
    for label, run in groupby(labels):
        size = len(list(run))
        ax.fill_between(
            [-strip, -0.008],
            first - 0.5,
            first + size - 0.5,
            color=color(label),
            linewidth=0,
            gid=mark(label),
        )
        first += size
    shades = colormaps["RdBu_r"].with_extremes(bad="#b8bec4")
    # An image of one pixel a cell is far smaller than as many shapes.
    cells: dict[str, Any] = {"extent": (0, 1, n_rows - 0.5, -0.5), "interpolation": "none", "aspect": "auto"}
    ax.imshow(found.contrasts, shades, vmin=-_DARKEST, vmax=_DARKEST, **cells)
    ax.vlines(np.arange(1, n_columns) / n_columns, -0.5, n_rows - 0.5, color="white", linewidth=0.4)
    ax.set_xticks(
        (np.arange(n_columns) + 0.5) / n_columns,
        clip_apart(found.columns, COLUMN_WIDTH),
        rotation=90,
        size=7,
        **LITERAL,
    )
    for row, (name, label) in enumerate(zip(found.leaf_names, labels, strict=True)):
        ax.text(1.02, row, name, size=7, va="center", color="#1c2530", gid=mark(label), **LITERAL)
    ax.set(xlim=(-strip - 1.02 * width, 1), ylim=(n_rows - 0.5, -0.5), yticks=[])
    ax.tick_params(length=0, labeltop=True, labelbottom=False)
    ax.spines[:].set_visible(False)
    return ax
