"""Comparing results."""

from contextlib import contextmanager

import joblib
import numpy as np
from scipy import sparse


def attributes(model):
    """Return a model's fitted attributes, the columns' names aside."""
    names = (name for name in dir(model) if name.endswith("_") and not name.startswith("_"))
    return {
        name: _as_array(name, getattr(model, name))
        for name in names
        if name != "feature_names_in_" and hasattr(model, name)
    }


def _as_array(name, value):
    """Unwrap the trees of `julei.hdbscan` and of `Birch`, and join the clusters' exemplars."""
    if name in ("root_", "dummy_leaf_"):
        return (value.next_leaf_ or value).centroids_
    if name == "exemplars_":
        return np.concatenate(value or [[]])
    return value.to_numpy() if name.endswith("_tree_") else value


def bits(results):
    return {name: joblib.hash(value) for name, value in results.items()}


def partition(labels):
    """Number the clusters in order of appearance. Noise stays -1."""
    numbers = {-1: -1}
    return [numbers.setdefault(label, len(numbers) - 1) for label in np.asarray(labels).tolist()]


def assert_agree(results, expected):
    """Labels must make the same partition, and all else be equal to rounding."""
    assert expected
    for name, value in expected.items():
        if name in ("labels_", "predict"):
            assert partition(results[name]) == partition(value), name
        elif sparse.issparse(value):
            np.testing.assert_allclose(results[name].toarray(), value.toarray(), 1e-9, err_msg=name)
        elif (numbers := np.asarray(value)).dtype.kind == "f":
            # An entry may cancel to 0. An index has no unit; an attribute has that of its greatest entry.
            unit = 1 if name == "score" else np.abs(numbers[np.isfinite(numbers)]).max(initial=0)
            np.testing.assert_allclose(results[name], value, 1e-9, 1e-14 * unit, err_msg=name)
        else:
            np.testing.assert_equal(results[name], value, err_msg=name)


def outcome(results):
    """Return the results that have no unit."""
    return {name: value for name, value in results.items() if name in ("labels_", "predict", "score")}


@contextmanager
def unless_refused(word):
    """End the block early at a ValueError that has the word."""
    try:
        yield
    except ValueError as error:
        if word not in str(error).lower():
            raise
