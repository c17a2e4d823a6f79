"""The k-distance curve: the smallest `eps` at which each row is a core row of DBSCAN."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.threads import Threads
from julei._messages import Text, fragment, phrase
from julei._messages.numerals import format_share
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct
from julei.plot._style import DASHED, color, finish

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_MEASURED = 10_000  # rows, each against all
_STEPS = 1000


@dataclass(frozen=True, eq=False)
class KDistances:
    """The distances to the k-th neighbour, at even steps from the smallest to the largest."""

    curve: Floats
    k: int
    eps: float | None
    core_share: float | None
    note: Text


def measure_k_distances(
    data: MetricData, k: int, eps: float | None, threads: Threads, scale: float = 1.0
) -> KDistances:
    """Return the curve. `scale` converts a distance in `data` to the unit of the curve and of `eps`."""
    from julei.neighbors._index import build_index  # a report of k-means needn't wait for these
    from julei.neighbors._nearest import kth_reduced

    index = build_index(data, threads)
    positions = np.random.default_rng(0).choice(len(data), min(len(data), _MAX_MEASURED), replace=False)
    queries = index.own(np.sort(positions))
    distances = np.sort(correct(queries.distance_kernel, kth_reduced(index, queries, k, threads))) * scale
    steps = np.linspace(0, len(distances) - 1, min(len(distances), _STEPS)).round().astype(np.intp)
    share = None if eps is None else float(np.mean(distances <= eps))
    note = fragment("Estimated from {n} of {total} rows", n=len(distances), total=len(data))
    return KDistances(distances[steps], k, eps, share, note if len(distances) < len(data) else "")


def draw_k_distances(ax: "Axes", found: KDistances) -> "Axes":
    ax.plot(np.linspace(0, 100, len(found.curve)), found.curve, color=color(0), linewidth=1.8)
    top = 3 * float(np.quantile(found.curve, 0.97))  # a few wild rows would flatten the knee
    top = min(top or np.inf, found.curve[-1])
    if found.eps is not None:
        top = max(top, 1.2 * found.eps)
        label = phrase(
            "eps = {eps:.4g}: {share} are core rows", eps=found.eps, share=format_share(found.core_share or 0)
        )
        ax.axhline(found.eps, **DASHED)
        ax.text(2, found.eps + 0.015 * top, label, color=DASHED["color"], va="bottom")
    ax.set(xlim=(0, 101), ylim=(0, 1.05 * top or 1))
    ax.xaxis.set_major_formatter("{x:.0f}%")
    return finish(
        ax, phrase("Rows, from the densest"), phrase("Distance that holds {k} rows", k=found.k), found.note
    )
