"""Flat clusters from the order of OPTICS."""

import math
from numbers import Integral
from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_choice, check_count
from julei._messages.numerals import as_float
from julei.density.optics._steep import ReachabilityPlot, XiRule, xi_clusters
from julei.hierarchy._cut import NOISE


def cluster_optics_dbscan(*, reachability: Any, core_distances: Any, ordering: Any, eps: float) -> Array:
    """Label the rows of a fitted `OPTICS` as DBSCAN would at a radius, but for some border rows that stay noise.

    Parameters
    ----------
    reachability, core_distances, ordering : arrays of shape (n_samples,)
        The model's attributes of these names.
    eps : float
        The radius, which should be at most the model's `max_eps`.

    Returns
    -------
    int array of shape (n_samples,)
        Each row's cluster, or -1 for noise.

    See Also
    --------
    cluster_optics_xi : Clusters of different densities.

    Examples
    --------
    >>> from julei.cluster import OPTICS, cluster_optics_dbscan
    >>> model = OPTICS(2).fit([[0], [1], [2], [10], [11], [30]])
    >>> cluster_optics_dbscan(
    ...     reachability=model.reachability_, core_distances=model.core_distances_, ordering=model.ordering_, eps=2
    ... ).tolist()
    [0, 0, 0, 1, 1, -1]
    """
    ordering = _check_ordering(ordering)
    radius = min(check_radius("eps", eps), np.finfo(float).max)  # infinity is out of reach at any radius
    is_reached = _by_row("reachability", reachability, ordering) <= radius
    is_core = _by_row("core_distances", core_distances, ordering) <= radius
    labels = np.empty(len(ordering), np.intp)
    labels[ordering] = np.where(is_core | is_reached, np.cumsum(is_core & ~is_reached) - 1, NOISE)
    return labels


def cluster_optics_xi(
    *,
    reachability: Any,
    predecessor: Any,
    ordering: Any,
    min_samples: float,
    min_cluster_size: float | None = None,
    xi: float = 0.05,
    predecessor_correction: bool = True,
) -> tuple[Array, Array]:
    """Find the clusters of a fitted `OPTICS` again, as the valleys with steep walls in its reachability plot.

    Parameters
    ----------
    reachability, predecessor, ordering : arrays of shape (n_samples,)
        The model's attributes of these names.
    min_samples, min_cluster_size, xi, predecessor_correction
        As for `OPTICS`.

    Returns
    -------
    labels : int array of shape (n_samples,)
        Each row's innermost cluster, or -1.
    clusters : int array of shape (n_nested_clusters, 2)
        As the model's `cluster_hierarchy_`.

    See Also
    --------
    cluster_optics_dbscan : The clusters at one level of density.

    Examples
    --------
    >>> from julei.cluster import OPTICS, cluster_optics_xi
    >>> model = OPTICS(2).fit([[0], [1], [2], [10], [11], [12], [90]])
    >>> labels, _ = cluster_optics_xi(
    ...     reachability=model.reachability_, predecessor=model.predecessor_, ordering=model.ordering_, min_samples=2
    ... )
    >>> labels.tolist()
    [0, 0, 0, 1, 1, 1, -1]
    """
    ordering = _check_ordering(ordering)
    n_rows = len(ordering)
    rule = xi_rule(min_samples, min_cluster_size, xi, predecessor_correction, n_rows)
    heights = np.append(_by_row("reachability", reachability, ordering), np.inf)
    predecessors = _by_row("predecessor", predecessor, ordering, minimum=-1)
    if predecessors.max() >= n_rows:
        raise ValueError(f"predecessor must hold rows below {n_rows}, or -1; got {predecessors.max():g}.")
    indices = np.full(n_rows + 1, -1)
    indices[ordering] = np.arange(n_rows)
    clusters = xi_clusters(ReachabilityPlot(heights, indices[predecessors.astype(np.intp)]), rule)
    labels, label, end = np.full(n_rows, NOISE, np.intp), 0, -1
    for first, last in clusters.tolist():
        if first > end:
            labels[ordering[first : last + 1]], label, end = label, label + 1, last
    return labels, clusters


def xi_rule(min_samples: Any, min_cluster_size: Any, xi: Any, corrects: Any, n_rows: int) -> XiRule:
    if not 0 <= as_float(xi) <= 1:
        raise ValueError(f"xi must be a number from 0 to 1; got {xi!r}.")
    check_choice("predecessor_correction", corrects, (False, True))
    count = count_of_rows("min_samples", min_samples, n_rows)
    size = count if min_cluster_size is None else count_of_rows("min_cluster_size", min_cluster_size, n_rows)
    return XiRule(1 - float(xi), count, size, bool(corrects))


def count_of_rows(name: str, value: Any, n_rows: int) -> int:
    """Return a number of rows, which may be given as a share of them."""
    if isinstance(value, Integral):
        count = check_count(name, value, minimum=2)
    elif 0 <= as_float(value) <= 1:
        count = max(2, int(value * n_rows))
    else:
        raise ValueError(f"{name} must be a whole number of at least 2, or a share up to 1.0; got {value!r}.")
    if count > n_rows:
        raise ValueError(
            f"{name} must be no greater than the number of rows, n_samples={n_rows}; got {count}."
        )
    return count


def check_radius(name: str, value: Any) -> float:
    if not 0 <= as_float(value) <= math.inf:
        raise ValueError(f"{name} must be a number of at least 0, or infinity; got {value!r}.")
    return as_float(value)


def _check_ordering(given: Any) -> Array:
    ordering = np.asarray(given)
    is_listed = ordering.ndim == 1 and ordering.size and ordering.dtype.kind in "iu"
    if not is_listed or (np.sort(ordering) != np.arange(len(ordering))).any():
        raise ValueError("ordering must hold each row's number once, as OPTICS.ordering_ does.")
    return ordering


def _by_row(name: str, given: Any, ordering: Array, minimum: int = 0) -> Floats:
    """Check a value for each row, and return the values in order."""
    values = np.asarray(given, np.float64)
    if values.shape != ordering.shape or not (values >= minimum).all():
        raise ValueError(f"{name} must hold a number of at least {minimum} for each of {len(ordering)} rows.")
    return np.asarray(values[ordering])
