"""`julei cluster --scheduler`, against the same command on one machine."""

import os
import socket
import sys
from itertools import pairwise

import dask
import numpy as np
import pandas as pd
import psutil
import pytest

from julei import load
from julei.analysis.diagnostics import _trust
from julei.analysis.distributed import _cluster, _workers
from julei.tables.distributed import _chunks
from tests.cli.conftest import command, refusal, result  # noqa: F401

# ruff: noqa: F811

KMEANS = ("--method", "kmeans", "-k", 3)
CUTS = (0, 700, 700, 701, 1500)  # so that one part is empty, and one has a single row
EXACT = ("n_rows", "n_clusters", "sizes", "n_noise", "n_left_out")


@pytest.fixture
def spread(client):
    """The start of a command that runs on the workers."""
    return "cluster", "--scheduler", client.scheduler.address


@pytest.fixture
def sampled(monkeypatch):
    monkeypatch.setattr(_cluster, "SAMPLE_ROWS", 300)


@pytest.fixture
def unexamined(monkeypatch):
    """Spare a test of reading and writing the refits that measure stability."""
    monkeypatch.setattr(_trust, "examine", lambda *arguments: _trust.Examined(None, None, []))


@pytest.fixture
def rows():
    random, n = np.random.default_rng(0), CUTS[-1]
    kinds = random.choice(3, n, p=[0.5, 0.3, 0.2])
    frame = pd.DataFrame({"n": np.arange(n), "kind": np.array(["a", "b", "c"])[kinds]})
    frame["x"], frame["y"] = (random.normal(size=(n, 2)) + 14 * np.eye(3, 2)[kinds]).round(4).T
    frame["colour"] = np.where(kinds == 1, "red", "green")
    frame.loc[1234, "colour"], frame.loc[[3, 900], "kind"], frame.loc[[40, 800], "colour"] = (
        "blue",
        None,
        None,
    )
    return frame


@pytest.fixture
def parts(tmp_path):
    """Return a function that writes rows to a folder of parts, and to the one file all.parquet beside it."""

    def write(frame, suffix="parquet"):
        (folder := tmp_path / "parts").mkdir()
        for name in ("_SUCCESS", ".part.crc"):
            (folder / name).write_text("no table")
        for number, (start, stop) in enumerate(pairwise(CUTS), 8):
            getattr(frame[start:stop], f"to_{suffix}")(folder / f"part.{number}.{suffix}", index=False)
        frame.to_parquet(tmp_path / "all.parquet", index=False)
        return folder

    return write


def assert_same_totals(found, expected):
    assert {key: found[key] for key in EXACT} == {key: expected[key] for key in EXACT}
    assert [use["role"] for use in found["columns"].values()] == [
        use["role"] for use in expected["columns"].values()
    ]
    assert found["external"] == pytest.approx(expected["external"], abs=1e-12)
    assert found["profile"].keys() == expected["profile"].keys()
    for name, profile in expected["profile"].items():
        for key, value in profile.items():
            if key == "counts":
                assert found["profile"][name][key] == value, name
            elif "median" not in key:
                assert found["profile"][name][key] == pytest.approx(value, abs=1e-9), (name, key)
        if "medians" in profile:  # the sample's, which may lack a small cluster
            medians = found["profile"][name]["medians"]
            assert len(medians) == len(profile["medians"])
            assert medians[0] == pytest.approx(profile["medians"][0], abs=profile["overall_std"] / 2), name


@pytest.mark.usefixtures("unexamined", "sampled")
def test_the_workers_estimate_missing_numbers(result, spread, parts, rows):
    rows["z"] = rows["x"] + 2 * rows["y"]
    rows.loc[::5, "x"] = np.nan
    assert (
        result(*spread, parts(rows), *KMEANS, "--truth", "kind", "--columns", "x,z")["external"][
            "adjusted_rand"
        ]
        > 0.99
    )


def test_a_table_within_the_sample_gives_all_that_one_machine_does(result, spread, parts, rows, tmp_path):
    options = (*KMEANS, "--truth", "kind", "--out")
    folder = parts(rows)
    expected = result("cluster", tmp_path / "all.parquet", *options, tmp_path / "one.parquet")
    assert result(*spread, folder, *options, tmp_path / "out") == expected
    assert pd.read_parquet(tmp_path / "out").equals(pd.read_parquet(tmp_path / "one.parquet"))


