"""A two-dimensional map of the rows."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from rich.cells import cell_len
from sklearn.utils.extmath import randomized_svd

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei._messages import Text, fragment, phrase
from julei._messages.numerals import format_share
from julei.distances._classical_scaling import LANDMARKS, scale_classically
from julei.distances._data import MetricData
from julei.distances._pairwise import distance_matrix
from julei.plot._groups import PlotGroups
from julei.plot._layout import CLEAR, MIN_ROWS, N_NEIGHBORS, neighbor_layout, plane_neighbors, purity
from julei.plot._row_labels import label_rows
from julei.plot._style import GREY, NAME_WIDTH, PALETTE, clip_apart, color, finish, mark, tag
from julei.tables import NOISE
from julei.tables.encode._coordinates import unwrap_longitudes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MIN_DRAWN = 25  # rows of each named cluster
_MAX_LEGEND = 60  # letters
_MAX_PURITY_LOSS = 0.1
_TAG_ROOM = np.array([0.05, 0.07])  # as shares of the map's width and height
_MAX_HIDDEN = 0.3  # the share of a cluster's points that its name may cover


@dataclass(frozen=True, eq=False)
class Map:
    """The points drawn for some of `n_rows` rows."""

    kind: str  # columns, pair (of more columns), line, globe, components, scaling or neighbors
    points: Floats  # x and y
    labels: Array
    names: list[str]
    axes: list[Text]
    scales: list[str]  # each axis is linear or log
    n_rows: int
    rows: Array | None = None  # the index of each point's row; an older analysis lacks these three
    row_numbers: Array | None = None  # the data rows, from 1
    row_names: list[str] | None = None


def drawn_rows(groups: PlotGroups, size: int, random: np.random.RandomState) -> Array:
    """Return the rows to draw, in random order."""
    return groups.sample(random.permutation(len(groups.labels)), size, _MIN_DRAWN)


def map_columns(values: Floats, columns: Sequence[str], groups: PlotGroups, rows: Array) -> Map:
    """Map those rows by their values in one or two columns. Rows with a missing value are left out."""
    is_complete = ~np.isnan(values).any(axis=1)
    values, rows = values[is_complete], rows[is_complete]
    if len(columns) == 2:
        return _map("columns", values, columns, groups, rows)
    heights = np.arange(len(rows)) / max(len(rows), 1)  # the rows are shuffled
    return _map(
        "line", np.column_stack([values, heights]), [*columns, fragment("Random height")], groups, rows
    )


def map_data(
    data: MetricData, columns: Sequence[str], groups: PlotGroups, rows: Array, threads: Threads
) -> Map:
    """Map those rows, which `data` holds, roughly keeping their distances. `columns` names 1 or 2 columns' axes."""
    if data.metric.name == "haversine":
        latitudes, longitudes = np.degrees(data.rows.T, dtype=np.float64)
        positions = np.column_stack([unwrap_longitudes(longitudes), latitudes])
        return _map("globe", positions, [fragment("Longitude"), fragment("Latitude")], groups, rows)
    if not data.metric.has_mean:
        axes = [fragment("Principal coordinate {n}", n=axis) for axis in (1, 2)]
        return _map("scaling", _scale_classically(data, threads), axes, groups, rows)
    if len(columns) in (1, 2) and data.table is None:
        return map_columns(data.rows.astype(np.float64), columns, groups, rows)
    points, shares = _project(data.coordinates(threads))
    axes = [
        fragment("Component {n} ({share} of the variance)", n=axis + 1, share=format_share(shares[axis]))
        for axis in (0, 1)
    ]
    return _map("components", points, axes, groups, rows)


def map_purity(found: Map) -> float:
    """Return how much of a dot's surroundings has its colour, as the map is drawn."""
    points = found.points.copy()
    for values, scale in zip(points.T, found.scales, strict=True):
        if scale == "log" and values.any():
            values[:] = np.log(values + values[values > 0].min())
        if found.kind in ("columns", "pair"):  # each axis fills its side
            values /= np.ptp(values) or 1
    return purity(plane_neighbors(points), found.labels)


