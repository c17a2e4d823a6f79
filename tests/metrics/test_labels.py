"""What the external indices take as labels, and what they refuse."""

import datetime
import subprocess
import sys
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from julei import metrics
from julei.metrics._contingency import _KERNEL_ROWS
from julei.metrics._tally import tally
from tests.reference import external as naive

CODES = np.array([0, 0, 1, 2, 2, 2, 1])
WORDS = ["x", "x", "聚", "", "", "", "聚"]
HUGE = 2**62 + CODES  # float64 can't tell these apart
FORMS = {
    "list": WORDS,
    "tuple": tuple(WORDS),
    "1 and '1'": [[1, "1", None][code] for code in CODES],
    "tuples": [[(0, 1), (1, 0), (0, "1")][code] for code in CODES],
    "beyond int64": [2**80 + int(code) for code in CODES],
    "equal across types": [1, 1.0, "a", 0, False, -0.0, "a"],
    "objects": np.array([[None, b"a", datetime.date.min][code] for code in CODES]),
    "text": np.array(WORDS),
    "whole floats": CODES.astype(np.float16),
    "fractions": CODES / 4,
    "large floats": CODES * 1e300,
    "complex": CODES * 1j,
    "dates": CODES.astype("datetime64[ns]"),
    "records": np.array([(code, 0.5) for code in CODES], dtype="i4,f8"),
    "big-endian": CODES.astype(">i4"),
    "strided": np.repeat(CODES, 2)[::2],
    "int64 ends": np.array([-(2**63), 0, 2**63 - 1])[CODES],
    "uint64 top": np.uint64(2**64 - 1) - CODES.astype(np.uint64),
    "uint64 middle": np.uint64(2**63 - 1) + CODES.astype(np.uint64),
    "pandas text": pd.Series(WORDS, index=range(7, 0, -1)),
    "pandas category": pd.Series(pd.Categorical(WORDS, categories=["unused", "x", "聚", ""])),
    "pandas nullable": pd.Series(HUGE, dtype="Int64"),
    "pandas MultiIndex": pd.MultiIndex.from_arrays([CODES, WORDS]),
    "polars text": pl.Series(WORDS),
    "polars category": pl.Series(WORDS, dtype=pl.Categorical),
    "polars integers": pl.Series(HUGE),
    "arrow text": pa.array(WORDS),
    "arrow dictionary": pa.array(WORDS).dictionary_encode(),
    "arrow chunks": pa.chunked_array([HUGE[:3], HUGE[3:]]),
}
MISSING = {
    "list": ["a", "b", float("nan")],
    "in a tuple": [(0, 1), (0, 2), (0, float("nan"))],
    "decimal": [Decimal(0), Decimal(1), Decimal("nan")],
    "floats": np.array([0, 1, np.nan]),
    "infinity": np.array([0, 1, np.inf]),
    "listed infinity": [0, 1, -np.inf],
    "dates": np.array([0, 1, "NaT"], dtype="datetime64[D]"),
    "masked": np.ma.array([0, 1, 2], mask=[0, 0, 1]),
    "pandas text": pd.Series(["a", "b", None], dtype="string"),
    "pandas nullable": pd.Series([0, 1, None], dtype="Int64"),
    "pandas category": pd.Series(["a", "b", None], dtype="category"),
    "polars text": pl.Series(["a", "b", None]),
    "polars integers": pl.Series([0, 1, None]),
    "arrow": pa.array(["a", "b", None]),
    "arrow chunks": pa.chunked_array([[True], [False, None]]),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_of_labels_gives_the_same_partition(form):
    assert metrics.pair_counts(FORMS[form], CODES) == metrics.pair_counts(CODES, FORMS[form]) == (5, 0, 0, 16)


@given(st.data())
def test_mixed_labels_are_compared_as_python_compares_them(data):
    label = st.sampled_from([None, 0, 1, 1.0, True, "1", b"1", (1,), (1, None), frozenset({1}), 2.5])
    true = data.draw(st.lists(label, min_size=1, max_size=30))
    pred = data.draw(st.lists(label, min_size=len(true), max_size=len(true)))
    assert metrics.pair_counts(true, pred) == naive.pair_counts(true, pred)


def test_a_narrow_type_may_use_its_whole_range():
    labels = np.tile(np.arange(-128, 128, dtype=np.int8), 2)
    assert metrics.pair_counts(labels, labels < 0) == naive.pair_counts(labels, labels < 0)


@pytest.mark.parametrize("form", MISSING)
def test_missing_labels_are_refused_by_row(form):
    with pytest.raises(ValueError, match=r"labels_pred has a missing .* in row 2;"):
        metrics.rand_score([0, 1, 2], MISSING[form])


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([], "labels_true is empty"),
        (np.array([]), "labels_true is empty"),
        ([0, 1], "labels_true has 2 rows and labels_pred has 3"),
        (np.zeros((3, 2)), r"labels_true .* shape \(3, 2\)"),
        (pd.DataFrame({"a": [0, 1, 2], "b": 0}), r"labels_true .* shape \(3, 2\)"),
        ([0, [1], 2], "labels_true has an unhashable list in row 1"),
        ("abc", "labels_true must be a list.* got str"),
        ({0, 1, 2}, "labels_true must be a list.* got set"),
        (None, "labels_true must be a list.* got NoneType"),
    ],
)
def test_wrong_shapes_are_refused(labels, message):
    with pytest.raises(ValueError, match=message):
        metrics.adjusted_rand_score(labels, [0, 1, 2])


