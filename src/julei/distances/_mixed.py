"""What Gower and MinkovDM share as estimators."""

import copy
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.metadata_routing import UNUSED

from julei.distances._metric import TableMetric
from julei.distances._schema import CellTable, Schema, infer_schema


class MixedMetric(TableMetric, BaseEstimator):  # type: ignore[misc]
    """The base of both metrics. A fit replaces the fitted state as a whole, so a shallow copy is independent."""

    __metadata_request__fit: ClassVar = {"table": UNUSED}  # it is the data, under another name than X

    weights: Any
    categorical: Any
    ordinal: Any
    _schema: Schema | None = None

    def set_params(self, **params: Any) -> Self:
        """Set parameters. Setting `weights`, `categorical` or `ordinal` discards the fit."""
        super().set_params(**params)
        if params.keys() & {"weights", "categorical", "ordinal"}:
            self._schema = None
        return self

    @property
    def n_features_in_(self) -> int:
        return self._fitted_schema.n_columns

    @property
    def feature_names_in_(self) -> Any:
        names = self._fitted_schema.names
        if names is None or not all(isinstance(name, str) for name in names):
            raise AttributeError("feature_names_in_")
        return np.array(names, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._schema is not None

    def __sklearn_clone__(self) -> Self:
        """Keep the fit: as an estimator's `metric`, it is a parameter."""
        return copy.deepcopy(self)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        inputs = tags.input_tags
        inputs.categorical = inputs.string = inputs.sparse = True
        return tags

    @property
    def _fitted_schema(self) -> Schema:
        if self._schema is None:
            raise NotFittedError(f"This {type(self).__name__} is not fitted. Call fit(table, y) first.")
        return self._schema

    def _infer_schema(self, tables: Sequence[CellTable]) -> Schema:
        return infer_schema(type(self).__name__, tables, self.weights, self.categorical, self.ordinal)
