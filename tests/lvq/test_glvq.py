"""GLVQ's cost, its gradient, the descent and the learnt metric."""

from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from scipy.optimize import rosen, rosen_der
from sklearn.exceptions import ConvergenceWarning

from julei import GLVQ
from julei._backends.arrays import frozen
from julei._backends.threads import Threads
from julei.lvq import _cost
from julei.lvq._descent import minimize
from julei.lvq._factor import NO_FACTOR
from tests.reference import lvq as naive
from tests.samples import AWKWARD, awkward, col

RELEVANCES = [None, "diagonal", "matrix"]


def finite_differences(function, point, step=1e-6):
    moves = step * np.eye(point.size).reshape(-1, *point.shape)
    slopes = [(function(point + move) - function(point - move)) / (2 * step) for move in moves]
    return np.reshape(slopes, point.shape)


@pytest.mark.parametrize("n_axes", [0, 1, 2], ids=map(str, RELEVANCES))
@pytest.mark.parametrize(("n_rows", "n_features", "k"), [(7, 1, 3), (150, 9, 5), (70, 3, 35)])
def test_the_gradient_is_that_of_the_definition(n_axes, n_rows, n_features, k, monkeypatch):
    monkeypatch.setattr(_cost, "_CHUNK_WORK", 1)  # so that there are several blocks
    random = np.random.default_rng(0)
    X, prototypes = random.normal(size=(n_rows, n_features)), random.normal(size=(k, n_features))
    y, labels = random.integers(3, size=n_rows, dtype=np.int32), np.arange(k) % 3
    omega = random.normal(size=(n_features,) * n_axes) if n_axes else None
    slopes = _cost.mean_cost(frozen(X), y, prototypes, labels, omega if n_axes else NO_FACTOR, Threads(2))
    assert slopes.cost == pytest.approx(naive.cost(X, y, prototypes, labels, omega), 1e-12)
    expected = finite_differences(lambda moved: naive.cost(X, y, moved, labels, omega), prototypes)
    np.testing.assert_allclose(slopes.prototypes, expected, 1e-5, 1e-9)
    if n_axes:
        expected = finite_differences(lambda moved: naive.cost(X, y, prototypes, labels, moved), omega)
        np.testing.assert_allclose(slopes.factor, expected, 1e-5, 1e-9)


def test_the_descent_finds_the_floor_of_rosenbrocks_valley():
    minimum = minimize(lambda x: (rosen(x), rosen_der(x)), np.zeros(6), 200, 0, lambda steps: None)
    assert minimum.has_converged
    np.testing.assert_allclose(minimum.point, 1, 1e-6)


def noisy_classes(direction):
    X = np.random.default_rng(0).normal(size=(400, 4))
    y = np.arange(400) % 2
    X -= np.outer(X @ direction, direction) * 0.9
    return X + np.outer(y, direction), y


@pytest.mark.parametrize("relevance", RELEVANCES)
def test_the_cost_falls_with_every_step(relevance):
    X, y = noisy_classes(np.array([0, 1, 0, 0]))
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        costs = [
            GLVQ(2, relevance=relevance, max_iter=n, random_state=0).fit(X, y).cost_ for n in range(1, 9)
        ]
    assert (np.diff(costs) < 0).all()


def test_diagonal_relevance_finds_the_column_that_matters():
    model = GLVQ(relevance="diagonal").fit(*noisy_classes(np.array([0, 0, 1, 0])))
    np.testing.assert_allclose(model.relevance_, [0, 0, 1, 0], atol=0.01)
    np.testing.assert_allclose(model.projection_**2, model.relevance_)
    assert model.relevance_.sum() == pytest.approx(1)


def test_matrix_relevance_finds_the_direction_that_matters():
    direction = np.array([0.6, -0.8, 0, 0])
    model = GLVQ(relevance="matrix").fit(*noisy_classes(direction))
    np.testing.assert_allclose(model.relevance_, np.outer(direction, direction), atol=0.03)
    np.testing.assert_allclose(model.projection_.T @ model.projection_, model.relevance_)
    assert model.relevance_.trace() == pytest.approx(1)


@pytest.mark.parametrize("relevance", RELEVANCES)
@pytest.mark.parametrize("kind", AWKWARD)
def test_a_row_goes_to_its_nearest_prototype_under_the_learnt_metric(kind, relevance):
    X, y = awkward(kind, 65, 9), np.arange(65) % 3
    model = GLVQ(2, relevance=relevance, tol=1e-2, random_state=0).fit(X, y)
    squared = naive.learnt_distances(X, model.prototypes_, model.projection_)
    np.testing.assert_allclose(squared[np.arange(65), model.assign(X)], squared.min(axis=1), 1e-9, 1e-20)
    expected = naive.cost(X, y, model.prototypes_, model.prototype_labels_, model.projection_)
    assert model.cost_ == pytest.approx(expected, 1e-4)


@pytest.mark.parametrize("relevance", RELEVANCES)
def test_classes_on_one_point(relevance):
    model = GLVQ(2, relevance=relevance).fit(np.full((6, 2), 7.0), [0, 1] * 3)
    assert (model.prototypes_.tolist(), model.cost_) == ([[7, 7]] * 2, 0.5)
    assert model.predict([[1, 2]]).tolist() == [0]


def test_a_fit_without_relevance_forgets_an_earlier_metric():
    X, y = noisy_classes(np.array([1, 0, 0, 0]))
    model = GLVQ(relevance="matrix").fit(X, y).set_params(relevance=None).fit(X, y)
    assert (model.relevance_, model.projection_) == (None, None)


def test_a_replaced_projection_is_checked():
    model = GLVQ(relevance="diagonal").fit(col(0, 1, 5, 6), [0, 0, 1, 1])
    for model.projection_ in ([1, 1], [np.nan]):
        with pytest.raises(ValueError, match="projection_"):
            model.predict([[0]])


def test_a_matrix_that_cannot_fit_is_refused_with_its_size(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**9))
    with pytest.raises(MemoryError, match=r"10,000 columns needs 32\.0 GB"):
        GLVQ(relevance="matrix").fit(np.eye(2, 10_000), [0, 1])


def test_letters(letters):
    train, test = letters
    assert GLVQ(20, random_state=0).fit(*train).score(*test) >= 0.93


@pytest.mark.parametrize("relevance", ["diagonal", "matrix"])
def test_a_constant_column_has_no_relevance(relevance):
    y = np.arange(200) % 2
    X = np.random.default_rng(0).normal(size=(200, 2)) + 2 * y[:, None]
    model = GLVQ(relevance=relevance).fit(np.column_stack([X, np.full(200, 0.1)]), y)
    assert np.abs(model.relevance_[2]).max() < 1e-20
    assert model.cost_ == pytest.approx(GLVQ(relevance=relevance).fit(X, y).cost_, abs=2e-3)
