"""The graph of each row's k nearest neighbours."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.checks import check_choice, check_count
from julei._backends.threads import Threads
from julei._simd.quantized import MAX_FEATURES
from julei.distances._data import MetricData
from julei.distances._embeddings import Embedding, Scaled
from julei.distances._open import open_data
from julei.distances.kernels._dispatch import correct
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._index import build_index
from julei.neighbors._nearest import nearest_neighbors
from julei.neighbors.wide._search import WideSearch

# A tree is the faster search with fewer rows or features than these, and with more neighbours.
_MIN_WIDE_ROWS = 4096
_MIN_EXACT_FEATURES, _MIN_APPROXIMATE_FEATURES = 32, 12
_MAX_WIDE_NEIGHBORS = 128


@dataclass(frozen=True, eq=False)
class NeighborGraph:
    """Each row's nearest other rows, as `knn` returns them.

    Attributes
    ----------
    indices : ndarray of shape (n_rows, n_neighbors)
        The neighbours, nearest first and without the row itself. Of equally near rows, the lowest comes first.
    distances : ndarray of shape (n_rows, n_neighbors)
        Their distances, which are exact even where the search was approximate.
    recall : float
        The share of the true neighbours that were found: 1.0 after an exact search, and otherwise estimated on
        512 rows.
    is_exact : bool
        Whether the search was exact. An approximate one may find every neighbour of those 512 rows.

    See Also
    --------
    knn : Makes the graph.
    """

    indices: Array
    distances: Floats
    recall: float = 1.0
    is_exact: bool = True

    def to_sparse(self) -> Any:
        """Return a square CSR matrix with each row's distances to its neighbours. A distance of 0 is stored."""
        n_rows, k = self.indices.shape
        starts = np.arange(0, n_rows * k + 1, k)
        return sparse.csr_matrix((self.distances.flatten(), self.indices.flatten(), starts), (n_rows, n_rows))


def knn(
    X: Any,
    n_neighbors: int = 15,
    *,
    metric: Any = "euclidean",
    metric_params: Mapping[str, Any] | None = None,
    exact: bool = True,
    n_jobs: int | None = None,
) -> NeighborGraph:
    """Find the nearest other rows of every row.

    Parameters
    ----------
    X : array, sparse matrix or frame of shape (n_rows, n_features)
        The rows; or with ``metric="precomputed"``, their distances.
    n_neighbors : int, default=15
        How many neighbours each row gets. It is less than the number of rows.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric of `julei.distances.pairwise`.
    metric_params : dict, optional
        The metric's parameters.
    exact : bool, default=True
        With False, many wide rows are searched approximately, until at least 85% of the neighbours are found or more
        work gains little. Where an exact search is as fast, or the metric has no approximate one, it is still exact.
    n_jobs : int, optional
        The number of threads, which never changes the result. By default every core.

    Returns
    -------
    NeighborGraph
        With `indices`, `distances`, `recall` and `to_sparse`.

    See Also
    --------
    julei.distances.pairwise : The distances of all pairs.

    References
    ----------
    Dong, Charikar and Li (2011). Efficient k-nearest neighbor graph construction for generic similarity measures.
    Proceedings of the 20th International Conference on World Wide Web, 577-586.

    Examples
    --------
    >>> from julei.neighbors import knn
    >>> graph = knn([[0], [1], [3], [7]], 2)
    >>> graph.indices.tolist()
    [[1, 2], [0, 2], [1, 0], [2, 1]]
    >>> graph.distances[3].tolist(), graph.recall
    ([4.0, 6.0], 1.0)
    """
    k, threads = check_count("n_neighbors", n_neighbors), Threads(n_jobs)
    check_choice("exact", exact, (True, False))
    return neighbor_graph(open_data(X, metric, metric_params, threads), k, threads, exact=exact)


def neighbor_graph(data: MetricData, k: int, threads: Threads, *, exact: bool = True) -> NeighborGraph:
    n_rows = len(data)
    if k >= n_rows:
        raise ValueError(
            f"n_neighbors is {k}, but must be less than the number of rows, {n_rows:,}; choose a smaller one."
        )
    require_memory(48 * n_rows * k, f"{k:,} neighbours of {n_rows:,} rows", "Use fewer neighbours.")
    if (graph := wide_graph(data, k, threads, exact=exact)) is not None:
        return graph
    return NeighborGraph(*_without_selves(*nearest_neighbors(build_index(data, threads), k + 1, threads)))


def wide_graph(data: MetricData, k: int, threads: Threads, *, exact: bool) -> NeighborGraph | None:
    """Return the graph by the search for many wide rows, or None where a tree's exact search is the faster."""
    if (search := wide_search(data, k, threads, exact=exact)) is None:
        return None
    lists, recall = (search.exact(), 1.0) if exact else search.approximate()
    del search
    indices, squares = _without_selves(*lists)
    return NeighborGraph(indices, correct(data.distance_kernel, squares), recall, exact)


def wide_search(data: MetricData, k: int, threads: Threads, *, exact: bool) -> WideSearch | None:
    """Return a search for each row and its k nearest others, if it pays."""
    search = (
        WideSearch(_coordinates(data, threads), k + 1, threads) if is_wide(data, k, exact=exact) else None
    )
    return search if search is not None and search.pays else None


def _coordinates(data: MetricData, threads: Threads) -> Array:
    """Return the embedded rows, which are no copy where the embedding changes nothing."""
    return frozen(
        data.rows if data.metric.embedding in (Embedding(), Scaled(0)) else data.coordinates(threads)
    )


def is_wide(data: MetricData, k: int, *, exact: bool) -> bool:
    if (
        not isinstance(data.distance_kernel, Euclidean)
        or len(data) < _MIN_WIDE_ROWS
        or k > _MAX_WIDE_NEIGHBORS
    ):
        return False
    return (_MIN_EXACT_FEATURES if exact else _MIN_APPROXIMATE_FEATURES) <= data.n_coordinates <= MAX_FEATURES


def _without_selves(distances: Floats, rows: Array) -> tuple[Array, Floats]:
    """Drop each row from its own list, or else the list's last entry: equal rows may have crowded it out."""
    is_other = rows != np.arange(len(rows))[:, None]
    is_other[is_other.all(axis=1), -1] = False
    shape = len(rows), rows.shape[1] - 1
    return rows[is_other].reshape(shape).astype(np.int32, copy=False), distances[is_other].reshape(shape)