@pytest.mark.parametrize(
    "options",
    [
        KMEANS,
        ("--method", "gmm", "-k", 3, "--ignore", "colour"),
        ("--method", "latent", "-k", 3),
        ("--method", "dbscan", "--eps", 0.25, "--min-samples", 3, "--scale", "none", "--columns", "x,y"),
        ("--method", "dbscan", "--eps", 60, "--metric", "haversine", "--columns", "x,y"),
    ],
    ids=["kmeans", "gmm", "latent", "dbscan", "haversine"],
)
@pytest.mark.usefixtures("unexamined")
def test_past_the_sample_the_totals_are_those_of_one_machine(
    result, spread, parts, rows, sampled, tmp_path, options
):
    if "haversine" in options:
        rows.loc[[5, 700, 1400], "x"] = np.nan
    folder, whole, options = parts(rows), tmp_path / "all.parquet", (*options, "--truth", "kind")
    totals = result("cluster", whole, *options, "--out", tmp_path / "one.parquet")
    found = result(*spread, folder, *options, "--out", tmp_path / "out", "--save", tmp_path / "model")
    assert_same_totals(found, totals)
    written, expected = pd.read_parquet(tmp_path / "out"), pd.read_parquet(tmp_path / "one.parquet")
    pd.testing.assert_frame_equal(written, expected, atol=1e-6)

    assert 300 <= found["estimated"]["sample_size"] < 310
    assert {"columns", "medians", "silhouette", "diameters"} <= set(found["estimated"]["keys"])
    for cluster, row in enumerate(found["statistics"]["medoid_rows"]):
        assert row is None or written["cluster"][row - 1] == cluster
    result("predict", tmp_path / "model", whole, "--out", tmp_path / "again.parquet")
    assert pd.read_parquet(tmp_path / "again.parquet")["cluster"].equals(written["cluster"])


