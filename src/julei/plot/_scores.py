"""Scores against the number of clusters."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from julei._messages import phrase
from julei.plot._style import DASHED, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Not the clusters' colours, which mean something else on the same page.
_INKS = ("#1f2d3d", "#0f8b8d", "#b5651d", "#7a5195", "#6b8e23", "#bc5090")
_MARKERS = "osD^vP<"


class ScoresByK(NamedTuple):
    curves: Mapping[str, Mapping[int, float]]
    best_k: int
    y_name: str
    is_share: bool = False


def draw_scores(ax: "Axes", found: ScoresByK) -> "Axes":
    curves, best_k, y_name, is_share = found
    for index, (name, scores) in enumerate(curves.items()):
        counts = sorted(scores)
        style = {"color": _INKS[index % len(_INKS)], "marker": _MARKERS[index % len(_MARKERS)]}
        ax.plot(counts, [scores[k] for k in counts], markersize=4, linewidth=1.2, label=name, **style)  # type: ignore[arg-type]
    ax.axvline(best_k, zorder=1, **DASHED)
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    if is_share:
        ax.set_ylim(0, 1.03)
        ax.yaxis.set_major_formatter("{x:.0%}")
    if len(curves) > 1:
        ax.legend(frameon=False, fontsize="x-small")
    return finish(ax, phrase("Number of clusters (the dashed line is the choice, {k})", k=best_k), y_name)
