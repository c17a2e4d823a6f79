"""Choose an estimator's number of clusters."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from sklearn.base import clone

from julei._engine.lazy import refuse_lazy
from julei.metrics import silhouette_score


@dataclass(frozen=True)
class Selection:
    best_k: int
    best_estimator: Any
    scores: dict[str, dict[int, float]]


def select_k(estimator: Any, X: Any, k_range: Iterable[int]) -> Selection:
    """Fit an estimator with each number of clusters, and keep the one with the best silhouette."""
    name = "n_clusters" if "n_clusters" in estimator.get_params() else "n_components"
    refuse_lazy(X, "X")
    fits = {k: clone(estimator).set_params(**{name: k}).fit(X) for k in k_range}
    scores = {k: float(silhouette_score(X, fit.labels_)) for k, fit in fits.items()}
    best_k = max(scores, key=scores.__getitem__)
    return Selection(best_k, fits[best_k], {"silhouette": scores})
