"""Complete, average, weighted, Ward, centroid and median linkage."""

from typing import NamedTuple

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.progress import Advance
from julei._engine.threads import Threads
from julei.distances._norms import fill_distances
from julei.distances._space import Space

_GEOMETRIC = ("ward", "centroid", "median")


class Merges(NamedTuple):
    """In the order of merging."""

    pairs: Array  # any one row of each of the two clusters
    heights: Floats


def agglomerate(space: Space, method: str, threads: Threads, advance: Advance) -> Merges:
    name, n = space.metric.name, len(space)
    if method in _GEOMETRIC and name not in ("euclidean", "mahalanobis", "precomputed"):
        raise ValueError(
            f"{method.capitalize()} linkage needs Euclidean distances, and the metric is {name}. "
            "Use metric='euclidean', or complete, average or single linkage."
        )
    stack, D, sizes = space.stack(threads), np.empty((n, n)), np.ones(n)
    fill_distances(space.norm, stack, stack, 0, n, D)
    D **= 2 if method in _GEOMETRIC else 1
    np.fill_diagonal(D, np.inf)
    merges = Merges(np.empty((n - 1, 2), np.int64), np.empty(n - 1))
    for step in range(n - 1):
        a, b = merges.pairs[step] = divmod(int(D.argmin()), n)
        height = merges.heights[step] = D[a, b]
        p, q = (1, 1) if method in ("weighted", "median") else (sizes[a], sizes[b])
        if method == "complete":
            line = np.maximum(D[a], D[b])
        elif method == "ward":
            line = ((p + sizes) * D[a] + (q + sizes) * D[b] - sizes * height) / (p + q + sizes)
        else:
            line = (p * D[a] + q * D[b]) / (p + q) - (method in _GEOMETRIC) * p * q * height / (p + q) ** 2
        D[a] = D[:, a] = line
        D[b] = D[:, b] = D[a, a] = np.inf
        sizes[a] += sizes[b]
        advance(1)
    return merges._replace(heights=np.sqrt(merges.heights)) if method in _GEOMETRIC else merges
