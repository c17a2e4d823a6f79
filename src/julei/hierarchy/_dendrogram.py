"""Turn a sequence of merges into SciPy's linkage matrix."""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import split
from julei._compile.jit import inline, kernel
from julei._simd.memory import prefetch

STEPS_PER_CALL = 2**18  # merges, so that Ctrl-C is prompt
_AHEAD = 12


def linkage_matrix(pairs: Array, heights: Floats) -> Floats:
    """Return SciPy's linkage matrix, given for each merge, in order, any one row of each of its two clusters."""
    n_rows = len(heights) + 1
    pairs = np.require(pairs, np.int64, ["C", "W"]).reshape(-1, 2)
    links, nodes = np.full(n_rows, -1, np.int32), np.arange(n_rows, dtype=np.uint32)
    Z = np.empty((n_rows - 1, 4))
    Z[:, 2] = heights
    for start, stop in split(len(Z), STEPS_PER_CALL):
        _fill(pairs, links, nodes, start, stop, Z)
    return Z


@inline
def find(links: Array, row: int) -> int:
    """Return the root of a row's set. A row's link is its parent, and a root's is minus the size of its set."""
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
def _fill(pairs: Array, links: Array, nodes: Array, start: int, stop: int, Z: Floats) -> None:
    for step in range(start, stop):
        for side in range(2):
            row = pairs[min(step + _AHEAD, stop - 1), side]
            prefetch(links, row)
            prefetch(nodes, row)
        a, b = find(links, pairs[step, 0]), find(links, pairs[step, 1])
        first, second = nodes[np.uint32(a)], nodes[np.uint32(b)]
        root = np.uint32(unite(links, a, b))
        nodes[root] = len(links) + step
        Z[step, 0], Z[step, 1], Z[step, 3] = min(first, second), max(first, second), -links[root]
