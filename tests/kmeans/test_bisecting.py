"""BisectingKMeans against its definition and scikit-learn's."""

from itertools import pairwise

import numpy as np
import pytest
import sklearn.cluster
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from julei import BisectingKMeans
from julei._backends.arrays import frozen
from julei._backends.threads import Threads
from julei.kmeans._sums import fill_means
from julei.kmeans.bisecting._halves import Halves
from tests.contract import oracles
from tests.contract.compare import assert_agree, attributes
from tests.reference import kmeans
from tests.samples import AWKWARD, awkward, blobs, col

X = blobs(300, 4, 9, spread=2)


@pytest.mark.parametrize("kind", AWKWARD)
def test_halves_follow_moving_centres_exactly(kind):
    """There are two blocks, and the steps shrink until few rows are due."""
    table, random = frozen(awkward(kind, 40_000, 9)), np.random.default_rng(0)
    rows = np.flatnonzero(random.random(len(table)) < 0.9)
    halves = Halves(table, np.ones(len(table)), rows, Threads(2))
    centers = np.unique(table[rows[:50]], axis=0)[[0, -1]]
    for step in 0.5 ** np.arange(8):
        assert_array_equal(halves.assign(centers).labels, kmeans.nearest(table[rows], centers))
        assert_array_equal(halves.sums().counts, np.bincount(halves.labels))
        fill_means(halves.sums(), means := np.empty((2, 9)))
        centers = centers + step * (means - centers)


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_the_splits_follow_the_definition(strategy, form):
    def init(rows, k, random_state):
        return kmeans.corners(sparse.csr_array(rows).toarray())

    model = BisectingKMeans(11, init=init, tol=0, bisecting_strategy=strategy).fit(form(X))
    assert_agree(attributes(model), oracles.bisections(model, X, None))
    assert_array_equal(model.predict(form(X)), model.labels_)


@pytest.mark.parametrize("options", [{}, {"n_init": 3}], ids=str)
@pytest.mark.parametrize("weights", [None, 1 + np.arange(300) % 3], ids=["plain", "weighted"])
def test_a_seed_gives_scikit_learns_first_splits(options, weights):
    """Later starts are drawn for several clusters at once."""
    ours, theirs = (
        kind(3, tol=0, random_state=0, **options).fit(X, sample_weight=weights)
        for kind in (BisectingKMeans, sklearn.cluster.BisectingKMeans)
    )
    assert_array_equal(ours.labels_, theirs.labels_)
    assert_array_equal(ours.predict(3 * X), theirs.predict(3 * X))
    assert_allclose(ours.inertia_, theirs.inertia_)


def test_more_clusters_lie_within_fewer():
    rows = np.exp(X)
    fits = [BisectingKMeans(k, random_state=0).fit_predict(rows) for k in range(1, 20)]
    for coarse, fine in pairwise(fits):
        assert len(set(zip(coarse, fine, strict=True))) == fine.max() + 1


def test_a_far_group_does_not_stop_the_other_splits_early():
    near, both = (
        BisectingKMeans(k, init=kmeans.corners).fit(rows) for k, rows in [(6, X), (7, np.r_[X, X[:1] + 1e9])]
    )
    assert_array_equal(both.labels_[:-1], near.labels_)


@pytest.mark.parametrize("strategy", ["biggest_inertia", "largest_cluster"])
def test_equal_rows_are_never_split(strategy):
    rows = col(*[0.1] * 50, 5, 6)
    with pytest.warns(ConvergenceWarning, match="only 3 distinct"):
        model = BisectingKMeans(5, bisecting_strategy=strategy, random_state=0).fit(rows)
    assert_array_equal(model.cluster_centers_[model.predict(rows)], rows)


def test_spread_starts_find_a_lone_row():
    rows = np.r_[X, X[:1] + 1e4]
    for seed in range(5):
        model = BisectingKMeans(2, init="k-means++", max_iter=1, random_state=seed).fit(rows)
        assert sorted(np.bincount(model.labels_)) == [1, len(X)]


def test_one_cluster_is_the_mean():
    model = BisectingKMeans(1).fit(col(1, 2, 6))
    assert (model.cluster_centers_.tolist(), model.inertia_, model.predict(col(9)).tolist()) == (
        [[3]],
        14,
        [0],
    )
