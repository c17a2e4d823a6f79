"""The minimum spanning tree. Edges have a total order, so there is only one, whichever way it is found."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct, reduced_limits
from julei.neighbors._boruvka import boruvka, list_length
from julei.neighbors._edges import Edges, in_order
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import check_k, kth_reduced
from julei.neighbors._prim import prim
from julei.neighbors._repeats import first_copies_if_many
from julei.neighbors._shortlists import MAX_SHORTLISTED, shortlists

_MAX_IDLE_THREADS = 6  # where nothing is pruned, Borůvka's rounds measure each pair about this often


class SpanningTree(NamedTuple):
    """n - 1 edges i < j, in order of weight, then of i, then of j."""

    i: Array
    j: Array
    weights: Floats
    core_distances: Floats  # of each row


def spanning_tree(
    data: MetricData, threads: Threads, *, min_samples: int = 1, core_distances: Floats | None = None
) -> SpanningTree:
    """Return the tree in which an edge weighs the greatest of its distance and its two rows' core distances.

    Unless they are given, a row's core distance is to its `min_samples`-th neighbour, counting itself, so that
    the default is the plain tree. The space is symmetric.
    """
    return tree_of_index(build_index(data, threads), threads, min_samples, core_distances)


def tree_of_index(index: Index, threads: Threads, min_samples: int, cores: Floats | None) -> SpanningTree:
    check_k(index, min_samples)
    distance_kernel = index.data.distance_kernel
    floors = None if cores is None else reduced_limits(distance_kernel, cores[index.order])
    if (firsts := first_copies_if_many(index.data, threads)) is None:
        (i, j, reduced), floors = _find_edges(index, min_samples, floors, threads)
    else:
        (i, j, reduced), floors = _find_edges_with_copies(index, firsts, min_samples, floors, threads)
    weights = correct(distance_kernel, reduced)
    if cores is None:
        cores = index.by_row(correct(distance_kernel, floors)) if min_samples > 1 else floors
    else:
        weights = np.maximum(weights, np.maximum(cores[i], cores[j]))
    return SpanningTree(*in_order(Edges(i, j, weights), threads), cores)


def _find_edges_with_copies(
    index: Index, firsts: Array, min_samples: int, floors: Floats | None, threads: Threads
) -> tuple[Edges, Floats]:
    """Search only among the distinct rows, since a later copy of a row is a leaf of the tree.

    Each of a copy's edges comes after the same edge from its first row. So the copy hangs, at the weight of its
    floor, from the lowest row that is so near: its first row, or one that the first row hangs from at that weight.
    """
    rows = np.arange(len(index))
    if floors is None:
        floors = _floors_with_copies(index, firsts, min_samples, threads)
    else:
        floors = index.by_row(floors)
        firsts = np.where(floors == floors[firsts], firsts, rows)
    distinct, copies = np.flatnonzero(firsts == rows), np.flatnonzero(firsts != rows)
    smaller = build_index(index.data.part(distinct), threads)
    (i, j, weights), _ = _find_edges(smaller, 1, floors[distinct[smaller.order]], threads)
    i, j, parents = distinct[i], distinct[j], rows.copy()
    is_at_floor = weights == floors[j]
    np.minimum.at(parents, j[is_at_floor], i[is_at_floor])
    i, j = np.append(i, parents[firsts[copies]]), np.append(j, copies)
    return Edges(i, j, np.append(weights, floors[copies])), floors[index.order]


def _floors_with_copies(index: Index, firsts: Array, min_samples: int, threads: Threads) -> Floats:
    """Return each row's floor. Only first rows search, and only those with too few copies for a floor of 0."""
    floors, counts = np.zeros(len(index)), np.bincount(firsts, minlength=len(index))[index.order]
    if len(positions := np.flatnonzero((counts > 0) & (counts < min_samples))):
        floors[index.order[positions]] = kth_reduced(index, index.own(positions), min_samples, threads)
    return np.asarray(floors[firsts])


def _find_edges(
    index: Index, min_samples: int, floors: Floats | None, threads: Threads
) -> tuple[Edges, Floats]:
    """Return the edges and each position's floor, its core distance; both in reduced distances."""
    if floors is None and min_samples == 1:
        floors = np.zeros(len(index))
    if len(index.tree.boxes) == 0 and index.data.threads(threads).count <= _MAX_IDLE_THREADS:
        floors = kth_reduced(index, index.own(), min_samples, threads) if floors is None else floors
        return prim(index, floors), floors
    if floors is None and min_samples > MAX_SHORTLISTED:
        floors = kth_reduced(index, index.own(), min_samples, threads)
    k = min_samples if floors is None else 1
    lists = shortlists(index, index.own(), k, list_length(index, min_samples), threads)
    floors = lists.kth if floors is None else floors
    return boruvka(index, lists, floors, threads), floors
