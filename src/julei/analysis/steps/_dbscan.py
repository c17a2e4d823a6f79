"""DBSCAN's core rows, and how each cluster grows from one of them."""

import numpy as np

from julei._backends.arrays import Array
from julei._messages import InputError
from julei.analysis.fitting._points import TablePoints
from julei.analysis.steps._tracer import Tracer
from julei.density import DBSCAN
from julei.distances import pairwise
from julei.report._steps import Expansion, Round, Steps
from julei.tables import NOISE


def _in_order(start: Array | None, n_rows: int) -> Array:
    return np.arange(n_rows) if start is None else np.append(start, np.setdiff1d(np.arange(n_rows), start))


def fit_from(model: DBSCAN, points: TablePoints, start: Array) -> None:
    """Grow clusters from those rows first, if they are core rows. That decides the rows which two clusters reach."""
    if points.spec.is_precomputed:
        raise InputError("{--init} doesn't go with {--metric:precomputed}; put those rows first instead.")
    order = _in_order(start, len(points.matrix))
    model.fit(points.matrix[order])
    model.labels_, model.core_sample_indices_ = (
        model.labels_[order.argsort()],
        order[model.core_sample_indices_],
    )


def steps(model: DBSCAN, tracer: Tracer, start: Array | None) -> Steps:
    """Walk through each fitted cluster from its first core row, with the textbook's queue."""
    X, labels = tracer.points.matrix, model.labels_
    distances = X if tracer.points.spec.is_precomputed else pairwise(X, metric=tracer.points.measure)
    is_near = distances <= model.eps_
    is_core = np.isin(np.arange(len(X)), model.core_sample_indices_)
    order, rounds = _in_order(start, len(X)), []
    for label in range(model.n_clusters_):
        queue = [order[(is_core & (labels == label))[order]][0]]
        is_waiting, expansions = (labels == label) & (np.arange(len(X)) != queue[0]), []
        for core in queue:
            if len(added := np.flatnonzero(is_near[core] & is_waiting)):
                is_waiting[added] = False
                queue += list(added[is_core[added]])
                expansions.append(Expansion(int(tracer.numbers[core]), tracer.rows(added)))
        rounds.append(
            Round(
                round=label + 1,
                clusters=tracer.members(labels, label + 1),
                row=int(tracer.numbers[queue[0]]),
                expansions=expansions,
            )
        )
    return tracer.steps(
        "dbscan", core_rows=tracer.rows(is_core), noise=tracer.rows(labels == NOISE), rounds=rounds
    )
