"""The rounds of a Gaussian mixture."""

import math

import numpy as np
from sklearn.base import clone

from julei._backends.arrays import Array
from julei.analysis.fitting._mixture import beyond_range, fit_mixture
from julei.analysis.fitting._points import TablePoints
from julei.analysis.steps._tracer import Tracer
from julei.mixture import GaussianMixture
from julei.report._steps import Round, Steps

# From so vague a start, the likelihood crosses a plateau on which the estimator's default would stop.
_TOLERANCE, _MAX_ITER = 1e-6, 500


def fit_from(model: GaussianMixture, points: TablePoints, start: Array) -> None:
    """Start from equal weights and round components. Their variance is the power of ten that covers each column's."""
    k, d = len(start), points.matrix.shape[1]
    if model.covariance_type == "auto":
        model.set_params(covariance_type="full")
    if not beyond_range(points).any():  # or the fit refuses
        variance = 10.0 ** math.ceil(round(math.log10(points.matrix.var(axis=0).max() or 1), 1))
        kind = model._kind()
        model.set_params(
            weights_init=np.full(k, 1 / k),
            means_init=points.matrix[start],
            precisions_init=np.ones(kind.public_shape(k, d))
            * (np.eye(d) if kind.has_matrices else 1)
            / variance,
        )
    fit_mixture(model.set_params(tol=_TOLERANCE, max_iter=_MAX_ITER), points)


def steps(model: GaussianMixture, tracer: Tracer, start: Array) -> Steps:
    """Run one iteration at a time. A round's members and likelihood are those of the mixture that it ends with."""
    X, (k, d) = tracer.points.input_for(model), model.means_.shape
    stepper = clone(model).set_params(max_iter=0, warm_start=True, reg_covar=model.reg_covar_).fit(X)
    probabilities, rounds, slopes = stepper.predict_proba(X).tolist(), [], tracer.slopes
    for number in range(model.n_iter_ + 1):
        if number:
            stepper.set_params(max_iter=1).fit(X)
        covariances = stepper._mixture().covariances
        if not stepper._kind().has_matrices:
            covariances = covariances[..., None] * np.eye(d)
        covariances = np.broadcast_to(covariances, (k, d, d))
        rounds.append(
            Round(
                round=number,
                clusters=tracer.members(stepper.labels_, k),
                centers=tracer.cells(stepper.means_),
                weights=stepper.weights_.tolist(),
                covariances=None if slopes is None else (covariances * np.outer(slopes, slopes)).tolist(),
                log_likelihood=stepper.score(X) * len(X),
                places=tracer.place(stepper.means_),
                spreads=(tracer.axes.T @ covariances @ tracer.axes).tolist(),
            )
        )
    return tracer.steps(
        "gmm", start_rows=tracer.rows(start), first_probabilities=probabilities, rounds=rounds
    )
