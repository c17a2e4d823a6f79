"""Draw each race's ratio beside its floor and target."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

COLORS = {"blobs": "#2a6fb0", "uniform": "#e3a13b"}
OFFSETS = {"blobs": -0.2, "uniform": 0.2}
MARKS = {
    "floor": {"marker": "|", "markersize": 13, "markeredgewidth": 2, "color": "black", "linestyle": ""},
    "target": {"marker": "D", "markersize": 5, "markerfacecolor": "white", "color": "black", "linestyle": ""},
}


def draw(races: list[dict[str, Any]], path: Path) -> None:
    works = {race["row"]: race["work"] for race in races}
    figure = Figure(figsize=(10, 1.3 + 0.55 * len(works)), layout="constrained")
    axes = figure.subplots()
    for race in races:
        y, ratio = list(works).index(race["row"]) + OFFSETS[race["data"]], race["ratio"]
        axes.barh(y, ratio - 1, left=1, height=0.36, color=COLORS[race["data"]])
        label = f"{ratio:.1f}×" if race["agrees"] else f"{ratio:.1f}×, check failed"
        place = {"xycoords": ("axes fraction", "data"), "xytext": (6, 0), "textcoords": "offset points"}
        axes.annotate(label, (1, y), va="center", fontsize=9, **place)
        if race["target"]:
            for goal, style in MARKS.items():
                axes.plot(race[goal], y, **style)

    values = [race["ratio"] for race in races] + [race["target"] or 1 for race in races]
    axes.set_xscale("log")
    axes.set_xticks([step * 10.0**power for power in range(-2, 5) for step in (1, 2, 5)])
    axes.xaxis.set_major_formatter("{x:g}×")
    axes.minorticks_off()
    axes.set_xlim(min(1, *values) / 1.1, max(values) * 1.15)
    axes.set_xlabel("The fastest peer's time over julei's, on two cores")
    axes.set_yticks(range(len(works)), [f"{work}  {row}" for row, work in works.items()], fontsize=9)
    axes.set_ylim(len(works) - 0.5, -0.5)
    axes.tick_params(left=False)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.grid(axis="x", color="0.9")
    axes.set_axisbelow(True)
    axes.spines[["top", "right", "left"]].set_visible(False)
    handles = [Patch(color=color, label=kind) for kind, color in COLORS.items()]
    handles += [Line2D([], [], label=goal, **style) for goal, style in MARKS.items()]
    figure.legend(handles=handles, loc="outside upper right", ncols=4, frameon=False)
    figure.savefig(path, dpi=110, metadata={"Software": None})
