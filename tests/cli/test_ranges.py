"""Ranges of columns, wherever columns are listed."""

import numpy as np
import pytest

from julei import TableEncoder

FIT = "--method", "kmeans", "-k", 2
LEVELS = ["never", "sometimes", "often"]


@pytest.fixture
def answers(table):
    random = np.random.default_rng(0)
    items = {f"Q{item}": np.array(LEVELS)[random.integers(0, 3, 30)] for item in range(1, 5)}
    return table(**items, **{name: random.choice([1, 2, 3, 9], 30) for name in ("a", "b", "at 9:30", "a:b")})


@pytest.mark.parametrize(
    ("option", "short", "long"),
    [
        ("--columns", "Q2:a,a:b", ["Q2,Q3,Q4,a,a:b"]),  # a column's own name comes first
        ("--columns", "q3 : q1", ["Q1,Q2,Q3"]),
        ("--ignore", "a:at 9:30", ["a,b,at 9:30"]),
        ("--categorical", "b:a:b", ["b,at 9:30,a:b"]),
        ("--describe", "Q1:Q2", ["Q1,Q2"]),
        ("--missing", "a:at 9:30=9", ["a=9", "b=9", "at 9:30=9"]),
        ("--ordinal", "Q1:Q2,Q4=never,sometimes,often", [f"Q{i}={','.join(LEVELS)}" for i in (1, 2, 4)]),
    ],
)
def test_a_range_is_its_columns(result, answers, option, short, long):
    found = result("cluster", answers, *FIT, option, short)
    assert found == result("cluster", answers, *FIT, *(word for each in long for word in (option, each)))
    assert found != result("cluster", answers, *FIT)


def test_the_end_that_is_no_column_is_named(refusal, answers):
    assert "--columns names 'Q7', which is not a column" in refusal("cluster", answers, "--columns", "Q1:Q7")


def test_the_encoder_takes_ranges():
    items = {"x": LEVELS, "y": LEVELS[::-1], "z": ["often"] * 2 + ["never"]}
    encoded = TableEncoder(["x:y"], ordinal={"x:z": LEVELS}, scale="none").fit_transform(items)
    assert encoded.tolist() == [[0, 2], [1, 1], [2, 0]]
