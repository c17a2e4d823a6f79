"""The names of `scipy.cluster.vq`. From the same seed, each function follows SciPy's steps, on julei's search."""

from typing import Any

import numpy as np
from scipy.cluster.vq import ClusterError, whiten

from julei._backends.arrays import Array, Floats
from julei._backends.checks import (
    Checked,
    check_choice,
    check_count,
    check_enough_rows,
    check_non_negative,
    check_rows,
)
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei.kmeans._lloyd import Lloyd
from julei.kmeans._points import Points
from julei.kmeans._scaling import embed

__all__ = ["ClusterError", "kmeans", "kmeans2", "vq", "whiten"]

_LLOYD = Lloyd(max_iter=1, tolerance=0, on_sphere=False)  # for its means


def vq(obs: Any, code_book: Any, check_finite: bool = True) -> tuple[Array, Floats]:
    """Return each row's nearest centre, the lowest on a tie, and its Euclidean distance from it.

    Parameters
    ----------
    obs : array of shape (n_samples, n_features) or (n_samples,)
        The rows.
    code_book : array of shape (n_clusters, n_features) or (n_clusters,)
        The centres.
    check_finite : bool, default=True
        Has no effect: input is always checked.

    See Also
    --------
    kmeans, kmeans2 : Find the centres.

    Examples
    --------
    >>> from julei.vq import vq
    >>> vq([[0, 0], [6, 8]], [[0, 1], [3, 4]])
    (array([0, 1], dtype=int32), array([1., 5.]))
    """
    rows = _rows(obs, "obs")
    centers = _centers(code_book, rows, "code_book")
    points = _points(rows, centers)
    partition = points.partition().assign(points.scaling.enter(centers))
    return partition.labels, points.scaling.distances(partition.row_errors())


def kmeans(
    obs: Any,
    k_or_guess: Any,
    iter: int = 20,
    thresh: float = 1e-5,
    check_finite: bool = True,
    *,
    rng: Any = None,
    seed: Any = None,
) -> tuple[Floats, float]:
    """Return the centres of the best of several runs of k-means, and the mean distance from a row to its centre.

    A centre that loses its rows is dropped.

    Parameters
    ----------
    obs, check_finite
        As for `vq`.
    k_or_guess : int or array of shape (n_clusters, n_features)
        The number of random rows that each run starts from, or the centres of the only run.
    iter : int, default=20
        The number of runs.
    thresh : float, default=1e-5
        A run stops when the mean distance changes by no more.
    rng, seed : int, Generator, RandomState or None
        The seed. A number as `rng` makes a Generator, and as `seed` a RandomState.

    See Also
    --------
    julei.KMeans : Finds better centres in less time.
    """
    n_runs, threshold = check_count("iter", iter), check_non_negative("thresh", thresh)
    rows, random = _rows(obs, "obs"), _random(rng, seed)
    if np.size(k_or_guess) == 1:
        points, k = _points(rows, None), _count("k_or_guess", k_or_guess)
        starts = [_random_rows(rows.X, k, random) for _ in range(n_runs)]
    else:
        starts = [_centers(k_or_guess, rows, "k_or_guess")]
        points = _points(rows, starts[0])
    centers, distortion = min(
        (_converge(points, start, threshold) for start in starts), key=lambda run: run[1]
    )
    return centers.reshape(-1, *np.shape(obs)[1:]), distortion


def kmeans2(
    data: Any,
    k: Any,
    iter: int = 10,
    thresh: float = 1e-5,
    minit: str = "random",
    missing: str = "warn",
    check_finite: bool = True,
    *,
    rng: Any = None,
    seed: Any = None,
) -> tuple[Floats, Array]:
    """Return the centres after a fixed number of iterations of k-means, and the labels whose means they are.

    Parameters
    ----------
    data : array of shape (n_samples, n_features) or (n_samples,)
        The rows.
    k : int or array of shape (n_clusters, n_features)
        The number of clusters, or their starting centres.
    iter : int, default=10
        The number of iterations.
    thresh : float, default=1e-5
        Has no effect, as in SciPy.
    minit : {"random", "points", "++", "matrix"}, default="random"
        The start: draws from a Gaussian like the rows, random rows, k-means++, or the centres in `k`.
    missing : {"warn", "raise"}, default="warn"
        What to do about an empty cluster, whose centre stays where it was.
    check_finite, rng, seed
        As for `kmeans`.

    See Also
    --------
    julei.KMeans : Runs until it converges, and refills empty clusters.
    """
    n_iterations, rows, random = check_count("iter", iter), _rows(data, "data"), _random(rng, seed)
    check_choice("minit", minit, (*_STARTS, "matrix"))
    check_choice("missing", missing, ("warn", "raise"))
    is_given = minit == "matrix" or np.size(k) != 1
    start = _centers(k, rows, "k") if is_given else _STARTS[minit](rows.X, _count("k", k), random)
    points = _points(rows, start)
    partition, centers = points.partition(), points.scaling.enter(start)
    for _ in range(n_iterations):
        sums = partition.assign(centers).sums()
        if not sums.counts.all():
            text = "One of the clusters is empty. Re-run with another start, or use julei.KMeans, which refills it."
            if missing == "raise":
                raise ClusterError(text)
            warn(UserWarning(text))
        centers = _LLOYD.means(sums, centers)
    return points.scaling.leave(centers).reshape(-1, *np.shape(data)[1:]), partition.labels


