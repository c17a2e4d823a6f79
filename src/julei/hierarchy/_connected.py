"""The tree of merges where only clusters that an edge of a user's graph joins may merge."""

import math
from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components, minimum_spanning_tree

from julei._backends.arrays import Array, Floats, aligned_empty
from julei._backends.budget import require_memory
from julei._backends.checks import check_rows
from julei._backends.threads import Block, Threads
from julei._compile.jit import kernel
from julei._messages import warn
from julei._messages.progress import Advance
from julei._simd.packed import WIDTH
from julei._simd.vector import lane_of
from julei.distances._data import MetricData
from julei.distances.kernels._columnwise import Columnwise
from julei.distances.kernels._dispatch import DistanceKernel, tile_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.hierarchy._dendrogram import linkage_matrix
from julei.hierarchy.linkages._agglomerate import require_euclidean
from julei.hierarchy.linkages._along_edges import merge_along_edges
from julei.hierarchy.linkages._queue import METHODS, WARD
from julei.neighbors._closest import closest_rows
from julei.neighbors._index import build_index

_EDGE_BYTES = 150  # at the peak


def connected_linkage(
    data: MetricData, connectivity: Any, name: str, threads: Threads, advance: Advance
) -> tuple[Floats, int]:
    """Return the linkage matrix, and the number of pieces that the graph was in."""
    threads = data.threads(threads)
    by_centers = name != "single" and METHODS.index(name) >= WARD
    if by_centers:
        require_euclidean(data, METHODS.index(name))
        if not data.fits_boxes:
            raise ValueError(
                f"{name.capitalize()} linkage with connectivity measures between the centres of clusters, so it needs "
                "dense rows. Pass those, or use complete, average or single linkage."
            )
    graph, n_pieces = _edges(data, connectivity, threads)
    ends = np.column_stack(graph.tocoo().coords).astype(np.int64)
    if name == "single":
        pairs, heights = _kruskal(graph, ends, _edge_lengths(data, graph, threads))
        advance(len(heights))
    elif by_centers:
        centers, unit = _centers(data, threads)
        pairs, squares = merge_along_edges(METHODS.index(name), ends, np.empty(len(ends)), centers, advance)
        heights = np.sqrt(squares) * unit
    else:
        lengths, no_centers = _edge_lengths(data, graph, threads), np.empty((len(data), 0))
        pairs, heights = merge_along_edges(METHODS.index(name), ends, lengths, no_centers, advance)
    return linkage_matrix(pairs, heights), n_pieces


def _edges(data: MetricData, connectivity: Any, threads: Threads) -> tuple[Any, int]:
    """Return a connected graph with each edge once, below the diagonal, and the given graph's number of pieces."""
    if np.ndim(connectivity) != 2:
        raise ValueError(
            "connectivity must be a square matrix, dense or sparse, or a function that makes one from X."
        )
    n_rows, given = len(data), check_rows(connectivity, threads, accept_sparse=True, name="connectivity").X
    if given.shape != (n_rows, n_rows):
        raise ValueError(
            f"connectivity has shape {given.shape}; it needs a row and a column for each of X's {n_rows} rows."
        )
    graph = sparse.csr_array(given != 0)
    n_pieces, pieces = connected_components(graph, directed=False)
    n_edges = graph.nnz + math.comb(n_pieces, 2)
    require_memory(
        _EDGE_BYTES * n_edges, f"Merging along {n_edges:,} edges", "Pass a sparse graph in fewer pieces."
    )
    if n_pieces > 1:
        text = (
            f"connectivity is a graph in {n_pieces:,} pieces, so each two are joined by their closest rows."
        )
        warn(UserWarning(text))
        i, j = np.concatenate(
            [_bridges(data, pieces, piece, threads) for piece in range(n_pieces - 1)], axis=1
        )
        graph = graph + sparse.csr_array((np.ones(len(i), bool), (i, j)), graph.shape)
    return sparse.tril(graph + graph.T, -1, format="csr").sorted_indices(), int(n_pieces)


def _bridges(data: MetricData, pieces: Array, piece: int, threads: Threads) -> Array:
    """Return the closest pair of rows between one piece and each later one, as columns."""
    inside, later = np.flatnonzero(pieces == piece), np.flatnonzero(pieces > piece)
    distances, nearest = closest_rows(build_index(data.part(inside), threads), data.part(later), threads)
    order = np.lexsort((distances, pieces[later]))
    closest = order[np.unique(pieces[later][order], return_index=True)[1]]
    return np.stack([inside[nearest[closest]], later[closest]])


def _kruskal(graph: Any, ends: Array, lengths: Floats) -> tuple[Array, Floats]:
    """Return the spanning tree's edges and lengths, shortest first. SciPy gets ranks, as it takes 0 for no edge."""
    order, ranks = np.argsort(lengths, kind="stable"), np.empty(len(lengths))
    ranks[order] = np.arange(1, len(order) + 1)
    tree = minimum_spanning_tree(sparse.csr_matrix((ranks, graph.indices, graph.indptr), graph.shape))
    chosen = order[np.sort(tree.data).astype(np.intp) - 1]
    return ends[chosen], lengths[chosen]


def _centers(data: MetricData, threads: Threads) -> tuple[Floats, float]:
    """Return Euclidean coordinates about the rows' median, in a unit in which no square overflows, and that unit."""
    centers, distance_kernel = data.coordinates(threads), data.distance_kernel
    centers -= np.median(centers, axis=0)
    if isinstance(distance_kernel, Columnwise):
        centers *= np.sqrt(distance_kernel.weights)
    exponent = max(math.frexp(np.abs(centers).max())[1] - 400, -500)
    scale = distance_kernel.scale if isinstance(distance_kernel, Euclidean) else 1.0
    if scale != 1:  # The embedding has chosen such a unit.
        return centers, scale
    return np.ldexp(centers, -exponent, out=centers), math.ldexp(1, exponent)


def _edge_lengths(data: MetricData, graph: Any, threads: Threads) -> Floats:
    rows, lengths, distance_kernel = data.coordinates(threads), np.empty(graph.nnz), data.distance_kernel
    starts, others = graph.indptr.astype(np.int64), graph.indices.astype(np.int64)

    def fill(block: Block) -> None:
        tile = aligned_empty((1, rows.shape[1], WIDTH), float)
        _fill_lengths(distance_kernel, rows, starts, others, block, tile, lengths)

    threads.map(fill, threads.blocks(len(rows), (WIDTH + graph.nnz / len(rows)) * 4 * data.pair_work))
    return lengths


@kernel
def _fill_lengths(
    distance_kernel: DistanceKernel,
    rows: Floats,
    starts: Array,
    others: Array,
    block: Block,
    tile: Floats,
    out: Floats,
) -> None:
    """Measure each row against tiles of its neighbours. Spare lanes hold the row itself, which calls no function."""
    for row in range(block.start, block.stop):
        for first in range(starts[row], starts[row + 1], WIDTH):
            count = min(WIDTH, starts[row + 1] - first)
            for lane in range(WIDTH):
                other = others[first + lane] if lane < count else row
                for feature in range(rows.shape[1]):
                    tile[0, feature, lane] = rows[other, feature]
            distances = tile_distances(distance_kernel, tile, 0, rows, row)
            for lane in range(count):
                out[first + lane] = lane_of(distances, lane)
