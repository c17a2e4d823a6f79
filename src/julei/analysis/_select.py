"""Choose an estimator's number of clusters."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone

from julei._engine.checks import check_count
from julei._engine.seeds import check_seed
from julei._engine.threads import Threads
from julei.analysis._evidence import weigh
from julei.analysis._terrain import survey
from julei.distances._open import open_space
from julei.metrics._scorecard import internal_indices

_INDICES = ("silhouette", "calinski_harabasz", "davies_bouldin", "dunn")


@dataclass(frozen=True)
class Selection:
    """What `select_k` found.

    Attributes
    ----------
    best_k : int
        The chosen number of clusters.
    best_estimator : estimator
        A copy of the estimator, fitted with it.
    scores : dict
        For each index, a dictionary from k to its value, which is NaN where it has none. The first index made the
        choice. ``pandas.DataFrame(scores)`` is the table.
    sample_size : int or None
        The number of rows that the indices other than BIC were estimated from, or None if they used all.
    """

    best_k: int
    best_estimator: Any
    scores: dict[str, dict[int, float]]
    sample_size: int | None


def select_k(
    estimator: Any, X: Any, k_range: Iterable[int], *, sample_size: int | None = 20_000, random_state: Any = 0
) -> Selection:
    """Fit an estimator with each number of clusters, score the fits, and keep the best.

    A mixture is chosen by the lowest "bic". Other estimators are chosen by the highest "evidence": the information
    in the borders where the rows thin out, less that in the other borders. Sparse rows, and metrics under which rows
    have no mean, are chosen by the highest "silhouette". A tie goes to the smaller k.

    Parameters
    ----------
    estimator : estimator
        One with `n_clusters` or `n_components`, and `fit_predict`. It is left as it is, and its metric is used.
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        What the estimator takes.
    k_range : iterable of int
        The numbers to try, such as ``range(2, 11)``.
    sample_size : int or None, default=20_000
        Every fit has all rows, but with more than these, the indices are estimated. None never estimates.
    random_state : int, RandomState or None, default=0
        The seed of that sample. The estimator has its own.

    Returns
    -------
    Selection
        With `best_k`, `best_estimator`, `scores` and `sample_size`.

    Examples
    --------
    >>> import numpy as np
    >>> from julei import KMeans, select_k
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0, 0], [6, 0], [40, 0]], 100, axis=0)
    >>> selection = select_k(KMeans(random_state=0), X, range(2, 7))
    >>> selection.best_k, list(selection.scores)
    (3, ['evidence', 'silhouette', 'calinski_harabasz', 'davies_bouldin', 'dunn'])
    """
    name, counts = _count_name(estimator), _check_range(k_range)
    size = None if sample_size is None else check_count("sample_size", sample_size, least=2)
    settings, random = estimator.get_params(), check_seed(random_state)
    metric, params, n_jobs = (
        settings.get("metric", "euclidean"),
        settings.get("metric_params"),
        settings.get("n_jobs"),
    )
    threads = Threads(n_jobs)
    n_rows, space = (X.shape[0], None) if sparse.issparse(X) else (0, open_space(X, metric, params, threads))
    n_rows = n_rows if space is None else len(space)
    if counts[-1] > n_rows:
        raise ValueError(
            f"k_range goes up to {counts[-1]}, but X has only {n_rows} row(s). Ask for fewer clusters."
        )
    rows, seed = np.sort(random.permutation(n_rows)[:size]), random.randint(2**31)
    terrain = None
    if space is not None and space.metric.has_mean and n_rows > 1:
        terrain = survey(space.coordinates(threads, rows), threads)
    leading = ["bic"] * hasattr(estimator, "bic") + ["evidence"] * (terrain is not None)
    scores: dict[str, dict[int, float]] = {index: {} for index in [*leading, *_INDICES]}
    judge, best = next(iter(scores)), None
    for k in counts:
        model = clone(estimator).set_params(**{name: k})
        labels = np.asarray(model.fit_predict(X))
        card = internal_indices(
            X, labels, metric=metric, params=params, sample_size=size, random_state=seed, n_jobs=n_jobs
        )
        found = dict(card.indices)
        if "bic" in scores:
            found["bic"] = float(model.bic(X))
        if terrain is not None:
            found["evidence"] = weigh(terrain, labels[rows]).score
        for index, values in scores.items():
            values[k] = found.get(index, math.nan)
        merit = -found[judge] if judge == "bic" else found.get(judge, -math.inf)
        if best is None or merit > best[0]:
            best = merit, k, model
    assert best is not None
    defined = {
        key: each for key, each in scores.items() if key == judge or not np.isnan([*each.values()]).all()
    }
    return Selection(*best[1:], defined, len(rows) if len(rows) < n_rows else None)


def _count_name(estimator: Any) -> str:
    if (
        not isinstance(estimator, type)
        and hasattr(estimator, "get_params")
        and hasattr(estimator, "fit_predict")
    ):
        for name in ("n_clusters", "n_components"):
            if name in estimator.get_params():
                return name
    raise ValueError(
        f"estimator must be a clusterer that takes n_clusters or n_components, such as KMeans(); got {estimator!r}."
    )


def _check_range(k_range: Any) -> list[int]:
    counts = [check_count("Each k in k_range", k) for k in k_range] if isinstance(k_range, Iterable) else []
    if not counts:
        raise ValueError(
            f"k_range must list some numbers of clusters, such as range(2, 11); got {k_range!r}."
        )
    return sorted(set(counts))
