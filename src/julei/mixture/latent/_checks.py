"""Checks of a latent class model's parameters, given or fitted, and of its size."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.budget import require_memory
from julei._backends.checks import check_numbers
from julei.distances._schema import Schema
from julei.mixture._checks import check_shares
from julei.mixture._model import CovarianceType, diagonals
from julei.mixture.latent._columns import kinds_of
from julei.mixture.latent._model import Classes, ColumnKinds

_COPIES = 48  # of the parameters that a fit may hold: the blocks' sums, and the steps of an iteration


def check_size(kinds: ColumnKinds, covariance: CovarianceType, k: int) -> None:
    d = len(kinds.numbers)
    size = k * (kinds.n_levels + d * (d if covariance.has_matrices else 3))
    purpose = f"Fitting {k:,} classes to {d:,} numbers and {kinds.n_levels:,} levels"
    require_memory(
        8 * _COPIES * size, purpose, "Drop columns of ids, or use fewer classes or covariance_type='diag'."
    )


def check_classes(
    given: Mapping[str, Any], name: str, schema: Schema, covariance: CovarianceType, k: int
) -> Classes:
    """Return the model that some public values make. `name` is the template of their names, for messages."""
    kinds = kinds_of(schema)
    d = len(kinds.numbers)
    shape, by_title = covariance.public_shape(k, d), given.get("probabilities")
    weights = check_shares(name.format("weights"), given.get("weights"), k)
    means = check_numbers(name.format("means"), given.get("means", np.empty((k, 0))), (k, d))
    spreads = check_numbers(
        name.format("covariances"), given.get("covariances", np.empty((*shape[:-1], 0))), shape
    )
    spreads = spreads.reshape(covariance.inner_shape(k, d))
    if (diagonals(spreads) < 0).any():
        raise ValueError(
            f"{name.format('covariances')} must be positive, or 0 for a column that doesn't count."
        )
    columns = [np.empty((k, 0))]
    for title, size in zip(
        map(schema.title, kinds.categories.tolist()), np.diff(kinds.bounds).tolist(), strict=True
    ):
        value = by_title.get(title) if isinstance(by_title, Mapping) else None
        columns.append(_check_probabilities(f"{name.format('probabilities')}[{title!r}]", value, k, size))
    return Classes(weights, means, spreads, np.hstack(columns).T.copy())


def _check_probabilities(name: str, value: Any, k: int, n_levels: int) -> Floats:
    """A category that had no cell at the fit has only zeros."""
    probabilities = check_numbers(name, value, (k, n_levels))
    is_normalised = np.abs(probabilities.sum(axis=1) - 1).max() <= 1e-6
    if (probabilities < 0).any() or (probabilities.any() and not is_normalised):
        raise ValueError(f"{name} must have a row for each class that adds up to 1, and nothing negative.")
    return probabilities
