"""The colours and text helpers that figures share. Measuring a figure never imports Matplotlib."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len

from julei._messages import Text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PALETTE = (
    *("#2a72b5", "#e8821e", "#2f9e6e", "#d1495b", "#8462b8", "#8c6239", "#e07bb5", "#1fb0c4", "#a3a520", "#37475a"),
    *("#86b6e6", "#f3b770", "#8fd19e", "#f09a9a", "#c0a8e3", "#c9a684", "#9c1f6b", "#0d6b6b", "#e2cb32", "#5b6b14"),
)  # fmt: skip
NAME_WIDTH = 16  # of a cluster
ROW_NAME_WIDTH = 24
GREY = "#9aa0a6"
DASHED: dict[str, Any] = {"color": "#c23b3b", "linestyle": (0, (4, 3)), "linewidth": 1.1}
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}  # for users' text, where $ is a dollar


def color(label: int) -> str:
    return GREY if label < 0 else PALETTE[label % len(PALETTE)]


def mark(label: int) -> str:
    """Return the `gid` of a cluster's artists, by which the report lights that cluster up."""
    return f"cluster:{label}"


def clip(text: str, width: int) -> str:
    """Return a user's text as one printable line of at most that width, where a Chinese letter counts twice."""
    return text if cell_len(text := _line(text)) <= width else f"{_start(text, width - 1).rstrip()}…"


def clip_apart(texts: Sequence[str], width: int) -> list[str]:
    """Clip each text. Those that would then read the same, as a survey's questions do, keep their ends."""
    counts = Counter(clip(text, width) for text in set(texts))
    return [(clip if counts[clip(text, width)] == 1 else _clip_middle)(text, width) for text in texts]


def _clip_middle(text: str, width: int) -> str:
    start = _start(text := _line(text), width // 3)
    return f"{start}…{_start(text[::-1], width - 1 - cell_len(start))[::-1]}"


def _line(text: str) -> str:
    return "".join(letter if letter.isprintable() else " " for letter in text)


def _start(line: str, width: int) -> str:
    return line[: sum(end <= width for end in accumulate(map(cell_len, line[: 4 * width])))]


def finish(ax: "Axes", x_name: str, y_name: str, note: Text = "") -> "Axes":
    """Name the axes, and say above them what was left out or estimated."""
    ax.set_xlabel(x_name, **LITERAL)
    ax.set_ylabel(y_name, **LITERAL)
    ax.spines[["top", "right"]].set_visible(False)
    if note:
        ax.text(
            1, 1.015, str(note), transform=ax.transAxes, ha="right", va="bottom", size="small", c="#6b7178"
        )
    return ax


def tag(ax: "Axes", point: tuple[float, float], name: str, label: int, *, is_beside: bool = False) -> None:
    """Write a cluster's clipped name in a frame of its colour, on a point or just above it."""
    frame = {"boxstyle": "round,pad=0.25", "facecolor": "white", "edgecolor": color(label), "linewidth": 1.3}
    style = {"ha": "center", "va": "center", "color": "black", "bbox": frame, **LITERAL}
    ax.annotate(name, point, (0, 15 * is_beside), textcoords="offset points", gid=mark(label), **style)
