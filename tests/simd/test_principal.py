import numpy as np
import pytest
from scipy.spatial.distance import pdist

from julei._backends.threads import Threads
from julei._simd.principal import find_axes
from tests.samples import correlated


@pytest.mark.parametrize(("noise", "offset", "dtype"), [(0.1, 0, "f4"), (0, 0, "f8"), (1e-9, 1e6, "f8")])
def test_projections_are_no_farther_apart_than_their_rows(noise, offset, dtype):
    X = (correlated(301, 37, noise) + offset).astype(dtype)
    X[:5] = X[5:10]
    axes = find_axes(X, 100, 4)
    projections = axes.project(X, Threads(2))
    lengths = np.linalg.norm(projections, axis=1)
    margins = axes.error * np.add.outer(lengths, lengths)[np.triu_indices(len(X), 1)]
    assert (pdist(projections) - margins <= pdist(X)).all()
    assert np.median(pdist(projections) / (pdist(X) + 1e-300)) > 0.98
    np.testing.assert_allclose(lengths, np.linalg.norm(X - axes.origin, axis=1), rtol=axes.error)
    np.testing.assert_array_equal(projections[7:], axes.project(X[7:], Threads(1)))


def test_axes_are_few_where_few_suffice_and_none_where_none_do():
    assert len(find_axes(correlated(500, 64, 0.01), 100, 4).axes) == 3
    assert find_axes(np.random.default_rng(0).random((500, 64)), 100, 4) is None
    assert find_axes(np.ones((500, 64)), 100, 4) is None
