"""Sparse rows: a float64 filter on dot products, with its near-ties settled by the definition.

Here the centres take the lanes, so each stored value of a row costs one multiply-add for a tile of centres.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array, Floats, aligned_empty, frozen
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import LANES
from julei._simd.memory import load, store
from julei._simd.tiles import pack, tile_shape
from julei._simd.vector import broadcast, fma, maximum, minimum
from julei.kmeans._rows import Search
from julei.kmeans._sums import Sums, add_value, add_weight
from julei.kmeans.searches._bounds import UNDERFLOW, Bounds, above, below, record, record_movers

_CENTER_LANES = LANES // 2
# A squared distance below this share of |x|² + |c|² has lost digits to cancellation, and is summed again.
_CANCELLATION = 2.0**-10


class Csr(NamedTuple):
    """Compressed rows with sorted columns, in the one set of types that the kernels are compiled for."""

    starts: Array
    columns: Array
    values: Floats
    norms: Floats  # squared

    @classmethod
    def of(cls, matrix: Any) -> "Csr":
        matrix = sparse.csr_array(matrix)
        starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
        return cls(starts, columns, frozen(matrix.data), matrix.power(2).sum(axis=1))


class SparseCenters(NamedTuple):
    """Centres as the filter reads them."""

    ids: Array
    tiles: Floats  # [tile, feature, lane]
    norms: Floats  # squared

    @classmethod
    def of(cls, centers: Floats, movers: Array | None = None) -> "SparseCenters":
        ids, chosen = (np.arange(len(centers)), centers) if movers is None else (movers, centers[movers])
        shape = (-(-len(ids) // _CENTER_LANES), *tile_shape(centers.shape[1], np.float64))
        tiles = aligned_empty(shape, np.float64)
        for position, tile in enumerate(tiles):
            _fill_tile(tile, chosen, position * _CENTER_LANES)
        return cls(ids, tiles, np.einsum("ij,ij->i", chosen, chosen))


class SparseRows:
    """A float64 CSR array. Implements `RowMatrix`."""

    def __init__(self, X: Any) -> None:
        self._X, self._csr = X, Csr.of(X)
        self.shape, self.precision, self.row_size = X.shape, X.dtype, 4 * (1 + X.nnz / X.shape[0])

    def take(self, indices: Array) -> Floats:
        return np.asarray(self._X[indices].toarray())

    def subset(self, indices: Array, threads: Threads) -> "SparseRows":
        return SparseRows(self._X[indices])

    def copies(self, threads: Threads) -> None:
        return None

    def prepare(self, k: int, threads: Threads) -> None:
        pass

    def boxed(self, k: int, threads: Threads) -> None:
        return None

    def wide(self, k: int) -> None:
        return None

    def search(self, centers: Floats, movers: Array | None = None) -> Search:
        packed, only_movers = SparseCenters.of(centers, movers), movers is not None
        k = len(packed.ids)
        return lambda rows, bounds: _filter(self._csr, rows, packed, only_movers, bounds, np.empty(k))

    def shortcut(self, centers: Floats) -> Search | None:
        return None

    def exact_search(self, centers: Floats) -> Callable[[Array, Bounds], None]:
        compressed = Csr.of(centers)
        return lambda rows, bounds: _settle(self._csr, rows, compressed, bounds)

    def distances_to(self, points: Floats, dtype: np.dtype[Any]) -> Callable[[int, int, Array, int], None]:
        packed, compressed = SparseCenters.of(points), Csr.of(points)

        return lambda *span: _fill_distances(self._csr, packed, compressed, np.empty(len(points)), *span)

    def errors(self, centers: Floats, labels: Array, threads: Threads) -> Floats:
        errors, compressed = np.empty(self.shape[0]), Csr.of(centers)

        def fill(block: Block) -> None:
            _fill_errors(self._csr, block.start, block.stop, centers, compressed, labels, errors)

        threads.map(fill, threads.blocks(self.shape[0], self.row_size))
        return errors

    def transfer(self, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
        _transfer(self._csr, start, stop, weights, old, new, sums)


@kernel
def _fill_tile(tile: Floats, centers: Floats, first: int) -> None:
    pack(tile, centers, None, first, None)


@inline
def _fill_products(X: Csr, row: int, packed: SparseCenters, products: Floats) -> None:
    for tile in range(len(packed.tiles)):
        sums = broadcast(0.0, _CENTER_LANES)
        for entry in range(X.starts[row], X.starts[row + 1]):
            sums = fma(load(packed.tiles, (tile, X.columns[entry], 0)), X.values[entry], sums)
        store(products, tile * _CENTER_LANES, sums)


@inline
def _squared_distance(X: Csr, row: int, centers: Csr, j: int) -> float:
    """Return the definition's value to the last bit. The skipped features are zero in both, and add nothing."""
    a, a_stop, b, b_stop = X.starts[row], X.starts[row + 1], centers.starts[j], centers.starts[j + 1]
    squared = 0.0
    while a < a_stop or b < b_stop:
        in_row = b == b_stop or (a < a_stop and X.columns[a] <= centers.columns[b])
        in_center = a == a_stop or (b < b_stop and centers.columns[b] <= X.columns[a])
        difference = (X.values[a] if in_row else 0.0) - (centers.values[b] if in_center else 0.0)
        squared += difference * difference
        a += in_row
        b += in_center
    return squared


