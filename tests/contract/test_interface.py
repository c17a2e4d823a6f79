"""One interface: the same arguments, methods and attributes everywhere, with the same meaning."""

import inspect

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.utils import get_tags

from tests.contract.compare import assert_agree, attributes, outcome, unless_refused
from tests.contract.kinds import OfHdbscanPackage
from tests.contract.members import ESTIMATORS, FIRSTS, ON_TABLES, TRANSFORMERS

CLUSTERERS = [member for member in ESTIMATORS if not member.is_classifier]


@pytest.mark.parametrize("member", [m for m in FIRSTS if not isinstance(m, OfHdbscanPackage)], ids=str)
def test_options_are_keyword_only(member):
    options = list(member.signature.values())[1 if member in ESTIMATORS else 2 :]
    assert [option for option in options if option.kind < inspect.Parameter.KEYWORD_ONLY] == []


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_every_core_is_used_and_nothing_is_printed_by_default(member, capfd):
    assert member.signature["n_jobs"].default is None
    member.run(*member.sample())
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_verbose_shows_progress_on_standard_error(member, capfd):
    X, y = member.sample()
    assert_agree(member.run(X, y, verbose=1), member.run(X, y))
    printed = capfd.readouterr()
    assert (printed.out, bool(printed.err)) == ("", True)


@pytest.mark.parametrize("member", CLUSTERERS, ids=str)
def test_labels_count_from_zero_and_predict_repeats_them(member):
    X, _ = member.sample()
    for rows in (X, np.concatenate([X, 30 * X[:2]]), member.sample(400, 20)[0]):
        model = member.new().fit(rows)
        assert (model.labels_.shape, model.labels_.dtype.kind) == ((len(rows),), "i")
        assert set(model.labels_) - {-1} == set(range(model.n_clusters_))
        np.testing.assert_array_equal(model.predict(rows), model.labels_)
        np.testing.assert_array_equal(member.new().fit_predict(rows), model.labels_)


@pytest.mark.parametrize("member", ESTIMATORS, ids=str)
def test_a_prediction_depends_only_on_the_fit_and_the_row(member):
    X, y = member.sample()
    rows, new = X.copy(), member.sample(400, 20)[0]
    model = member.new().fit(rows, y)
    expected = model.predict(new)
    rows[:] = 0
    other = "euclidean" if member.metric == "cosine" else "cosine"
    model.set_params(**member.accepted(metric=other) | member.scaled(100))
    np.testing.assert_array_equal(model.predict(new), expected)
    np.testing.assert_array_equal(model.predict(new[7:8]), expected[7:8])
    np.testing.assert_array_equal(model.predict(np.concatenate([new, 1e30 * X[:1]]))[:-1], expected)


@pytest.mark.parametrize("member", [m for m in ESTIMATORS if m.takes_weights], ids=str)
def test_a_weight_is_a_number_of_copies(member):
    X, y = member.sample(400, 20)
    weights = np.random.default_rng(0).choice([0, 1, 3], len(X))
    weighted = member.started(X, y).fit(X, y, sample_weight=weights)
    repeated = member.started(X, y).fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert_agree({"predict": weighted.predict(X)}, {"predict": repeated.predict(X)})
    ours, theirs = attributes(weighted), attributes(repeated)
    for name, value in theirs.items():
        if np.asarray(value).dtype.kind == "f" and np.shape(value) == np.shape(ours[name]):
            assert_agree(ours, {name: value})


@pytest.mark.parametrize("member", [m for m in CLUSTERERS if m.takes_weights], ids=str)
def test_fit_predict_takes_weights_as_fit_does(member):
    X, y = member.sample(400, 20)
    weights = np.random.default_rng(0).choice([0, 1, 3], len(X))
    expected = member.new().fit(X, y, weights).labels_
    np.testing.assert_array_equal(member.new().fit_predict(X, y, weights), expected)


@pytest.mark.parametrize(
    "member", [m for m in ON_TABLES if "metric" in m.signature and m not in TRANSFORMERS], ids=str
)
def test_precomputed_distances_stand_for_the_rows_or_are_refused(member):
    X, y = member.sample()
    distances = cdist(X, X)
    with unless_refused("precomputed"):
        results = member.run(distances, y, metric="precomputed")
        np.testing.assert_array_equal(distances, cdist(X, X))
        assert_agree(results, outcome(member.run(X, y, metric="euclidean")))
        if member in ESTIMATORS:
            assert get_tags(member.new(metric="precomputed")).input_tags.pairwise
        with pytest.warns(UserWarning, match="precomputed"):
            member.run(distances, y, metric="euclidean")
