"""When the machine fails or the user stops the work: one sentence or the usual exception, and no copy of the data."""

import io
import os
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

import duckdb
import pandas as pd
import pytest

import julei
from julei.cli import main
from julei.tables.distributed._chunks import TableChunk

ROWS = "密度,y\n" + "".join(f"{row % 9}.5,{row % 7}.25\n" for row in range(2000))
FIT = ["-k", "2", "--method", "kmeans"]

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses /dev/full, signals and limits")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """A folder that is the temporary one too, and in which only the inputs may be left."""
    (tmp_path / "t.csv").write_text(ROWS, encoding="utf-8")
    pd.read_csv(tmp_path / "t.csv").to_parquet(tmp_path / "t.parquet")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    yield tmp_path
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["t.csv", "t.parquet"]


def run(*arguments, setup="", **streams):
    """Return the status and the messages of the command, in a process that first runs `setup`."""
    script = f"import os, resource, signal\n{setup}\nfrom julei.cli import main\nraise SystemExit(main())"
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE} | streams
    done = subprocess.run([sys.executable, "-c", script, *arguments], text=True, **streams)
    return done.returncode, [line for line in (done.stderr or "").splitlines() if "compiling" not in line]


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
def test_no_memory_in_duckdb_is_not_damage(folder, refusal, monkeypatch, name):
    connect = duckdb.connect
    monkeypatch.setattr(duckdb, "connect", lambda config: connect(config=config | {"memory_limit": "10kB"}))
    assert refusal("cluster", name).startswith("julei: error: Too little memory")
    with pytest.raises(MemoryError):
        julei.read_table(name)
    with pytest.raises(MemoryError), TableChunk(name, folder / name, None, None, {}).open([]):
        pass


@pytest.mark.parametrize("name", ["t.csv", "t.parquet"])
@pytest.mark.parametrize(
    "error", [RuntimeError("Query interrupted"), duckdb.InterruptException("Interrupted!")]
)
def test_ctrl_c_in_duckdb_is_ctrl_c(folder, command, monkeypatch, name, error):
    def interrupted(*_, **__):
        raise error

    monkeypatch.setattr(duckdb, "connect", interrupted)
    assert command("cluster", name) == (130, "", ["julei: error: Stopped by Ctrl-C."])
    with pytest.raises(KeyboardInterrupt):
        julei.analyze(name)


@on_linux
@pytest.mark.subprocess
@pytest.mark.parametrize(("name", "option"), [("SIGTERM", "--out"), ("SIGHUP", "--save")])
def test_a_signal_amid_writing_leaves_no_draft(folder, name, option):
    setup = f"signal.signal(signal.{name}, signal.SIG_DFL); os.fsync = lambda _: signal.raise_signal(signal.{name})"
    found = run("cluster", "t.csv", *FIT, option, "result", setup=setup)
    assert found == (128 + signal.Signals[name], [f"julei: error: Stopped by {name}."])


@on_linux
@pytest.mark.subprocess
def test_a_program_that_is_killed_while_it_reads_leaves_no_copy(folder):
    setup = (
        "import julei, julei.tables.read._csv as csv; load = csv._load_cells\n"
        "csv._load_cells = lambda *arguments: (load(*arguments), signal.raise_signal(signal.SIGTERM))\n"
        "julei.read_table('t.csv')"
    )
    assert run(setup=setup) == (-signal.SIGTERM, [])


def test_the_command_puts_the_signals_back(command):
    before = signal.getsignal(signal.SIGTERM)
    assert command("--help")[0] == 0
    assert signal.getsignal(signal.SIGTERM) is before


@on_linux
@pytest.mark.subprocess
@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["t.csv"], "Can't make a working copy of the table (File too large)"),
        (["t.parquet", "--out", "o.csv"], "Can't write 'o.csv': File too large."),
        (["t.parquet", "--save", "m.julei"], "Can't write 'm.julei': File too large."),
    ],
)
def test_a_full_disk(folder, arguments, cause):
    setup = "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))"
    status, (message,) = run("cluster", *arguments, *FIT, setup=setup)
    assert status == 2
    assert message.startswith(f"julei: error: {cause}")


@on_linux
@pytest.mark.subprocess
def test_standard_output_that_takes_nothing(folder):
    refused = "julei: error: Can't write to standard output: "
    reader, writer = os.pipe()
    os.close(reader)
    with Path("/dev/full").open("w") as full, os.fdopen(writer, "w") as broken:
        assert run("cluster", "t.csv", *FIT, stdout=full) == (2, [f"{refused}No space left on device."])
        assert run("cluster", "t.csv", *FIT, "--json", stdout=broken) == (2, [f"{refused}Broken pipe."])
        assert run("--help", stdout=full) == (2, ["julei: error: No space left on device."])
        assert run("cluster", "absent.csv", stderr=full) == (2, [])


def test_closed_streams(folder, command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stderr", None)
        assert command("cluster", "absent.csv") == (2, "", [])
    monkeypatch.setattr(sys, "stdout", None)
    status, _, messages = command("cluster", "t.csv", *FIT)
    assert (status, messages) == (2, ["julei: error: Can't write to standard output: it is closed."])


@pytest.mark.parametrize(("is_terminal", "shown"), [(False, "密度".encode()), (True, rb"\u5bc6\u5ea6")])
def test_a_pipe_gets_utf_8_and_a_terminal_what_it_can_show(folder, monkeypatch, is_terminal, shown):
    class Device(io.BytesIO):
        def isatty(self):
            return is_terminal

    for name in ("stdout", "stderr"):
        monkeypatch.setattr(sys, name, io.TextIOWrapper(Device(), encoding="cp1252"))
    assert (main(["cluster", "t.csv", *FIT]), main(["cluster", "密度.csv"])) == (0, 2)
    assert shown in sys.stdout.buffer.getvalue()
    assert shown in sys.stderr.buffer.getvalue()