def test_the_summary_and_the_page_say_what_is_sampled(command, spread, parts, rows, sampled, tmp_path):
    options = ("--method", "dbscan", "--eps", 0.2, "--min-samples", 2, "--scale", "none", "--columns", "x,y")
    status, text, messages = command(*spread, parts(rows), *options, "--report", tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert status == 0
    assert text.startswith("1,500 rows in ")
    assert all("from a sample of 30" in " ".join(shown.lower().split()) for shown in (text, page))
    assert "--scheduler tcp://127.0.0.1" in page
    assert any("The sample has no row of" in message for message in messages)


def test_what_is_left_open_is_chosen_on_the_sample(result, spread, parts, rows, sampled):
    folder = parts(rows)
    found = result(*spread, folder, "--truth", "kind")
    assert (found["n_clusters"], found["external"]["adjusted_rand"]) == (3, 1)
    assert "stability" in found["estimated"]["keys"]
    found = result(*spread, folder, "--method", "dbscan", "--columns", "x,y")
    assert any(warning.startswith("--eps was chosen on a sample") for warning in found["warnings"])


@pytest.mark.parametrize(
    ("options", "model"),
    [
        (("--columns", "x,y"), "NearestPrototype"),
        (("--columns", "x,y", "--metric", "haversine", "-k", "2-4"), "NearestPrototype"),
        (("--columns", "x,y,colour", "--metric", "gower", "-k", 3), "NearestPrototype"),
        (("--columns", "x,colour,copy", "-k", 3), "LatentClass"),
    ],
)
def test_the_automatic_answer_labels_all_rows(result, spread, parts, rows, sampled, tmp_path, options, model):
    folder, saved = parts(rows.assign(copy=rows["kind"])), tmp_path / "model"
    found = result(*spread, folder, *options, "--truth", "kind", "--out", tmp_path / "out", "--save", saved)
    written = pd.read_parquet(tmp_path / "out")["cluster"]
    assert written.value_counts().tolist() == found["sizes"]
    assert (sum(found["sizes"]), found["external"]["adjusted_rand"] > 0.98) == (len(rows), True)
    assert found["structure"] in ("separate", "overlapping")
    assert (type(load(saved)._assigner.model).__name__, load(saved)._figures.map) == (model, None)
    result("predict", saved, tmp_path / "all.parquet", "--out", tmp_path / "again.parquet")
    assert pd.read_parquet(tmp_path / "again.parquet")["cluster"].equals(written)


@pytest.mark.usefixtures("unexamined")
def test_a_category_of_one_row_is_in_the_model(result, spread, parts, rows, sampled, tmp_path):
    found = result(*spread, parts(rows), *KMEANS, "--ignore", "kind", "--save", tmp_path / "model")
    assert found["columns"]["n"] == {"role": "excluded", "reason": "an id: serial numbers"}
    assert {"colour=blue", "colour="} <= set(load(tmp_path / "model")._assigner.encoding.feature_names)


@pytest.mark.usefixtures("unexamined")
def test_parts_in_any_dialect_order_and_type(result, spread, rows, sampled, tmp_path):
    (folder := tmp_path / "parts").mkdir()
    rows["colour"] = rows["colour"].replace("green", "grün")
    rows[:400].to_csv(folder / "1.csv", index=False, sep=";", decimal=",", encoding="utf-8-sig")
    rows[400:800].iloc[:, ::-1].to_csv(folder / "2.tsv", index=False, sep="\t", encoding="utf-16")
    rows[800:1200].to_csv(folder / "3.csv.gz", index=False, lineterminator="\r\n")
    rows[1200:].to_parquet(folder / "4.parquet", index=False)
    (folder / "5.csv").touch()
    rows.to_parquet(tmp_path / "all.parquet", index=False)
    options = (*KMEANS, "--truth", "kind")
    found = result(*spread, folder / "*", *options, "--out", tmp_path / "out")
    assert_same_totals(found, result("cluster", tmp_path / "all.parquet", *options))
    written = pd.read_parquet(tmp_path / "out")
    assert list(written) == [*rows, "cluster"]
    assert written["n"].astype(int).equals(rows["n"])


@pytest.mark.usefixtures("unexamined")
def test_parts_in_an_old_encoding(result, refusal, spread, rows, tmp_path):
    towns = {"a": "Région de Besançon", "b": "Москва и область", "c": "Санкт-Петербург"}
    rows = rows.assign(kind=rows["kind"].map(towns))[:200].dropna()
    is_french = rows["kind"] == towns["a"]
    rows[is_french].to_csv(tmp_path / "a.csv", index=False, encoding="cp1252")
    rows[~is_french].to_csv(tmp_path / "b.csv", index=False, encoding="cp1251")
    assert "give its --encoding" in refusal(*spread, tmp_path)
    found = result(*spread, tmp_path / "b*", "--method", "kmeans", "-k", 2, "--encoding", "cp1251")
    assert found["profile"]["kind"]["modes"] == [towns["b"], towns["c"]]


@pytest.mark.usefixtures("unexamined")
def test_types_are_widened_and_folders_give_columns(result, spread, rows, sampled, tmp_path):
    rows["kind"] = rows["kind"].fillna("a").map("abc".index)
    for year, part in [(2023, rows[:700]), (2024, rows[700:].astype({"kind": float, "x": "float32"}))]:
        (folder := tmp_path / "parts" / f"year={year}").mkdir(parents=True)
        part.to_parquet(folder / "0.parquet", index=False)
    found = result(*spread, folder.parent, *KMEANS, "--truth", "kind", "--out", tmp_path / "out")
    assert found["external"]["adjusted_rand"] > 0.99  # 1 and 1.0 are one class
    written = pd.read_parquet(tmp_path / "out")
    assert (written["kind"].dtype, written["x"].dtype) == (float, float)
    assert written["year"].tolist() == ["2023"] * 700 + ["2024"] * 800


@pytest.mark.parametrize("suffix", ["parquet", "csv"])
@pytest.mark.usefixtures("unexamined")
def test_one_file_is_cut_into_chunks(result, spread, rows, sampled, monkeypatch, tmp_path, suffix):
    monkeypatch.setattr(_chunks, "CHUNK_BYTES", 24_000 if suffix == "csv" else 12_000)
    rows["note"] = [f'{n},\n"a"\n' for n in range(len(rows))]
    getattr(rows, f"to_{suffix}")(file := tmp_path / f"all.{suffix}", index=False)
    if suffix == "csv":
        file.write_text(f"A title\n{file.read_text()}Source: a survey\n")
    options = (*KMEANS, "--truth", "kind", "--out")
    found = result(*spread, file, *options, tmp_path / "out")
    assert_same_totals(found, result("cluster", file, *options, tmp_path / "one.parquet"))
    assert len(list((tmp_path / "out").iterdir())) == 3
    assert pd.read_parquet(tmp_path / "out").equals(pd.read_parquet(tmp_path / "one.parquet"))


@pytest.mark.parametrize("size", [300, 2000])
@pytest.mark.usefixtures("unexamined")
def test_lines_that_are_no_rows_keep_their_places(result, spread, rows, monkeypatch, tmp_path, size):
    monkeypatch.setattr(_chunks, "CHUNK_BYTES", 28_000)
    monkeypatch.setattr(_cluster, "SAMPLE_ROWS", size)
    lines = rows.to_csv(index=False).splitlines()
    for place, line in [(1400, ""), (1300, "1500,a,,,"), (1200, lines[0]), (90, ",,,,"), (4, "")]:
        lines.insert(place, line)
    (file := tmp_path / "all.csv").write_text("\n".join([*lines, ",Mean,4,3,"]))
    options = (*KMEANS, "--columns", "x,y", "--out")
    found = result(*spread, file, *options, tmp_path / "out")
    expected = result("cluster", file, *options, tmp_path / "one.parquet")
    written = pd.read_parquet(tmp_path / "out")
    assert (len(written), written["cluster"].isna().sum(), found["n_left_out"]) == (1506, 6, 1)
    assert written.equals(pd.read_parquet(tmp_path / "one.parquet"))
    assert written["cluster"][np.subtract(found["statistics"]["medoid_rows"], 1)].tolist() == [0, 1, 2]
    assert size == 300 or found["statistics"]["medoid_rows"] == expected["statistics"]["medoid_rows"]


def test_a_mistake_names_its_file_and_place(refusal, spread, rows, sampled, monkeypatch, tmp_path):
    monkeypatch.setattr(_chunks, "CHUNK_BYTES", 20_000)
    lines = rows.to_csv(index=False).splitlines(keepends=True)
    (file := tmp_path / "all.csv").write_text("".join([*lines[:1400], "1,2,3,4,5,6,7\n", *lines[1400:]]))
    assert "all.csv': Line 1401 has more cells" in refusal(*spread, file, *KMEANS)

    rows.loc[1399, "x"] = np.inf
    rows.to_csv(file, index=False)
    assert "'x' is infinite in data row 1,400" in refusal(*spread, file, *KMEANS, "--out", tmp_path / "out")
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        ("x,z\n1,2\n3,4\n", "b.csv' lacks 'y' and has 'z'"),
        ("1,2\n3,4\n", "b.csv' has none"),
        ('x,y\n1,"2\n', "b.csv': Line 2 has a quote that is never closed"),
    ],
)
def test_parts_that_are_no_one_table(refusal, spread, tmp_path, second, cause):
    (tmp_path / "a.csv").write_text("x,y\n1,2\n3,4\n")
    (tmp_path / "b.csv").write_text(second)
    assert cause in refusal(*spread, tmp_path)


