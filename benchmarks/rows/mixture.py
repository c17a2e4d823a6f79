"""Gaussian mixtures."""

import warnings
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.data import points
from benchmarks.model import Contender, Limits, Race, Verdict, ours
from benchmarks.rows.memory import large_runs

ROUNDING = 1e-8
MAX_SECONDS = 60


class Problem(NamedTuple):
    X: np.ndarray
    k: int
    covariance_type: str


def make(shape, covariance_type, kind, scale):
    n, d, k = shape
    return Problem(points(kind, max(k * d, int(n * scale)), d, k), k, covariance_type)


def twenty_rounds(estimator, problem):
    """Start from the first k rows, with equal weights and unit covariances."""
    X, k, covariance_type = problem
    d = X.shape[1]
    model = estimator(
        k,
        covariance_type=covariance_type,
        tol=0,
        reg_covar=1e-6,
        max_iter=20,
        weights_init=np.full(k, 1 / k),
        means_init=X[:k],
        precisions_init=np.tile(np.eye(d), (k, 1, 1)) if covariance_type == "full" else np.ones((k, d)),
    )
    return partial(fit, model, X)


def fit(model, X):
    with warnings.catch_warnings(action="ignore"):  # twenty rounds don't converge
        return model.fit_predict(X), model


def julei(problem):
    from julei import GaussianMixture

    return twenty_rounds(GaussianMixture, problem)


def julei_default(problem):
    from julei import GaussianMixture

    return partial(fit, GaussianMixture(problem.k, random_state=0), problem.X)


def scikit_learn(problem):
    from sklearn.mixture import GaussianMixture

    return twenty_rounds(GaussianMixture, problem)


def same_fit(problem, answers):
    (labels, model), (their_labels, theirs) = answers["julei"], answers["scikit-learn"]
    n_different = int((labels != their_labels).sum())
    drift = max(
        np.abs(np.subtract(getattr(model, name), getattr(theirs, name))).max()
        / np.abs(getattr(theirs, name)).max()
        for name in ("weights_", "means_", "covariances_", "lower_bounds_")
    )
    detail = f"{n_different} labels differ from scikit-learn's, parameters and log-likelihoods by {drift:.0e}"
    return Verdict(n_different == 0 and drift <= ROUNDING, detail)


def race(name, covariance_type, shape, floor, target):
    n, d, k = shape
    work = f"mixture, 20 iterations, {covariance_type}, {n // 1000}k × {d}, k={k}"
    peers = (Contender("scikit-learn", "scikit-learn", scikit_learn),)
    return Race(
        name, work, floor, target, partial(make, shape, covariance_type), ours(julei), peers, same_fit
    )


LARGE = race("GaussianMixture, default fit, 8 columns, k=16", "full", (10_000_000, 8, 16), 0, 0)

ROWS = [
    race("G1", "full", (500_000, 2, 8), 15, 40),
    race("G2", "full", (200_000, 16, 16), 12, 30),
    race("G3", "full", (50_000, 64, 16), 8, 20),
    race("G4", "diag", (200_000, 32, 32), 8, 20),
    Limits(
        "mixture-scale",
        "time and peak memory of a mixture on 10M × 8",
        partial(large_runs, [LARGE._replace(ours=ours(julei_default))], MAX_SECONDS),
    ),
]
