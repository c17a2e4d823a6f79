"""MiniBatchKMeans against its definition and scikit-learn's."""

import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import julei
from julei import MiniBatchKMeans
from tests.reference import kmeans as naive


def blobs(n_rows=3000, n_features=5, k=12):
    random = np.random.default_rng(0)
    return 3 * random.normal(size=(k, n_features))[np.arange(n_rows) % k] + random.normal(
        size=(n_rows, n_features)
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"tol": 1e-3},
        {"max_no_improvement": None, "max_iter": 2},
        {"reassignment_ratio": 0.6},
        {"init_size": 50},
    ],
    ids=str,
)
def test_the_same_start_and_seed_give_scikit_learns_fit(options):
    X = blobs()
    if "tol" in options:  # scikit-learn's documentation, but not its code, scales it by the variance
        X /= np.sqrt(X.var(axis=0).mean())
    ours, theirs = (
        kind(20, init=X[:20], batch_size=256, random_state=0, **options).fit(X)
        for kind in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    assert (ours.n_steps_, ours.n_iter_) == (theirs.n_steps_, theirs.n_iter_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_partial_fit_follows_the_definition_and_scikit_learn(layout):
    X = blobs(600) * (np.arange(5) != 2)
    centers, masses, random = X[:12].copy(), np.zeros(12), np.random.default_rng(1)
    ours, theirs = (
        kind(12, init=X[:12], reassignment_ratio=0)
        for kind in (MiniBatchKMeans, sklearn.cluster.MiniBatchKMeans)
    )
    for scale, batch in zip([1, 1000, 0.01], np.split(X, 3), strict=True):
        weights = scale * random.choice([0.0, 1, 3], len(batch))
        naive.mini_batch_step(batch, weights, centers, masses)
        ours.partial_fit(layout(batch), sample_weight=weights)
        theirs.partial_fit(batch, sample_weight=weights)
        np.testing.assert_allclose(ours.cluster_centers_, centers, rtol=1e-13)
        np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
        np.testing.assert_array_equal(ours.labels_, naive.nearest(batch, centers))


def test_a_saved_model_goes_on_as_the_original(tmp_path):
    first, *others = np.split(blobs(), 10)
    model = MiniBatchKMeans(20, reassignment_ratio=0.6, random_state=0).partial_fit(first)
    julei.save(model, tmp_path / "model.julei")
    loaded = julei.load(tmp_path / "model.julei")
    for batch in others:
        np.testing.assert_array_equal(
            loaded.partial_fit(batch).cluster_centers_, model.partial_fit(batch).cluster_centers_
        )


def test_a_refused_batch_changes_nothing():
    X = blobs(100)
    model = MiniBatchKMeans(3, random_state=0).partial_fit(X)
    before = model.cluster_centers_.copy()
    for batch, weights in [(X[:, :2], None), (X * np.nan, None), (X, np.full(100, 1e308))]:
        with pytest.raises(ValueError, match=r"features|NaN|overflows"):
            model.partial_fit(batch, sample_weight=weights)
    assert model.n_steps_ == 1
    np.testing.assert_array_equal(model.cluster_centers_, before)


def test_no_cluster_is_left_empty():
    X = blobs(300, 1)
    model = MiniBatchKMeans(3, init=[[0], [1e3], [2e3]], reassignment_ratio=0, random_state=0).fit(X)
    assert set(model.labels_) == {0, 1, 2}
    with pytest.warns(ConvergenceWarning, match="only 2 distinct"):
        model = MiniBatchKMeans(4, random_state=0).fit([[0], [1]] * 20)
    assert sorted(model.cluster_centers_.ravel()) == [0, 1]


def test_without_labels_the_inertia_is_estimated():
    X = blobs()
    model = MiniBatchKMeans(12, random_state=0).fit(X)
    labels, inertia = model.labels_, model.inertia_
    np.testing.assert_array_equal(model.set_params(compute_labels=False).fit_predict(X), labels)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(inertia, rel=0.1)


def test_it_is_a_method_of_an_analysis():
    analysis = julei.analyze(blobs(600, k=3), method="minibatch", k=3, batch_size=64)
    assert analysis.to_dict()["parameters"]["batch_size"] == 64
    assert julei.metrics.adjusted_rand_score(np.arange(600) % 3, analysis.labels) > 0.95
