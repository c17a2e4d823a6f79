"""Affinity propagation against its equations and scikit-learn's."""

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_array_equal
from sklearn.exceptions import ConvergenceWarning

from julei import AffinityPropagation
from julei._backends.threads import Threads
from julei._messages.progress import unreported
from julei.affinity._propagation import propagate
from julei.cluster import affinity_propagation
from tests.reference import affinity, kmeans
from tests.samples import blobs, col
from tests.storage.compare import reloaded


def similarities(n_rows):
    """They are not symmetric, so even a cluster of two has one best exemplar."""
    X = blobs(n_rows, 3, 6)
    return -kmeans.squared_distances(X, X) - np.random.default_rng(0).random((n_rows, n_rows))


@pytest.mark.parametrize("n_rows", [2, 9, 65])
@pytest.mark.parametrize("damping", [0.5, 0.8])
def test_each_iteration_follows_the_equations(n_rows, damping):
    S = similarities(n_rows)
    np.fill_diagonal(S, np.linspace(-30, -3, n_rows))
    for n_iter in (1, 2, 5, 12, 30):
        found = propagate(S, damping, n_iter, 99, Threads(1), unreported)
        assert_array_equal(found.exemplars, affinity.exemplars(S, damping, n_iter))


@pytest.mark.parametrize("preference", [None, -20, np.linspace(-300, -5, 400)], ids=["median", "one", "each"])
def test_the_result_is_scikit_learns(preference):
    S, options = similarities(400), {"damping": 0.7, "random_state": 0, "return_n_iter": True}
    theirs = sklearn.cluster.affinity_propagation(S, preference=preference, **options)
    np.testing.assert_equal(affinity_propagation(S, preference=preference, copy=False, **options), theirs)
    assert_array_equal(S, similarities(400))


def test_similarities_predict_as_their_rows_do(tmp_path):
    X, new = blobs(60, 2, 3), blobs(20, 2, 5)
    model = AffinityPropagation(random_state=0).fit(X)
    expected = model.predict(new)
    model = reloaded(model.set_params(affinity="precomputed").fit(-kmeans.squared_distances(X, X)), tmp_path)
    assert_array_equal(model.predict(-kmeans.squared_distances(new, X)), expected)
    with pytest.raises(ValueError, match="square"):
        model.fit(X)


def test_without_exemplars_all_is_noise(tmp_path):
    with pytest.warns(ConvergenceWarning, match="label -1"):
        model = reloaded(AffinityPropagation(preference=-10, max_iter=1).fit(col(0, 1, 3)), tmp_path)
    with pytest.warns(ConvergenceWarning, match="no exemplar"):
        assert model.predict(col(1, 2, 3)).tolist() == model.labels_.tolist() == [-1] * 3


@pytest.mark.parametrize(
    ("rows", "preference", "labels"),
    [((5,), None, [0]), ((0, 1), 0, [0, 1]), ((0, 1), -9, [0, 0]), ((2, 2, 2), 1, [0, 0, 0])],
)
def test_equal_similarities_need_no_messages(rows, preference, labels):
    with pytest.warns(UserWarning, match="mutually equal"):
        model = AffinityPropagation(preference=preference).fit(col(*rows))
    assert (model.labels_.tolist(), model.n_clusters_, model.n_iter_) == (labels, max(labels) + 1, 0)
