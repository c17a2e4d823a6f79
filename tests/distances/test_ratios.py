"""SciPy's rarer metrics, and rows of zeros under cosine."""

import numpy as np
import pytest
import sklearn.cluster
import sklearn.metrics
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

import julei
from julei.distances import pairwise
from julei.metrics import silhouette_samples

COUNTS = np.random.default_rng(0).poisson(1.0, (50, 12)).astype(float)
X, Y = COUNTS[:31], COUNTS[31:]
W = np.arange(12) % 4 / 2
OF_SETS = ["dice", "rogerstanimoto", "russellrao", "sokalsneath", "yule"]
OF_NUMBERS = ["braycurtis", "canberra", "jensenshannon", "seuclidean"]


@pytest.mark.parametrize(
    ("metric", "params"),
    [
        *((name, {}) for name in OF_SETS + OF_NUMBERS),
        *((name, {"w": W}) for name in [*OF_SETS, "braycurtis", "canberra"]),
        ("seuclidean", {"V": W + 1}),
    ],
)
def test_agrees_with_scipy(metric, params):
    first, second = (X > 0, Y > 0) if metric in OF_SETS else (X, Y)
    expected = cdist(first, second, metric, **params)
    expected[
        cdist(first[:, W > 0] if "w" in params else first, second[:, W > 0] if "w" in params else second) == 0
    ] = 0
    assert_allclose(pairwise(X, Y, metric, **params), expected, rtol=1e-12)
    within = pairwise(X, metric=metric, **params)
    assert_array_equal(within, within.T)
    assert not within.diagonal().any()


@pytest.mark.parametrize("metric", [*OF_SETS, "braycurtis", "canberra", "seuclidean", "cosine"])
def test_rows_of_zeros_are_at_0_from_each_other(metric):
    assert not pairwise(np.zeros((2, 3)), metric=metric).any()


def test_close_distributions_keep_their_digits():
    step = 2.0**-30
    assert pairwise([[0.5, 0.5]], [[0.5 + step, 0.5 - step]], "js")[0, 0] == pytest.approx(
        step / 2**0.5, rel=1e-8, abs=0
    )


@pytest.mark.parametrize(
    ("metric", "params"), [("canberra", {"w": W}), ("yule", {}), ("js", {}), ("seuclidean", {})]
)
def test_a_model_measures_by_the_metric_and_is_saved(metric, params, tmp_path):
    model = julei.AgglomerativeClustering(4, metric=metric, metric_params=params, linkage="average").fit(X)
    assert model.distances_[0] == (pairwise(X, metric=metric, **params) + np.eye(len(X)) * 99).min()
    julei.save(model, tmp_path / "model.julei")
    loaded = julei.load(tmp_path / "model.julei")
    assert_array_equal(loaded.predict(X), model.labels_)
    assert_array_equal(loaded.predict(Y), model.predict(Y))


def as_wide(rows):
    return sparse.hstack([sparse.csr_array(rows), sparse.csr_array((len(rows), 2**22))], format="csr")


@pytest.mark.parametrize("form", [np.asarray, as_wide])
def test_an_empty_document_is_at_a_right_angle_to_the_others(form, tmp_path):
    rows = np.vstack([np.zeros(12), X, np.zeros(12)])
    expected = sklearn.metrics.pairwise.cosine_distances(rows)
    expected[0, -1] = expected[-1, 0] = 0
    assert_allclose(pairwise(form(rows), metric="cosine"), expected, atol=1e-15)
    assert_allclose(pairwise(form(X), form(rows), "cosine"), expected[1:-1], atol=1e-15)
    labels = np.arange(len(rows)) % 2
    assert_allclose(
        silhouette_samples(form(rows), labels, metric="cosine"),
        sklearn.metrics.silhouette_samples(expected, labels, metric="precomputed"),
        atol=1e-12,
    )
    model = julei.DBSCAN(0.3, min_samples=3, metric="cosine").fit(form(rows))
    assert_array_equal(
        model.labels_, sklearn.cluster.DBSCAN(0.3, min_samples=3, metric="cosine").fit_predict(rows)
    )
    julei.save(model, tmp_path / "model.julei")
    assert julei.load(tmp_path / "model.julei").predict(form(rows[:1])).tolist() == [-1]
