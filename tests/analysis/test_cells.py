"""The rows as they are given to a method that models categories and missing cells."""

import numpy as np
import pytest

import julei
from julei.analysis.fitting._encode import encode_new_rows, encode_rows
from julei.analysis.fitting._options import Options
from julei.tables import as_table

NAN = np.nan
CELLS = {
    "mass": [1.5, 2.5, None, 4.5, 1.5, 3.5, 2.5, 5.5],
    "colour": ["red", "blue", "red", None, "red", "blue", "blue", "red"],
    "size": ["S", "L", "M", "S", None, "M", "S", "S"],
    "stars": [1, 5, 2, 2, 1, None, 5, 1],
    "wait": [0.5, -99, 1.5, 2.5, -99, 0.5, 3.5, 1.5],
    "member": ["x", None, None, "x", "x", None, None, None],
}
OPTIONS = Options(ordinal={"size": ["S", "M", "L"]}, columns=list(CELLS))


def standardised(*values):
    return (values - np.nanmean(values)) / np.nanstd(values)


def test_cells_have_a_column_for_each_category_and_keep_their_holes():
    points = encode_rows(as_table(CELLS), OPTIONS)
    expected = [
        standardised(1.5, 2.5, NAN, 4.5, 1.5, 3.5, 2.5, 5.5),
        [1, 0, 1, NAN, 1, 0, 0, 1],
        standardised(0, 2, 1, 0, NAN, 1, 0, 0),
        standardised(1, 5, 2, 2, 1, NAN, 5, 1),
        standardised(0.5, NAN, 1.5, 2.5, NAN, 0.5, 3.5, 1.5),
        [0, 1, 0, 0, 1, 0, 0, 0],
        [0, 1, 1, 0, 0, 1, 1, 1],
    ]
    np.testing.assert_allclose(points.cells.T, expected, atol=1e-12)
    assert (points.categorical, points.ordinal) == ([1, 5, 6], [2, 3])
    assert np.isfinite(points.matrix).all()
    np.testing.assert_array_equal(points.take(np.array([2, 5])).cells, points.cells[[2, 5]])


def test_new_rows_have_the_same_cells_and_an_unseen_category_is_missing():
    points = encode_rows(as_table(CELLS), OPTIONS)
    rows = {name: [None, *cells] for name, cells in CELLS.items()}
    rows["colour"][1] = "green"
    new, expected = encode_new_rows(as_table(rows), points.encoding, "euclidean"), points.cells.copy()
    expected[0, 1] = NAN
    assert new.rows.tolist() == list(range(1, 9))
    np.testing.assert_array_equal(new.cells, expected)


def test_complete_numbers_share_the_matrix():
    points = encode_rows(as_table({"a": [0.5, 1.5, 4, 2, 3, 1], "b": [1, 2, 3, 1, 2, 3]}), Options())
    assert points.cells is points.with_holes is points.matrix


def test_only_a_method_that_takes_cells_gets_them():
    points = encode_rows(as_table(CELLS), OPTIONS)
    assert points.input_for(julei.KMeans()) is points.matrix
    assert points.input_for(julei.KPrototypes()) is points.cells


@pytest.mark.parametrize("method", ["latent", "kprototypes"])
def test_a_method_that_models_categories_refuses_a_metric_that_recodes_them(method):
    with pytest.raises(ValueError, match="not minkovdm"):
        julei.analyze(CELLS, method=method, k=2, metric="minkovdm", truth="member")


@pytest.mark.parametrize(
    ("method", "number", "category"),
    [
        ("kmeans", "estimated from the other columns", "one more value"),
        ("kprototypes", *["left out of the fit"] * 2),
    ],
)
def test_the_summary_says_what_the_method_made_of_missing_cells(method, number, category):
    uses = julei.analyze(CELLS, method=method, k=2).to_dict()["columns"]
    assert uses["mass"]["reason"].endswith(number)
    assert uses["colour"]["reason"].endswith(category)
