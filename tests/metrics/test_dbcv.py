"""DBCV against its definition and against the hdbscan package."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine, make_moons

from julei.metrics import dbcv_score
from tests.reference import dbcv as reference
from tests.samples import blobs, col, tables


@st.composite
def clusterings(draw):
    X = draw(tables(features=(1, 2, 3, 9)).filter(lambda X: 7 <= len(X) <= 65)).astype(float)
    labels = np.random.default_rng(draw(st.integers(0, 99))).integers(-1, draw(st.integers(2, 6)), len(X))
    labels[:4] = 0, 0, 1, 1
    return X, labels, {"metric": draw(st.sampled_from(["euclidean", "sqeuclidean"])), "noise_label": -1}


@given(clusterings())
def test_the_score_is_the_definitions(clustering):
    X, labels, options = clustering
    expected = reference.dbcv_score(X, labels, **options)
    assert dbcv_score(X, labels, **options) == pytest.approx(expected, abs=1e-11)


@given(clusterings(), st.integers(0, 99))
def test_the_order_of_the_rows_changes_no_bit(clustering, seed):
    X, labels, options = clustering
    order = np.random.default_rng(seed).permutation(len(X))
    assert dbcv_score(X[order], labels[order], **options) == dbcv_score(X, labels, **options)


@pytest.mark.parametrize(
    ("sample", "metric", "expected"),
    [
        (make_moons(300, noise=0.05, random_state=0), "euclidean", 0.6275115266371065),
        (make_moons(300, noise=0.05, random_state=0), "sqeuclidean", 0.9269294718976784),
        (load_iris(return_X_y=True), "sqeuclidean", -0.10781464700974536),
        (load_wine(return_X_y=True), "euclidean", -0.829758278369861),
    ],
)
def test_the_score_is_the_hdbscan_packages_on_rows_in_order_of_density(sample, metric, expected):
    """From hdbscan 0.8.44's `validity_index`, which gives ties to the first rows, on rows sorted by core distance."""
    assert dbcv_score(*sample, metric=metric) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("unit", [1e-150, 1, 1e150])
def test_no_power_overflows_in_many_dimensions(unit):
    X = blobs(60, 2000, 3, spread=1)
    labels = (cdist(X, X[:3]) < 75).argmax(axis=1)
    assert dbcv_score(unit * X, labels) == pytest.approx(reference.dbcv_score(X, labels), abs=1e-11)


def test_equal_core_distances_stay_a_tie_in_any_unit():
    X = np.indices((12, 5)).reshape(2, -1).T + 0.0
    X[30:, 0] += 4
    labels = np.arange(60) // 30
    assert dbcv_score(0.1 * X, labels) == pytest.approx(dbcv_score(X, labels), abs=1e-12)


def test_noise_and_single_rows_score_nothing_but_are_counted():
    X = col(0, 1, 5, 6, 90, 3)
    assert dbcv_score(X[:4], list("aabb")) == 0.75
    assert dbcv_score(X, list("aabbcd")) == dbcv_score(X, list("aabbcc"), noise_label="c") == 0.5


def test_clusters_of_equal_rows_score_one_apart_and_zero_together():
    assert dbcv_score(col(1, 1, 1, 2, 2, 2), [0, 0, 0, 1, 1, 1]) == 1
    assert dbcv_score(col(1, 1, 1, 1, 1, 1), [0, 0, 0, 1, 1, 1]) == 0


def test_every_form_of_the_distances_gives_one_score():
    X = blobs(80, 3, 3)
    labels = (X[:, 0] > np.median(X[:, 0])).astype(int)
    expected = pytest.approx(reference.dbcv_score(X, labels, "manhattan"), abs=1e-11)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((80, 60_000))])
    assert dbcv_score(X, labels, metric="minkowski", p=1) == expected
    assert dbcv_score(X, labels, metric=lambda x, y: np.abs(x - y).sum()) == expected
    assert dbcv_score(cdist(X, X, "cityblock"), labels, metric="precomputed", dimension=3) == expected
    assert dbcv_score(wide, labels, metric="manhattan", dimension=3) == expected


def test_refusals():
    X = col(0, 1, 5, 6)
    with pytest.raises(ValueError, match="at least 2 clusters"):
        dbcv_score(X, [0, 0, -1, -1], noise_label=-1)
    with pytest.raises(ValueError, match="Only one cluster has more than one row"):
        dbcv_score(X, [0, 0, 1, 2])
    with pytest.raises(ValueError, match="pass dimension="):
        dbcv_score(cdist(X, X), [0, 0, 1, 1], metric="precomputed")
    with pytest.warns(UserWarning, match="noise_label=-1"):
        dbcv_score(X, [0, 0, -1, -1])
