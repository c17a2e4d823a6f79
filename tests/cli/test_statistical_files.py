"""Files of SPSS, Stata and SAS."""

import gzip
import sys
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import julei
from julei.tables.read.formats import _cells

FIT = "--method", "kmeans", "-k", 2
SCALE = {1: "never", 2: "rarely", 3: "often", 4: "always", 9: "refused"}
LABELS = {"q1": SCALE, "q2": SCALE, "sex": {1: "man", 2: "woman"}, "area": {1: "north", 2: "west", 3: "east"}}
WRITERS = {"sav": pyreadstat.write_sav, "dta": pyreadstat.write_dta, "xpt": pyreadstat.write_xport}
WRITERS["zsav"] = partial(pyreadstat.write_sav, compress=True)


@pytest.fixture(scope="module")
def answers():
    random, group = np.random.default_rng(0), np.arange(40) % 2
    frame = pd.DataFrame({name: 1.0 + 2 * group + random.integers(0, 2, 40) for name in ("q1", "q2")})
    frame = frame.assign(
        sex=1.0 + group, area=1.0 + np.arange(40) % 3, size=np.arange(40) / 8, town=["é", "b"] * 20
    )
    frame.loc[3, "q1"] = np.nan
    return frame


@pytest.fixture
def sav(answers, tmp_path):
    coded = answers.fillna(9)
    coded.loc[5, "size"], coded.loc[6, "town"] = -8, "x"
    pyreadstat.write_sav(
        coded,
        path := tmp_path / "survey.sav",
        column_labels={"q1": "How often do you cook?", "town": "A secret"},
        variable_value_labels=LABELS,
        missing_ranges={"q1": [9], "size": [{"lo": -9, "hi": -1}], "town": ["x"]},
        variable_measure={"area": "nominal", "q1": "ordinal"},
    )
    return path


@pytest.mark.parametrize("extension", WRITERS)
def test_the_clean_csvs_result_and_cells(result, refusal, answers, tmp_path, extension):
    answers.to_csv(clean := tmp_path / "t.csv", index=False, float_format="%g")
    WRITERS[extension](answers, path := tmp_path / f"t.{extension}")
    outs = tmp_path / "a.csv", tmp_path / "b.csv"
    assert result("cluster", path, *FIT, "--out", outs[0]) == result("cluster", clean, *FIT, "--out", outs[1])
    assert outs[0].read_bytes() == outs[1].read_bytes()
    for content in (path.read_bytes()[:150], clean.read_bytes()):
        path.write_bytes(content)
        assert "or is damaged" in refusal("cluster", path)


def test_a_sas_data_set(result, refusal, table, tmp_path):
    """pyreadstat writes none, so this one was converted from Stata's format by the command `readstat`."""
    content = gzip.decompress((Path(__file__).parent / "files/towns.sas7bdat.gz").read_bytes())
    (path := tmp_path / "t.sas7bdat").write_bytes(content)
    clean, out = table(x=[1.5, "", 2.5, 8.5, 9.5], y=[1, 1, 2, 8, 9], town="ébébb"), tmp_path / "o.csv"
    assert result("cluster", path, *FIT, "--out", out) == result("cluster", clean, *FIT)
    assert pd.read_csv(out).drop(columns="cluster").equals(pd.read_csv(clean))
    path.write_bytes(content[: len(content) // 2])
    assert "or is damaged" in refusal("cluster", path)


def test_labels_and_declared_codes(result, sav):
    found = result("cluster", sav, *FIT, "--ignore", "town", "--describe", "q2")
    assert found["profile"]["sex"]["levels"] == ["man", "woman"]
    assert found["profile"]["area"]["levels"] == ["north", "west", "east"]
    assert found["described"]["q2"]["profile"]["levels"] == ["never", "rarely", "often", "always"]
    assert sum(found["profile"]["q1"]["counts"]) == sum(found["profile"]["size"]["counts"]) == 39
    assert "How often do you cook?" in found["columns"]["q1"]["reason"]
    assert "secret" not in str(found)
    assert julei.read_table(sav)["town"][6] is None


def test_options_name_values_by_code_or_by_label(result, sav):
    coded = result("cluster", sav, *FIT, "--ordinal", "area=2,1,3", "--missing", "q2=4")
    named = result("cluster", sav, *FIT, "--ordinal", "area=west,north,east", "--missing", "q2=Always")
    assert (coded["internal"], coded["profile"]) == (named["internal"], named["profile"])


def test_out_keeps_the_codes_and_a_model_reads_them_as_missing(result, sav, tmp_path):
    out, model, again = tmp_path / "out.csv", tmp_path / "m.julei", tmp_path / "again.csv"
    result("cluster", sav, *FIT, "--out", out, "--save", model)
    rows = pd.read_csv(out)
    assert (rows.q1[3], rows["size"][5], rows.town[6]) == (9, -8, "x")
    for new, column in [(sav, "cluster"), (out, "cluster_2")]:
        warnings = " ".join(result("predict", model, new, "--out", again)["warnings"])
        assert pd.read_csv(again)[column].equals(rows.cluster)
        assert "new value" not in warnings
        assert "far outside" not in warnings


def test_statas_lettered_codes_are_missing(result, tmp_path):
    frame = pd.DataFrame({"x": [1.5, "a", 2.5, 8.5, 9.5], "y": [1.5, 1, 2, 8, 9]})
    pyreadstat.write_dta(frame, path := tmp_path / "t.dta", missing_user_values={"x": ["a"]})
    assert result("cluster", path, *FIT, "--out", tmp_path / "o.csv")["profile"]["x"]["overall_mean"] == 5.5
    assert (tmp_path / "o.csv").read_text().splitlines()[2] == ".a,1,0"


def test_refusals(refusal, sav, monkeypatch):
    monkeypatch.setattr(_cells, "MAX_OBJECTS", 239)
    assert "40 rows of 6 columns" in refusal("cluster", sav)
    monkeypatch.undo()
    sav.write_bytes(sav.read_bytes()[:-100])
    assert "or is damaged" in refusal("cluster", sav)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    assert "pip install 'julei[stats]'" in refusal("cluster", sav)


def test_a_real_survey_has_the_same_clusters_in_spss(shared_data, tmp_path):
    frame = pd.read_csv(path := shared_data / "jobs/bfi.csv")
    items = frame.columns[1:26]
    frame[items] = frame[items].fillna(9)
    labels = {item: {code: f"answer {code}" for code in (*range(1, 7), 9)} for item in items}
    declared = {"missing_ranges": {item: [9] for item in items}, "variable_value_labels": labels}
    pyreadstat.write_sav(frame, sav := tmp_path / "bfi.sav", **declared)
    first, second = (julei.analyze(each, columns=["A1:O5"], method="kmeans", k=4) for each in (path, sav))
    assert first.labels.tolist() == second.labels.tolist()