def with_clusters_shown(found: Map, data: MetricData, threads: Threads) -> Map:
    """Return the map, or one that keeps neighbours together if it mixes clusters that its rows, `data`, keep apart."""
    if found.kind not in ("components", "scaling") or len(data) < MIN_ROWS:
        return found
    if (shown := map_purity(found)) >= CLEAR:
        return found
    from julei.neighbors._graph import neighbor_graph  # most maps needn't wait for it

    neighbors = neighbor_graph(data, N_NEIGHBORS, threads).indices
    if shown >= purity(neighbors, found.labels) - _MAX_PURITY_LOSS:
        return found
    return replace(found, kind="neighbors", points=neighbor_layout(neighbors, found.points), axes=["", ""])


def with_groups(found: Map, groups: PlotGroups) -> Map:
    """Return the same points, in the colours of another clustering of the rows."""
    return replace(found, labels=groups.labels[found.rows], names=groups.names)


def with_log_scales(found: Map, wanted: Sequence[bool]) -> Map:
    """Return the map with those axes logarithmic. Their values are at least 0."""
    return replace(found, scales=["log" if is_log else "linear" for is_log in wanted])


def _map(kind: str, points: Floats, axes: Sequence[Text], groups: PlotGroups, rows: Array) -> Map:
    return Map(
        kind, points, groups.labels[rows], groups.names, [*axes], ["linear"] * 2, len(groups.labels), rows
    )


def _project(coordinates: Floats) -> tuple[Floats, Floats]:
    """Return the first two principal components, and their shares of the variance."""
    centered = coordinates - coordinates[0]
    centered -= centered.mean(axis=0)
    points, shares = np.zeros((len(centered), 2)), np.zeros(2)
    if unit := np.abs(centered).max():
        centered /= unit
        left, lengths, _ = randomized_svd(centered, min(2, *centered.shape), random_state=0)
        points[:, : len(lengths)] = left * lengths * unit
        shares[: len(lengths)] = lengths**2 / np.square(centered).sum()
    return points, shares.round(12)


def _scale_classically(data: MetricData, threads: Threads) -> Floats:
    """Lay out the first rows by classical scaling, and position each row by its distances to these landmarks."""
    distances = distance_matrix(data, data.part(slice(LANDMARKS)), threads)
    points = scale_classically(distances, np.arange(distances.shape[1]), 2)
    return np.pad(points, [(0, 0), (0, 2 - points.shape[1])])


def draw_map(ax: "Axes", found: Map) -> "Axes":
    points, labels = found.points, found.labels
    size = float(np.clip(60 / np.cbrt(max(len(points), 1)) / 1.7, 1.6, 7))
    scatter = partial(ax.plot, linestyle="", marker="o", markersize=size, markeredgewidth=0, alpha=0.75)
    if (is_noise := labels == NOISE).any():
        crosses: dict[str, Any] = {"marker": "x", "markeredgewidth": 0.7, "markersize": 0.85 * size}
        scatter(*points[is_noise].T, **crosses, color=GREY, label=phrase("noise"), gid=mark(NOISE))
    for label, name in enumerate(clip_apart(found.names, 40)):
        is_own = labels == label
        depth = 2.5 - is_own.sum() / max(len(points), 1) / 4  # small clusters lie on top
        entry = name.replace("$", r"\$")  # for a legend, if the user adds one
        scatter(*points[is_own].T, color=color(label), zorder=depth, label=entry, gid=mark(label))
        # The unnamed clusters take the colours in turn.
        if (shared := (labels > label) & (labels % len(PALETTE) == label)).any():
            scatter(*points[shared].T, color=color(label), zorder=2.2, gid=mark(len(PALETTE)))
    for set_scale, scale, values in zip([ax.set_xscale, ax.set_yscale], found.scales, points.T, strict=True):
        if scale == "log" and values.any():
            _set_log_scale(set_scale, values)
    if found.row_names and len(points) < MIN_ROWS and _fit_legend(found.names):
        _add_legend(ax)  # which covers no row's name
    else:
        _tag_clusters(ax, found)
    if found.kind == "line":
        ax.set_yticks([])
    elif found.kind == "globe":
        _mark_degrees(ax, points[:, 1])
    elif found.kind not in ("columns", "pair") and not found.row_names:  # names need all the room
        ax.set_aspect("equal", adjustable="datalim")
    if found.kind == "neighbors":  # whose axes measure nothing
        ax.set(xticks=[], yticks=[])
        ax.spines[:].set_visible(False)
    if found.row_names:
        label_rows(ax, points, labels, found.row_names)
    note = phrase("{n} of {total} rows", n=len(points), total=found.n_rows) * (len(points) < found.n_rows)
    x_name, y_name = clip_apart(list(map(str, found.axes)), 48)
    return finish(ax, x_name, y_name, note)


