"""What the figures have in common. Matplotlib is reached through the axes, so measuring never imports it."""

from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALETTE = (
    *("#2a72b5", "#e8821e", "#2f9e6e", "#d1495b", "#8462b8", "#8c6239", "#e07bb5", "#1fb0c4", "#a3a520", "#37475a"),
    *("#86b6e6", "#f3b770", "#8fd19e", "#f09a9a", "#c0a8e3", "#c9a684", "#9c1f6b", "#0d6b6b", "#e2cb32", "#5b6b14"),
)  # fmt: skip
GREY = "#9aa0a6"
DASHED: dict[str, Any] = {"color": "#c23b3b", "linestyle": (0, (4, 3)), "linewidth": 1.1}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' text, where $ is a dollar


def color(code: int) -> str:
    return GREY if code < 0 else PALETTE[code % len(PALETTE)]


def clip(text: str, width: int) -> str:
    """Return a user's text as one printable line of at most that width, where a Chinese letter counts twice."""
    line = "".join(letter if letter.isprintable() else " " for letter in text[: 4 * width])
    if line == "" or (cell_len(line) <= width and len(line) == len(text)):
        return line
    return line[: sum(end < width for end in accumulate(map(cell_len, line)))] + "…"


def finish(ax: "Axes", x_name: str, y_name: str, note: str = "") -> "Axes":
    """Name the axes, and say above them what was left out or estimated."""
    ax.set_xlabel(x_name, **LITERAL)
    ax.set_ylabel(y_name, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    if note:
        ax.text(
            1, 1.015, note, transform=ax.transAxes, ha="right", va="bottom", size="small", color="#6b7178"
        )
    return ax


def tag(ax: "Axes", place: tuple[float, float], name: str, code: int, *, is_beside: bool = False) -> None:
    """Write a cluster's name in a frame of its colour, on a place or just above it."""
    frame = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": color(code), "linewidth": 1.3}
    style = {"ha": "center", "va": "center", "color": "black", "bbox": frame, **LITERAL}
    ax.annotate(clip(name, 16), place, (0, 15 * is_beside), textcoords="offset points", **style)
