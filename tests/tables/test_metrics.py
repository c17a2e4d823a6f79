"""Gower and MinkovDM from the column plan, against their definitions."""

import numpy as np
import pytest

from julei._messages import InputError
from julei.analysis.fitting._encode import encode_new_rows, encode_rows
from julei.analysis.fitting._options import Options
from julei.distances import pairwise
from julei.tables import as_table

MASS = np.array([1.5, 2.5, np.nan, 4.5, 1.5, 3.5, 2.5, 5.5])
COLOUR = np.array(["red", "blue", "red", None, "red", "blue", "blue", "red"])
RANK = np.array([0, 2, 1, 0, 2, 1, 0, 0])
KIND = np.array(list("aabbabba"))
TABLE = as_table(
    {"id": range(8), "mass": MASS, "colour": COLOUR, "size": np.array(list("SML"))[RANK], "kind": KIND}
)
ORDER = {"size": ["S", "M", "L"]}


def gaps(values):
    return np.abs(np.subtract.outer(values, values))


def distances(points):
    return pairwise(points.matrix, metric=points.measure)


def test_gower_averages_over_the_columns_that_both_rows_have():
    points = encode_rows(TABLE, Options(metric="gower", ordinal=ORDER, truth="kind"))
    colours = np.array([{"red": 0, "blue": 1, None: np.nan}[colour] for colour in COLOUR])
    expected = np.nanmean([gaps(MASS) / 4, gaps(colours), gaps(RANK) / 2], axis=0)
    np.testing.assert_allclose(distances(points), expected, atol=1e-12)
    assert "left out of their rows' distances" in points.plans[1].reason.render("command")


def test_under_gower_an_unseen_category_differs_from_all():
    points = encode_rows(TABLE, Options(metric="gower", columns=["colour", "size"]))
    new = encode_new_rows(
        as_table({"size": ["S", None], "colour": ["green", None]}), points.encoding, "gower"
    )
    assert new.rows.tolist() == [0]
    assert pairwise(new.matrix, points.matrix, metric=points.measure)[0, :4].tolist() == [0.5, 1, 1, 0]


def test_minkovdm_compares_categories_by_their_classes():
    points = encode_rows(TABLE, Options(metric="minkovdm", classes="kind", ignore=["size"]))
    mass = np.nan_to_num(MASS, nan=points.encoding.decode(points.matrix)["mass"][2])
    shares = np.array([np.mean((KIND[colour == COLOUR] if colour else KIND) == "a") for colour in COLOUR])
    expected = np.sqrt(gaps(mass / np.nanstd(MASS)) ** 2 + gaps(shares) ** 2 + gaps(1 - shares) ** 2)
    np.testing.assert_allclose(distances(points), expected, atol=1e-12)


def test_minkovdm_needs_classes_and_says_when_it_takes_the_truth():
    with pytest.raises(InputError, match="classes="):
        encode_rows(TABLE, Options(metric="minkovdm"))
    assert (
        encode_rows(TABLE, Options(metric="minkovdm", truth="kind")).warnings[0].code == "learnt_from_truth"
    )
