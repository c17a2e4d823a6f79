"""`predict` repeats `labels_` also where unequal rows are at distance 0."""

import numpy as np
import pytest

from julei import HDBSCAN, AgglomerativeClustering, ThresholdClustering


def shared_cells(x, y):
    """A negative cell is missing."""
    return np.abs(x - y)[(x >= 0) & (y >= 0)].mean() / 20


@pytest.mark.parametrize(("metric", "missing"), [("gower", np.nan), (shared_cells, -1)])
@pytest.mark.parametrize(
    "model",
    [HDBSCAN(3), AgglomerativeClustering(8, linkage="average"), ThresholdClustering(0.1)],
    ids=repr,
)
def test_a_fitted_row_with_missing_cells_goes_by_itself(model, metric, missing):
    random = np.random.default_rng(0)
    X = random.integers(12, size=(120, 2)).astype(float)
    X[:8, 1] = missing
    labels = model.set_params(metric=metric).fit_predict(X)
    np.testing.assert_array_equal(model.predict(X[::-1]), labels[::-1])


def test_a_row_that_equals_none_goes_by_the_first_at_distance_zero():
    model = ThresholdClustering(0.1, metric="gower").fit([[5, 5], [0, 9], [0, 0]])
    assert model.predict([[0, np.nan], [0, 0]]).tolist() == [1, 2]
