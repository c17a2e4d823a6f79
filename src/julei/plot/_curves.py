"""Each cluster's mean curve, for a table whose columns are one measure over time or along a scale."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from julei._backends.arrays import Floats
from julei._messages import phrase
from julei.plot._style import LITERAL, NAME_WIDTH, clip_apart, color, finish, mark, tag

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_N_TICKS = 6
_TICK_WIDTH = 11  # letters
_MAX_BANDS = 6


class Curves(NamedTuple):
    columns: list[str]
    means: Floats  # a row for each cluster; NaN where it has no value
    stds: Floats
    names: list[str]


def draw_curves(ax: "Axes", found: Curves) -> "Axes":
    x, names = np.arange(len(found.columns)), clip_apart(found.names, NAME_WIDTH)
    for label, (means, stds) in enumerate(zip(found.means, found.stds, strict=True)):
        style = {"color": color(label), "gid": mark(label)}
        ax.plot(x, means, linewidth=1.8, **style)  # type: ignore[arg-type]
        if len(names) <= _MAX_BANDS:
            ax.fill_between(x, means - stds, means + stds, alpha=0.14, linewidth=0, **style)  # type: ignore[arg-type]
        at = len(x) * (label + 1) // (len(names) + 1)  # so that no two names meet
        tag(ax, (at, means[at]), names[label], label)
    ticks = x[:: -(-len(x) // _N_TICKS)]
    ax.set_xticks(ticks, clip_apart([found.columns[tick] for tick in ticks], _TICK_WIDTH), **LITERAL)
    return finish(ax, phrase("Column"), phrase("Mean"))
