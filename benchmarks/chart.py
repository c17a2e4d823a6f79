"""Draw the races' ratios: the headline for the README, and every race beside its floor and target."""

from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks.results import fastest_peer, times

Races = list[dict[str, Any]]

COLORS = {"blobs": "#2a6fb0", "uniform": "#e3a13b", "real": "#2f8f5b"}
MARKS = {
    "floor": {"marker": "|", "markersize": 13, "markeredgewidth": 2, "color": "black", "linestyle": ""},
    "target": {"marker": "D", "markersize": 5, "markerfacecolor": "white", "color": "black", "linestyle": ""},
}


def _frame(axes: Axes, lines: list[str], values: list[float]) -> None:
    """Name the lines from the top down, over a logarithmic axis that holds 1× and the values."""
    axes.set_xscale("log")
    axes.set_xticks([step * 10.0**power for power in range(-2, 5) for step in (1, 2, 5)])
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.minorticks_off()
    axes.set_xlim(min(1, *values) / 1.1, max(values) * 1.15)
    axes.set_yticks(range(len(lines)), lines)
    axes.set_ylim(len(lines) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="0.88")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)


def _note(axes: Axes, y: float, text: str, **style: Any) -> None:
    place = {"xycoords": ("axes fraction", "data"), "xytext": (6, 0), "textcoords": "offset points"}
    axes.annotate(text, (1, y), va="center", fontsize=9, **place, **style)


def draw_headline(races: Races, path: Path) -> None:
    figure = Figure(figsize=(10, 1 + 0.26 * len(races)), layout="constrained")
    axes = figure.subplots()
    works = [race["work"].removesuffix(", float32") for race in races]
    _frame(axes, works, [1.25 * race["ratio"] for race in races])
    for y, race in enumerate(races):
        bars = axes.barh(y, race["ratio"] - 1, left=1, height=0.65, color=COLORS["real"])
        axes.bar_label(
            bars, [times(race["ratio"]) if race["agrees"] else "check failed"], padding=3, fontsize=9
        )
        _note(axes, y, fastest_peer(race), color="0.35")
    _note(axes, -1, "against", color="0.35", weight="bold", annotation_clip=False)
    axes.tick_params(labelsize=9)
    title = "How many times faster julei is on real data than the fastest other library measured"
    figure.suptitle(title, x=0.01, ha="left", weight="bold")
    axes.set_xlabel("On two cores. At 1× the times are equal.")
    figure.savefig(path, dpi=100, metadata={"Software": None})


def draw_races(races: Races, path: Path) -> None:
    works = {race["row"]: race["work"] for race in races}
    figure = Figure(figsize=(10, 1.3 + 0.36 * len(works)), layout="constrained")
    axes = figure.subplots()
    values = [race["ratio"] for race in races] + [race["target"] or 1 for race in races]
    _frame(axes, [f"{work}  {row}" for row, work in works.items()], values)
    for race in races:
        y = list(works).index(race["row"]) + {"blobs": -0.2, "uniform": 0.2, "real": 0}[race["data"]]
        axes.barh(y, race["ratio"] - 1, left=1, height=0.36, color=COLORS[race["data"]])
        if not race["agrees"]:
            _note(axes, y, "check failed")
        if race["target"]:
            for goal, style in MARKS.items():
                axes.plot(race[goal], y, **style)
    axes.tick_params(labelsize=9, labeltop=True)
    axes.set_xlabel("The fastest peer's time over julei's, on two cores")
    handles = [Patch(color=COLORS[kind], label=kind) for kind in dict.fromkeys(r["data"] for r in races)]
    handles += [Line2D([], [], label=goal, **style) for goal, style in MARKS.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=len(handles), frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
