"""The embedding of a graph by its normalised Laplacian (Shi and Malik, 2000), one connected component at a time.

A graph's spectrum is the union of its components'. Each has the eigenvalue 0 once, with a vector that is known, so
no solver has to tell these apart. Weights are symmetric, dense or CSR, with nothing on the diagonal.
"""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from julei._backends.arrays import Array, Floats
from julei.graph._spectral_solver import leading_eigenpairs

_MIN_ENTRY = 1e-6  # a smaller entry of a unit eigenvector has few correct digits
_FAINT_DEGREE = 1e-8  # of the component's highest
_FAINT_STEPS = 8


def components_by_size(weights: Any) -> Array:
    """Return each node's connected component. The largest is 0, and of equal ones the first node's comes first."""
    labels = connected_components(weights)[1] if sparse.issparse(weights) else _dense_components(weights)
    _, firsts, labels, sizes = np.unique(labels, return_index=True, return_inverse=True, return_counts=True)
    return np.lexsort((firsts, -sizes)).argsort()[labels]


def _dense_components(weights: Floats) -> Array:
    """SciPy would make a sparse copy, and take weights below 1e-8 for missing edges."""
    labels = np.full(len(weights), -1)
    for root in range(len(weights)):
        waiting = [root] if labels[root] < 0 else []
        labels[waiting] = root
        while waiting:
            found = np.flatnonzero((weights[waiting.pop()] > 0) & (labels < 0))
            labels[found] = root
            waiting.extend(found)
    return labels


def embed(
    weights: Any, components: list[Array], n_vectors: int, tolerance: float, random: np.random.RandomState
) -> Floats:
    """Return the first solutions of L u = λ D u on some components: one for each, and then those of the lowest λ.

    Each has the norm 1 under D. The nodes of other components are at the origin.
    """
    n_wanted = n_vectors - len(components)
    embedding, candidates = np.zeros((weights.shape[0], n_vectors)), []
    degrees = weights.sum(axis=1)
    for column, nodes in enumerate(components):
        volume = degrees[nodes].sum() or 1.0  # which a node on its own lacks
        embedding[nodes, column] = volume**-0.5
        if count := min(n_wanted, len(nodes) - 1):
            roots = np.sqrt(degrees[nodes])
            matrix = _normalized(weights, nodes, roots)
            values, vectors = leading_eigenpairs(matrix, roots * volume**-0.5, count, tolerance, random)
            vectors = _unscaled(matrix, roots, values, vectors)
            candidates += [(value, nodes, vector) for value, vector in zip(values, vectors.T, strict=True)]
    candidates.sort(key=lambda candidate: -candidate[0])
    for column, (_, nodes, vector) in enumerate(candidates[:n_wanted], len(components)):
        embedding[nodes, column] = vector
    return embedding


def _normalized(weights: Any, nodes: Array, roots: Floats) -> Any:
    if sparse.issparse(weights):
        scaling = sparse.diags_array(1 / roots, format="csr")
        return scaling @ (weights if len(nodes) == weights.shape[0] else weights[nodes][:, nodes]) @ scaling
    matrix = weights[np.ix_(nodes, nodes)]
    matrix /= roots
    matrix /= roots[:, None]
    return matrix


def _unscaled(matrix: Any, roots: Floats, values: Floats, vectors: Floats) -> Floats:
    """Return the eigenvectors over the roots of the degrees.

    An outlier's degree may be 1e-100, and that division would blow up the rounding error in its entries. Such an
    entry is computed from the neighbours' entries instead, by the eigenvalue's equation.
    """
    faint = np.flatnonzero(roots**2 < _FAINT_DEGREE * roots.max() ** 2)
    if len(faint):
        rows, is_noise = matrix[faint], (np.abs(vectors[faint]) < _MIN_ENTRY) & (np.abs(values) > _MIN_ENTRY)
        entries = np.where(is_noise, 0, vectors[faint])
        for _ in range(_FAINT_STEPS):
            vectors[faint] = entries
            np.divide(rows @ vectors, values, out=entries, where=is_noise)
    return vectors / roots[:, None]