@inline
def _from_product(X: Csr, row: int, centers: Csr, j: int, product: float) -> float:
    norms = X.norms[row] + centers.norms[j]
    squared: float = norms - 2 * product
    return squared if squared > _CANCELLATION * norms else _squared_distance(X, row, centers, j)


@kernel
def _filter(
    X: Csr, rows: Array, packed: SparseCenters, only_movers: bool, bounds: Bounds, products: Floats
) -> int:
    """Implement `Search` for sparse rows."""
    # Covers the errors of the norms, the product and the definition itself, relative to |x|² + |c|².
    rounding = (packed.tiles.shape[1] + 8) * 2.0**-50
    n_undecided = 0
    for position in range(len(rows)):
        row = rows[position]
        _fill_products(X, row, packed, products)
        nearest, best, second = 0, np.inf, np.inf  # lower bounds on squared distances
        for j in range(len(products)):
            lower = (X.norms[row] + packed.norms[j]) * (1 - rounding) - 2 * products[j]
            nearest = j if lower < best else nearest
            best, second = minimum(lower, best), minimum(maximum(lower, best), second)
        upper = best + 2 * rounding * (X.norms[row] + packed.norms[nearest])
        center = packed.ids[nearest]
        if only_movers:
            is_done = record_movers(bounds, row, center, above(upper), below(best), below(second))
        else:
            record(bounds, row, center, above(upper), below(second))
            is_done = upper + UNDERFLOW < second
        rows[n_undecided] = row
        n_undecided += 0 if is_done else 1
    return n_undecided


@kernel
def _settle(X: Csr, rows: Array, centers: Csr, bounds: Bounds) -> None:
    for position in range(len(rows)):
        row = rows[position]
        nearest, best, second = 0, np.inf, np.inf
        for j in range(len(centers.norms)):
            squared = _squared_distance(X, row, centers, j)
            nearest = j if squared < best else nearest
            best, second = minimum(squared, best), minimum(maximum(squared, best), second)
        record(bounds, row, nearest, above(best), below(second))


@kernel
def _fill_distances(
    X: Csr,
    packed: SparseCenters,
    points: Csr,
    products: Floats,
    start: int,
    stop: int,
    out: Floats,
    base: int,
) -> None:
    for row in range(start, stop):
        _fill_products(X, row, packed, products)
        for j in range(len(products)):
            out[j, row - base] = _from_product(X, row, points, j, products[j])


@kernel
def _fill_errors(
    X: Csr, start: int, stop: int, centers: Floats, compressed: Csr, labels: Array, errors: Floats
) -> None:
    for row in range(start, stop):
        product = 0.0
        for entry in range(X.starts[row], X.starts[row + 1]):
            product += X.values[entry] * centers[labels[row], X.columns[entry]]
        errors[row] = _from_product(X, row, compressed, labels[row], product)


@inline
def _add_row(X: Csr, row: int, weight: float, sums: Sums, cluster: int) -> None:
    add_weight(sums, cluster, weight)
    for entry in range(X.starts[row], X.starts[row + 1]):
        add_value(sums, cluster, X.columns[entry], weight, X.values[entry])


@kernel
def _transfer(X: Csr, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
    for row in range(start, stop):
        if old[row] != new[row] and weights[row] > 0:
            _add_row(X, row, weights[row], sums, new[row])
            if old[row] >= 0:
                _add_row(X, row, -weights[row], sums, old[row])
        old[row] = new[row]
