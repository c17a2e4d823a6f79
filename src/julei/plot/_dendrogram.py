"""The top of a dendrogram. Nothing recurses, since a tree may be as deep as it has rows."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._messages import phrase
from julei.plot._groups import PlotGroups
from julei.plot._style import (
    DASHED,
    LITERAL,
    NAME_WIDTH,
    ROW_NAME_WIDTH,
    clip_apart,
    color,
    finish,
    mark,
    tag,
)
from julei.tables import NOISE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LEAVES, MAX_NAMED_LEAVES = 30, 200


@dataclass(frozen=True, eq=False)
class Dendrogram:
    """The nodes are the leaves from left to right, and then the merges in their order."""

    children: Array  # two nodes for each merge
    heights: Floats  # of each merge
    labels: Array  # of each node; NOISE unless its rows are all of one cluster
    sizes: Array  # of each leaf
    rows: Array  # one row of each leaf
    names: list[str]
    row_names: list[str] | None = None  # of those rows; empty for a leaf of several


def measure_tree(Z: Floats, groups: PlotGroups | None, n_leaves: int) -> Dendrogram:
    """Return the last merges of Z."""
    from julei.hierarchy._cut import cut_into  # a report of k-means needn't wait for it

    n_rows = len(Z) + 1
    n_leaves = min(n_leaves, n_rows)
    first = n_rows - n_leaves  # of the merges that are drawn
    leaves, pending = [], [2 * n_rows - 2]
    while pending:
        if (node := pending.pop()) < n_rows + first:
            leaves.append(node)
        else:
            pending += [int(Z[node - n_rows, 1]), int(Z[node - n_rows, 0])]
    index_of = {node: index for index, node in enumerate([*leaves, *range(n_rows + first, 2 * n_rows - 1)])}
    children = np.array([index_of[int(node)] for node in Z[first:, :2].flat], np.intp).reshape(-1, 2)

    rows, leaf_of = np.array([_some_row(Z, leaf) for leaf in leaves]), cut_into(Z, n_leaves)
    labels = np.full(len(index_of), NOISE)
    if groups is not None:
        own = groups.labels[rows[np.argsort(leaf_of[rows])]]  # by leaf
        is_mixed = np.bincount(leaf_of, groups.labels != own[leaf_of]) > 0
        labels[:n_leaves] = np.where(is_mixed, NOISE, own)[leaf_of[rows]]
        for node, (left, right) in enumerate(children, n_leaves):
            labels[node] = labels[left] if labels[left] == labels[right] else NOISE
    sizes = np.bincount(leaf_of)[leaf_of[rows]]
    return Dendrogram(children, Z[first:, 2].copy(), labels, sizes, rows, groups.names if groups else [])


def measure_branches(Z: Floats, groups: PlotGroups, n_leaves: int, min_size: int) -> Dendrogram | None:
    """Return the largest merges whose two sides have at least `min_size` rows each, or None if there is none.

    The last merges are no use for HDBSCAN's tree, where they only add outliers one by one.
    """
    n_rows, children = len(Z) + 1, Z[:, :2].astype(np.intp)
    sizes = np.concatenate([np.ones(n_rows, np.intp), Z[:, 3].astype(np.intp)])[children]
    smaller = sizes.min(axis=1)
    greatest = np.argsort(-smaller, kind="stable")[: n_leaves - 1]
    if not len(chosen := np.sort(greatest[smaller[greatest] >= min_size])):
        return None
    # Any other merge stands for its larger side, and so on down to a chosen merge or a row.
    successors = np.concatenate([np.arange(n_rows), children[np.arange(len(Z)), sizes.argmax(axis=1)]])
    successors[n_rows + chosen] = n_rows + chosen
    while not np.array_equal(further := successors[successors], successors):
        successors = further
    ends = successors[children[chosen]]
    rows, row_sizes = ends[ends < n_rows], sizes[chosen][ends < n_rows]
    index_of = {node: index for index, node in enumerate([*rows, *n_rows + chosen])}
    branches = np.column_stack([np.vectorize(index_of.get)(ends), Z[chosen, 2:]])
    found = measure_tree(branches, replace(groups, labels=groups.labels[rows]), n_leaves)
    return replace(found, sizes=row_sizes[found.rows], rows=rows[found.rows])


def with_row_names(found: Dendrogram, name_of: Callable[[int], str]) -> Dendrogram:
    """Name the leaves that are single rows."""
    leaves = zip(found.sizes, found.rows, strict=True)
    return replace(found, row_names=[name_of(row) if size == 1 else "" for size, row in leaves])


def _some_row(Z: Floats, node: int) -> int:
    while node > len(Z):
        node = int(min(Z[node - len(Z) - 1, 0], Z[node - len(Z) - 1, 1]))
    return node


def leaf_names(found: Dendrogram) -> list[str]:
    """Return each leaf's row, by name or number, or in brackets its number of rows."""
    rows = clip_apart(found.row_names or [*map(str, found.rows)], ROW_NAME_WIDTH)
    return [f"({n:,})" if n > 1 else row for n, row in zip(found.sizes, rows, strict=True)]


