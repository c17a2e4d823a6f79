"""Choose an estimator's number of clusters."""

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from julei._backends.checks import check_count
from julei._backends.dask_input import refuse_dask
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._catalog import METRICS
from julei.analysis.selection._density import estimate_density
from julei.analysis.selection._evidence import weigh
from julei.analysis.selection._gap import gap, inertia, uniform_references
from julei.analysis.selection._score import Scorer
from julei.distances import Gower
from julei.distances._open import open_data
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

    A mixture is chosen by the lowest "bic", less any gain from a degenerate component. Others are chosen by the
    highest "score", which is that of `analyze`. Sparse rows, and metrics under which rows have no mean, are chosen by
    the highest "silhouette". A tie goes to the smaller k.

    For a look at other rules, the table also has the "evidence" of gaps between the clusters, in bits; the "inertia",
    whose elbow many choose; and the "gap" statistic with its "gap_error". Its rule takes the least k whose gap is at
    least the next one's less that one's error. The gap needs Euclidean distance, and five more fits for each k.

    Parameters
    ----------
    estimator : estimator
        One with `n_clusters` or `n_components`, and `fit_predict`. It is left as it is, and its metric is used. Or a
        `Pipeline` that ends in one: the earlier steps are fitted once, and their output is what is scored.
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

    See Also
    --------
    analyze : Choose the method as well, for a table with any kinds of column.

    References
    ----------
    Tibshirani, Walther and Hastie (2001). Estimating the number of clusters in a data set via the gap statistic.

    Examples
    --------
    >>> import numpy as np
    >>> from julei import KMeans, select_k
    >>> X = np.random.default_rng(0).normal(size=(300, 2)) + np.repeat([[0, 0], [6, 0], [40, 0]], 100, axis=0)
    >>> selection = select_k(KMeans(random_state=0), X, range(2, 7))
    >>> selection.best_k, list(selection.scores)[:5]
    (3, ['score', 'evidence', 'inertia', 'gap', 'gap_error'])
    """
    refuse_dask(X, "X")
    if isinstance(estimator, Pipeline):
        pipeline = clone(estimator)
        last, clusterer = pipeline.steps[-1]
        pipeline.set_params(**{last: "passthrough"})
        rows = pipeline.fit_transform(X)
        inner = select_k(clusterer, rows, k_range, sample_size=sample_size, random_state=random_state)
        return replace(inner, best_estimator=pipeline.set_params(**{last: inner.best_estimator}))
    name, random = _count_name(estimator), check_seed(random_state)
    size = None if sample_size is None else check_count("sample_size", sample_size, minimum=2)
    settings = estimator.get_params()
    metric, params = settings.get("metric", "euclidean"), settings.get("metric_params")
    n_jobs = settings.get("n_jobs")
    threads = Threads(n_jobs)
    # These estimators take cells that have no Euclidean distance.
    if settings.keys() & {"categorical", "cat_dissim"} or settings.get("allow_missing"):
        metric, params = _metric_for_cells(X, settings, threads), None
    data = None if sparse.issparse(X) else open_data(X, metric, params, threads)
    n_rows = X.shape[0] if data is None else len(data)
    counts, rows = _check_range(k_range, n_rows), np.sort(random.permutation(n_rows)[:size])
    coordinates = data.coordinates(threads) if data and data.metric.has_mean and n_rows > 1 else None
    scorer = None if coordinates is None else Scorer(estimate_density(coordinates[rows], threads))
    spec = METRICS.get(metric.lower()) if isinstance(metric, str) and not params else None
    has_gap = spec is not None and spec.is_euclidean
    sampling = {"sample_size": size, "random_state": random.randint(2**31), "n_jobs": n_jobs}

    references = uniform_references(coordinates, random) if coordinates is not None and has_gap else []

    def measure(model: Any) -> dict[str, float]:
        labels = np.asarray(model.fit_predict(X))
        leading = {"bic": float(model.bic(X))} if hasattr(model, "bic") else {}
        if scorer is not None and coordinates is not None:
            leading["score"] = scorer.score(labels[rows]).value
            leading["evidence"] = weigh(scorer.density, labels[rows]).net_bits
            leading["inertia"] = inertia(coordinates, labels)
        if references:
            leading["gap"], leading["gap_error"] = gap(model, leading["inertia"] / n_rows, references)
        indices = internal_indices(X, labels, metric=metric, params=params, **sampling).indices
        return leading | {index: indices.get(index, math.nan) for index in _INDICES}

    scores: dict[str, dict[int, float]] = {}
    best_merit, best = -math.inf, None
    for k in counts:
        model = clone(estimator).set_params(**{name: k})
        found = measure(model)
        for index, value in found.items():
            scores.setdefault(index, {})[k] = value
        merit = (
            -getattr(model, "_comparable_bic", model.bic)(X) if "bic" in found else next(iter(found.values()))
        )
        if best is None or merit > best_merit:
            best_merit, best = -math.inf if math.isnan(merit) else merit, (k, model)
    assert best is not None
    return Selection(*best, scores, len(rows) if len(rows) < n_rows else None)


def _metric_for_cells(X: Any, settings: dict[str, Any], threads: Threads) -> Any:
    """Return Gower's distance for a table with categories or missing cells, and the Euclidean for one of numbers."""
    if not settings.get("categorical"):
        with suppress(ValueError):
            open_data(X, "euclidean", None, threads)
            return "euclidean"
    return Gower(categorical=settings.get("categorical"))


def _count_name(estimator: Any) -> str:
    if not isinstance(estimator, type) and all(
        hasattr(estimator, each) for each in ("get_params", "fit_predict")
    ):
        for name in ("n_clusters", "n_components"):
            if name in estimator.get_params():
                return name
    raise ValueError(
        f"estimator must be a clusterer that takes n_clusters or n_components, such as KMeans(); got {estimator!r}."
    )


def _check_range(k_range: Any, n_rows: int) -> list[int]:
    counts = set()
    for k in k_range if isinstance(k_range, Iterable) else ():
        if check_count("Each k in k_range", k) > n_rows:
            raise ValueError(
                f"k_range has {k}, but X has only {n_rows} {'row' if n_rows == 1 else 'rows'}. Ask for fewer clusters."
            )
        counts.add(int(k))
    if not counts:
        raise ValueError(
            f"k_range must list some numbers of clusters, such as range(2, 11); got {k_range!r}."
        )
    return sorted(counts)
