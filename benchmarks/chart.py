"""Draw the races' ratios: a line for each method, and a bar for each race beside its floor and target."""

import re
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from benchmarks.results import fastest_peer

Races = list[dict[str, Any]]

COLORS = {"blobs": "#2a6fb0", "uniform": "#e3a13b", "real": "#2f8f5b"}
MARKS = {
    "floor": {"marker": "|", "markersize": 13, "markeredgewidth": 2, "color": "black", "linestyle": ""},
    "target": {"marker": "D", "markersize": 5, "markerfacecolor": "white", "color": "black", "linestyle": ""},
}
# Each kind of data has its words, its marker and its place within a method's line.
DOTS = {
    "blobs": ("clustered data", "o", -0.27),
    "uniform": ("uniform data", "s", 0),
    "real": ("real data", "^", 0.27),
}
# A race belongs to the first method whose pattern is in its work.
METHODS = {
    "k-means": "k-means",
    "k-modes": "k-modes",
    "k-medoids": "k-medoids",
    "Gaussian mixtures": "mixture",
    "Latent classes": "latent classes",
    "LVQ": "LVQ",
    "DBSCAN": r"\bDBSCAN",
    "HDBSCAN": "HDBSCAN",
    "Leiden": "Leiden",
    "Spectral": "spectral",
    "Neighbour search": "^15 nearest",
    "Hierarchical": "linkage",
    "Validity indices": "silhouette|Dunn|Rand",
}


def method(work: str) -> str:
    return next(name for name, pattern in METHODS.items() if re.search(pattern, work))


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


def draw_methods(races: Races, path: Path) -> None:
    groups = {name: own for name in METHODS if (own := [r for r in races if method(r["work"]) == name])}
    figure = Figure(figsize=(10, 3.6), layout="constrained")
    axes = figure.subplots()
    _frame(axes, list(groups), [race["ratio"] for race in races])
    dots = {}
    for y, own in enumerate(groups.values()):
        if y % 2 == 0:
            axes.axhspan(y - 0.5, y + 0.5, color="0.96", zorder=0)
        _note(axes, y, ", ".join(dict.fromkeys(map(fastest_peer, own))), color="0.35")
        for race in own:
            words, marker, offset = DOTS[race["data"]]
            words, marker = (words, marker) if race["agrees"] else ("check failed", "X")
            style = {"color": COLORS[race["data"]], "markersize": 6, "mec": "white", "mew": 0.5}
            (dots[words],) = axes.plot(race["ratio"], y + offset, marker, **style)
    _note(axes, -1, "against", color="0.35", weight="bold", annotation_clip=False)
    figure.suptitle(
        "How many times faster julei is than the fastest other library measured",
        x=0.01,
        ha="left",
        weight="bold",
    )
    axes.set_xlabel("Each mark is one benchmark on two cores, and all are shown. At 1× the times are equal.")
    tight = {"frameon": False, "borderpad": 0, "handletextpad": 0, "columnspacing": 0.8}
    axes.legend(dots.values(), dots, loc="lower left", bbox_to_anchor=(0, 1), ncols=4, **tight)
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
