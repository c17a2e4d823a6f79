"""`linkage` and `cut`."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import cdist, pdist

from julei import distances
from julei.hierarchy import _dendrogram, cut, linkage
from julei.hierarchy._linkage import METHODS
from tests.reference import trees
from tests.samples import blobs, col, tables

X = blobs(150, 3, 4)
TREE = [[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, 4, 4]]


@pytest.mark.parametrize("method", METHODS)
def test_rows_and_both_kinds_of_matrix_give_scipys_tree(method):
    expected, condensed, square = scipy_hierarchy.linkage(X, method), pdist(X), cdist(X, X)
    for Z in (linkage(X, method), linkage(condensed, method), linkage(square, method, "precomputed")):
        np.testing.assert_allclose(Z, expected, rtol=1e-10)
        assert scipy_hierarchy.is_valid_linkage(Z)
    np.testing.assert_equal([condensed, square], [pdist(X), cdist(X, X)])


@pytest.mark.parametrize(("metric", "params"), [("cityblock", {}), ("cosine", {}), ("minkowski", {"p": 3})])
def test_the_default_is_single_linkage_under_any_metric(metric, params):
    expected = scipy_hierarchy.linkage(pdist(X, metric, **params))
    np.testing.assert_allclose(linkage(X, metric=metric, **params), expected, rtol=1e-9)


def test_a_mixed_table():
    table = pd.DataFrame({"size": X[:30, 0], "kind": list("abc") * 10})
    expected = linkage(distances.pairwise(table, metric="gower"), "average", "precomputed")
    np.testing.assert_allclose(linkage(table, "average", "gower"), expected)


@given(tables(features=(1, 2, 9)))
def test_single_linkage_always_joins_a_closest_pair(X):
    Z, D = linkage(X), cdist(X, X)
    nodes = trees.subtrees(Z)
    np.testing.assert_allclose(Z[:, 2], scipy_hierarchy.linkage(pdist(X))[:, 2] if len(Z) else [], rtol=1e-12)
    for a, b, height, size in Z:
        between = D[nodes[int(a)][0]][:, nodes[int(b)][0]]
        assert (height, size) == (pytest.approx(between.min(), rel=1e-12, abs=0), sum(between.shape))


def test_a_tree_built_in_several_calls_is_the_same(monkeypatch):
    expected = linkage(X)
    monkeypatch.setattr(_dendrogram, "STEPS_PER_CALL", 7)
    np.testing.assert_array_equal(linkage(X), expected)


def assert_merges(Z, expected):
    ids = [sorted(row + 1 for row in rows) for rows, _ in trees.subtrees(Z)]
    assert [sorted([ids[int(a)], ids[int(b)]]) for a, b in Z[:, :2]] == [
        sorted([merge["a"], merge["b"]]) for merge in expected
    ]
    np.testing.assert_allclose(Z[:, 2], [merge["height"] for merge in expected])


def test_the_textbooks_examples(shared_data):
    folder = shared_data / "textbook"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    Z = linkage(pd.read_csv(folder / "watermelon_4.0.csv", index_col=0), "complete")
    assert_merges(Z, expected["agnes_complete"]["merges"])
    for k, partition in expected["agnes_complete"]["partitions"].items():
        labels = cut(Z, n_clusters=int(k))
        assert [(np.flatnonzero(labels == c) + 1).tolist() for c in range(int(k))] == partition
    D = pd.read_csv(folder / "lihang_14_1_distances.csv", index_col=0)
    assert_merges(linkage(D, "single", "precomputed"), expected["lihang_14_1"]["merges"])


@pytest.mark.parametrize("factor", [1e200, 1e-200])
def test_squares_that_leave_float64(factor):
    Z = linkage(factor * col(0, 1, 5, 6))
    assert cut(Z, n_clusters=2).tolist() == [0, 0, 1, 1]
    np.testing.assert_allclose(Z[:, 2], factor * np.array([1, 1, 4]))


def test_a_chain_is_cut_without_recursion():
    Z = linkage(np.arange(100_000.0)[:, None] ** 2)
    np.testing.assert_array_equal(Z[:, 3], np.arange(2, 100_001))
    assert np.bincount(cut(Z, n_clusters=3)).tolist() == [99_998, 1, 1]
    np.testing.assert_array_equal(cut(Z, height=Z[-3, 2]), cut(Z, n_clusters=3))


@pytest.mark.parametrize("method", METHODS)
def test_one_row_has_an_empty_tree(method):
    Z = linkage([[1.0, 2.0]], method)
    assert (Z.shape, cut(Z, n_clusters=1).tolist(), cut(Z, height=0).tolist()) == ((0, 4), [0], [0])


def test_distances_passed_as_rows_warn():
    with pytest.warns(UserWarning, match="precomputed"):
        linkage(cdist(X[:9], X[:9]))


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        (X, {"method": "wart"}, "method must be"),
        (X, {"optimal_ordering": "yes"}, "optimal_ordering"),
        (X, {"method": "ward", "metric": "cosine"}, "Euclidean"),
        (X, {"p": 3}, "'p'"),
        (np.arange(6.0), {"metric": "cosin"}, "must be one of"),
        (np.arange(6.0), {"p": 3}, "'p'"),
        (np.arange(5.0), {}, "condensed"),
        ([1.0, -2.0, 3.0], {}, "Negative"),
        ([1.0, np.nan, 3.0], {}, "NaN"),
        (np.empty((0, 2)), {}, "0 sample"),
        ([[1, 2], [3, 3]], {"metric": "correlation"}, "[Rr]ow 1"),
    ],
)
def test_what_linkage_cannot_honour_is_refused(given, options, message):
    with pytest.raises(ValueError, match=message):
        linkage(given, **options)


@st.composite
def any_trees(draw):
    """Any shape, with ties and inversions."""
    n, random = draw(st.integers(1, 30)), np.random.default_rng(draw(st.integers(0, 999)))
    sizes, Z = dict.fromkeys(range(n), 1), np.empty((n - 1, 4))
    for step in range(n - 1):
        a, b = random.choice(list(sizes), 2, replace=False)
        sizes[n + step] = sizes.pop(a) + sizes.pop(b)
        Z[step] = a, b, random.integers(5), sizes[n + step]
    return Z


@given(any_trees())
def test_cuts_follow_their_definition(Z):
    for k in range(1, len(Z) + 2):
        labels = cut(Z, n_clusters=k)
        np.testing.assert_array_equal(labels, trees.cut(Z, n_clusters=k))
        assert len(set(labels)) == k
    for height in (0, 1, 2.5, 3, np.inf):
        np.testing.assert_array_equal(cut(Z, height=height), trees.cut(Z, height=height))


def test_a_cut_at_a_height_is_scipys_also_with_inversions():
    Z = scipy_hierarchy.linkage(X, "centroid")
    assert not scipy_hierarchy.is_monotonic(Z)
    for height in Z[:, 2]:
        expected = trees.by_first_rows(scipy_hierarchy.fcluster(Z, height, "distance"))
        np.testing.assert_array_equal(cut(np.asfortranarray(Z), height=height), expected)


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        *[((1, 0), node, "row 1.*neither") for node in (-1, 0.5, 5, 1e30, np.nan, np.inf)],
        ((1, 0), 1, "row 0.*twice"),
        ((1, 0), 3, "row 1.*twice"),
        ((2, 2), -1, "row 2.*height"),
        ((2, 2), np.nan, "row 2.*height"),
    ],
)
def test_a_broken_tree_is_refused(place, value, message):
    Z = np.array(TREE, float)
    Z[place] = value
    with pytest.raises(ValueError, match=message):
        cut(Z, n_clusters=2)


@pytest.mark.parametrize(
    ("Z", "options", "message"),
    [
        (TREE, {}, "exactly one"),
        (TREE, {"n_clusters": 2, "height": 1}, "exactly one"),
        (TREE, {"n_clusters": 5}, "n_clusters=5.*4"),
        *[(TREE, {"n_clusters": k}, "n_clusters") for k in (0, 2.0, True)],
        *[(TREE, {"height": height}, "height") for height in (-1, np.nan, "1")],
        *[(Z, {"height": 1}, "Z must be") for Z in (TREE[0], X, "tree", None)],
    ],
)
def test_a_bad_cut_is_refused(Z, options, message):
    with pytest.raises(ValueError, match=message):
        cut(Z, **options)