def _set_log_scale(set_scale: Callable[..., None], values: Floats) -> None:
    """Zeros stand one step below the smallest positive value."""
    if values.all():
        set_scale("log")
    else:
        set_scale("symlog", linthresh=10 ** np.floor(np.log10(values[values > 0].min())))


def _fit_legend(names: list[str]) -> bool:
    """Return whether the names fit in one line. Matplotlib leaves out any that starts with an underscore."""
    return 0 < sum(cell_len(name) + 5 for name in names) <= _MAX_LEGEND and all(
        name[:1] != "_" for name in names
    )


def _add_legend(ax: "Axes") -> None:
    spacing: dict[str, Any] = {"borderpad": 0, "borderaxespad": 0.3, "handletextpad": 0, "columnspacing": 0.8}
    ax.legend(
        ncols=len(ax.lines),
        loc="lower left",
        bbox_to_anchor=(0, 1),
        frameon=False,
        fontsize="small",
        **spacing,
    )


def _tag_clusters(ax: "Axes", found: Map) -> None:
    """Put each name on the most central of its cluster's points that no other name covers."""
    if not len(found.points):
        return
    positions = ax.transScale.transform(found.points)
    positions = (positions - positions.min(axis=0)) / np.where(
        np.ptp(positions, axis=0), np.ptp(positions, axis=0), 1
    )
    is_free = np.ones(len(positions), bool)
    for label, name in enumerate(clip_apart(found.names, NAME_WIDTH)):
        if len(free := np.flatnonzero((is_own := found.labels == label) & is_free)):
            row = free[np.square(positions[free] - np.median(positions[is_own], axis=0)).sum(axis=1).argmin()]
            room, gaps = _TAG_ROOM * [1 + len(name) / 4, 1], np.abs(positions - positions[row])
            is_hidden = (gaps[is_own] < room / 2).all(axis=1)
            is_slight = is_hidden.mean() > _MAX_HIDDEN or len(is_hidden) < _MIN_DRAWN
            tag(ax, tuple(found.points[row]), name, label, is_beside=bool(is_slight))
            is_free &= (gaps > room).any(axis=1)


def _mark_degrees(ax: "Axes", latitudes: Floats) -> None:
    ax.xaxis.set_major_formatter(lambda degrees, _: _compass((degrees + 180) % 360 - 180, "EW"))
    ax.yaxis.set_major_formatter(lambda degrees, _: _compass(degrees, "NS") * (abs(float(degrees)) <= 90))
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 3, 5, 6, 10])
    middle = np.clip((latitudes.min() + latitudes.max()) / 2, -80, 80)
    ax.set_aspect(1 / np.cos(np.radians(middle)), adjustable="datalim")


def _compass(degrees: float, sides: str) -> str:
    """Return an angle as on a map. The sides are the letters of its positive and negative directions."""
    size = round(abs(float(degrees)), 6)
    return f"{size:.9g}°{sides[int(degrees < 0)] * (size not in (0, 180))}"
