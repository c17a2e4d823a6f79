"""Kohonen's rules: against their definitions, the textbook and R, and on published data."""

import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.exceptions import ConvergenceWarning

from julei import LVQ
from tests.reference import lvq as naive
from tests.reference.kmeans import nearest
from tests.samples import AWKWARD, awkward, col, tables

VARIANTS = ["lvq1", "olvq1", "lvq2.1", "lvq3"]


def started(prototypes, labels, **options):
    return LVQ(initial_prototypes=prototypes, initial_labels=labels, random_state=0, **options)


def test_the_textbooks_first_update(shared_data):
    book = json.loads((shared_data / "textbook/expected.json").read_bytes())["lvq"]
    X = np.loadtxt(shared_data / "textbook/watermelon_4.0.csv", delimiter=",", skiprows=1, encoding="utf-8")
    X, expected = X[:, 1:], X[np.array(book["init_ids"]) - 1, 1:]
    model = started(expected.copy(), book["prototype_labels"], learning_rate=book["eta"])
    model.partial_fit(X[:1], book["sample_labels"][:1])
    expected[book["winner"] - 1] = book["updated_prototype"]
    np.testing.assert_allclose(model.prototypes_, expected, rtol=1e-15)


@pytest.mark.parametrize(
    ("variant", "x", "label", "expected"),
    [
        ("lvq1", 2, "a", [1, 8, 12]),
        ("lvq1", 2, "b", [-1, 8, 12]),
        ("lvq1", 4, "b", [-2, 8, 12]),  # a tie goes to the first
        ("lvq2.1", 3.5, "b", [-1.75, 5.75, 12]),
        ("lvq2.1", 3, "b", [0, 8, 12]),  # 3 / 5 is outside the window, which starts at 2 / 3
        ("lvq2.1", 10, "b", [0, 8, 12]),
        ("lvq3", 10, "b", [0, 8.25, 11.75]),
        ("lvq3", 10, "a", [0, 8, 12]),
    ],
)
def test_one_step(variant, x, label, expected):
    model = started(col(0, 8, 12), list("abb"), variant=variant, learning_rate=0.5, epsilon=0.25)
    assert model.partial_fit([[x]], [label]).prototypes_.ravel().tolist() == expected


def test_olvq1_keeps_each_prototype_at_the_mean_of_its_rows():
    model = started(col(0, 100), [0, 1], variant="olvq1", learning_rate=1)
    model.partial_fit(col(3, 90, 5, 10), [0, 1, 0, 0])
    np.testing.assert_allclose(model.prototypes_, col(6, 90))
    np.testing.assert_allclose(model.learning_rates_, [1 / 4, 1 / 2])


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_fit_gives_rs_prototypes(variant):
    frozen = json.loads((Path(__file__).parents[1] / "frozen/lvq.json").read_bytes())
    X, y = np.array(frozen["X"]), np.arange(45) % 3
    model = started(X[:9], y[:9], variant=variant, learning_rate=0.1, max_iter=2, window=0.3, epsilon=0.2)
    np.testing.assert_allclose(model.fit(X, y).prototypes_, frozen[variant], atol=1e-13)


@given(tables(), st.sampled_from([2, 3, 31, 32, 33, 70]), st.sampled_from(VARIANTS))
@settings(max_examples=150)
def test_steps_have_the_definitions_bits(X, k, variant):
    random = np.random.default_rng(k)
    start, labels = X[random.integers(len(X), size=k)], np.arange(k) % 2
    y = random.integers(2, size=len(X))
    model = started(start, labels, variant=variant, learning_rate=0.25).partial_fit(X, y)
    expected = naive.learn(X, y, start, labels, [0.25] * len(X), variant=variant)
    np.testing.assert_array_equal(model.prototypes_, expected)
    np.testing.assert_array_equal(model.assign(X), nearest(X, expected))


@pytest.mark.parametrize("variant", VARIANTS)
def test_prototypes_that_float32_cannot_tell_apart(variant):
    random = np.random.default_rng(0)
    start = 1000 * (np.arange(40) % 2)[:, None] + 1e-7 * random.normal(size=(40, 3))
    X, labels = start.repeat(5, axis=0) + 1e-7 * random.normal(size=(200, 3)), np.arange(40) % 3
    y = random.integers(3, size=200)
    expected = naive.learn(X, y, start, labels, [0.05] * 200, variant=variant)
    np.testing.assert_array_equal(
        started(start, labels, variant=variant).partial_fit(X, y).prototypes_, expected
    )


@pytest.mark.parametrize("kind", AWKWARD)
def test_a_fit_shuffles_and_lowers_the_rate_across_blocks(kind):
    X = awkward(kind, 150, 250)  # a block is under 140 such rows
    y = (X[:, 0] > np.median(X[:, 0])).astype(int)
    y[:2] = 0, 1
    model = started(X[:6], y[:6], max_iter=2, tol=0)
    np.testing.assert_array_equal(model.fit(X, y).prototypes_, naive.fit(X, y, model))


def test_a_fit_stops_once_the_moves_are_small():
    X, y = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]
    epochs = [
        started(col(4, 8), [0, 1], variant="olvq1", max_iter=300, tol=tol).fit(X, y).n_iter_
        for tol in (1e-1, 1e-4, 0)
    ]
    assert 1 < epochs[0] < epochs[1] < epochs[2] == 300
    assert LVQ(variant="lvq2.1", tol=0).fit(X, y).n_iter_ == 1  # no row is in the window


@pytest.mark.parametrize("n_rows", [500, 50_000], ids=["slowly", "past the range of floats"])
def test_prototypes_that_run_away_give_way_to_the_start(n_rows):
    X, y = awkward("plain", n_rows, 2), np.arange(n_rows) % 4
    with pytest.warns(ConvergenceWarning, match="ran away"):
        model = started(X[:4], y[:4], learning_rate=0.5 if n_rows > 500 else 0.05).fit(X, y)
    np.testing.assert_array_equal(model.prototypes_, X[:4])


def test_a_start_far_from_the_rows_is_not_running_away():
    model = started(col(-1000, 1000), [0, 1], learning_rate=1e-5).fit(col(-100, 100), [0, 1])
    assert 999 < model.prototypes_[1, 0] < 1000


def test_the_best_variant_on_letters(letters):
    train, test = letters
    assert LVQ(20, variant="lvq2.1", random_state=0).fit(*train).score(*test) >= 0.92


@pytest.mark.parametrize("variant", ["lvq2.1", "lvq3"])
def test_an_outlier_does_not_hide_that_prototypes_ran_away(variant):
    y = np.arange(600) % 3
    X = np.random.default_rng(0).normal(size=(600, 3)) + 3 * np.eye(3)[y]
    X[-1] = 1e6
    with pytest.warns(ConvergenceWarning, match="ran away"):
        model = started(3 * np.eye(3), y[:3], variant=variant).fit(X, y)
    assert model.score(X, y) > 0.9
