"""The shapes in the picture of one round, which `steps.html` draws as SVG. Both axes have one scale."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.spatial import ConvexHull

from julei._backends.arrays import Floats
from julei._messages import Style, phrase
from julei._messages.numerals import format_number
from julei.plot._style import GREY, clip, color
from julei.report._step_tables import conclusion, introduction, step_tables
from julei.report._steps import Round, Steps

WIDTH, HEIGHT = 400, 300
_BOX = np.array([[66, 22], [WIDTH - 22, HEIGHT - 52]])  # that the rows are fitted into
_MAX_PICTURES = 12
_MAX_NUMBERED = 60  # rows


class _Canvas(NamedTuple):
    origin: Floats
    scale: Floats  # of x and y, which points down

    @classmethod
    def around(cls, places: Floats) -> "_Canvas":
        low, high = places.min(axis=0), places.max(axis=0)
        factor = 1 / (((high - low) / (_BOX[1] - _BOX[0])).max() or 1)
        scale = np.array([factor, -factor])
        return cls(_BOX.mean(axis=0) - scale * (low + high) / 2, scale)

    def at(self, places: Any) -> Floats:
        return np.asarray(np.round(self.origin + self.scale * np.array(places), 1))


def steps_context(steps: Steps, style: Style) -> dict[str, Any]:
    """Return all that the template needs. Of many rounds, the first ones and the last have pictures."""
    tables, canvas = list(step_tables(steps)), _Canvas.around(np.array(steps.plane.places))
    states = [table.round for table in tables if table.round]
    drawn = {
        state.round: _picture(steps, state, canvas) for state in states[: _MAX_PICTURES - 1] + states[-1:]
    }
    return {
        "introduction": [*introduction(steps, style), *_legend(steps)],
        "tables": [(table, drawn.get(table.round.round) if table.round else None) for table in tables],
        "conclusion": conclusion(steps),
        "size": (WIDTH, HEIGHT),
        "axes": _axes(steps, canvas),
        "is_numbered": len(steps.plane.rows) <= _MAX_NUMBERED,
    }


def _legend(steps: Steps) -> list[str]:
    if steps.core_rows is not None:
        return [
            phrase("In the pictures, core rows are filled, and a line joins each to the rows that it adds.")
        ]
    if steps.first_probabilities:
        return [phrase("In the pictures, a cross is a mean, and its ellipse is one standard deviation away.")]
    return [phrase("In the pictures, a cross is a centre, and its line shows where it has been.")] * bool(
        steps.start_rows
    )


def _axes(steps: Steps, canvas: _Canvas) -> list[dict[str, Any]]:
    """Return the name of each axis, with its ticks at the least and the greatest row."""
    if not steps.plane.ranges:
        return [{"name": phrase("Principal axis {number}", number=number), "ticks": []} for number in (1, 2)]
    places = np.array(steps.plane.places)
    ends = canvas.at([places.min(axis=0), places.max(axis=0)]).T.tolist()
    return [
        {
            "name": clip(name, 40),
            "ticks": [(low_at, format_number(low, high - low)), (high_at, format_number(high, high - low))],
        }
        for (name, (low, high)), (low_at, high_at) in zip(steps.plane.ranges.items(), ends, strict=False)
    ]


def _picture(steps: Steps, state: Round, canvas: _Canvas) -> dict[str, Any]:
    at = dict(zip(steps.plane.rows, canvas.at(steps.plane.places).tolist(), strict=True))
    clusters = (state.clusters or []) if state.round else []
    numbers = steps.cluster_numbers if steps.cut is None else None  # so that colours are those of the result
    colors = [color(number) for number in numbers or range(max(len(clusters), len(state.places or [])))]
    color_of = {row: own for own, rows in zip(colors, clusters, strict=False) for row in rows}
    links = [(each.core_row, row) for each in state.expansions or [] for row in each.adds]
    return {
        "hulls": [
            (_hull(np.array([at[row] for row in rows])), own)
            for own, rows in zip(colors, clusters, strict=False)
            if rows and not state.spreads
        ],
        "links": [(_path([at[core], at[row]]), color_of[row]) for core, row in links],
        "dots": [
            (row, *place, color_of.get(row, GREY), steps.core_rows is None or row in steps.core_rows)
            for row, place in at.items()
        ],
        "centers": [
            {
                "name": f"{'p' if steps.classes else 'C'}{index + 1}",
                "at": canvas.at(place).tolist(),
                "color": colors[index],
                "trail": _path(
                    canvas.at([each.places[index] for each in steps.rounds[: state.round + 1] if each.places])
                ),
                "ellipse": _ellipse(np.array(state.spreads[index]), canvas) if state.spreads else None,
            }
            for index, place in enumerate(state.places or [])
        ],
    }


def _path(points: Any) -> str:
    return " ".join(dict.fromkeys(f"{x:g},{y:g}" for x, y in points))


def _hull(points: Floats) -> str:
    """Return the outline of some points. Qhull joggles them, so that they may lie on a line."""
    points = np.unique(points, axis=0)
    return _path(points[ConvexHull(points, qhull_options="QJ").vertices] if len(points) > 3 else points)


def _ellipse(covariance: Floats, canvas: _Canvas) -> tuple[float, float, float]:
    """Return the two radii, and the angle of the first in degrees."""
    variances, directions = np.linalg.eigh(covariance * np.outer(canvas.scale, canvas.scale))
    first, second = np.sqrt(variances.clip(0)).round(1).tolist()
    return first, second, round(math.degrees(math.atan2(directions[1, 0], directions[0, 0])), 1)
