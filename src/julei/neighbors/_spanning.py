"""The minimum spanning tree. Edges have a total order, so there is only one, whichever way it is found."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._data import MetricData
from julei.distances.kernels._dispatch import correct, reduced_limits
from julei.neighbors._boruvka import boruvka, list_length, max_listed
from julei.neighbors._edges import Edges, in_order
from julei.neighbors._foreign import Exits, find_exits
from julei.neighbors._graph import is_wide, wide_search
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import check_k, kth_reduced
from julei.neighbors._prim import prim
from julei.neighbors._repeats import first_copies_if_many
from julei.neighbors._shortlists import MAX_SHORTLISTED, Shortlists, shortlists, unpruned_share
from julei.neighbors.wide._search import beats_index

_MAX_IDLE_THREADS = 6  # where nothing is pruned, Borůvka's iterations measure each pair about this often
# The search for wide rows keeps so many anyway, and a row whose list runs out must meet every other row.
_MIN_WIDE_LISTED = 17
# If an index of every eighth row leaves this share of the pairs, one of all rows is taken to leave half of it.
_SAMPLE_STEP, _MIN_UNPRUNED = 8, 0.9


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
    the default is the plain tree. The metric must be symmetric.
    """
    return tree_by_index(data, index_for_tree(data, threads), threads, min_samples, core_distances)


def index_for_tree(data: MetricData, threads: Threads) -> Index | None:
    """Return an index of the rows, or None if they are wide and one of a sample prunes next to nothing."""
    n_rows, length = len(data), _MIN_WIDE_LISTED
    if is_wide(data, length, exact=True) and beats_index(n_rows, data.n_coordinates, _MIN_UNPRUNED / 2):
        sample = build_index(data.part(np.arange(0, n_rows, _SAMPLE_STEP)), threads)
        if sample.has_prefilter and unpruned_share(sample, 1 + length // _SAMPLE_STEP) > _MIN_UNPRUNED:
            return None
    return build_index(data, threads)


def tree_by_index(
    data: MetricData, index: Index | None, threads: Threads, min_samples: int, cores: Floats | None
) -> SpanningTree:
    """Return that tree, given an index of the rows or what `index_for_tree` gave."""
    check_k(data, min_samples)
    reduced = None if cores is None else reduced_limits(data.distance_kernel, cores)
    if (firsts := first_copies_if_many(data, threads)) is None:
        edges, reduced = _find_edges(data, index, min_samples, reduced, threads)
    else:
        if reduced is None:
            reduced = _cores_with_copies(data, index, firsts, min_samples, threads)
        edges = _find_edges_with_copies(data, firsts, reduced, threads)
    i, j, weights = edges.i, edges.j, correct(data.distance_kernel, edges.weights)
    if cores is None:
        cores = correct(data.distance_kernel, reduced) if min_samples > 1 else reduced
    else:
        weights = np.maximum(weights, np.maximum(cores[i], cores[j]))
    return SpanningTree(*in_order(Edges(i, j, weights), threads), cores)


def _find_edges_with_copies(data: MetricData, firsts: Array, cores: Floats, threads: Threads) -> Edges:
    """Search only among the distinct rows, since a later copy of a row is a leaf of the tree.

    Each of a copy's edges comes after the same edge from its first row. So the copy's one edge weighs its core
    distance, and goes to the lowest row that is so near: its first row, or a row that has an edge of that weight
    to the first row.
    """
    rows = np.arange(len(data))
    firsts = np.where(cores == cores[firsts], firsts, rows)
    distinct, copies = np.flatnonzero(firsts == rows), np.flatnonzero(firsts != rows)
    smaller = data.part(distinct)
    (i, j, weights), _ = _find_edges(smaller, index_for_tree(smaller, threads), 1, cores[distinct], threads)
    i, j, parents = distinct[i], distinct[j], rows.copy()
    is_at_core = weights == cores[j]
    np.minimum.at(parents, j[is_at_core], i[is_at_core])
    i, j = np.append(i, parents[firsts[copies]]), np.append(j, copies)
    return Edges(i, j, np.append(weights, cores[copies]))


def _cores_with_copies(
    data: MetricData, index: Index | None, firsts: Array, min_samples: int, threads: Threads
) -> Floats:
    """Return each row's reduced core distance. Only first rows search, and only if their copies don't make it 0."""
    cores, counts = np.zeros(len(data)), np.bincount(firsts, minlength=len(data))
    if (searches := (counts > 0) & (counts < min_samples)).any():
        index = index or build_index(data, threads)
        positions = np.flatnonzero(searches[index.order])
        cores[index.order[positions]] = kth_reduced(index, index.own(positions), min_samples, threads)
    return np.asarray(cores[firsts])


def _find_edges(
    data: MetricData, index: Index | None, min_samples: int, cores: Floats | None, threads: Threads
) -> tuple[Edges, Floats]:
    """Return the edges and each row's core distance, both as reduced distances."""
    length = min(max(min_samples, _MIN_WIDE_LISTED), len(data) - 1)
    if _scanning_pays(data, index, length) and (search := wide_search(data, length, threads, exact=True)):
        squares, rows = search.exact()
        lists = Shortlists(
            *map(np.array, (squares[:, min_samples - 1], squares[:, -1], squares[:, :-1], rows[:, :-1]))
        )
        cores = lists.kth if cores is None else cores
        return boruvka(np.arange(len(data)), lists, cores, search.find_exits, threads), cores
    index = index or build_index(data, threads)
    edges, cores = _search_index(index, min_samples, None if cores is None else cores[index.order], threads)
    return edges, index.by_row(cores)


def _scanning_pays(data: MetricData, index: Index | None, length: int) -> bool:
    """Return whether the search for many wide rows lists so many neighbours faster than the index does."""
    if not (is_wide(data, length, exact=True) and length <= max(max_listed(len(data)), _MIN_WIDE_LISTED)):
        return False
    return index is None or (
        index.has_prefilter and beats_index(len(data), data.n_coordinates, unpruned_share(index, length))
    )


def _search_index(
    index: Index, min_samples: int, cores: Floats | None, threads: Threads
) -> tuple[Edges, Floats]:
    """Do as `_find_edges` does, with the core distances in order of position."""
    if cores is None and min_samples == 1:
        cores = np.zeros(len(index))
    if len(index.tree.boxes) == 0 and index.data.threads(threads).count <= _MAX_IDLE_THREADS:
        cores = kth_reduced(index, index.own(), min_samples, threads) if cores is None else cores
        return prim(index, cores), cores
    if cores is None and min_samples > MAX_SHORTLISTED:
        cores = kth_reduced(index, index.own(), min_samples, threads)
    k, length = min_samples if cores is None else 1, list_length(index, min_samples)
    lists = shortlists(index, index.own(), k, length, threads)
    cores = lists.kth if cores is None else cores

    def search(exits: Exits, positions: Array) -> None:
        find_exits(index, exits, positions.astype(np.int64), threads)

    return boruvka(index.order, lists, cores, search, threads), cores
