"""Write rows' names beside their dots, where there is room."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from rich.cells import cell_len

from julei._backends.arrays import Array, Floats
from julei.plot._style import LITERAL, clip_apart, color, mark

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_LABELS = 80
_MAX_TRIED = 400
_WIDTH = 20  # letters
# Lengths are in points.
_SIZE = 6.5
_LETTER, _GAP = 0.58 * _SIZE, 4.5
_SIDES = np.array([(1, 0), (-1, 0), (0, 1), (0, -1), (0.9, 0.8), (-0.9, 0.8), (0.9, -0.8), (-0.9, -0.8)])


def label_rows(ax: "Axes", points: Floats, labels: Array, names: Sequence[str]) -> None:
    """Name the outermost rows first. A name covers no other text, and as few dots as it can."""
    ax.autoscale_view()
    ax.apply_aspect()
    unit = 72 / ax.figure.dpi
    dots, (low, high) = ax.transData.transform(points) * unit, ax.bbox.get_points() * unit
    centers = [ax.transData.transform(tag.xy) * unit + tag.xyann for tag in ax.texts]  # type: ignore[attr-defined]
    halves = [np.array([3.0 * cell_len(tag.get_text()) + 4, 8]) for tag in ax.texts]
    order = np.argsort(-np.square(dots - np.median(dots, axis=0)).sum(axis=1), kind="stable")[:_MAX_TRIED]
    n_tags, max_covered = len(centers), int(len(points) <= _MAX_LABELS)
    for row, name in zip(order, clip_apart([names[row] for row in order], _WIDTH), strict=True):
        half = np.array([_LETTER * cell_len(name), _SIZE]) / 2
        spots = dots[row] + _SIDES * (half + _GAP)
        covered = (np.abs(spots[:, None] - dots) < half + 1.5).all(axis=2).sum(axis=1)
        gaps = np.abs(spots[:, None] - np.reshape(centers, (-1, 2))) - np.reshape(halves, (-1, 2))
        is_free = ~(gaps < half).all(axis=2).any(axis=1) & (covered <= max_covered)
        is_free &= ((spots - half > low) & (spots + half < high + 2 * _GAP)).all(axis=1)
        if not is_free.any() or len(centers) - n_tags == _MAX_LABELS:
            continue
        side = np.flatnonzero(is_free)[covered[is_free].argmin()]
        spot, across = spots[side], int(np.sign(_SIDES[side, 0]))
        # The end beside the dot is fixed, since the width is only a guess.
        style = {
            "size": _SIZE,
            "ha": ("center", "left", "right")[across],
            "va": "center",
            "color": color(labels[row]),
            **LITERAL,
        }
        ax.annotate(
            name,
            tuple(points[row]),
            tuple(spot - dots[row] - [across * half[0], 0]),
            textcoords="offset points",
            gid=mark(labels[row]),
            **style,
        )
        centers.append(spot)
        halves.append(half)
