import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from julei import analyze, read_table
from julei.analysis.fitting import _stages

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
TWO_GROUPS = """\
mass,colour,depth,kind
1000.5,red,,a
10.5,blue,1.5,b
11.5,blue,2.5,b
1002.5,red,,a
12.5,,3.5,NA
"""


@pytest.fixture
def run(tmp_path):
    def run(text, **options):
        (tmp_path / "table.csv").write_text(text)
        return analyze(tmp_path / "table.csv", **{"method": "kmeans"} | options)

    return run


def has_warning(analysis, words):
    return any(words in warning for warning in analysis.warnings)


def test_clusters_are_numbered_by_size_and_profiled_in_original_units(run):
    analysis = run(TWO_GROUPS, k=2, columns=["mass", "colour"])
    assert analysis.labels.tolist() == [1, 0, 0, 1, 0]
    assert analysis.profile == {"mass": pytest.approx([11.5, 1001.5]), "colour": ["blue", "red"]}
    result = analysis.to_dict()
    assert (result["sizes"], result["profile"]["colour"]["shares"]) == ([3, 2], [2 / 3, 1])


def test_filled_in_values_are_no_part_of_a_profile(run):
    result = run(TWO_GROUPS, k=2, columns=["mass", "colour", "depth"]).to_dict()
    assert result["profile"]["depth"]["means"] == result["profile"]["depth"]["medians"] == [2.5, None]
    assert json.loads(json.dumps(result, allow_nan=False)) == result


def test_rows_without_truth_are_clustered_but_not_scored(run):
    analysis = run(TWO_GROUPS, k=2, columns=["mass"], truth="kind")
    result = analysis.to_dict()
    assert sum(result["sizes"]) == 5
    assert list(result["external"].values()) == pytest.approx([1] * 10)
    assert "1 row has no 'kind', so it is left out of the agreement with it." in analysis.warnings


@pytest.mark.parametrize("classes", [["1.1", "1.10"], [*"012345", "X"], [2**60, 2**60 + 1]])
def test_classes_are_names_and_not_numbers(run, classes):
    rows = (f"{10 * i}.{j},{name}\n" for i, name in enumerate(classes) for j in range(3))
    analysis = run("x,Kind\n" + "".join(rows), k=len(classes), truth="kind")
    assert analysis.to_dict()["external"]["adjusted_rand"] == 1
    assert not has_warning(analysis, "Kind")


def test_fewer_distinct_rows_than_clusters(run):
    analysis = run("x\n1.5\n1.5\n2.5\n2.5\n", k=3)
    assert analysis.labels.tolist() == [0, 0, 1, 1]
    assert has_warning(analysis, "too few distinct rows")


def test_warnings_about_rows_and_truth(run):
    analysis = run("x,t\n1.5,a\n2.5,b\nNA,c\n7.5,d\n", k=2, truth="t")
    assert has_warning(analysis, "no value in any used column")
    assert has_warning(analysis, "too many to be classes")


def test_the_seed_decides_the_result():
    X = np.random.default_rng(0).random((300, 2))
    first, again, other = (
        analyze(X, k=25, method="kmeans", random_state=s).labels.tolist() for s in (1, 1, 2)
    )
    assert first == again != other


@pytest.fixture(scope="module")
def penguins():
    return analyze(PENGUINS, k=3, truth="species")


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas])
def test_a_frame_gives_its_files_result(penguins, convert):
    analysis = analyze(convert(pd.read_csv(PENGUINS)), k=3, truth="species")
    assert analysis.to_dict() == penguins.to_dict()


def test_predictions_match_columns_by_name(penguins):
    frame = pd.read_csv(PENGUINS).iloc[:, :0:-1]
    for table in (frame, PENGUINS):
        with pytest.warns(UserWarning, match="cell.* are missing"):
            assert penguins.predict(table).tolist() == penguins.labels.tolist()
    with pytest.warns(UserWarning, match="island"):
        assert penguins.predict(frame[:2].assign(island="Anvers")).tolist() == penguins.labels[:2].tolist()
    with pytest.raises(ValueError, match="body_mass_g"):
        penguins.predict(frame.drop(columns="body_mass_g"))


