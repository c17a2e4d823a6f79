"""The peers' module paths, and the functions that only they have."""

from importlib import import_module

import numpy as np
import pytest
import scipy.cluster.vq
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import julei
from julei import cluster, vq
from tests.samples import blobs

X = blobs(200, 3, 4)


@pytest.mark.parametrize(
    "peer",
    [
        "sklearn.cluster",
        "sklearn.mixture",
        "sklearn.metrics.cluster",
        "scipy.cluster.hierarchy",
        "scipy.cluster.vq",
    ],
)
def test_a_module_has_its_peers_names_but_for_biclustering(peer):
    ours = import_module(peer.replace("sklearn", "julei").replace("scipy.cluster", "julei"))
    assert set(import_module(peer).__all__) - set(ours.__all__) <= {
        "consensus_score",
        "SpectralBiclustering",
        "SpectralCoclustering",
    }


def test_the_function_forms_give_what_the_estimators_do():
    weights = np.arange(len(X)) % 3
    model = julei.KMeans(4, random_state=0).fit(X, sample_weight=weights)
    centers, labels, *rest = cluster.k_means(X, 4, sample_weight=weights, random_state=0, return_n_iter=True)
    assert_array_equal(centers, model.cluster_centers_)
    assert_array_equal(labels, model.labels_)
    assert rest == [model.inertia_, model.n_iter_]
    affinity = rbf_kernel(X[:60], gamma=0.1)
    model = julei.SpectralClustering(3, affinity="precomputed", random_state=0).fit(affinity)
    assert_array_equal(cluster.spectral_clustering(affinity, n_clusters=3, random_state=0), model.labels_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_local_trials", [None, 1, 20])
def test_kmeans_plusplus_draws_distinct_rows_that_have_weight(form, n_local_trials):
    weights = np.arange(len(X)) % 2
    centers, rows = cluster.kmeans_plusplus(
        form(X), 30, sample_weight=weights, n_local_trials=n_local_trials, random_state=0
    )
    assert_array_equal(centers, X[rows])
    assert (len(set(rows)), weights[rows].min()) == (30, 1)


@pytest.mark.filterwarnings("ignore:One of the clusters is empty")
@pytest.mark.parametrize("rows", [X, X[:, 0], X[:12].reshape(6, 6)[:5]], ids=["table", "vector", "wide"])
def test_vq_gives_scipys_results_from_the_same_seed(rows):
    far = np.concatenate([rows[:3], rows[:1] + 1000])  # whose last centre gets no row
    calls = [("vq", far, {}), ("kmeans", far, {}), ("kmeans2", far, {}), ("kmeans", 3, {"seed": 1})]
    calls += [("kmeans2", 3, {"minit": minit, "seed": 2}) for minit in ("random", "points", "++")]
    for name, k, options in calls:
        results = (getattr(home, name)(rows, k, **options) for home in (vq, scipy.cluster.vq))
        for ours, theirs in zip(*results, strict=True):
            assert_allclose(ours, theirs, atol=1e-6, err_msg=f"{name} {options}")


def test_vq_loses_no_digits_far_from_zero():
    rows = np.tile(X, 3)
    assert_array_equal(vq.vq(rows + 1e9, rows[:9] + 1e9)[0], vq.vq(rows, rows[:9])[0])


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: vq.vq(X, X[:3, :2]), ValueError, "code_book has 2 columns"),
        (lambda: vq.vq(X * np.nan, X, check_finite=False), ValueError, "obs contains NaN"),
        (lambda: vq.kmeans(X, 2.5), ValueError, "k_or_guess must be"),
        (lambda: vq.kmeans(X, 999), ValueError, "more than the rows"),
        (lambda: vq.kmeans2(X, [X[0], X[0] + 1000], missing="raise"), vq.ClusterError, "empty"),
    ],
)
def test_vq_refuses(call, error, message):
    with pytest.raises(error, match=message):
        call()
