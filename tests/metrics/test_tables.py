"""Tables of counts, what is computed from them, and the further forms of input that scikit-learn takes."""

import numpy as np
import pandas as pd
import pytest
import sklearn.metrics.cluster as theirs
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn.neighbors import kneighbors_graph

import julei
import julei.metrics.cluster as ours
from julei.distances import pairwise

RANDOM = np.random.default_rng(0)
TRUE, PRED = RANDOM.choice(list("dcab"), 90), RANDOM.choice([7, -1, 300], 90)
X = RANDOM.integers(4, size=(90, 2)).astype(float)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("contingency_matrix", {}),
        ("contingency_matrix", {"eps": 0.5}),
        ("pair_confusion_matrix", {}),
        ("homogeneity_completeness_v_measure", {"beta": 0.3}),
        ("mutual_info_score", {}),
    ],
)
def test_agrees_with_scikit_learn(name, options):
    assert_allclose(
        getattr(ours, name)(list(TRUE), PRED, **options), getattr(theirs, name)(TRUE, PRED, **options)
    )


def test_a_table_stands_for_its_labels():
    table, expected = ours.contingency_matrix(TRUE, PRED, sparse=True), ours.mutual_info_score(TRUE, PRED)
    for given in (table, np.pad(table.toarray(), 1), table / 90):
        assert ours.mutual_info_score(None, None, contingency=given) == pytest.approx(expected)
    assert ours.expected_mutual_information(table, 90) == pytest.approx(
        theirs.expected_mutual_information(table, 90)
    )
    assert ours.entropy(TRUE) == pytest.approx(stats.entropy(table.toarray().sum(axis=1)))


@pytest.mark.parametrize("table", [[[0, 0]], [[1, -1]], [[1, np.nan]], [1, 2]])
def test_what_is_no_table_is_refused(table):
    with pytest.raises(ValueError, match=r"contingency"):
        ours.mutual_info_score(None, None, contingency=table)


@pytest.mark.parametrize("column", [TRUE[:, None], pd.DataFrame({"kind": TRUE})], ids=["array", "frame"])
def test_labels_may_be_a_column(column):
    assert ours.silhouette_score(X, column) == ours.silhouette_score(X, TRUE)
    assert ours.adjusted_rand_score(column, PRED[:, None]) == ours.adjusted_rand_score(TRUE, PRED)
    assert julei.describe(X, column).cluster_ids.tolist() == list("abcd")


def test_the_silhouette_takes_a_sparse_matrix_only_with_every_pair():
    D = pairwise(X)
    assert_array_equal(
        *(ours.silhouette_samples(each, TRUE, metric="precomputed") for each in (sparse.csr_array(D), D))
    )
    with pytest.raises(ValueError, match="needs every pair"):
        ours.silhouette_score(kneighbors_graph(X, 30, mode="distance"), TRUE, metric="precomputed")
