"""The hand-over recipes, from a file to what is sent: as the manual gives them, and on two real tables."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import openpyxl

from tests.test_docs import ROOT, commands

WITHOUT_PANDAS = """
import json, sys

class Absent:
    def find_spec(name, path=None, target=None):
        if name in ("pandas", "polars"):
            raise ModuleNotFoundError(name, name=name)

sys.meta_path.insert(0, Absent)
from julei.cli import main
sys.exit(any(map(main, json.loads(sys.argv[1]))))
"""


def csv_column(path, name):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return [row[name] for row in csv.DictReader(file)]


def sheet_column(path, sheet, name):
    header, *rows = openpyxl.load_workbook(path)[sheet].values
    return [row[header.index(name)] for row in rows]


def test_the_manuals_recipes_need_no_pandas(tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    writing = [words[1:] for words, _ in commands("docs/handover.md") if {"--out", "--report"} & {*words}]
    subprocess.run([sys.executable, "-c", WITHOUT_PANDAS, json.dumps(writing)], cwd=tmp_path, check=True)
    names = ["Occasional", "Loyal", "Lapsed"]
    assert sheet_column(tmp_path / "segments.xlsx", "Clusters", "name") == names
    assert all(name in (tmp_path / "segments.html").read_text("utf-8") for name in names)
    scored = csv_column(tmp_path / "scored.csv", "cluster_name")
    assert scored == ["Lapsed", "Loyal", "Occasional", "Loyal", "Loyal"]
    page = (tmp_path / "states.html").read_text("utf-8")
    assert all(f">{state}</text>" in page for state in csv_column(ROOT / "examples/states.csv", "state"))


def test_the_segment_that_responded_to_a_campaign(result, command, shared_data, tmp_path):
    path, model, book = shared_data / "jobs/marketing_campaign.csv", tmp_path / "m.julei", tmp_path / "m.xlsx"
    options = "-k", 3, "--describe", "Response", "--cluster-names", "A,B,C", "--out", book, "--save", model
    response = result("cluster", path, *options)["described"]["Response"]
    names, replies = sheet_column(book, "Rows", "cluster_name"), csv_column(path, "Response")
    pairs = list(zip(names, replies, strict=True))
    assert response["profile"]["counts"] == [[pairs.count((name, reply)) for reply in "01"] for name in "ABC"]
    assert response["p_value"] < 0.001
    assert command("predict", model, path, "--out", tmp_path / "scored.csv")[0] == 0
    assert csv_column(tmp_path / "scored.csv", "cluster_name") == names


def test_every_state_is_on_the_dendrogram(result, shared_data, tmp_path):
    path, page = shared_data / "jobs/usarrests.csv", tmp_path / "states.html"
    options = "--row-names", "rownames", "--method", "agglomerative", "-k", 4, "--report", page
    members, states = result("cluster", path, *options)["members"], csv_column(path, "rownames")
    assert sorted(name for each in members for name in each["names"]) == sorted(states)
    assert all(f">{state}</text>" in page.read_text("utf-8") for state in states)
