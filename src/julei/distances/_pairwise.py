"""The matrix of distances."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import narwhals as nw
import numpy as np

from julei._backends.arrays import Floats, frozen
from julei._backends.budget import require_memory
from julei._backends.checks import Checked
from julei._backends.threads import Block, Threads
from julei.distances._catalog import FITTED_TO_ROWS, canonical_name, cosine
from julei.distances._data import MetricData, dense, encoded, require_columns
from julei.distances._formula import fill_by_formula
from julei.distances._open import (
    named_data,
    numeric_rows,
    sparse_data,
    stays_sparse,
    table_data,
    table_metric,
)
from julei.distances.kernels._dispatch import fill_distances


def pairwise(
    X: Any, Y: Any = None, metric: Any = "euclidean", *, n_jobs: int | None = None, **params: Any
) -> Floats:
    """Return the distance from each row of X to each row of Y.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows.
    Y : array, frame or sparse matrix of shape (n_others, n_features), optional
        The other rows; by default X.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        "euclidean", "sqeuclidean", "manhattan", "chebyshev", "minkowski", "cosine", "correlation",
        "mahalanobis", "haversine", "hamming", "jaccard", "gower", any other of SciPy's, such as "canberra" or
        "braycurtis", or a function of two rows.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    **params
        The metric's parameters: `p` for "minkowski"; the columns' weights `w` for it and for "euclidean",
        "manhattan", "chebyshev", "canberra", "braycurtis", "hamming" and the metrics of sets; the covariance `V`
        or its inverse `VI` for "mahalanobis", and the variances `V` for "seuclidean", by default those of X and Y
        together; those of `Gower` for "gower".

    Returns
    -------
    float64 array of shape (n_samples, n_others)
        The distances, from a row of X in each row of the matrix.

    See Also
    --------
    check_axioms : Check whether a matrix of distances is that of a metric.
    Gower, MinkovDM : Metrics for columns of numbers and categories.

    Examples
    --------
    >>> from julei.distances import pairwise
    >>> pairwise([[0, 0], [3, 4]])
    array([[0., 5.],
           [5., 0.]])
    >>> pairwise([[0, 0]], [[3, 4]], metric="minkowski", p=1, w=[2, 1])
    array([[10.]])
    """
    threads = Threads(n_jobs)
    if (table := table_metric(metric, params, *([X] if Y is None else [X, Y]))) is not None:
        rows = encoded(table, X, "X")
        others = rows if Y is None else encoded(table, Y, "Y")
        table._check_pairs(rows.X, others.X, ("X", "X" if Y is None else "Y"))
        magnitude = max(rows.magnitude, others.magnitude)
        first = table_data(table, Checked(rows.X, magnitude))
        second = first if Y is None else table_data(table, Checked(others.X, magnitude), "Y")
        return distance_matrix(first, second, threads)
    _refuse_reordered(X, Y)
    rows = numeric_rows(X, threads)
    others = rows if Y is None else numeric_rows(Y, threads, name="Y")
    require_columns(others.X, rows.X.shape[1], "Y")
    if callable(metric):
        return _call_on_pairs(metric, dense(rows).X, dense(others).X, params)
    name = canonical_name(metric)
    if name == "precomputed":
        raise ValueError("metric='precomputed' leaves nothing to compute; use the matrix that you have.")
    if Y is None:
        data = named_data(rows, name, params)
        return distance_matrix(data, data, threads)
    magnitude = max(rows.magnitude, others.magnitude)
    if name in FITTED_TO_ROWS:
        both = np.concatenate([dense(rows).X, dense(others).X])
        fitted = named_data(Checked(both, magnitude), name, params)
        first, second = fitted.meet(rows.X, threads), fitted.meet(others.X, threads, name="Y")
        return distance_matrix(first, second, threads)
    build = sparse_data if stays_sparse(others.X) else named_data
    data = build(rows._replace(magnitude=magnitude), name, params)
    if data.metric.name == "cosine":  # Y may have a row of zeros where X has none
        data = replace(data, metric=cosine(takes_zeros=True))
    met = data.meet(others.X, threads, name="Y")
    return distance_matrix(data, met, threads, distance_kernel=met.distance_kernel)


def distance_matrix(
    first: MetricData, second: MetricData, threads: Threads, distance_kernel: Any = None
) -> Floats:
    """Return the distances between two sets of rows under one metric. `distance_kernel` is the first's unless given."""
    result = _empty_matrix(len(first), len(second))
    if (formula := first.formula()) is not None:
        others = formula if second is first else second.formula()
        assert others is not None
        work = 100 + first.pair_work

        def fill(block: Block) -> None:
            fill_by_formula(formula, others, block.start, block.stop, result)
    else:
        packed, work = second.packed(threads), first.pair_work
        distance_kernel = distance_kernel or first.distance_kernel
        rows = packed if second is first else first.packed(threads)

        def fill(block: Block) -> None:
            fill_distances(distance_kernel, packed, rows, block.start, block.stop, result)

    first.threads(threads).map(fill, threads.blocks(len(first), len(second) * work))
    return result


def _refuse_reordered(X: Any, Y: Any) -> None:
    frames = [nw.from_native(table, eager_only=True, pass_through=True) for table in (X, Y) if Y is not None]
    names = [frame.columns for frame in frames if isinstance(frame, nw.DataFrame)]
    if len(names) == 2 and names[0] != names[1] and set(names[0]) == set(names[1]):
        raise ValueError("Y has the columns of X in another order. Select them in the order of X.")


def _empty_matrix(n_rows: int, n_others: int) -> Floats:
    advice = "The methods and indices take a metric and need no matrix."
    require_memory(8 * n_rows * n_others, f"A matrix of {n_rows:,} × {n_others:,} distances", advice)
    return np.empty((n_rows, n_others))


def _call_on_pairs(function: Callable[..., Any], X: Floats, Y: Floats, params: Mapping[str, Any]) -> Floats:
    """Call on every ordered pair and assume nothing, so that `check_axioms` can judge the result."""
    result = _empty_matrix(len(X), len(Y))
    X, Y = (frozen(rows.astype(np.float64, copy=False)) for rows in (X, Y))
    for i, x in enumerate(X):
        result[i] = [function(x, y, **params) for y in Y]
    return result
