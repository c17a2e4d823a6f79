"""The whole tree of merges, by any of the seven linkages."""

from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.checks import check_choice
from julei._backends.threads import Threads
from julei._messages.progress import Advance, unreported
from julei.distances._catalog import canonical_name, refuse_unknown
from julei.distances._data import MetricData
from julei.distances._open import condensed_data, open_data
from julei.hierarchy._dendrogram import linkage_matrix
from julei.hierarchy.linkages._agglomerate import agglomerate
from julei.neighbors import spanning_tree

METHODS = ("single", "complete", "average", "weighted", "ward", "centroid", "median")


def linkage(
    X: Any,
    method: str = "single",
    metric: Any = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_jobs: int | None = None,
    **kwds: Any,
) -> Floats:
    """Merge the two closest clusters until one is left, and return the merges as SciPy does.

    Parameters
    ----------
    X : array, frame or sparse matrix
        The rows; or a condensed matrix of distances, which has one dimension; or, with `metric="precomputed"`, a
        square one.
    method : {"single", "complete", "average", "weighted", "ward", "centroid", "median"}, default="single"
        The distance between two clusters. The last three need Euclidean distances, and take a matrix to hold such.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any that `julei.distances.pairwise` takes, or "precomputed".
    optimal_ordering : False
        True is refused: pass the result to SciPy's `optimal_leaf_ordering`.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    **kwds
        The metric's parameters.

    Returns
    -------
    array of shape (n_samples - 1, 4)
        Line i holds the two clusters that make cluster n_samples + i, their distance, and its number of rows. The
        clusters below n_samples are the rows themselves.

    Examples
    --------
    >>> from julei import hierarchy
    >>> hierarchy.linkage([[0], [1], [5], [7]], "complete")
    array([[0., 1., 1., 2.],
           [2., 3., 2., 2.],
           [4., 5., 7., 4.]])
    """
    check_choice("method", method, METHODS)
    check_choice("optimal_ordering", optimal_ordering, (False, True))
    if optimal_ordering:
        raise ValueError(
            "optimal_ordering=True is not supported, as it needs every distance at once. "
            "Pass the result to scipy.cluster.hierarchy.optimal_leaf_ordering."
        )
    threads = Threads(n_jobs)
    if np.ndim(X) != 1:
        return linkage_of(open_data(X, metric, kwds, threads), method, threads)
    if not isinstance(metric, str) or canonical_name(metric) not in ("euclidean", "precomputed"):
        raise ValueError(
            f"X has one dimension, so it is read as a condensed matrix, and metric={metric!r} can't apply. "
            "Leave metric out, or pass one column of values as X[:, None]."
        )
    refuse_unknown("precomputed", kwds, [])
    return linkage_of(condensed_data(X, threads), method, threads)


def linkage_of(data: MetricData, method: str, threads: Threads, advance: Advance = unreported) -> Floats:
    if method != "single":
        return linkage_matrix(*agglomerate(data, method, threads, advance))
    tree = spanning_tree(data, threads)
    advance(len(tree.weights))
    return linkage_matrix(np.column_stack([tree.i, tree.j]), tree.weights)
