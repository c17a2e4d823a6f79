"""`julei warmup`."""

import pytest

from julei._compile.cache import cache_folder
from tests.interpreter import run_python

# A process asks the cache once for each kernel, so one that isn't asked for again was compiled by the warm-up.
SCRIPT = """
    import io
    from contextlib import redirect_stderr, redirect_stdout
    from julei._compile.cache import KernelCache
    from julei.cli import main
    from julei.hierarchy import linkage
    from sklearn.datasets import make_blobs

    asked, load = [], KernelCache.load_overload
    KernelCache.load_overload = lambda self, *rest: asked.append(self._name) or load(self, *rest)
    with redirect_stderr(bar := io.StringIO()):
        assert main(["warmup"]) == 0
    assert "Compiling" in bar.getvalue() and len(asked) > 50
    asked.clear()
    for line in (
        "cluster FILE --report report.html",
        "cluster FILE --truth species --ignore island,sex,year",
        "cluster FILE --method hdbscan --metric gower --save model",
        "predict model FILE --out out.csv",
        "evaluate FILE --labels species",
        "lvq FILE --target species",
    ):
        with redirect_stdout(io.StringIO()):
            assert main([{file!r} if word == "FILE" else word for word in line.split()]) == 0
    linkage(make_blobs(5000, 16, random_state=0)[0], "average")
    print(asked)
"""


@pytest.mark.subprocess
def test_the_commands_then_compile_nothing(tmp_path, request):
    script = SCRIPT.format(file=str(request.config.rootpath / "examples/penguins.csv"))
    lines = run_python(script, cwd=tmp_path).splitlines()
    assert lines == [f"The compiled code is in {cache_folder()}", "[]"]


def test_a_cache_that_cannot_be_written_is_refused_at_once(refusal, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("JULEI_CACHE_DIR", str(tmp_path / "file"))
    assert "set JULEI_CACHE_DIR to a writable folder" in refusal("warmup")
