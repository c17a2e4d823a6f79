"""A sample's nearest neighbours and spanning tree, computed once and used to score every candidate clustering."""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils.extmath import randomized_svd

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.neighbors._index import build_index
from julei.neighbors._nearest import nearest_neighbors
from julei.neighbors._spanning import SpanningTree, tree_by_index
from julei.tables.columns._medians import medians_of

CORE = 5  # the neighbour, counting the row itself, whose distance stands for the density there
MAX_AXES = 50  # wider rows are projected on this many principal axes

_NEIGHBORS = 40


class DensityEstimate(NamedTuple):
    """The neighbours and spanning tree of some rows. Distances are Euclidean, and in no particular unit.

    Categories and rounded numbers lie on a lattice, whose holes say nothing about clusters. So a row counts as a
    cloud, as wide in each column as the step between that column's values.
    """

    coordinates: Floats  # centred
    steps: Floats  # a row for each column of the table: its step, as a vector
    blur: float  # the sum of their squared lengths
    neighbors: Array  # of each row, nearest first, itself included
    squares: Floats  # the squared distances to them
    tree: SpanningTree  # under the mutual reachability distance

    def blurred(self, squares: Floats) -> Floats:
        """Return the distances between clouds whose centres have these squared distances."""
        return np.asarray(np.sqrt(np.maximum(squares + self.blur, np.finfo(float).tiny)))

    def radii(self, count: int) -> Floats:
        """Return the distance from each row that holds so many rows, or all of its list."""
        return self.blurred(self.squares[:, :count][:, -1])

    @property
    def dimension(self) -> float:
        """How fast the number of rows in a ball grows with its radius: 1 on a curve, 2 on a surface."""
        growth = np.log(self.radii(4 * CORE) / self.radii(CORE)).mean()
        # The logarithm of the mass within the j-th other row is about that of j - 1/2, on average.
        gain = np.log((4 * CORE - 1.5) / (CORE - 1.5))
        return float(max(gain / max(growth, gain / self.coordinates.shape[1]), 1))


def estimate_density(coordinates: Array, threads: Threads, steps: Any = None) -> DensityEstimate:
    """Return the density estimate of two rows or more.

    `steps` is a dense or sparse matrix with a row for each column of the table. Without it, each coordinate is one.
    """
    X = np.subtract(coordinates, coordinates[0], dtype=np.float64)
    X /= (unit := np.abs(X).max() or 1)
    X -= X.mean(axis=0)
    steps = sparse.diags_array(typical_steps(X.T)) if steps is None else steps / unit
    axes = principal_axes(X) if X.shape[1] > MAX_AXES else np.eye(X.shape[1])
    X, steps = X @ axes, steps @ axes
    index = build_index(open_data(X, "euclidean", None, threads), threads)
    distances, neighbors = nearest_neighbors(index, min(_NEIGHBORS + 1, len(X)), threads)
    tree = tree_by_index(index.data, index, threads, min(CORE, len(X)), None)
    return DensityEstimate(X, steps, float(np.square(steps).sum()), neighbors, distances**2, tree)


def principal_axes(X: Floats, count: int = MAX_AXES) -> Floats:
    """Return the first principal axes of centred rows, as columns."""
    return np.asarray(randomized_svd(X, max(min(count, len(X) - 1), 1), n_iter=4, random_state=0)[2].T)


def typical_steps(columns: Floats) -> Floats:
    """Return the median gap between the distinct values in each row of a matrix of columns, or 0. NaN is left out."""
    gaps = np.diff(np.sort(columns), append=np.nan)
    gaps[gaps == 0] = np.nan
    return np.nan_to_num(medians_of(gaps))
