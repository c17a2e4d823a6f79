"""What LVQ and GLVQ share: labels, starts and refusals."""

import datetime

import numpy as np
import pandas as pd
import pytest
from sklearn.utils.estimator_checks import check_estimator

from julei import GLVQ, LVQ
from tests.samples import col

B = col(0, 1, 2, 10, 11, 12)
Y = [0, 0, 0, 1, 1, 1]
both = pytest.mark.parametrize("kind", [LVQ, GLVQ])


@both
@pytest.mark.parametrize(
    "pair",
    [
        ("b", "a"),
        (True, False),
        (-1, 2**70),
        (2.0, 5.0),
        (1, "1"),
        ((1, "x"), (1, "y")),
        (datetime.date(2020, 1, 1), datetime.date(2019, 1, 1)),
    ],
    ids=repr,
)
def test_labels_come_back_as_they_were_given(kind, pair):
    y = [pair[code] for code in Y]
    model = kind(random_state=0).fit(B, y)
    assert [(label, type(label)) for label in model.predict(B).tolist()] == [(v, type(v)) for v in y]
    assert model.score(B, y) == 1
    assert model.prototype_labels_.tolist() == model.classes_.tolist()


@both
def test_a_categorical_series_has_only_the_classes_that_occur(kind):
    y = pd.Series(list("bbbaaa"), dtype=pd.CategoricalDtype(list("cba")))
    assert kind().fit(B, y).classes_.tolist() == ["a", "b"]


def test_a_score_counts_weights_and_unknown_classes():
    assert LVQ().fit(B, Y).score(col(0, 0, 12), [0, 9, 0], sample_weight=[6, 1, 1]) == 0.75


@pytest.mark.parametrize("start", ["kmeans", "random"])
def test_a_class_has_no_more_prototypes_than_distinct_rows(start):
    X, y = col(0, -0.0, 0, 10, 11, 12, 13, 50), [0, 0, 0, 1, 1, 1, 1, 2]
    for count, expected in [(3, [0, 1, 1, 1, 2]), (10**30, [0, 1, 1, 1, 1, 2])]:
        model = LVQ(count, initial_prototypes=start, random_state=0).fit(X, y)
        assert model.prototype_labels_.tolist() == expected


def test_the_kmeans_start_is_each_classes_own_centres():
    X = np.concatenate([B, B + 100])
    model = LVQ(2, variant="lvq2.1", window=0, random_state=0).fit(X, np.arange(12) // 6)
    assert np.sort(model.prototypes_.reshape(2, 2)).tolist() == [[1, 11], [101, 111]]


def test_the_random_start_is_rows_of_the_class_and_follows_the_seed():
    models = [
        LVQ(2, variant="lvq2.1", window=0, initial_prototypes="random", random_state=s) for s in range(9)
    ]
    starts = {tuple(model.fit(B, Y).prototypes_.ravel()) for model in models}
    assert len(starts) > 1
    assert all({*start[:2]} < {0, 1, 2} and {*start[2:]} < {10, 11, 12} for start in starts)


@both
def test_a_given_start_keeps_its_order_and_may_have_other_classes(kind):
    model = kind(initial_prototypes=col(12, 99, 0), initial_labels=[1, 5, 0]).fit(B, Y)
    assert (model.prototype_labels_.tolist(), model.classes_.tolist()) == ([1, 5, 0], [0, 1, 5])
    assert model.assign(col(1, 11, 100)).tolist() == [2, 0, 1]


@both
@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({}, ["a"] * 6, "only one class, 'a'"),
        ({}, [0, 0, 0.5, 1, 1, 1], "0.5 in row 2, like a measurement"),
        ({}, ["a", "a", np.nan, "b", "b", "b"], "missing .* in row 2"),
        ({"prototypes_per_class": 0}, Y, "prototypes_per_class"),
        ({"initial_prototypes": col(0, 9)}, Y, "needs initial_labels"),
        ({"initial_labels": [0, 1]}, Y, "initial_labels needs an array"),
        ({"initial_prototypes": col(0, 9), "initial_labels": [0]}, Y, "1 labels for 2"),
        ({"initial_prototypes": col(0, 9), "initial_labels": [0, "1"]}, Y, "Row 3 has the class 1, which"),
        ({"initial_prototypes": col(0, np.inf), "initial_labels": [0, 1]}, Y, "NaN or infinity"),
        ({"initial_prototypes": [[0, 1]], "initial_labels": [0]}, Y, r"shape \(1, 2\)"),
        ({"initial_prototypes": [["a"]], "initial_labels": [0]}, Y, "array of numbers"),
    ],
)
def test_refusals(kind, options, y, message):
    with pytest.raises(ValueError, match=message):
        kind(**options).fit(B, y)


@pytest.mark.parametrize(
    ("name", "value"), [("learning_rate", 0), ("learning_rate", 1.5), ("window", -0.1), ("epsilon", np.nan)]
)
def test_shares_are_checked(name, value):
    with pytest.raises(ValueError, match=name):
        LVQ(**{name: value}).fit(B, Y)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    "model", [LVQ(2, variant="lvq3", initial_prototypes="random"), GLVQ()], ids=["LVQ", "GLVQ"]
)
def test_scikit_learns_checks_with_other_settings_than_the_contracts(model):
    results = check_estimator(model, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


@both
def test_replaced_prototypes_are_used_and_checked(kind):
    model = kind().fit(B, Y)
    model.prototypes_ = [[12], [0]]
    assert model.predict(B).tolist() == Y[::-1]
    model.prototypes_ = col(1, 2, 3)
    with pytest.raises(ValueError, match="prototypes_"):
        model.predict(B)