def test_it_shows_itself_as_text_as_a_page_and_in_a_notebook(penguins, tmp_path):
    assert repr(penguins).startswith("344 rows in 3 clusters")
    page = penguins.to_html(tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text(encoding="utf-8") == page
    assert "<html" in page
    assert "<html" not in penguins._repr_html_()
    assert "-k 3" in penguins._repr_html_()


def test_rows_without_a_location_are_left_out():
    places = {"lat": [10.0, None, 10.1, 50.0], "lon": [20.0, 20.0, 20.1, 20.0]}
    analysis = analyze(places, method="dbscan", metric="haversine", eps=50, min_samples=2)
    assert analysis.labels.tolist() == [0, -2, 0, -1]


@pytest.mark.parametrize("verbose", [False, True])
def test_long_work_shows_progress_if_asked(monkeypatch, capsys, verbose):
    monkeypatch.setattr(_stages, "_LONG_ROWS", 100)
    analyze(PENGUINS, k=2, method="kmeans", verbose=verbose)
    output, messages = capsys.readouterr()
    assert (output, "Scoring" in messages) == ("", verbose)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"k": 345}, "^k=345 is more than the table's 344"),
        ({"k": 2.5}, "k must"),
        ({"k": "three"}, "k must"),
        ({"method": 3}, "method must be a name"),
        ({"method": "kmeans", "min_samples": 3}, "^min_samples= doesn't apply to method='kmeans'"),
        ({"method": "dbscan", "eps": 0}, "eps must be auto or a number above 0"),
        ({"truth": np.zeros(344)}, "truth takes the names of columns"),
        ({"truth": "--a-b"}, "'--a-b'"),
        ({"columns": []}, "names no column"),
        ({"ordinal": {"sex": "female"}}, "list of its levels"),
        ({"ordinal": {"sex": {"female", "male"}}}, "list of its levels"),
        ({"sheet": "first"}, "for files"),
        (
            {"method": "gmm", "metric": "gower"},
            "^method='gmm' takes metric='euclidean' or 'minkovdm', not gower",
        ),
        ({"truth": 'it\'s "-k 2" --a'}, r"""^truth= names 'it\\'s "-k 2" --a'"""),
    ],
)
def test_mistakes_are_named_as_arguments(options, cause):
    with pytest.raises(ValueError, match=cause):
        analyze(pd.read_csv(PENGUINS), **options)


def test_warnings_and_reasons_name_arguments(tmp_path):
    path = tmp_path / "table.csv"
    path.write_text("x,-k\n" + "".join(f"{40_000 + row**2},{row}\n" for row in range(8)))
    analysis = analyze(path, k=1, method="kmeans", ignore="-k")
    assert analysis.warnings == analysis.to_dict()["warnings"]
    assert has_warning(analysis, "if so, use ignore=.")
    assert analysis.to_dict()["columns"]["-k"]["reason"] == "named in ignore="
    assert "--" not in repr(analysis)
    path.write_bytes(b"\xff\x00\x01\x02" * 9 + bytes(range(256)))
    for read in (read_table, analysis.predict):
        with pytest.raises(ValueError, match=r"or encoding=\."):
            read(path)


def test_an_unknown_setting_is_refused():
    with pytest.raises(TypeError, match="n_clusters"):
        analyze(PENGUINS, n_clusters=3)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev"])
def test_categories_alone_are_not_measured_in_standard_deviations(metric):
    table = {"a": list("xy") * 4, "b": list("uuvv") * 2}
    found = analyze(table, columns=["a"], k=1, metric=metric).to_dict()
    (diameter,) = found["statistics"]["diameters"]
    assert found["unit"] == f"in units where one differing category counts {diameter:.2g}"


def test_minkovdm_names_only_the_units_that_it_has():
    table = {"a": list("xy") * 4, "x": np.arange(8) / 3, "class": list("pqpqpqqp")}
    units = [
        analyze(table, columns=[name], classes="class", k=1, metric="minkovdm").to_dict()["unit"]
        for name in "ax"
    ]
    assert units == ["in shares of classes", "in standard deviations"]


@pytest.mark.parametrize("n_rows", [1, 9])
def test_equal_rows_are_refused_without_idle_advice(n_rows):
    with pytest.raises(ValueError, match="clusters need rows that differ"):
        analyze({"a": [1] * n_rows, "b": ["x"] * n_rows})
