"""Estimate swaps from a matrix of distances. Each candidate reads only its own row of the matrix."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei._simd.memory import gather, load_lanes
from julei._simd.packed import WIDTH
from julei._simd.vector import broadcast, maximum, minimum, total
from julei.kmedoids._medoids import Medoids


class MatrixMembers(NamedTuple):
    """The rows, grouped by their nearest medoid."""

    starts: Array  # of each group, and the end of the last
    columns: Array  # in the matrix
    weights: Floats
    near: Floats
    far: Floats


def estimate_from_matrix(
    medoids: Medoids, matrix: Floats, candidates: Array, order: Array, advance: Advance
) -> Floats:
    """Return the change in cost by each candidate's best swap, over the rows of `order`, grouped by medoid."""
    rows, (labels, _, near, far) = medoids.rows, medoids.nearest
    indices, columns = (rows.take(listed)[:, 0].astype(np.int64) for listed in (candidates, order))
    starts = labels[order].searchsorted(np.arange(len(medoids) + 1))
    members = MatrixMembers(starts, columns, rows.weights[order], near[order], far[order])
    changes = np.empty(len(candidates))

    def sweep(block: Block) -> None:
        _sweep(matrix, members, indices[slice(*block)], changes[slice(*block)])
        advance(block.stop - block.start)

    rows.threads.map(sweep, rows.threads.blocks(len(indices), 4 * len(order)))
    return changes


@kernel
def _sweep(matrix: Floats, members: MatrixMembers, indices: Array, changes: Floats) -> None:
    starts, columns, weights, near, far = members
    for candidate in range(len(indices)):
        row, gain, min_loss = matrix[indices[candidate]], broadcast(0.0, WIDTH), np.inf
        for medoid in range(len(starts) - 1):
            loss, own_weights = broadcast(0.0, WIDTH), weights[: starts[medoid + 1]]  # others read as 0
            for i in range(starts[medoid], len(own_weights), WIDTH):
                distances = minimum(gather(row, load_lanes(columns, i, WIDTH)), load_lanes(far, i, WIDTH))
                terms = (distances - load_lanes(near, i, WIDTH)) * load_lanes(own_weights, i, WIDTH)
                gain -= minimum(terms, 0.0)
                loss += maximum(terms, 0.0)
            min_loss = minimum(min_loss, total(loss))
        changes[candidate] = min_loss - total(gain)
