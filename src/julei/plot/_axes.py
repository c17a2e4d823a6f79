"""Draw on the axes that the user gave, or on a new figure."""

from collections.abc import Callable
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from matplotlib.axes import Axes

T = TypeVar("T")

# Matplotlib's own font has no Chinese. These come with Linux, macOS and Windows.
_CJK_FONTS = (
    *("Noto Sans CJK SC", "Noto Sans CJK JP", "Noto Sans SC", "Source Han Sans SC", "WenQuanYi Micro Hei"),
    *("PingFang SC", "Hiragino Sans GB", "Arial Unicode MS", "Microsoft YaHei", "SimHei"),
)


def draw_on(ax: "Axes | None", draw: Callable[["Axes", T], "Axes"], found: T, width: float = 0) -> "Axes":
    """Draw what was measured. Callers measure first, so that an error leaves no empty figure behind.

    A new figure is at least `width` inches wide.
    """
    from matplotlib.axes import Axes
    from matplotlib.font_manager import get_font_names
    from matplotlib.text import Text

    if ax is None:
        from matplotlib import pyplot

        figure, ax = pyplot.subplots(layout="constrained")
        figure.set_figwidth(max(figure.get_figwidth(), width))
    elif not isinstance(ax, Axes):
        raise ValueError(f"ax must be one Matplotlib Axes, or None; got {type(ax).__name__}.")
    draw(ax, found)
    fallback = [*filter(set(get_font_names()).__contains__, _CJK_FONTS)][:1]
    for text in ax.findobj(Text):
        if not text.get_text().isascii():
            text.set_fontfamily([*dict.fromkeys([*text.get_fontfamily(), *fallback])])
    return ax