def _converge(points: Points, start: Floats, threshold: float) -> tuple[Floats, float]:
    partition, centers, previous = points.partition(), points.scaling.enter(start), np.inf
    while True:
        sums = partition.assign(centers).sums()
        distortion, stays = points.scaling.distances(partition.row_errors()).mean(), sums.counts > 0
        centers = _LLOYD.means(sums, centers)[stays]
        if abs(previous - distortion) <= threshold:
            return points.scaling.leave(centers), distortion
        if not stays.all():
            partition.keep(stays)
        previous = distortion


def _rows(values: Any, name: str) -> Checked:
    values = np.asarray(values) if isinstance(values, np.matrix) else values
    return check_rows(np.asarray(values)[:, None] if np.ndim(values) == 1 else values, Threads(), name=name)


def _centers(values: Any, rows: Checked, name: str) -> Floats:
    centers: Floats = _rows(values, name).X.astype(np.float64)
    if centers.shape[1] != rows.X.shape[1]:
        raise ValueError(f"{name} has {centers.shape[1]} columns, and the rows have {rows.X.shape[1]}.")
    return centers


def _points(rows: Checked, centers: Floats | None) -> Points:
    return Points(embed(rows, "euclidean", centers), np.ones(len(rows.X)), Threads())


def _count(name: str, value: Any) -> int:
    number = np.asarray(value).item()
    return check_count(name, int(number) if isinstance(number, float) and number.is_integer() else number)


def _random(rng: Any, seed: Any) -> Any:
    if rng is not None and seed is not None:
        raise TypeError("Give rng or seed, and not both.")
    if rng is not None:
        return rng if isinstance(rng, np.random.RandomState) else np.random.default_rng(rng)
    return seed if isinstance(seed, np.random.Generator) else check_seed(seed)


def _random_rows(X: Array, k: int, random: Any) -> Floats:
    check_enough_rows("k", k, len(X))
    return np.asarray(X[random.choice(len(X), k, replace=False)], np.float64)


def _gaussian_draws(X: Array, k: int, random: Any) -> Floats:
    """Draw from the Gaussian that has the rows' mean and covariance."""
    mean = X.mean(axis=0, dtype=np.float64)
    deviations = (X - mean) / np.sqrt(max(len(X) - 1, 1))
    try:
        factor = np.linalg.cholesky(deviations.T @ deviations).T if len(X) >= X.shape[1] else None
    except np.linalg.LinAlgError:  # a constant column, say
        factor = None
    if factor is None:
        _, spreads, axes = np.linalg.svd(deviations, full_matrices=False)
        factor = spreads[:, None] * axes
    return np.asarray(mean + random.standard_normal((k, len(factor))) @ factor)


def _spread_rows(X: Array, k: int, random: Any) -> Floats:
    """Draw rows by plain k-means++, with one candidate a step."""
    draw_index = random.integers if isinstance(random, np.random.Generator) else random.randint
    points = _points(_rows(X, "data"), None)
    rows, chosen, closest = points.scaling.rows, [draw_index(len(X))], np.full(len(X), np.inf)
    squares = np.empty((1, len(X)))
    while len(chosen) < k:
        rows.distances_to(rows.take(np.array(chosen[-1:])), squares.dtype)(0, len(X), squares, 0)
        cumulative = np.minimum(closest, squares[0], out=closest).cumsum()
        chosen.append(cumulative.searchsorted(random.uniform() * cumulative[-1]))
    return X[chosen].astype(np.float64)


_STARTS = {"random": _gaussian_draws, "points": _random_rows, "++": _spread_rows}