@pytest.mark.parametrize("score", [metrics.normalized_mutual_info_score, metrics.adjusted_mutual_info_score])
def test_an_unknown_average_is_refused(score):
    with pytest.raises(ValueError, match="average_method must be one of arithmetic, geometric, min, max"):
        score([0, 1], [0, 1], average_method="median")


@pytest.mark.parametrize("beta", [-1, float("nan"), float("inf"), "1"])
def test_a_wrong_beta_is_refused(beta):
    with pytest.raises(ValueError, match="beta must be"):
        metrics.v_measure_score([0, 1], [0, 1], beta=beta)


@pytest.mark.parametrize(
    ("dtype", "low"), [(np.int64, -(2**63)), (np.int64, -1), (np.uint64, 2**64 - 60), (np.int8, -128)]
)
@pytest.mark.parametrize("rare", [0, 50], ids=["guessed range", "label that the sample misses"])
def test_the_kernel_counts_every_row(dtype, low, rare):
    true, pred = np.random.default_rng(0).integers(5, size=(2, 100_001))
    true[1] += rare
    expected = np.bincount(true * 5 + pred)
    table = tally(true.astype(dtype) + dtype(low), pred[::-1].copy()[::-1])
    np.testing.assert_array_equal(table[table > 0], expected[expected > 0])


@pytest.mark.parametrize("rare", [3, 40, 10**12], ids=["guessed range", "wider", "too wide for a table"])
def test_large_inputs_are_counted_and_left_unchanged(rare):
    labels = np.random.default_rng(0).integers(-1, 7, size=(2, _KERNEL_ROWS + 1))
    labels[1, 1] = rare
    before = labels.copy()
    true, pred = labels
    cells = pd.crosstab(true, pred).to_numpy()
    both, in_class, in_cluster = (int((x * (x - 1) // 2).sum()) for x in (cells, cells.sum(1), cells.sum(0)))
    assert metrics.pair_counts(true, pred)[:3] == (both, in_cluster - both, in_class - both)
    np.testing.assert_array_equal(labels, before)


@pytest.mark.subprocess
def test_small_inputs_do_not_load_the_compiler():
    script = (
        "import sys; from julei import metrics\n"
        "metrics.adjusted_mutual_info_score([0, 0, 1], [0, 1, 1]); metrics.matched_accuracy_score([0], [1])\n"
        "print('numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
