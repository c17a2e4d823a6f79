"""SciPy's functions that build a tree on the way, here on julei's `linkage`."""

from typing import Any

import numpy as np
from scipy.cluster.hierarchy import fcluster

from julei._backends.arrays import Array, Floats
from julei.hierarchy._linkage import linkage


def fclusterdata(
    X: Any,
    t: float,
    criterion: str = "inconsistent",
    metric: Any = "euclidean",
    depth: int = 2,
    method: str = "single",
    R: Any = None,
) -> Array:
    """Build the tree of some rows with `linkage`, and cut it with SciPy's `fcluster`, whose labels count from 1.

    See Also
    --------
    linkage, cut : The two steps, with labels from 0.
    """
    if np.ndim(X) != 2:
        raise TypeError("X must have two dimensions, with a row for each observation.")
    return np.asarray(fcluster(linkage(X, method, metric), t, criterion, depth, R))


def single(y: Any) -> Floats:
    """Return ``linkage(y, "single")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "single")


def complete(y: Any) -> Floats:
    """Return ``linkage(y, "complete")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "complete")


def average(y: Any) -> Floats:
    """Return ``linkage(y, "average")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "average")


def weighted(y: Any) -> Floats:
    """Return ``linkage(y, "weighted")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "weighted")


def centroid(y: Any) -> Floats:
    """Return ``linkage(y, "centroid")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "centroid")


def median(y: Any) -> Floats:
    """Return ``linkage(y, "median")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "median")


def ward(y: Any) -> Floats:
    """Return ``linkage(y, "ward")``, for rows or a condensed matrix of distances.

    See Also
    --------
    linkage : Every linkage, under any metric.
    """
    return linkage(y, "ward")
