import html
import json
import re
import shlex
import subprocess
import sys
from functools import partial
from pathlib import Path

import numba
import numpy as np
import pytest

from julei import GaussianMixture, analyze, load
from julei.cli._output import working

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"


@pytest.fixture
def julei(command):
    return partial(command, "cluster")


def test_the_summary_has_columns_profiles_and_indices(julei):
    status, output, messages = julei(PENGUINS, "-k", 3, "--method", "kmeans", "--truth", "species")
    assert (status, messages) == (0, [])
    assert output.startswith("344 rows in 3 clusters")
    assert all(part in output for part in ("integers with 3 values", "4,202", "adjusted Rand index"))


def test_json_and_out_agree_and_find_the_species(julei, tmp_path):
    options = ["-k", 3, "--method", "kmeans", "--truth", "species"]
    _, output, _ = julei(PENGUINS, *options, "--json", "--out", tmp_path / "out.csv")
    result = json.loads(output)
    fixed = {"n_rows": 344, "method": "kmeans", "n_clusters": 3, "n_noise": 0, "omitted": {}, "warnings": []}
    assert {key: result[key] for key in fixed} == fixed
    assert result["internal"]["silhouette"] == pytest.approx(0.318, abs=1e-3)
    assert result["external"]["adjusted_rand"] >= 0.75
    assert result["columns"]["island"] == {"role": "category", "reason": "text with 3 values"}
    cells, labels = zip(
        *(line.rsplit(",", 1) for line in (tmp_path / "out.csv").read_text().splitlines()), strict=True
    )
    assert list(cells) == PENGUINS.read_text().splitlines()
    assert [labels.count(label) for label in ("cluster", "0", "1", "2")] == [1, *result["sizes"]]


def test_lists_of_names_add_up_and_may_be_quoted(julei, tmp_path):
    (tmp_path / "t.csv").write_text('"a, b",c,d,e\n1.5,2.5,3.5,4.5\n2,3,4,5\n')
    _, output, _ = julei(
        tmp_path / "t.csv", "-k", 2, "--columns", '"a, b", c', "--columns", "d", "--ignore", "c", "--json"
    )
    assert list(json.loads(output)["profile"]) == ["a, b", "d"]


def test_warnings_go_to_standard_error_and_into_the_json(julei):
    _, output, messages = julei(PENGUINS, "-k", 2, "--truth", "sex", "--json")
    warnings = json.loads(output)["warnings"]
    assert "11 rows have no 'sex'" in warnings[0]
    assert messages == [f"julei: warning: {warning}" for warning in warnings]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([PENGUINS, "-k", "0"], "-k"),
        ([PENGUINS, "-k", "three"], "auto or a whole number"),
        ([PENGUINS, "-k", "345"], "344"),
        ([PENGUINS, "-k", "2", "--seed", "-1"], "--seed"),
        ([PENGUINS, "-k", "2", "--method", "magic"], "kmeans"),
        ([PENGUINS, "--scale", "large"], "robust"),
        ([PENGUINS, "--ordinal", "sex"], "size=small,medium,large"),
        ([PENGUINS, "--report", PENGUINS / "r.html"], "r.html"),
        ([PENGUINS, "--report", "same", "--out", "same"], "name the same file"),
        ([PENGUINS, "-k", "2", "--colour"], "--colour"),
        ([PENGUINS, "-k", "2", "--columns", ""], "--columns"),
        ([PENGUINS, "-k", "2", "--truth", "specis"], "did you mean 'species'"),
        ([PENGUINS, "-k", "2", "--ignore", "[/b]\x1b[2J"], r"[/b]\x1b[2J"),
        ([PENGUINS.with_name("*.csv"), "-k", "2"], "add --scheduler local"),
        ([PENGUINS.parent, "-k", "2"], "add --scheduler local"),
    ],
)
def test_a_mistake_gets_one_line_and_status_2(julei, arguments, cause):
    status, output, (message,) = julei(*arguments, "--json")
    assert (status, output) == (2, "")
    assert message.startswith("julei: error: ")
    assert cause in message


