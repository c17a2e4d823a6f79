"""Parquet comes out as it went in."""

import datetime
import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from pyarrow import parquet

from julei._messages import InputError
from julei.tables.distributed import _chunks
from julei.tables.distributed._scan import scan_files
from julei.tables.read._source import open_table

N = 90
FRAME = pd.DataFrame(
    {
        "t": np.arange(N) / 4,
        "T": pd.array(np.arange(N), "Int16"),
        "file_row_number": np.arange(N) % 7,
        " wait  time": pd.to_timedelta(np.arange(N), unit="s"),
        "when": pd.date_range("2020-03-01", periods=N, tz="Asia/Shanghai", unit="ns") + pd.Timedelta(1),
        "size": pd.Categorical(["high", "low", None] * 30, ["low", "mid", "high"], ordered=True),
        "price": [decimal.Decimal("1.50")] * N,
    },
    index=pd.Index([f"row {row}" for row in range(N)], name="name"),
)


def copy(path, out):
    with open_table(path) as source:
        source.write(out, {"cluster": np.arange(len(source.table))})
    return source.table


def copy_in_chunks(path, out):
    scan = scan_files(path, None, None, (), lambda *arguments: list(map(*arguments)))
    out.mkdir()
    for chunk, start in zip(scan.chunks, scan.starts, strict=False):
        with chunk.open(()) as source:
            source.write(out / f"{start:05}.parquet", {"cluster": start + np.arange(len(source.table))})
    return scan


@pytest.mark.parametrize("frame", [FRAME, pd.DataFrame(np.eye(N, 2)).rename(columns=str)])
def test_from_pandas(tmp_path, frame):
    frame.to_parquet(tmp_path / "in.parquet")
    assert copy(tmp_path / "in.parquet", tmp_path / "out.parquet").columns[:2] == list(frame)[:2]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out.parquet"), frame.assign(cluster=range(N)))


def test_a_frame_whose_names_are_numbers_opens_again(tmp_path):
    pd.DataFrame(np.eye(3)).to_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    assert list(pd.read_parquet(tmp_path / "out.parquet")) == ["0", "1", "2", "cluster"]


def test_from_polars(tmp_path):
    frame = pl.DataFrame(
        {
            "a": pl.Series(["high", "low"], dtype=pl.Enum(["low", "mid", "high"])),
            "A": pl.Series([datetime.timedelta(days=1), None], dtype=pl.Duration("ms")),
            "at": pl.Series([datetime.datetime(2020, 1, 2)] * 2).dt.replace_time_zone("Europe/Paris"),
            "tags": [["x"], []],
            "none": [None, None],
        }
    )
    frame.write_parquet(tmp_path / "in.parquet")
    copy(tmp_path / "in.parquet", tmp_path / "out.parquet")
    found = pl.read_parquet(tmp_path / "out.parquet").drop("cluster")
    assert (found.schema, found.rows()) == (frame.schema, frame.rows())


def test_names_that_differ_by_case_come_from_text_too(save, tmp_path):
    copy(save("t,T\n1,2\n3,4\n"), tmp_path / "out.parquet")
    assert parquet.read_schema(tmp_path / "out.parquet").names == ["t", "T", "cluster"]


@pytest.mark.parametrize("group_size", [7, 25, N])
def test_a_file_in_chunks(tmp_path, monkeypatch, group_size):
    monkeypatch.setattr(_chunks, "CHUNK_BYTES", 4 * 8 * 25)
    FRAME.to_parquet(tmp_path / "in.parquet", row_group_size=group_size)
    assert copy_in_chunks(tmp_path / "in.parquet", tmp_path / "out").starts.tolist() == [0, 25, 50, 75, N]
    pd.testing.assert_frame_equal(pd.read_parquet(tmp_path / "out"), FRAME.assign(cluster=range(N)))


def test_parts_that_differ_come_out_alike(tmp_path):
    (folder := tmp_path / "in").mkdir()
    waits = pa.array([1, 2], pa.duration("s"))
    parquet.write_table(pa.table({"wait": pa.nulls(2), "x": [1, 2], "y": ["a", "b"]}), folder / "1.parquet")
    other = pa.table({"y": pa.array(["c", "d"], pa.large_string()), "x": [0.5, 1.5], "wait": waits})
    parquet.write_table(other, folder / "2.parquet")
    copy_in_chunks(folder, tmp_path / "out")
    first, second = (parquet.read_table(part) for part in sorted((tmp_path / "out").iterdir()))
    assert first.schema == second.schema
    assert (first["x"].to_pylist(), second["wait"].combine_chunks()) == ([1, 2], waits)


def test_a_file_that_changed_is_not_written_out(tmp_path):
    FRAME.to_parquet(tmp_path / "in.parquet")
    with open_table(tmp_path / "in.parquet") as source:
        FRAME.assign(t=0.0).to_parquet(tmp_path / "in.parquet")
        with pytest.raises(InputError, match="has changed"):
            source.write(tmp_path / "out.parquet", {})
