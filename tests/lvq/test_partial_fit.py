"""Learning from a stream."""

import numpy as np
import pytest

from julei import LVQ
from tests.samples import awkward

X = awkward("plain", 120, 3)
Y = X.argmax(axis=1)


def rebuilt(model):
    """Return a model made of another's parameters and public fitted attributes alone."""
    copy = type(model)(**model.get_params())
    for name, value in vars(model).items():
        if name.endswith("_") and not name.startswith("_"):
            setattr(copy, name, np.array(value) if np.ndim(value) else value)
    return copy


@pytest.mark.parametrize("variant", ["lvq1", "olvq1", "lvq2.1", "lvq3"])
def test_any_cut_into_batches_gives_the_same_bits_even_through_a_rebuilt_model(variant):
    options = {"variant": variant, "initial_prototypes": X[:9], "initial_labels": Y[:9]}
    whole, model = LVQ(**options).partial_fit(X, Y), LVQ(**options)
    for part in np.split(np.arange(120), [1, 2, 50]):
        model = rebuilt(model.partial_fit(X[part], Y[part]))
    np.testing.assert_array_equal(model.prototypes_, whole.prototypes_)
    np.testing.assert_array_equal(model.learning_rates_, whole.learning_rates_)
    assert model.n_iter_ == 4


def test_it_goes_on_from_a_fit_and_leaves_earlier_results_alone():
    model = LVQ(2, random_state=0).fit(X, Y)
    earlier, kept = model.prototypes_, model.prototypes_.copy()
    expected = LVQ(initial_prototypes=kept, initial_labels=model.prototype_labels_).partial_fit(X, Y)
    np.testing.assert_array_equal(model.partial_fit(X, Y).prototypes_, expected.prototypes_)
    np.testing.assert_array_equal(earlier, kept)


@pytest.mark.parametrize("start", ["kmeans", "random"])
def test_classes_get_their_prototypes_as_their_rows_come(start):
    model = LVQ(2, initial_prototypes=start, random_state=0)
    for x, label in [(10, "mid"), (20, "top"), (0, "bottom"), (12, "mid"), (1, 7)]:
        model.partial_fit([[x]], [label])
    assert model.prototypes_.ravel().tolist() == [10, 20, 0, 12, 1]
    assert model.prototype_labels_.tolist() == ["mid", "top", "bottom", "mid", 7]
    assert model.classes_.tolist() == [7, "bottom", "mid", "top"]
    assert len(model.partial_fit([[11]], ["mid"]).prototypes_) == 5


def test_declared_classes_are_kept_and_others_refused():
    model = LVQ().partial_fit([[0]], ["b"], classes=["c", "b", "a"]).partial_fit([[5]], ["c"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict([[1], [4]]).tolist() == ["b", "c"]
    with pytest.raises(ValueError, match="'d' in row 1, which classes lacks"):
        model.partial_fit([[1], [2]], ["a", "d"], classes=["a", "b", "c"])


def test_a_refused_batch_changes_nothing():
    model = LVQ(initial_prototypes=X[:4], initial_labels=range(4), learning_rate=0.5).partial_fit(X[:1], [0])
    with pytest.raises(ValueError, match="Row 1 has the class 4, which initial_labels lacks"):
        model.partial_fit(X[:2], [0, 4])
    with pytest.raises(ValueError, match="out of range"):
        model.partial_fit(awkward("plain", 50_000, 3), np.random.default_rng(0).integers(4, size=50_000))
    assert (model.prototypes_.tolist(), model.n_iter_) == (X[:4].tolist(), 1)


@pytest.mark.parametrize("start", ["kmeans", "random"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_a_repeated_row_does_not_become_a_second_prototype(start, dtype):
    model = LVQ(2, initial_prototypes=start, random_state=0)
    for zero in (0.0, 0.0, -0.0):
        model.partial_fit(np.array([[zero, 0.1], [5, 5], [5, 5]], dtype), ["a", "b", "b"])
    assert model.prototype_labels_.tolist() == ["a", "b"]
    model.partial_fit(np.array([[0, 0.1]] * 9 + [[1, 1]], dtype), ["a"] * 10)
    assert model.prototypes_[2:].tolist() == [[1, 1]]


def test_a_mean_that_is_already_a_prototype_is_not_added():
    model = LVQ(2, initial_prototypes="kmeans").partial_fit([[1]], ["a"])
    assert len(model.partial_fit([[0], [2]], ["a", "a"]).prototypes_) == 1