def test_the_reports_command_repeats_the_run(julei, table, tmp_path, monkeypatch):
    sizes = ["S", "M", "L, XL"] * 4
    path = table(
        **{"it's": np.arange(12) ** 1.5, '"y, z"': np.arange(12) % 7, "size": [f'"{s}"' for s in sizes]}
    )
    options = [
        "--method",
        "gmm",
        "-k",
        2,
        "--covariance",
        "diag",
        "--seed",
        4,
        "--scale",
        "robust",
        "--exact",
    ]
    options += ["--columns", """it's,"y, z",size""", "--ordinal", 'size=S,M,"L, XL"']
    status, output, _ = julei(path, *options, "--json", "--report", tmp_path / "r.html")
    command = html.unescape(
        re.search(r">(julei cluster [^<]*)<", (tmp_path / "r.html").read_text("utf-8"))[1]
    )
    monkeypatch.chdir(tmp_path)  # the page names the file, and not its folder
    assert (status, output) == julei(*shlex.split(command)[2:], "--json")[:2]
    assert json.loads(output)["parameters"] == {"covariance": "diag", "seed": 4}


def test_a_range_and_keep_rows_are_obeyed_and_repeated(result, tmp_path):
    model, report = tmp_path / "model.julei", tmp_path / "r.html"
    found = result("cluster", PENGUINS, "-k", "4-6", "--keep-rows", "--save", model, "--report", report)
    assert {each["n_clusters"] for each in found["search"]["candidates"]} <= {4, 5, 6}
    assert found["n_clusters"] in found["levels"]
    assert "julei cluster penguins.csv --keep-rows -k 4-6" in report.read_text("utf-8")
    assert load(model)._figures.map is not None


def test_the_default_has_a_verdict_and_saves_no_map(result, tmp_path):
    found = result("cluster", PENGUINS, "--save", tmp_path / "model.julei")
    assert found["structure"] in ("separate", "overlapping")
    assert load(tmp_path / "model.julei")._figures.map is None


@pytest.mark.parametrize(
    ("options", "holds_rows"),
    [
        ("-k 2", False),
        ("-k 2 --method kmeans", False),
        ("-k 2 --keep-rows", True),
        ("-k 2 --method genie", True),
        ("-k 2 --method kmedoids", True),
        ("-k 7", True),
    ],
)
def test_only_a_model_that_holds_rows_is_warned_of(command, table, tmp_path, options, holds_rows):
    rows = table(x=[1.5, 2.1, 3.3, 2.4, 50.2, 52.5, 51.1, 53.7])
    status, _, messages = command("cluster", rows, *options.split(), "--save", tmp_path / "m.julei")
    assert (status, "'m.julei' holds single rows" in " ".join(messages)) == (0, holds_rows)


def test_one_cloud_is_said_once(command, result, table):
    columns = dict(zip("xy", np.random.default_rng(0).random((2, 200)), strict=True))
    _, output, messages = command("cluster", table(**columns))
    for text in (" ".join([output, *messages]), repr(analyze(columns))):
        assert text.count("one cloud") == 1
        assert re.search(r"answer has \d segments", text)
    assert "no cluster structure" in result("cluster", table(**columns))["warnings"][0]


@pytest.mark.parametrize("k", ["8-3", "0-3", "3-", "3-4-5"])
def test_a_wrong_range_is_refused(refusal, k):
    assert "k" in refusal("cluster", PENGUINS, "-k", k).split("error:")[1]


def test_a_mixture_adds_each_rows_probability(julei, table, tmp_path):
    x = np.random.default_rng(0).normal(size=200) + 3 * (np.arange(200) % 2)
    julei(
        table(x=x),
        "--method",
        "gmm",
        "-k",
        2,
        "--covariance",
        "full",
        "--scale",
        "none",
        "--out",
        tmp_path / "out.csv",
    )
    written = np.genfromtxt(tmp_path / "out.csv", delimiter=",", names=True)
    assert written.dtype.names == ("x", "cluster", "probability")
    expected = GaussianMixture(2, random_state=0).fit(x[:, None]).predict_proba(x[:, None]).max(axis=1)
    assert written["probability"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("option", ["--out", "--report", "--save"])
def test_the_input_is_never_overwritten(julei, tmp_path, option):
    (path := tmp_path / "t.csv").write_text("x\n1.5\n2.5\n")
    assert julei(path, "-k", 2, option, path)[0] == 2
    assert path.read_text() == "x\n1.5\n2.5\n"


def test_compiling_is_announced_once_and_only_when_it_happens(capsys):
    first, second = numba.njit(lambda: 1), numba.njit(lambda: 2)
    for n_notices in (1, 0):
        with working():
            assert first() + second() == 3
        assert capsys.readouterr().err.count("compiling") == n_notices


@pytest.mark.subprocess
def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "julei", "cluster", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "--truth" in done.stdout
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "numba", "sklearn", "duckdb", "rich", "julei.report"}