@pytest.mark.usefixtures("unexamined")
def test_only_an_earlier_output_is_replaced(result, refusal, spread, parts, rows, tmp_path):
    folder, out = parts(rows), tmp_path / "out"
    out.mkdir()
    (out / "clustered-00007.parquet").touch()
    result(*spread, folder, *KMEANS, "--out", out)
    assert sorted(part.name for part in out.iterdir()) == [f"clustered-0000{n}.parquet" for n in range(3)]

    (out / "notes.txt").touch()
    for option, path, cause in [
        ("--out", out, "it holds 'notes.txt'"),
        ("--out", folder, "overwrite the input"),
        ("--out", tmp_path, "overwrite the input"),
        ("--out", folder / "out", "a part of the input"),
        ("--out", tmp_path / "out.csv", "folder of Parquet"),
        ("--out", tmp_path / "all.parquet", "it is a file"),
        ("--save", folder / "part.8.parquet", "overwrite the input"),
    ]:
        assert cause in refusal(*spread, folder, option, path)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--method", "hdbscan"), "--method hdbscan doesn't run with --scheduler"),
        (("--method", "dbscan", "--metric", "gower"), "not gower"),
        (("--exact",), "--exact"),
        (("--sheet", "1"), "--sheet"),
    ],
)
def test_what_needs_one_machine_is_refused_by_name(refusal, options, cause):
    assert cause in refusal("cluster", "examples/penguins.csv", "--scheduler", "local", *options)


def test_parts_need_a_scheduler(refusal, parts, rows):
    folder = parts(rows)
    for path in (folder, folder / "*.parquet"):
        assert "add --scheduler local" in refusal("cluster", path)
    assert "matches no file" in refusal("cluster", folder / "*.csv", "--scheduler", "local")


def test_a_scheduler_needs_dask(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "julei[dask]" in refusal("cluster", "examples/penguins.csv", "--scheduler", "local")


def test_a_scheduler_must_answer(refusal, monkeypatch):
    monkeypatch.setattr(_workers, "ANSWER_SECONDS", 0.2)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # and never listens
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        assert "No Dask scheduler answers" in refusal(
            "cluster", "examples/penguins.csv", "--scheduler", address
        )


@pytest.mark.subprocess
def test_local_workers_listen_on_loopback_and_end():
    own = psutil.Process()
    usual = dask.config.set({"distributed.worker.multiprocessing-method": "spawn"})
    with usual, _workers.connect("local") as workers:
        processes = [psutil.Process(pid) for pid in workers.client.run(os.getpid).values()]
        sockets = [each for process in [own, *processes] for each in process.net_connections()]
        assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert not any(process.is_running() for process in processes)
