"""The base class of the prototype classifiers: their starting prototypes, and prediction by the nearest one."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.checks import (
    check_choice,
    check_count,
    check_non_negative,
    check_rows,
    check_verbose,
    scaled_weights,
)
from julei._backends.dask_input import refuse_dask
from julei._backends.threads import Threads
from julei._saved import expect
from julei.kmeans._partition import Partition
from julei.kmeans._rows import RowMatrix
from julei.kmeans._scaling import embed
from julei.lvq._classes import ClassLabels, check_targets
from julei.lvq._starts import METHODS, Prototypes, covering, drawn_start, given_start

PROTOTYPES = {
    **expect.COLUMNS,
    "prototypes_": expect.floats("kd"),
    "prototype_labels_": expect.array("k"),
    "classes_": expect.array("c"),
    "n_iter_": expect.count(),
}


class PrototypeClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    prototypes_per_class: int
    max_iter: int
    tol: float
    initial_prototypes: Any
    initial_labels: Any
    verbose: int | bool
    n_jobs: int | None

    @blockwise(np.int32)
    def assign(self, X: Any) -> Array:
        """Return the index of each row's nearest prototype, the lowest on a tie: the Voronoi partition."""
        check_is_fitted(self)
        threads = Threads(self.n_jobs)
        checked = check_rows(X, threads, estimator=self, reset=False)
        points = self._fitted_points()
        data = embed(checked, "euclidean", points)
        rows, points = self._under_metric(data.rows, data.enter(points), threads)
        partition = Partition(rows, np.ones(rows.shape[0]), threads)
        partition.assign(points)
        return partition.labels

    @blockwise(lambda model, _: np.asarray(model.prototype_labels_).dtype)
    def predict(self, X: Any) -> Array:
        """Return the label of each row's nearest prototype."""
        nearest = self.assign(X)
        return np.asarray(self.prototype_labels_)[nearest]

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the share of the rows, or of their weight, that `predict` gets right."""
        refuse_dask(X, "X", self)
        nearest = self.assign(X)
        labels = ClassLabels.of(self.prototype_labels_, "prototype_labels_")
        is_right = labels.indices[nearest] == check_targets(y, len(nearest)).among(labels.classes).indices
        return float(np.average(is_right, weights=scaled_weights(sample_weight, len(nearest))[0]))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "prototypes_")

    def _under_metric(self, rows: RowMatrix, points: Floats, threads: Threads) -> tuple[RowMatrix, Floats]:
        """Return the rows and points, mapped so that their Euclidean distances are those of the fitted metric."""
        return rows, points

    def _check_parameters(self) -> None:
        check_count("prototypes_per_class", self.prototypes_per_class)
        check_count("max_iter", self.max_iter)
        check_non_negative("tol", self.tol)
        check_verbose(self.verbose)
        if isinstance(self.initial_prototypes, str):
            check_choice("initial_prototypes", self.initial_prototypes, METHODS)
            if self.initial_labels is not None:
                raise ValueError("initial_labels needs an array as initial_prototypes; give both or neither.")

    def _start(
        self, X: Array, targets: ClassLabels, random: np.random.RandomState, threads: Threads
    ) -> tuple[Prototypes, Array]:
        """Return the starting prototypes, and each row's class in their numbering."""
        if not isinstance(self.initial_prototypes, str):
            return covering(given_start(self.initial_prototypes, self.initial_labels, X.shape[1]), targets)
        counts = np.full(len(targets.classes), min(self.prototypes_per_class, len(X)))
        return drawn_start(X, targets, counts, self.initial_prototypes, random, threads), targets.indices

    def _set_prototypes(self, prototypes: Prototypes, n_iter: int) -> None:
        self.prototypes_, (self.classes_, indices) = prototypes
        self.prototype_labels_ = self.classes_[indices]
        self.n_iter_ = n_iter

    def _fitted_points(self) -> Floats:
        points = np.asarray(self.prototypes_, dtype=np.float64)  # users may have replaced the attribute
        shape = (len(self.prototype_labels_), self.n_features_in_)
        if points.shape != shape or not len(points) or not np.isfinite(points).all():
            raise ValueError(
                f"prototypes_ must be finite, with the shape {shape} that its labels imply. Fit again."
            )
        return points
