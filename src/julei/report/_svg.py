"""The page's figures, as SVG whose text is text, so that the browser's fonts show any script."""

import io
import re
import threading
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import matplotlib as mpl
from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from rich.cells import cell_len

from julei.plot._dendrogram import draw_tree
from julei.plot._k_distances import draw_k_distances
from julei.plot._map import draw_map
from julei.plot._profiles import draw_profiles, feature_names
from julei.plot._scores import ScoresByK, draw_scores
from julei.plot._silhouettes import draw_silhouettes
from julei.plot._style import NAME_WIDTH
from julei.report._figures import Figures
from julei.report._results import Search

# Lengths are in points.
_WIDTH = 420
_TOP, _RIGHT = 16, 12
_LETTER = 5.4  # about the width of one letter

_INK = "#3c4650"
_TICKS = {"color": "#aab1b8", "labelcolor": _INK, "labelsize": 9}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.edgecolor": "#aab1b8",
    "axes.labelcolor": _INK,
    "axes.titley": 1,  # spares measuring every label for a title's sake
    "axes.formatter.limits": (-4, 6),
    **{f"{axis}tick.{key}": value for axis in "xy" for key, value in _TICKS.items()},
}
# The page's style sheet does the work of these. Matplotlib's own would apply to a whole notebook.
_SURPLUS = re.compile(
    r"<metadata>.*?</metadata>|<style.*?</style>|(?<=<g) id=\"[\w.]+\"|(?<=>)\n *", re.DOTALL
)
_DOTS = re.compile(r'(?:<use [^>]*( style="[^"]*")/>){2,}')  # the markers of one line, which have one style
_OF_DOT = re.compile(r' style="[^"]*"|(?<=\.\d)\d+(?=")|xlink:')
_DRAWING = threading.Lock()  # Matplotlib's settings are global to the process


class _Chart(NamedTuple):
    draw: Callable[[Axes], Axes]
    height: float  # of the axes
    left: float = 54
    bottom: float = 38


def draw_figures(figures: Figures, search: Search | None) -> dict[str, Markup]:
    """Return the SVG of each available figure. The caller's Matplotlib settings have no effect on it."""
    defaults = {k: value for k, value in mpl.rcParamsDefault.items() if k not in ("backend", "interactive")}
    with _DRAWING, mpl.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {name: _svg(name, chart) for name, chart in _charts(figures, search)}


def _charts(figures: Figures, search: Search | None) -> Iterator[tuple[str, _Chart]]:
    if figures.map:
        yield "map", _Chart(partial(draw_map, found=figures.map), 120 if figures.map.kind == "line" else 270)
    if profiles := figures.profiles:
        height, left = 21 * len(profiles.drawn), _text_width(feature_names(profiles), 40) + 10
        bottom = _text_width(profiles.names, NAME_WIDTH) + 30 if profiles.has_crowded_names else 36
        yield "profiles", _Chart(partial(draw_profiles, found=profiles), height, left, bottom)
    if bands := figures.silhouettes:
        height, left = max(190, 17 * len(bands.names)), _text_width(bands.names, NAME_WIDTH) + 30
        yield "silhouettes", _Chart(partial(draw_silhouettes, found=bands), height, left)
    if search and len({candidate.n_clusters for candidate in search.candidates}) > 1:
        scores = ScoresByK(_curves(search), search.candidates[0].n_clusters, "Score")
        yield "search", _Chart(partial(draw_scores, found=scores), 190)
    if tree := figures.tree:
        bottom = _text_width([f"({tree.sizes.max():,})", str(tree.rows.max())], 14) + 24
        yield "tree", _Chart(partial(draw_tree, found=tree), 200, bottom=bottom)
    if figures.k_distances:
        yield "k_distances", _Chart(partial(draw_k_distances, found=figures.k_distances), 190)


def _text_width(names: list[str], limit: int) -> float:
    return _LETTER * min(max(map(cell_len, names)), limit)


def _curves(search: Search) -> dict[str, dict[int, float]]:
    """Return each method's best score at each number of clusters."""
    curves: dict[str, dict[int, float]] = {}
    for candidate in search.candidates:
        curves.setdefault(candidate.method, {}).setdefault(candidate.n_clusters, candidate.score)
    return curves


def _svg(name: str, chart: _Chart) -> Markup:
    """Margins are set by hand, since a layout engine would take longer than all the drawing."""
    height = _TOP + chart.height + chart.bottom
    width = _WIDTH - chart.left - _RIGHT  # of the axes
    figure = Figure(figsize=(_WIDTH / 72, height / 72), dpi=72)
    box = chart.left / _WIDTH, chart.bottom / height, width / _WIDTH, chart.height / height
    ax = chart.draw(figure.add_axes(box))
    ax.xaxis.set_label_coords(0.5, (14 - chart.bottom) / chart.height)
    ax.yaxis.set_label_coords((12 - chart.left) / width, 0.5)
    mpl.rcParams["svg.hashsalt"] = name  # ids are then the same in each run, and differ between figures
    FigureCanvasSVG(figure).print_svg(file := io.StringIO())  # type: ignore[no-untyped-call]
    body = _SURPLUS.sub("", file.getvalue().partition("<svg")[2].partition(">")[2])
    body = _DOTS.sub(lambda dots: f"<g{dots[1]}>{_OF_DOT.sub('', dots[0])}</g>", body)  # a third of the size
    return Markup(f'<svg viewBox="0 0 {_WIDTH} {height:g}" role="img" aria-labelledby="julei-{name}">{body}')
