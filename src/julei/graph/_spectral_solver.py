"""The leading eigenvectors of a connected graph's normalised affinities, D^-1/2 W D^-1/2, by SciPy's Lanczos method.

The eigenvalues are at most 1, and the wanted ones crowd just below it, where plain Lanczos is slow. So it runs on
a function of the matrix that spreads them out. That is the inverse of the Laplacian where its factors are small, as
for rows in a plane, and otherwise a Chebyshev polynomial (Saad, Numerical Methods for Large Eigenvalue Problems).
"""

import inspect
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee
from scipy.sparse.linalg import LinearOperator, eigsh, splu

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel

Operator = Callable[[Floats], Floats]

_MAX_DIRECT_NODES = 200  # LAPACK is faster up to here
_SHIFT = 1e-10  # makes the Laplacian definite, with room for rounding
_ROUNDING = 1e-14  # of an eigenvalue
_MAX_FILL = 1  # the square of a typical separator's size, over the number of entries
_ROUGH_TOLERANCE = 0.03
# A polynomial is cosh of this at 1. A higher degree would waste products, and a lower one steps.
_GROWTH = 3.0
_MAX_DEGREE = 500
_WINDOW = 1024  # rows
# From SciPy 1.17 on, ARPACK draws a fresh seed for its restarts unless it is given one.
_SEED = {"rng": 0} if "rng" in inspect.signature(eigsh).parameters else {}


class Eigenpairs(NamedTuple):
    values: Floats  # descending
    vectors: Floats  # orthonormal columns


