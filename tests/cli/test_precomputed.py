"""A square table of distances."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist

import julei

GROUP = np.repeat([0, 1, 2], [20, 15, 10])
X = 9 * np.eye(3)[GROUP] + np.random.default_rng(0).normal(size=(45, 3))
NAMES = [f"site {row}" for row in range(45)]
D = pd.DataFrame(cdist(X, X), NAMES, NAMES)
GIVEN = "--metric", "precomputed"


@pytest.mark.parametrize(
    "options", [{"method": "agglomerative", "linkage": "average", "k": 3}, {"method": "dbscan"}]
)
def test_the_result_is_that_of_the_rows(options):
    given, rows = julei.analyze(D, metric="precomputed", **options), julei.analyze(X, scale="none", **options)
    assert given.labels.tolist() == rows.labels.tolist()
    ours, theirs = given.to_dict(), rows.to_dict()
    assert ours["internal"]["silhouette"] == pytest.approx(theirs["internal"]["silhouette"])
    assert (ours["structure"], ours["stability"]) == (theirs["structure"], theirs["stability"])


def test_the_choice_the_report_and_new_rows(result, tmp_path):
    path, out, model = tmp_path / "d.csv", tmp_path / "out.csv", tmp_path / "m.julei"
    D.to_csv(path, index_label="site")
    outputs = "--out", out, "--details", "--save", model, "--report", tmp_path / "r.html"
    found = result("cluster", path, *GIVEN, "--row-names", "site", *outputs)
    assert (found["sizes"], found["structure"], found["warnings"]) == ([20, 15, 10], "separate", [])
    assert pd.read_csv(out).iloc[:, :46].equals(pd.read_csv(path))
    pd.DataFrame(cdist(9 * np.eye(3), X), columns=NAMES).iloc[:, ::-1].to_csv(path, index=False)
    result("predict", model, path, "--out", out)
    assert pd.read_csv(out).cluster.tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    "layout",
    [{"header": False, "index": False}, {}, {"sep": " ", "index_label": False, "quoting": 2}],
    ids=["bare", "write.csv", "write.table"],
)
def test_rows_that_are_only_numbered(result, tmp_path, layout):
    numbers = list(map(str, range(1, 46)))
    pd.DataFrame(D.to_numpy(), numbers, numbers).to_csv(path := tmp_path / "d.csv", **layout)
    assert result("cluster", path, *GIVEN, "-k", 3)["sizes"] == [20, 15, 10]


@pytest.mark.parametrize(
    "options", [{"method": "dbscan", "eps": 3}, {"method": "agglomerative", "linkage": "single"}]
)
def test_the_steps_are_those_of_the_rows(options):
    given = julei.analyze(D.iloc[::5, ::5], metric="precomputed", steps=True, **options).to_dict()["steps"]
    rows = julei.analyze(X[::5], scale="none", steps=True, **options).to_dict()["steps"]
    assert [each["clusters"] for each in given["rounds"]] == [each["clusters"] for each in rows["rounds"]]


@pytest.mark.parametrize(
    "is_given", [np.tri(45), np.tri(45, k=-1), np.tri(45).T], ids=["lower", "no diagonal", "upper"]
)
def test_a_triangle_is_mirrored(result, tmp_path, is_given):
    D.to_csv(path := tmp_path / "d.csv")
    expected, triangle = result("cluster", path, *GIVEN, "-k", 3), D.where(is_given > 0)
    for text in (triangle.to_csv(), re.sub(",+$", "", triangle.to_csv(), flags=re.MULTILINE)):
        path.write_text(text)
        assert result("cluster", path, *GIVEN, "-k", 3, "--out", tmp_path / "o.csv") == expected
        assert pd.read_csv(tmp_path / "o.csv").iloc[:, :46].equals(pd.read_csv(path))
    assert julei.analyze(triangle.to_numpy(), metric="precomputed", k=3).labels.tolist() == GROUP.tolist()


def test_a_row_that_is_left_out_takes_its_column_along(result, tmp_path):
    D.assign(kind=[None, *GROUP[1:]]).to_csv(path := tmp_path / "d.csv")
    expected = julei.metrics.silhouette_score(X[1:], GROUP[1:])
    assert result("evaluate", path, "--labels", "kind", *GIVEN)["internal"]["silhouette"] == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (D[1:-1], "43 rows and 45 columns"),
        (np.where(np.tri(45) - np.tri(45, k=-44), D, np.nan), "give one for each pair"),
        (-D, "no distance of 0 or more"),
        (1 / (1 + D), "is 1 in data row 1, but"),
        (D + np.tri(45, k=-44), "between 'site 44' and 'site 0'"),
    ],
)
def test_refusals(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        julei.analyze(matrix, metric="precomputed")
