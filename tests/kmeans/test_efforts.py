"""Large fits, which start on samples."""

import numpy as np
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

from julei import KMeans
from julei._backends.dataset import open_dataset
from julei._backends.threads import Threads
from julei.kmeans import _stages
from julei.kmeans._points import points_of
from julei.kmeans._relocation import ClusterSummary, merge_cheapest
from tests.reference import kmeans as naive
from tests.samples import blobs, col

EFFORTS = ["quick", "default", "best"]


@pytest.fixture(autouse=True)
def staged(monkeypatch):
    monkeypatch.setattr(_stages, "_MIN_STAGED_WORK", 0)


def groups(sizes, n_features, spacing):
    """Return rows in groups of given sizes, and their inertia about the groups' means."""
    random, truth = np.random.default_rng(0), np.arange(len(sizes)).repeat(sizes)
    X = spacing * random.normal(size=(len(sizes), n_features))[truth] + random.normal(
        size=(len(truth), n_features)
    )
    return X, sum(np.square(X[truth == j] - X[truth == j].mean(axis=0)).sum() for j in range(len(sizes)))


@pytest.mark.parametrize("effort", EFFORTS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [2500, 20_000])
def test_labels_and_inertia_are_exact_at_any_number_of_threads(effort, layout, n_rows):
    X, weights = blobs(n_rows, 5, 9), np.random.default_rng(0).choice([0, 0.5, 3, 3, 3, 3, 3], n_rows)
    one, two = (
        KMeans(12, effort=effort, random_state=0, n_jobs=n).fit(layout(X), sample_weight=weights)
        for n in (1, 2)
    )
    np.testing.assert_array_equal(one.cluster_centers_, two.cluster_centers_)
    np.testing.assert_array_equal(one.labels_, naive.nearest(X, one.cluster_centers_))
    assert one.inertia_ == pytest.approx(
        naive.squared_distances(X, one.cluster_centers_).min(axis=1) @ weights
    )


def test_more_effort_finds_less_inertia():
    X = np.random.default_rng(0).gamma(2, size=(30_000, 4))
    quick, default, best = (KMeans(30, effort=effort, random_state=0).fit(X).inertia_ for effort in EFFORTS)
    assert best <= default < quick < 1.06 * best


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("sizes", "n_features", "spacing"),
    [([4000] * 3 + [150] * 20, 40, 1.5), ([20_000] * 3 + [3] * 4, 3, 300)],
    ids=["uneven", "rare"],
)
def test_the_default_finds_small_groups(sizes, n_features, spacing, seed):
    X, inertia = groups(sizes, n_features, spacing)
    assert KMeans(len(sizes), random_state=seed).fit(X).inertia_ <= 1.02 * inertia


@pytest.mark.parametrize("effort", ["quick", "default"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_centre_stays_on_a_lone_row_in_many_dimensions(effort, metric):
    model = KMeans(50, effort=effort, metric=metric, random_state=0).fit(groups([8000], 200, 0)[0])
    assert np.bincount(model.labels_).min() > 4
    assert metric == "euclidean" or np.linalg.norm(model.cluster_centers_, axis=1) == pytest.approx(1, 1e-14)


def test_without_tolerance_the_default_ends_at_the_means():
    X = np.random.default_rng(0).random((9000, 2))
    model = KMeans(10, tol=0, random_state=0).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_, naive.lloyd(X, model.cluster_centers_, 1)[0])


@pytest.mark.parametrize("effort", EFFORTS)
def test_a_given_start_is_plain_lloyd_at_every_effort(effort):
    X = blobs(5000, 3, 9)
    model = KMeans(9, init=X[:9], max_iter=3, tol=0, effort=effort).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_, naive.lloyd(X, X[:9], 3)[0])


@pytest.mark.parametrize("effort", EFFORTS)
def test_distinct_rows_that_a_sample_misses_still_get_centres(effort):
    X = np.concatenate([np.zeros((50_000, 1)), col(1, 2, 3)])
    assert KMeans(4, effort=effort, random_state=0).fit(X).inertia_ == 0
    with pytest.warns(ConvergenceWarning, match="only 4 distinct rows"):
        assert KMeans(9, effort=effort, random_state=0).fit(X).inertia_ == 0


def test_a_sample_estimates_the_weights_whatever_its_rates():
    weights, threads = np.tile([0, 1, 4.0], 3000), Threads()
    points = points_of(
        open_dataset(np.tile(col(0, 1, 2), (3000, 1)), weights, threads), "euclidean", None, threads
    )
    for rates in (None, np.tile([0, 9, 1.0], 3000)):
        sample = points.sample(4000, np.random.RandomState(0), rates)
        masses = sample.partition().assign(col(0, 1, 2)).sums().weights
        assert masses / points.weights[1] == pytest.approx([0, 3000, 12_000], rel=0.1)


def test_the_cheapest_merge_is_wards():
    clusters = ClusterSummary(
        col(0, 2, 10, 13), np.zeros(4), np.array([9.0, 9, 1, 2]), np.array([9, 9, 1, 2])
    )
    merged = clusters.without(merge_cheapest(clusters, 1, Threads(), frees_idle=False))
    assert (merged.means.ravel().tolist(), merged.errors.tolist()) == ([0, 2, 12], [0, 0, pytest.approx(6)])
