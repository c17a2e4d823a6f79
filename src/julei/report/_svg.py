"""The page's figures, as SVG whose text is text, so that the browser's fonts show any script."""

import io
import re
import threading
import warnings
from collections.abc import Iterable
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from markupsafe import Markup
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.transforms import Affine2D, Transform

from julei._backends.arrays import Floats
from julei.report._charts import Chart

_INK = "#3c4650"
_TICKS = {"color": "#aab1b8", "labelcolor": _INK, "labelsize": 9}
_STYLE: dict[Any, Any] = {
    "svg.fonttype": "none",
    "font.size": 10,
    "axes.edgecolor": "#aab1b8",
    "axes.labelsize": 9,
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
_MARK = re.compile(r'<g id="cluster:(-?\d+)"')
_DRAWING = threading.Lock()  # Matplotlib's settings are global to the process


class Drawing(NamedTuple):
    svg: Markup
    caption_id: str  # of the element that describes it
    transform: Transform  # from the data to the SVG's coordinates

    def positions(self, points: Floats) -> list[list[float]]:
        return np.round(self.transform.transform(points), 1).tolist()  # type: ignore[no-any-return]


def draw_charts(charts: Iterable[tuple[str, Chart]], prefix: str) -> dict[str, Drawing]:
    """Draw each chart, with ids that depend on the prefix. The caller's Matplotlib settings have no effect."""
    defaults = {k: value for k, value in mpl.rcParamsDefault.items() if k not in ("backend", "interactive")}
    with _DRAWING, mpl.rc_context(defaults | _STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        return {name: _draw(f"julei-{prefix}-{name}", chart) for name, chart in charts}


def _draw(name: str, chart: Chart) -> Drawing:
    """Margins are set by hand, since a layout engine would take longer than all the drawing."""
    # The height is that of the figure, and the width that of the axes.
    height, width = chart.full_height, chart.width - chart.left - chart.right
    figure = Figure(figsize=(chart.width / 72, height / 72), dpi=72)
    box = chart.left / chart.width, chart.bottom / height, width / chart.width, chart.height / height
    ax = chart.draw(figure.add_axes(box))
    ax.xaxis.set_label_coords(0.5, (14 - chart.bottom) / chart.height)
    ax.yaxis.set_label_coords((12 - chart.left) / width, 0.5)
    mpl.rcParams["svg.hashsalt"] = name  # ids are then the same in each run, and differ between figures
    FigureCanvasSVG(figure).print_svg(file := io.StringIO())  # type: ignore[no-untyped-call]
    body = _SURPLUS.sub("", file.getvalue().partition("<svg")[2].partition(">")[2])
    body = _DOTS.sub(lambda dots: f"<g{dots[1]}>{_OF_DOT.sub('', dots[0])}</g>", body)  # a third of the size
    body = _MARK.sub(r'<g data-cluster="\1"', body)
    svg = Markup(f'<svg viewBox="0 0 {chart.width} {height:g}" role="img" aria-labelledby="{name}">{body}')
    return Drawing(svg, name, ax.transData + Affine2D().scale(1, -1).translate(0, height))
