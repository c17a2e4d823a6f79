"""Cut space into boxes of equal load. A partition is the rows of a box, with those in a *halo* about it."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.distances._data import MetricData
from julei.distances.kernels._columnwise import Columnwise

_MAX_SIDE = 0.9  # of a load, by one side of a cut that is worth making
_SLACK, _UNDERFLOW = 1 + 2**-20, 2.0**-500  # more than rounding can hide of a distance


class HaloError(ValueError):
    """The halos are so wide that the rows can't be shared among the workers."""


class Cut(NamedTuple):
    """A cut of a box in two. None is a side that is cut no further. Boxes are numbered from the lowest side on."""

    axis: int
    value: float
    below: "Cut | None"
    above: "Cut | None"


def max_differences(data: MetricData, eps: float) -> Floats:
    """Bound the difference, in each coordinate, between two rows that are within `eps`."""
    distance_kernel = data.distance_kernel
    if isinstance(distance_kernel, Columnwise):
        with np.errstate(all="ignore"):
            return np.asarray(
                (eps + _UNDERFLOW) * _SLACK / distance_kernel.weights ** (1 / distance_kernel.p)
            )
    return np.full(data.n_coordinates, (math.sqrt(data.band(eps).undecided) + _UNDERFLOW) * _SLACK)


def choose_cuts(points: Floats, masses: Floats, halos: Floats, n_boxes: int) -> Cut | None:
    """Make up to `n_boxes` partitions, from a sample in which each point stands for a mass of rows."""
    if n_boxes == 1 or len(points) == 1:
        return None
    n_below = n_boxes // 2
    _, axis, value = min(
        (cost, axis, value)
        for axis, halo in enumerate(halos)
        for cost, value in [_best_cut(points[:, axis], masses, halo, n_below / n_boxes)]
    )
    below, above = _sides(points[:, axis], value, halos[axis])
    if max(masses[below].sum(), masses[above].sum()) > _MAX_SIDE * masses.sum():
        return None
    return Cut(
        axis,
        value,
        choose_cuts(points[below], masses[below], halos, n_below),
        choose_cuts(points[above], masses[above], halos, n_boxes - n_below),
    )


def _best_cut(values: Floats, masses: Floats, halo: float, share: float) -> tuple[float, float]:
    """Return the least load, with its halo and for its share, that the heavier side can have; and that cut."""
    order = np.argsort(values)
    values, sums = values[order], np.concatenate([[0], np.cumsum(masses[order])])
    cuts = (values[1:] + values[:-1]) / 2
    below = sums[np.searchsorted(values, cuts + halo, side="right")]
    above = sums[-1] - sums[np.searchsorted(values, cuts - halo)]
    costs = np.maximum(below / share, above / (1 - share))
    costs[np.maximum(below, above) > _MAX_SIDE * sums[-1]] = np.inf  # a less even cut may be worth making
    return float(costs.min()), float(cuts[costs.argmin()])


def _sides(values: Floats, cut: float, halo: float) -> tuple[Array, Array]:
    gaps = values - cut  # whose rounding is relative to the gap, however far from the origin
    return gaps < halo, gaps >= -halo


def members(cut: Cut | None, points: Floats, halos: Floats, rows: Array | None = None) -> Iterator[Array]:
    """Yield the ascending rows of each partition."""
    rows = np.arange(len(points)) if rows is None else rows
    if cut is None:
        yield rows
        return
    below, above = _sides(points[rows, cut.axis], cut.value, halos[cut.axis])
    yield from members(cut.below, points, halos, rows[below])
    yield from members(cut.above, points, halos, rows[above])


def owners(cut: Cut | None, points: Floats) -> Array:
    """Return the box that each point is in."""
    boxes = np.empty(len(points), np.int32)
    for box, rows in enumerate(members(cut, points, np.zeros(points.shape[1]))):
        boxes[rows] = box
    return boxes
