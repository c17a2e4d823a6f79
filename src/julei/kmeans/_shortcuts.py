"""Searches of dense rows that start from each row's present centre, and spare many rows a search of all."""

from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei._simd.euclidean import squared_distance
from julei._simd.host import CODES_PER_LANE
from julei._simd.memory import prefetch
from julei._simd.padded import item, read
from julei._simd.tiles import prefetch_row
from julei._simd.vector import bits, broadcast, fma, lowest_bit, min_lane, minimum, select, sqrt
from julei.kmeans._bounds import DOWN, SLACK, UP, Bounds, above, record
from julei.kmeans._rows import Search, row_work

_NEIGHBORS = 16
_MAX_LOCAL_FEATURES = 4  # in more, too many rows are as far from their centre as its neighbours are
_MIN_LOCAL_ROWS = 100  # for each centre, that repay finding its neighbours
_FETCHED_AHEAD = 16


class _Neighborhoods(NamedTuple):
    centers: Floats
    neighbors: Array  # [centre, neighbour]
    offsets: Array  # [centre, feature, neighbour]: of the neighbours from that centre, in float32
    horizons: Floats


def shortcut(X: Array, centers: Floats, n_searched: int) -> Search | None:
    """Return the shortcut that pays for about so many rows, if one does."""
    k, n_features = centers.shape
    if (
        n_features <= _MAX_LOCAL_FEATURES
        and _NEIGHBORS * (n_features + 1) <= k <= n_searched / _MIN_LOCAL_ROWS
    ):
        return local_search(X, centers)
    if row_work(n_features, k) / CODES_PER_LANE >= 5 * (40 + n_features):  # the cycles of five distances
        return partial(tighten, X, centers)
    return None


def local_search(X: Array, centers: Floats) -> Search:
    """Return a search of the centres nearest to each row's own, after Newling and Fleuret (2016).

    The next nearest is the *horizon*. No centre beyond it is nearer to a row than the horizon's distance less the
    row's, both from the row's own centre.
    """
    distances, nearest = KDTree(centers).query(centers, _NEIGHBORS + 1)
    neighbors = nearest[:, :-1].astype(np.int32)
    offsets = np.ascontiguousarray((centers[neighbors] - centers[:, None]).transpose(0, 2, 1), np.float32)
    return partial(_search_locally, X, _Neighborhoods(centers, neighbors, offsets, distances[:, -1].copy()))


@kernel
def _search_locally(X: Array, around: _Neighborhoods, rows: Array, bounds: Bounds) -> int:
    """Search each row's neighbouring centres, which take one lane each."""
    n_undecided = 0
    for position in range(len(rows)):
        if position + _FETCHED_AHEAD < len(rows):
            prefetch(X, (item(rows, position + _FETCHED_AHEAD), 0))
        row = item(rows, position)
        own = np.uint32(bounds.labels[row])
        squares, norm = broadcast(np.float32(0), _NEIGHBORS), np.float32(0)
        for feature in range(X.shape[1]):
            x = np.float32(item(X, (row, feature)) - item(around.centers, (own, feature)))
            difference = read(around.offsets, (own, feature, 0), _NEIGHBORS) - x
            squares, norm = fma(difference, difference, squares), fma(x, x, norm)
        best = min_lane(squares)
        winners, second = bits(squares == best), min_lane(select(squares == best, np.inf, squares))

        # Float32 takes a distance at most 2⁻²³ of the row's radius, and 5 × 2⁻²⁴ of itself, from the truth.
        radius = sqrt(norm) * UP + SLACK
        error = radius * 2.0**-22 + SLACK
        upper = (sqrt(best) + error) * UP
        lower = (minimum(around.horizons[own] - radius, sqrt(second)) - error) * DOWN
        if upper < lower and winners & (winners - 1) == 0:
            record(bounds, row, item(around.neighbors, (own, lowest_bit(winners))), upper, lower)
        else:
            rows[n_undecided] = row
            n_undecided += 1
    return n_undecided


@kernel
def tighten(X: Array, centers: Floats, rows: Array, bounds: Bounds) -> int:
    """Measure each open row's distance to its own centre. In many dimensions it grows far less than its bound."""
    n_undecided = 0
    for position in range(len(rows)):
        row, coming = rows[position], rows[position + 4 if position + 4 < len(rows) else position]
        if bounds.upper[coming] >= bounds.to_rest[coming]:
            prefetch_row(X, coming)
        if bounds.upper[row] >= bounds.to_rest[row]:
            bounds.upper[row] = above(squared_distance(X, row, centers, bounds.labels[row]))
        rows[n_undecided] = row
        n_undecided += not bounds.upper[row] < minimum(bounds.to_movers[row], bounds.to_rest[row])
    return n_undecided
