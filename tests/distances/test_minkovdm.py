import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from julei.distances import MinkovDM, check_axioms, pairwise
from tests.distances.mixed import mixed_rows
from tests.reference import distances as naive
from tests.samples import TILE_EDGES

# P(no, yes | colour): green 1/2, 1/2; dark 0, 1; pale 1, 0. Overall 5/8, 3/8.
MELONS = {
    "weight": [3, 5, 4, 4, 1, 2, 2, 6],
    "colour": ["green", "green", "dark", "dark", "pale", "pale", "pale", None],
}
RIPE = ["yes", "no", "yes", "yes", "no", "no", "no", "no"]


@settings(max_examples=40)
@given(st.sampled_from(TILE_EDGES[:8]), st.integers(0, 999), st.sampled_from([0.5, 1, 2, 3]), st.booleans())
def test_follows_the_definition(n_rows, seed, p, is_weighted):
    fitted, X, Y = (mixed_rows(n, seed + n) for n in (9, 3, n_rows))
    fitted[0][3] = X[0][3] = Y[0][4] = None
    labels = np.random.default_rng(seed).integers(-1, 2, len(fitted)).tolist()
    weights = [1, 0.5, 0, 3, 2, 1] if is_weighted else [1] * 6
    metric = MinkovDM(p, weights=weights, categorical=[5]).fit(fitted, labels)
    expected = naive.minkovdm(X, Y, fitted, labels, {3, 4, 5}, p, weights)
    assert_allclose(pairwise(X, Y, metric), expected, rtol=1e-13)
    assert_allclose(cdist(metric.transform(X), metric.transform(Y), "minkowski", p=p), expected, rtol=1e-13)


@pytest.mark.parametrize("p", [1, 2])
def test_vdm_on_the_watermelons(p, shared_data):
    folder = shared_data / "textbook"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))
    melons = pd.read_csv(folder / "watermelon_2.0.csv", index_col=0)
    metric = MinkovDM(p).fit(melons.drop(columns="好瓜"), melons["好瓜"])
    values = expected["extra_not_in_book"]["vdm_watermelon_2_0"]["values"]
    assert list(values) == list(metric.feature_names_in_)
    for column, pairs in values.items():
        for pair in pairs:
            assert metric.vdm(column, pair["a"], pair["b"]) == pytest.approx(pair[f"p{p}"], rel=1e-13)


def test_a_category_becomes_its_class_frequencies(table):
    metric = MinkovDM().fit(table(MELONS), RIPE)
    assert metric.classes_.tolist() == ["no", "yes"]
    new = table({"weight": [1, 2, 3, 4], "colour": ["dark", "green", "unseen", None]})
    assert metric.transform(new).tolist() == [[1, 0, 1], [2, 0.5, 0.5], [3, 0.625, 0.375], [4, 0.625, 0.375]]


@pytest.mark.parametrize(("p", "value"), [(1, 1), (2, 0.5), (3, 0.25), (np.inf, 0.5)])
def test_vdm_takes_no_root(p, value, frame):
    metric = MinkovDM(p).fit(frame(MELONS), RIPE)
    assert metric.vdm("colour", "green", "dark") == metric.vdm(1, "pale", "green") == value
    assert metric.vdm("colour", "unseen", None) == 0


@pytest.mark.parametrize(
    "y", [np.array(RIPE), pd.Series(RIPE, dtype="category"), pl.Series(RIPE), pa.array(RIPE)]
)
def test_labels_of_any_kind(y):
    assert MinkovDM(1).fit(pd.DataFrame(MELONS), y).vdm("colour", "dark", "pale") == 2


def test_ordered_columns_need_no_labels():
    X = [[0, "low"], [4, "top"]]
    assert pairwise(X, metric=MinkovDM(ordinal={1: ["low", "mid", "high", "top"]}).fit(X))[0, 1] == 5


@pytest.mark.parametrize("p", [1, 2, 3.5, np.inf])
def test_obeys_the_triangle_inequality(p):
    X = mixed_rows(40, 0)
    metric = MinkovDM(p, weights=[1, 2, 0.01, 5, 5, 1]).fit(X, np.arange(40) % 3)
    assert check_axioms(pairwise(X, metric=metric), X)


def test_columns_are_matched_by_name(frame):
    metric = MinkovDM().fit(frame(MELONS), RIPE)
    assert_array_equal(
        metric.transform(frame(dict(reversed(MELONS.items())))), metric.transform(frame(MELONS))
    )


def test_a_fit_survives_clone_pickle_and_a_new_p():
    X = pd.DataFrame(MELONS)
    metric, expected = MinkovDM(2).fit(X, RIPE), pairwise(X, metric=MinkovDM(1).fit(X, RIPE))
    for copy in clone(metric), pickle.loads(pickle.dumps(metric)):
        assert_array_equal(pairwise(X, metric=copy.set_params(p=1)), expected)
    with pytest.raises(ValueError, match="not fitted"):
        pairwise(X, metric=metric.set_params(weights=[1, 2]))


def test_in_a_pipeline():
    X, y = pd.DataFrame({"shade": list("abcd") * 6, "noise": np.arange(24) / 100}), [0, 1] * 12
    assert cross_val_score(make_pipeline(MinkovDM(), KNeighborsClassifier(1)), X, y, cv=3).min() == 1
    embedded = MinkovDM().set_output(transform="pandas").fit_transform(X, y)
    assert embedded.columns.tolist() == ["shade_0", "shade_1", "noise"]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X: MinkovDM().fit(X), "needs labels .* 'colour'"),
        (lambda X: MinkovDM().fit(X, RIPE[1:]), "each of 8 rows"),
        (lambda X: MinkovDM().fit(X, [*RIPE[1:], None]), "y is missing in row 7"),
        (lambda X: MinkovDM().fit(X, np.arange(8) / 2), "0.5, a measurement"),
        (lambda X: MinkovDM(0).fit(X, RIPE), "p must be"),
        (lambda X: pairwise(X, metric=MinkovDM()), "not fitted"),
        (lambda X: MinkovDM().fit(X, RIPE).vdm("weight", 3, 4), "'weight' is ordered"),
        (lambda X: MinkovDM().fit(X, RIPE).vdm("size", 3, 4), "table lacks"),
        (
            lambda X: MinkovDM().fit(X, RIPE).transform([[None, "dark"]]),
            "Row 0, column 'weight' of X is missing",
        ),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call(pd.DataFrame(MELONS))


def test_frequencies_that_cannot_fit_are_refused_with_their_size():
    names = np.arange(200_000)
    with pytest.raises(MemoryError, match=r"640\.0 GB"):
        MinkovDM(categorical=[0]).fit(names[:, None], names)