def leading_eigenpairs(
    matrix: Any, first: Floats, count: int, tolerance: float, random: np.random.RandomState
) -> Eigenpairs:
    """Return the `count` eigenpairs after the first, whose unit vector is given. The matrix is dense or CSR."""
    n_nodes = len(first)
    if n_nodes <= max(_MAX_DIRECT_NODES, 5 * count):
        dense = matrix.toarray() if sparse.issparse(matrix) else matrix
        deflated = dense - np.outer(3 * first, first)  # which puts the first eigenvalue below all others
        values, vectors = np.linalg.eigh(deflated)  # the drivers for a subset fail on many equal eigenvalues
        return Eigenpairs(values[::-1][:count], vectors[:, ::-1][:, :count])
    order, start = np.arange(n_nodes), random.uniform(-1, 1, n_nodes)
    if not sparse.issparse(matrix):
        operator = _dense_inverse(matrix)
    else:
        order = reverse_cuthill_mckee(matrix, symmetric_mode=True)  # which also keeps products in the cache
        is_factored = _has_small_separators(matrix, order)
        # Where consecutive rows have one length, the processor predicts the end of each.
        order = order[np.lexsort((np.diff(matrix.indptr)[order], np.arange(n_nodes) // _WINDOW))]
        matrix, first = matrix[order][:, order], first[order]
        if is_factored:
            operator = _sparse_inverse(matrix)
        else:
            operator, start = _fitted_polynomial(matrix, first, count, start)
    # Over a random start, this product estimates a third of the number of eigenvalues within the shift of 1. They
    # are as good as equal, and Lanczos would never end if it had to tell them apart below their rounding error.
    if _SHIFT * (probe := start - first * (first @ start)) @ operator(probe) > 1e-3:
        tolerance = max(tolerance, _ROUNDING / _SHIFT)
    vectors = _complete_subspace(operator, first, count, tolerance, start, random)
    values, rotation = np.linalg.eigh(vectors.T @ (matrix @ vectors))
    return Eigenpairs(values[::-1], (vectors @ rotation)[np.argsort(order), ::-1])


def _lanczos(operator: Operator, known: Floats, count: int, tolerance: float, start: Floats) -> Eigenpairs:
    """Return an operator's leading eigenpairs that are orthogonal to the known vectors, which are rows."""

    def project(vector: Floats) -> Floats:
        return vector - (known @ vector) @ known

    deflated = LinearOperator((len(start),) * 2, lambda x: project(operator(project(x))), dtype=np.float64)
    size = 2 * count + 8
    values, vectors = eigsh(deflated, count, which="LA", v0=project(start), ncv=size, tol=tolerance, **_SEED)
    return Eigenpairs(values[::-1], vectors[:, ::-1])


def _complete_subspace(
    operator: Operator,
    first: Floats,
    count: int,
    tolerance: float,
    start: Floats,
    random: np.random.RandomState,
) -> Floats:
    """Return the leading eigenvectors, with every copy of a repeated eigenvalue, which one Lanczos run may miss."""
    values, vectors = _lanczos(operator, first[None], count, tolerance, start)
    for _ in range(count):
        known, last = np.vstack([first, vectors.T]), values.argmin()
        other = _lanczos(operator, known, 1, _ROUGH_TOLERANCE, random.uniform(-1, 1, len(first)))
        if other.values[0] <= values[last] * (1 + max(tolerance, 1e-6)):
            break
        other = _lanczos(operator, known, 1, tolerance, other.vectors[:, 0])
        values[last], vectors[:, last] = other.values[0], other.vectors[:, 0]
    return vectors


def _has_small_separators(matrix: Any, order: Array) -> bool:
    """Return whether the factors take about linear memory. A row's bandwidth is the size of a breadth-first front."""
    ranks = np.argsort(order).astype(np.float64)
    widths = ranks - np.minimum.reduceat(ranks[matrix.indices], matrix.indptr[:-1])
    return bool(np.mean(widths**2) <= _MAX_FILL * matrix.nnz)


def _dense_inverse(matrix: Floats) -> Operator:
    laplacian = -matrix
    np.fill_diagonal(laplacian, 1 + _SHIFT)
    factor = linalg.cho_factor(laplacian.T, overwrite_a=True, check_finite=False)
    return lambda vector: linalg.cho_solve(factor, vector, check_finite=False)


def _sparse_inverse(matrix: Any) -> Operator:
    laplacian = (1 + _SHIFT) * sparse.eye_array(matrix.shape[0], format="csr") - matrix
    factors = splu(laplacian.T, "MMD_AT_PLUS_A", diag_pivot_thresh=0, options={"SymmetricMode": True})
    return factors.solve  # type: ignore[no-any-return]


def _fitted_polynomial(matrix: Any, first: Floats, count: int, start: Floats) -> tuple[Operator, Floats]:
    """Return a polynomial that rises over all the wanted eigenvalues, and a start that is rich in their vectors.

    The lowest Rayleigh quotient in any `count` dimensions is at most the last wanted eigenvalue. Each rough run
    gives such a bound, and with it the next polynomial, until the degree stops growing fast.
    """
    gap, before = 1.0, math.inf
    while gap < before / 8:
        vectors = _lanczos(_chebyshev(matrix, gap), first[None], count, _ROUGH_TOLERANCE, start).vectors
        bound, start = np.linalg.eigvalsh(vectors.T @ (matrix @ vectors))[0], vectors.sum(axis=1)
        gap, before = max(1.2 * (1 - bound), (_GROWTH / _MAX_DEGREE) ** 2 / 2), gap
    return _chebyshev(matrix, gap), start


def _chebyshev(matrix: Any, gap: float) -> Operator:
    """Return a polynomial of the matrix that is from 1 to 3 up to the eigenvalue 1 - gap, and then rises."""
    gap = min(gap, 1.0)
    degree = 1 if gap == 1 else math.ceil(_GROWTH / math.sqrt(2 * gap))
    scale, shift = 2 / (2 - gap), gap / (2 - gap)  # which map -1 to -1, and 1 - gap to 1
    starts, columns = matrix.indptr.astype(np.uint64), matrix.indices.astype(np.uint32)

    def apply(vector: Floats) -> Floats:
        previous, current = np.zeros(len(vector)), vector.copy()
        for step in range(degree):
            factor = 2 if step else 1
            _recur(starts, columns, matrix.data, factor * scale, factor * shift, current, previous)
            previous, current = current, previous
        return current + 2 * vector  # so that the known vectors, which deflation sends to 0, come last

    return apply


@kernel
def _recur(
    starts: Array,
    columns: Array,
    values: Floats,
    scale: float,
    shift: float,
    current: Floats,
    previous: Floats,
) -> None:
    """Replace `previous` by (scale * matrix + shift) @ current - previous."""
    for row in range(len(current)):
        total = 0.0
        for entry in range(starts[row], starts[row + 1]):
            total += values[entry] * current[columns[entry]]
        previous[row] = scale * total + shift * current[row] - previous[row]
