"""The rounds of k-means."""

import numpy as np
from sklearn.base import clone

from julei._backends.arrays import Array
from julei.analysis.fitting._points import TablePoints
from julei.analysis.steps._tracer import Tracer
from julei.distances._embeddings import Globe
from julei.kmeans import KMeans
from julei.report._steps import Round, Steps


def fit_from(model: KMeans, points: TablePoints, start: Array) -> None:
    """Run plain Lloyd's algorithm until no centre moves."""
    model.set_params(init=points.matrix[start], n_init=1, tol=0).fit(points.matrix)


def steps(model: KMeans, tracer: Tracer, start: Array) -> Steps:
    """Run one iteration at a time. A round's members are those of the old centres, and the last round moves none."""
    X, k = tracer.points.matrix, len(start)
    embed = Globe() if tracer.points.spec.is_geographic else np.asarray
    centers, stepper = X[start], clone(model).set_params(max_iter=1).fit(X)
    rounds = [Round(round=0, centers=tracer.cells(centers), places=tracer.place(centers))]
    for number in range(1, model.max_iter + 1):
        stepper.cluster_centers_ = centers
        labels = stepper.predict(X)
        previous, centers = centers, stepper.set_params(init=centers).fit(X).cluster_centers_
        for empty in np.setdiff1d(np.arange(k), labels):  # It took a far row, which is now its centre.
            labels[np.square(embed(X) - embed(centers)[empty]).sum(axis=1).argmin()] = empty
        members = tracer.members(labels, k)
        rounds.append(
            Round(
                round=number,
                clusters=members,
                centers=tracer.cells(centers),
                sse=float(np.square(embed(X) - embed(centers)[labels]).sum()),
                places=tracer.place(centers),
            )
        )
        if members == rounds[-2].clusters or np.array_equal(centers, previous):
            break
    return tracer.steps("kmeans", start_rows=tracer.rows(start), rounds=rounds)
