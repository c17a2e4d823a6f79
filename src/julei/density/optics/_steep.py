"""The ξ-clusters of a reachability plot: the valleys from a steep fall to a steep rise.

Ankerst, Breunig, Kriegel and Sander (1999), section 4.3. Here rows are known by their indices in the ordering.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel

# One of the last rows is an outlier at so many times the greatest reachability before it in its cluster.
_FAR = 3


class ReachabilityPlot(NamedTuple):
    heights: Floats  # the reachabilities, and then infinity
    predecessors: Array  # -1 for none


class XiRule(NamedTuple):
    ratio: float  # 1 - ξ
    min_samples: int
    min_size: int
    corrects: bool  # by the predecessors


class _Falls(NamedTuple):
    """The steep falls at which a cluster may still begin."""

    starts: Array
    ends: Array
    peaks: Floats  # the greatest height since each


def xi_clusters(plot: ReachabilityPlot, rule: XiRule) -> Array:
    """Return each cluster's first and last index. A cluster comes before those that contain it."""
    n_rows = len(plot.predecessors)
    falls = _Falls(np.empty(n_rows, np.intp), np.empty(n_rows, np.intp), np.empty(n_rows))
    clusters = np.empty((_find(plot, rule, falls, np.empty((0, 2), np.intp)), 2), np.intp)
    _find(plot, rule, falls, clusters)
    return clusters


@kernel
def _find(plot: ReachabilityPlot, rule: XiRule, falls: _Falls, clusters: Array) -> int:
    """Count the clusters, and list as many as there is room for."""
    heights, (starts, ends, peaks) = plot.heights, falls
    index, n_falls, count, peak = 0, 0, 0, 0.0
    while index < len(heights) - 1:
        peak, is_fall = max(peak, heights[index]), _is_steep(heights, index, True, rule.ratio)
        if not (is_fall or _is_steep(heights, index, False, rule.ratio)):
            index += 1
            continue
        n_open = 0
        for fall in range(n_falls):
            if peak < np.inf and peak <= heights[starts[fall]] * rule.ratio:
                starts[n_open], ends[n_open], peaks[n_open] = starts[fall], ends[fall], max(peaks[fall], peak)
                n_open += 1
        end, n_falls = _end_of_area(heights, index, is_fall, rule), n_open + is_fall
        if is_fall:
            starts[n_open], ends[n_open], peaks[n_open] = index, end, 0.0
        for fall in range(-1 if is_fall else n_open - 1, -1, -1):
            if heights[end + 1] * rule.ratio < peaks[fall]:
                continue
            first, last = _valley(plot, rule, (starts[fall], ends[fall]), (index, end))
            if last >= index and last - first + 1 >= rule.min_size:
                if count < len(clusters):
                    clusters[count, 0], clusters[count, 1] = first, last
                count += 1
        index, peak = end + 1, 0.0
    return count


@inline
def _is_steep(heights: Floats, index: int, is_fall: bool, ratio: float) -> bool:
    step = heights[index] / heights[index + 1]  # NaN, and so level, between two zeros or two infinities
    return bool(step >= 1 / ratio if is_fall else step <= ratio)


@inline
def _end_of_area(heights: Floats, start: int, is_fall: bool, rule: XiRule) -> int:
    """Return the last steep index before the plot turns, or pauses for more than `min_samples` rows."""
    end = start
    for index in range(start + 1, len(heights) - 1):
        here, after = heights[index], heights[index + 1]
        if _is_steep(heights, index, is_fall, rule.ratio):
            end = index
        elif (here < after if is_fall else here > after) or index - end > rule.min_samples:
            break
    return end


@inline
def _valley(
    plot: ReachabilityPlot, rule: XiRule, fall: tuple[int, int], rise: tuple[int, int]
) -> tuple[int, int]:
    """Return the first and last index of a cluster, whose higher wall is cut to the level of the lower."""
    heights, first, last = plot.heights, fall[0], rise[1]
    left, right = heights[first], heights[last + 1]
    if left * rule.ratio >= right:
        while first < fall[1] and heights[first + 1] > right:
            first += 1
    elif right * rule.ratio >= left:
        while last > rise[0] and heights[last - 1] > left:
            last -= 1
    if rise[1] == len(heights) - 2:
        last = _before_outliers(heights, first, rise[0], last)
    # A last row that was reached from elsewhere only happens to follow the cluster (Schubert and Gertz, 2018).
    while rule.corrects and last >= rise[0] and heights[first] <= heights[last]:
        if first <= plot.predecessors[last] < last:
            break
        last -= 1
    return first, last


@inline
def _before_outliers(heights: Floats, first: int, rise: int, last: int) -> int:
    """Return the last index of a cluster at the plot's end, where the added infinity makes any row part of a rise."""
    wall, highest = heights[first], 0.0
    for index in range(first + 1, last + 1):
        limit = wall if highest == 0 and wall < np.inf else _FAR * highest  # equal rows give no scale
        if index > max(rise, first + 1) and heights[index] > limit:
            return index - 1
        highest = max(highest, heights[index])
    return last