class Branches(NamedTuple):
    lines: dict[int, Floats]  # for each label, a row of x and a row of heights, with NaN between the strokes
    nodes: Floats  # a row of x and a row of heights
    top: float  # the greatest finite height


def branch_lines(found: Dendrogram) -> Branches:
    n_leaves, labels = len(found.sizes), found.labels
    top = found.heights[np.isfinite(found.heights)].max(initial=0) or 1.0
    x = np.arange(len(labels), dtype=float)
    y = np.concatenate([np.zeros(n_leaves), np.minimum(found.heights, 1.2 * top)])  # infinity is off the top
    ends = y.copy()  # of the line that rises from each node
    lines: dict[int, list[tuple[float, float]]] = defaultdict(list)
    for node, pair in enumerate(found.children, n_leaves):
        x[node], ends[pair] = x[pair].mean(), y[node]
        lines[labels[node]] += [(x[pair[0]], y[node]), (x[pair[1]], y[node]), (np.nan, np.nan)]
    for node, label in enumerate(labels):
        lines[label] += [(x[node], y[node]), (x[node], ends[node]), (np.nan, np.nan)]
    return Branches({label: np.transpose(lines[label]) for label in sorted(lines)}, np.array([x, y]), top)


def draw_tree(ax: "Axes", found: Dendrogram) -> "Axes":
    n_leaves, labels = len(found.sizes), found.labels
    lines, (x, y), top = branch_lines(found)
    for label, corners in lines.items():
        ax.plot(*corners, color=color(label), linewidth=1.5, gid=mark(label))

    is_whole = labels != NOISE
    if (is_above := ~is_whole[n_leaves:]).any() and is_whole[:n_leaves].all():
        below, above = y[is_whole].max(), y[n_leaves:][is_above].min()
        if below < above:
            ax.axhline((below + above) / 2, **DASHED)
    for label, name in enumerate(clip_apart(found.names, NAME_WIDTH)):
        if len(nodes := np.flatnonzero(labels == label)) and len(found.names) <= n_leaves / 2:
            tag(ax, (x[nodes[-1]], max(y[nodes[-1]], 0.05 * top)), name, label)
    ax.set_xticks(range(n_leaves), leaf_names(found), rotation=90, size="small", **LITERAL)
    ax.set(xlim=(-0.8, n_leaves - 0.2), ylim=(0, 1.06 * top))
    ax.tick_params(axis="x", length=0)
    mixed = "Row, or (number of rows)" if found.sizes.min() == 1 else "(Number of rows)"
    return finish(ax, phrase("Row" if found.sizes.max() == 1 else mixed), phrase("Height of the merge"))
