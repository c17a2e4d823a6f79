"""Cut a linkage matrix into labels. Clusters are numbered from 0, in order of their first rows."""

from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import check_count
from julei._backends.dask_input import refuse_dask
from julei._compile.jit import kernel
from julei._messages.numerals import as_float

NOISE = -1


def cut(Z: Any, *, n_clusters: int | None = None, height: float | None = None) -> Array:
    """Cut a tree into clusters, at a number of them or at a height.

    Parameters
    ----------
    Z : array of shape (n_samples - 1, 4)
        A linkage matrix, from `linkage`, an estimator's `linkage_matrix_`, or SciPy.
    n_clusters : int, optional
        Apply the first n_samples - n_clusters merges. That leaves exactly so many clusters, whatever the ties.
    height : float, optional
        Keep the subtrees whose every merge is at or below this.

    Returns
    -------
    int32 array of shape (n_samples,)
        Each row's cluster. Clusters are numbered from 0, in order of their first rows.

    See Also
    --------
    linkage : Build the tree.
    julei.AgglomerativeClustering : Build and cut it in one estimator.

    Examples
    --------
    >>> from julei import hierarchy
    >>> Z = hierarchy.linkage([[0], [1], [5], [7]])
    >>> hierarchy.cut(Z, n_clusters=2).tolist(), hierarchy.cut(Z, height=1).tolist()
    ([0, 0, 1, 1], [0, 0, 1, 2])
    """
    if (n_clusters is None) == (height is None):
        raise ValueError("Give exactly one of n_clusters and height.")
    Z = _check_linkage(Z)
    if n_clusters is not None:
        return cut_into(Z, check_n_clusters(n_clusters, len(Z) + 1))
    if not as_float(height) >= 0:
        raise ValueError(f"height must be a number of at least 0; got {height!r}.")
    return cut_at(Z, as_float(height))


def check_n_clusters(n_clusters: Any, n_rows: int) -> int:
    if (k := check_count("n_clusters", n_clusters)) > n_rows:
        raise ValueError(f"n_clusters={k} exceeds the number of rows, n_samples={n_rows}. Ask for fewer.")
    return k


def cut_into(Z: Floats, n_clusters: int) -> Array:
    return _labels(Z, np.arange(len(Z)) <= len(Z) - n_clusters)


def cut_at(Z: Floats, height: float) -> Array:
    is_applied = Z[:, 2] <= height
    _drop_ancestors(frozen(Z), is_applied)
    return _labels(Z, is_applied)


def _labels(Z: Floats, is_applied: Array) -> Array:
    tops = np.arange(2 * len(Z) + 1, dtype=np.uint32)
    _find_tops(frozen(Z), is_applied, tops)
    return numbered(tops[: len(Z) + 1], len(tops))[0]


def numbered(owners: Array, limit: int) -> tuple[Array, Array]:
    """Return labels in order of first row, and each label's owner. Owners are below a limit, or NOISE."""
    labels, found = np.empty(len(owners), np.int32), np.empty(limit, np.int64)
    return labels, found[: _number(owners, np.full(limit, NOISE, np.int32), labels, found)]


@kernel
def _drop_ancestors(Z: Floats, is_applied: Array) -> None:
    """Where heights have inversions, a merge may be low enough and yet contain one that is not."""
    for step in range(len(Z)):
        for side in range(2):
            below = int(Z[step, side]) - len(Z) - 1
            if is_applied[step] and below >= 0:
                is_applied[step] = is_applied[below]


@kernel
def _find_tops(Z: Floats, is_applied: Array, tops: Array) -> None:
    """Replace each node with its highest ancestor by applied merges."""
    for step in range(len(Z) - 1, -1, -1):
        if is_applied[step]:
            tops[np.uint32(Z[step, 0])] = tops[np.uint32(Z[step, 1])] = tops[len(Z) + 1 + step]


@kernel
def _number(owners: Array, numbers: Array, labels: Array, found: Array) -> int:
    count = 0
    for row in range(len(owners)):
        owner = owners[row]
        if owner != NOISE and numbers[owner] == NOISE:
            numbers[owner], found[count] = count, owner
            count += 1
        labels[row] = NOISE if owner == NOISE else numbers[owner]
    return count


def _check_linkage(given: Any) -> Floats:
    refuse_dask(given, "Z")
    try:
        Z = np.asarray(given, np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"Z must be a linkage matrix, which holds numbers: {error}.") from None
    if Z.ndim != 2 or Z.shape[1] != 4:
        raise ValueError(f"Z must be a linkage matrix, of shape (n_samples - 1, 4); its shape is {Z.shape}.")
    children, made = Z[:, :2], len(Z) + 1 + np.arange(len(Z))[:, None]
    exists = (children >= 0) & (children < made) & (children == np.floor(children))
    _require(Z, exists, "merges something that is neither a row nor an earlier cluster")
    nodes = children.astype(np.int64)
    _require(Z, np.bincount(nodes.reshape(-1))[nodes] == 1, "merges a cluster that is merged twice")
    _require(Z, Z[:, 2:3] >= 0, "has a height that is negative or NaN")
    return Z


def _require(Z: Floats, holds: Array, fault: str) -> None:
    if not holds.all():
        row = int(holds.all(axis=1).argmin())
        raise ValueError(f"Z is not a linkage matrix: its row {row}, {Z[row].tolist()}, {fault}.")
