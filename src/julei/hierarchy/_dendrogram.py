"""From a sequence of merges to SciPy's linkage matrix."""

import numpy as np

from julei._engine.arrays import Array, Floats
from julei._engine.jit import inline, kernel


def linkage_matrix(pairs: Array, heights: Floats) -> Floats:
    """Return SciPy's linkage matrix, given for each merge, in order, any one row of each of its two clusters."""
    n_rows = len(heights) + 1
    Z = np.empty((n_rows - 1, 4))
    _fill(
        np.require(pairs, np.int64, ["C", "W"]).reshape(-1, 2),
        np.require(heights, np.float64, ["C", "W"]),
        np.full(n_rows, -1, np.int32),
        np.arange(n_rows, dtype=np.uint32),
        Z,
    )
    return Z


@inline
def find(links: Array, row: int) -> int:
    """The root of a row's set. A link is to a row's parent; a root's is minus the size of its set."""
    while links[np.uint32(row)] >= 0:
        parent = links[np.uint32(row)]
        if links[np.uint32(parent)] >= 0:
            links[np.uint32(row)] = links[np.uint32(parent)]
        row = links[np.uint32(row)]
    return row


@inline
def unite(links: Array, a: int, b: int) -> int:
    """Join the sets of two roots, and return the root that remains."""
    if links[np.uint32(a)] > links[np.uint32(b)]:
        a, b = b, a
    links[np.uint32(a)] += links[np.uint32(b)]
    links[np.uint32(b)] = a
    return a


@kernel
def _fill(pairs: Array, heights: Floats, links: Array, nodes: Array, Z: Floats) -> None:
    for step in range(len(Z)):
        a, b = find(links, pairs[step, 0]), find(links, pairs[step, 1])
        first, second = nodes[np.uint32(a)], nodes[np.uint32(b)]
        root = np.uint32(unite(links, a, b))
        nodes[root] = len(links) + step
        Z[step, 0], Z[step, 1] = min(first, second), max(first, second)
        Z[step, 2], Z[step, 3] = heights[step], -links[root]
