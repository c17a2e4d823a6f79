"""Python's integers have no bound, and float64 has."""

from fractions import Fraction

import numpy as np
import pytest

from julei import DBSCAN, LVQ, KMeans, TableEncoder, analyze, distances, hierarchy, metrics
from julei._backends.budget import require_memory
from julei._messages.numerals import as_float

HUGE = 10**400
X = [[0.5], [1.5], [4.5]]
MASKED = np.ma.masked_array([[HUGE], [1], [2]], [False, False, True], object)


def test_an_argument_as_a_float():
    assert list(map(as_float, [HUGE, -HUGE, Fraction(1, 4), np.int8(3)])) == [np.inf, -np.inf, 0.25, 3]
    assert np.isnan(list(map(as_float, [True, "1", None, np.ones(1)]))).all()


@pytest.mark.parametrize(
    ("call", "name"),
    [
        (lambda: KMeans(2, tol=HUGE).fit(X), "tol"),
        (lambda: KMeans(2, max_iter=HUGE).fit(X), "max_iter"),
        (lambda: KMeans(2, random_state=HUGE).fit(X), "random_state"),
        (lambda: KMeans(2).fit(X, sample_weight=[1, HUGE, 1]), "sample_weight"),
        (lambda: KMeans(2).fit([*X, [HUGE]]), "X"),
        (lambda: KMeans(2).fit(MASKED), "X"),
        (lambda: TableEncoder().fit({"mass": [1, HUGE]}), "'mass'"),
        (lambda: TableEncoder().fit(X).inverse_transform([[HUGE]]), "The encoded rows"),
        (lambda: analyze(X, method="dbscan", eps=HUGE), "eps"),
        (lambda: DBSCAN(HUGE).fit(X), "eps"),
        (lambda: LVQ(learning_rate=HUGE).fit(X, [0, 0, 1]), "learning_rate"),
        (
            lambda: LVQ(initial_prototypes=[[HUGE]], initial_labels=[0]).fit(X, [0, 0, 1]),
            "initial_prototypes",
        ),
        (lambda: metrics.v_measure_score([0, 1], [0, 1], beta=HUGE), "beta"),
    ],
)
def test_a_number_past_float64_is_refused_by_name(call, name):
    with pytest.raises(ValueError, match=f"^{name} "):
        call()


def test_a_number_past_float64_is_infinity_where_that_has_a_meaning():
    assert hierarchy.cut(hierarchy.linkage(X), height=HUGE).tolist() == [0, 0, 0]
    assert distances.pairwise([[0, 0]], [[3, 4]], metric="minkowski", p=HUGE) == 4


def test_a_size_past_float64_is_still_too_much_memory():
    with pytest.raises(MemoryError, match="The sample needs"):
        require_memory(8 * 10**308, "The sample", "")
