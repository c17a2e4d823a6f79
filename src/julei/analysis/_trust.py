"""How far a table's clusters can be trusted."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from julei.analysis._options import Options
from julei.analysis._points import Points


class Examined(NamedTuple):
    stability: list[float] | None
    warnings: list[str]


def examine(points: Points, labels: NDArray[np.intp], options: Options) -> Examined:
    """Return the doubts about some clusters."""
    sizes = np.bincount(labels[labels >= 0])
    n_tiny = np.count_nonzero(sizes < len(labels) / 100)
    return Examined(None, [f"{n_tiny:,} cluster(s) have under 1% of the rows."] * bool(n_tiny))
