import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import block_diag
from scipy.spatial.distance import squareform

from julei.distances import check_axioms, pairwise
from tests.reference import distances as naive
from tests.samples import TILE_EDGES, blobs, col, tables

LINE = pairwise(col(0, 1, 3, 7))


def failures(*arguments, **params):
    axioms = check_axioms(*arguments, **params)
    assert all(
        axiom.holds == bool(axiom) == (axiom.counterexample is None) for axiom in vars(axioms).values()
    )
    found = {name: axiom.counterexample for name, axiom in vars(axioms).items() if not axiom.holds}
    assert bool(axioms) == (not found)
    return found


def changed(D, *entries):
    D = D.copy()
    for i, j, value in entries:
        D[i, j] = value
    return D


@settings(max_examples=60)
@given(st.sampled_from(TILE_EDGES[:11]), st.integers(0, 999), st.booleans(), st.sampled_from([0, 1, 3, 50]))
def test_finds_the_worst_triangle(n_rows, seed, is_symmetric, n_faults):
    random = np.random.default_rng(seed)
    D = random.integers(10, 21, (n_rows, n_rows)).astype(float)
    D.flat[random.integers(D.size, size=n_faults)] = random.integers(-5, 40, n_faults)
    D = np.triu(D) + np.triu(D, 1).T if is_symmetric else D
    broken, found = naive.broken_triangles(D), check_axioms(D, rtol=0).triangle
    assert found.holds == (not broken)
    assert found.holds or broken[found.counterexample] == max(broken.values())


@settings(max_examples=40)
@given(tables(), st.sampled_from(["euclidean", "manhattan", "chebyshev", "hamming", "gower"]))
def test_metrics_pass(X, metric):
    assert failures(pairwise(X, metric=metric), X) == {}


def test_li_hangs_matrix_has_a_broken_triangle(shared_data):
    folder = shared_data / "textbook"
    expected = json.loads((folder / "expected.json").read_text(encoding="utf-8"))["lihang_14_1"]
    found = failures(pd.read_csv(folder / "lihang_14_1_distances.csv", index_col=0))
    assert list(found) == ["triangle"]
    assert [row + 1 for row in found["triangle"]] in expected["triangle_inequality_violations_i_via_j"]


@pytest.mark.parametrize("unit", [1, 1e-200, 1e200])
@pytest.mark.parametrize(
    ("D", "expected"),
    [
        (LINE, {}),
        (np.zeros((1, 1)), {}),
        (squareform([-1.0]), {"non_negativity": (0, 1)}),
        (changed(LINE, (2, 2, 0.5)), {"identity": (2, 2)}),
        (pairwise(col(0, 1, 5, 1)), {"identity": (1, 3)}),
        (changed(LINE, (3, 0, 6.5)), {"symmetry": (0, 3)}),
        (changed(1 - np.eye(3), (2, 0, 3)), {"symmetry": (0, 2), "triangle": (2, 1, 0)}),
        (squareform([1, 3, 1.0]), {"triangle": (0, 1, 2)}),
    ],
)
def test_each_axiom_has_its_counterexample(D, expected, unit):
    assert failures(D * unit) == expected


def test_equal_rows_belong_at_distance_zero(table):
    X = table({"size": [1, 2, 1, 1], "colour": [None, "red", None, "red"]})
    assert failures(pairwise(col(0, 1, 0, 5)), X) == {}
    assert failures(pairwise(col(0, 1, 0, 1)), X) == {"identity": (1, 3)}
    assert failures(pairwise(col(0, 1, 2, 5)), X) == {"identity": (0, 2)}


def test_rounding_is_no_counterexample():
    D = pairwise(blobs(50, 1, 3) * [1, 2, 3])  # on one line, so that every triangle is flat
    assert failures(D) == {}
    assert "triangle" in failures(D, rtol=0)
    assert failures(D.astype(np.float32), rtol=1e-6) == {}
    assert failures(changed(LINE, (0, 0, -1e-16), (1, 1, 1e-16), (0, 1, 1 + 1e-15))) == {}
    X = col(0, 0, 0, 1)
    assert failures(changed(pairwise(X), (0, 1, -1e-16), (1, 2, 2e-16)), X) == {}


def test_a_far_row_hides_nothing():
    D = block_diag(squareform([1, 3, 1.0]), 0)
    D[3, :3] = D[:3, 3] = 1e15
    assert failures(D) == {"triangle": (0, 1, 2)}
    assert "symmetry" in failures(changed(D, (0, 1, 2)))


def test_the_report_shows_the_entries():
    assert repr(check_axioms([[0, 0, 9], [0, 0, -1.5], [9, 2, 0]])).splitlines() == [
        "non_negativity  fails: D[1, 2] = -1.5 is negative",
        "identity        fails: D[0, 1] = 0, between distinct rows",
        "symmetry        fails: D[1, 2] = -1.5, but D[2, 1] = 2",
        "triangle        fails: D[0, 2] = 9 is more than D[0, 1] + D[1, 2] = 0 + -1.5",
    ]


def test_the_counterexample_is_the_same_at_any_thread_count():
    D = pairwise(np.round(blobs(130, 2, 3)), metric="sqeuclidean")
    assert check_axioms(D, n_jobs=1) == check_axioms(D, n_jobs=3)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((LINE[:3],), "square"),
        ((squareform(LINE),), "squareform"),
        ((changed(LINE, (1, 2, np.nan)),), "D contains NaN in row 1, column 2"),
        ((LINE * 1e307,), "overflow"),
        ((LINE, col(1, 2)), "X has 2 rows and D has 4"),
        ((LINE, None, -1), "rtol"),
    ],
)
def test_refusals(arguments, message):
    with pytest.raises(ValueError, match=message):
        check_axioms(*arguments)
