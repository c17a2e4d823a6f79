"""Place new rows in a fitted hierarchy, which stays as it is, and give soft memberships."""

from typing import Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.distances._numbered import MatrixData
from julei.hdbscan._estimator import HDBSCAN
from julei.hdbscan._fitted import Joins, among_all
from julei.hdbscan._memberships import memberships
from julei.hierarchy._cut import NOISE


def approximate_predict(
    clusterer: HDBSCAN, points_to_predict: Any, return_connecting_points: bool = False
) -> tuple[Array, ...]:
    """Return the cluster that each new row would join, and how strongly. A fitted row gets its fitted results.

    Parameters
    ----------
    clusterer : HDBSCAN
        A fitted model. It needn't have `prediction_data=True`.
    points_to_predict : array, frame or sparse matrix of shape (n_new, n_features)
        The new rows; if the metric is "precomputed", their distances to all the fitted rows.
    return_connecting_points : bool, default=False
        Whether to return the fitted row through which each joins, as a third array.

    Returns
    -------
    labels, probabilities : arrays of shape (n_new,)

    See Also
    --------
    membership_vector : A membership of every cluster.

    Examples
    --------
    >>> from julei import hdbscan
    >>> model = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [8], [9], [10]])
    >>> hdbscan.approximate_predict(model, [[1.5], [11], [40]])
    (array([ 0,  1, -1], dtype=int32), array([1. , 0.5, 0. ]))
    """
    _, joins, is_finite = clusterer._meet(points_to_predict)
    fitted = clusterer._fitted
    found = (
        among_all(fitted.labels(joins), is_finite, NOISE),
        among_all(fitted.probabilities(joins), is_finite, 0),
    )
    return (
        (*found, among_all(fitted.rows[joins.neighbors], is_finite, -1))
        if return_connecting_points
        else found
    )


def approximate_predict_scores(clusterer: HDBSCAN, points_to_predict: Any) -> Floats:
    """Return the outlier score that each new row would have, from 0 to 1.

    Parameters
    ----------
    clusterer, points_to_predict
        As for `approximate_predict`.

    Returns
    -------
    array of shape (n_new,)

    See Also
    --------
    approximate_predict : The rows' clusters.

    Examples
    --------
    >>> from julei import hdbscan
    >>> model = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [8], [9], [10]])
    >>> hdbscan.approximate_predict_scores(model, [[1.5], [29]])
    array([0.  , 0.95])
    """
    _, joins, is_finite = clusterer._meet(points_to_predict)
    return among_all(clusterer._fitted.outlier_scores(joins), is_finite, 1)


def membership_vector(clusterer: HDBSCAN, points_to_predict: Any) -> Floats:
    """Return each new row's membership of each cluster, on the scale of `all_points_membership_vectors`.

    Parameters
    ----------
    clusterer, points_to_predict
        As for `approximate_predict`.

    Returns
    -------
    array of shape (n_new, n_clusters_)
        Where `approximate_predict` gives a cluster, that is the strongest, and the sum is its probability.

    See Also
    --------
    all_points_membership_vectors : The same for the fitted rows.

    Examples
    --------
    >>> from julei import hdbscan
    >>> model = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [8], [9], [10]])
    >>> hdbscan.membership_vector(model, [[1.5], [11]]).round(2).tolist()
    [[0.95, 0.05], [0.04, 0.46]]
    """
    new, joins, is_finite = clusterer._meet(points_to_predict)
    return among_all(memberships(clusterer._fitted, new, joins, clusterer._threads()), is_finite, 0)


def all_points_membership_vectors(clusterer: HDBSCAN) -> Floats:
    """Return each fitted row's membership of each cluster. Noise has memberships too.

    A cluster's share grows with the row's nearness to its exemplars, and with the density at which the two merge.

    Parameters
    ----------
    clusterer : HDBSCAN
        A fitted model.

    Returns
    -------
    array of shape (n_samples, n_clusters_)
        For a row in a cluster, that is the strongest, and the sum is `probabilities_`.

    See Also
    --------
    membership_vector : The same for new rows.

    Examples
    --------
    >>> from julei import hdbscan
    >>> model = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [8], [9], [10], [20]])
    >>> hdbscan.all_points_membership_vectors(model).argmax(axis=1).tolist()
    [0, 0, 0, 1, 1, 1, 1]
    """
    fitted = clusterer._checked()
    if isinstance(fitted.reference, MatrixData):
        raise ValueError(
            "A model keeps no precomputed distances. Pass them to membership_vector(clusterer, distances)."
        )
    joins = Joins(np.arange(len(fitted.rows)), fitted.tree.exits)
    found = memberships(fitted, fitted.reference, joins, clusterer._threads())
    return among_all(found, clusterer._is_finite(), 0)
