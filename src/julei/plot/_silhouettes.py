"""How well each row fits its cluster."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.labels import group_rows
from julei._backends.threads import Threads
from julei._messages import Text, fragment, phrase
from julei.distances._data import MetricData
from julei.metrics._silhouette import silhouettes
from julei.plot._groups import PlotGroups
from julei.plot._style import DASHED, LITERAL, NAME_WIDTH, clip_apart, color, finish, mark
from julei.summary._clusters import SortedClusters
from julei.summary._statistics import ClusterStatistics
from julei.tables import NOISE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_COMPARED = 50_000
_MIN_MEASURED = 100  # rows of each named cluster
_STEPS = 100


@dataclass(frozen=True, eq=False)
class Silhouettes:
    """For each named cluster, the silhouettes at even steps from its best row to its worst."""

    curves: Floats
    sizes: Array
    names: list[str]
    mean: float  # over all clusters
    note: Text


def measure_silhouettes(
    data: MetricData, groups: PlotGroups, size: int, random: np.random.RandomState, threads: Threads
) -> Silhouettes:
    """Measure about `size` rows. There must be at least two clusters."""
    shuffled = random.permutation(np.flatnonzero(groups.labels != NOISE))
    compared = groups.sample(shuffled, max(size, _MAX_COMPARED), _MIN_MEASURED)
    ids, sizes, order = group_rows(groups.labels[compared], "labels")
    clusters = SortedClusters(data, data.threads(threads), ids, sizes, compared[order])
    queries = np.flatnonzero(np.isin(clusters.order, groups.sample(shuffled, size, _MIN_MEASURED)))
    values, labels = silhouettes(ClusterStatistics(clusters), queries), groups.labels[clusters.order[queries]]
    steps = np.linspace(1, 0, _STEPS)
    members = (values[labels == label] for label in range(len(groups.names)))
    curves = [np.quantile(each, steps, method="inverted_cdf") for each in members]
    mean = float(values[order[queries] < size].mean())  # the rows added for small clusters would bias it
    note = groups.note
    if len(queries) < len(shuffled):
        text = "[{note}. ]Estimated from {n} rows[ against {n_compared}]"
        n_compared = len(compared) if len(compared) < len(shuffled) else None
        note = fragment(text, note=note or None, n=len(queries), n_compared=n_compared)
    return Silhouettes(np.array(curves), groups.sizes, groups.names, mean, note)


def draw_silhouettes(ax: "Axes", found: Silhouettes) -> "Axes":
    heights = np.maximum(found.sizes / found.sizes.sum(), min(0.08, 2 / len(found.sizes)))  # room for a name
    gap = 0.015
    tops = np.cumsum(heights + gap) - heights
    for label, curve in enumerate(found.curves):
        y = tops[label] + np.linspace(0, heights[label], len(curve))
        ax.fill_betweenx(y, curve, color=color(label), linewidth=0, gid=mark(label))
    ax.axvline(0, color=color(NOISE), linewidth=0.8)
    ax.axvline(found.mean, **DASHED)
    ax.set_yticks(tops + heights / 2, clip_apart(found.names, NAME_WIDTH), **LITERAL)
    ax.set(xlim=(min(found.curves.min(), 0) - 0.05, 1), ylim=(tops[-1] + heights[-1] + gap, 0))
    ax.tick_params(axis="y", length=0)
    ax.spines["left"].set_visible(False)
    return finish(
        ax,
        phrase("Silhouette (the dashed line is the mean, {mean:z.2f})", mean=found.mean),
        phrase("Cluster"),
        found.note,
    )
