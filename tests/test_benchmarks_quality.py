"""How the benchmarks read labelled sets and score clusterings of them. Nothing is downloaded here."""

from zipfile import ZipFile

import numpy as np
import pandas as pd
import pytest

from benchmarks.quality import build, peers, readers, scores


def test_every_set_is_in_one_split_and_has_a_reader_a_pinned_package_and_a_credit():
    entries = [entry for split in build.SPLITS for entry in build.CATALOG[split].values()]
    assert len({entry["path"] for entry in entries}) == len(entries)
    assert {entry["package"] for entry in entries} <= set(build.CATALOG["versions"])
    assert all(hasattr(readers, entry["reader"]) and entry["credit"] for entry in entries)


def test_built_sets_keep_each_label_with_its_row_and_out_of_the_columns(tmp_path, monkeypatch):
    with ZipFile(tmp_path / "a.whl", "w") as wheel:
        wheel.writestr(
            "a.dat", "@data\n" + "".join(f"{row}, {row % 3}, class{row % 3}\n" for row in range(30))
        )
    entry = {"package": "a", "reader": "commas", "path": "a.dat", "drop": ["x0"], "credit": "nobody"}
    sets = {family: entry | {"family": family} for family in ("numeric", "wide")}
    monkeypatch.setattr(build, "CATALOG", {"versions": {"a": "1"}, "tuning": sets})
    monkeypatch.setattr(build, "CACHE", tmp_path)
    monkeypatch.setattr(build, "_wheel", lambda package: ZipFile(tmp_path / "a.whl"))
    folder = build.built("tuning")
    found = scores.score(folder, lambda table: {"column": np.asarray(table, int).reshape(30)})
    assert found[["family", "ami", "ari"]].to_numpy().tolist() == [["numeric", 1, 1], ["wide", 1, 1]]


def test_the_overall_mean_counts_sets_and_not_families():
    found = pd.DataFrame(
        {"family": ["numeric", "numeric", "wide"], "method": "a", "ami": [0, 0.3, 0.9], "ari": 0}
    )
    assert scores.means(found).loc["a", "ami"].to_dict() == pytest.approx(
        {"numeric": 0.15, "wide": 0.9, "all": 0.4}
    )


def test_peers_get_z_scores_with_the_median_for_a_gap_and_one_hot_columns():
    X = peers.points(pd.DataFrame({"size": [1, None, 3], "colour": ["red", "blue", None]}))
    np.testing.assert_allclose(X, [[-(1.5**0.5), 0, 1], [0, 1, 0], [1.5**0.5, 0, 0]])
