"""The kernel cache, on a copy of the package with one small kernel added."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import julei
from tests.interpreter import run_python

pytestmark = pytest.mark.subprocess

CALLEE = "from julei._engine.jit import inline\n@inline\ndef factor():\n    return {}\n"
CALLER = """from julei._engine.jit import kernel
from julei.callee import factor
@kernel
def scale(x):
    return x * factor()
"""


@pytest.fixture
def copy(tmp_path):
    package = shutil.copytree(
        Path(julei.__file__).parent, tmp_path / "julei", ignore=shutil.ignore_patterns("*.pyc")
    )
    (package / "callee.py").write_text(CALLEE.format(2))
    (package / "caller.py").write_text(CALLER)
    return tmp_path


def scale(folder, x=5, cache="cache", **environment):
    """Return the kernel's result and whether it was loaded from the cache."""
    script = f"from julei.caller import scale; print(scale({x}), bool(scale.stats.cache_hits))"
    return run_python(
        script, cwd=folder, JULEI_CACHE_DIR=folder / cache, PYTHONDONTWRITEBYTECODE=1, **environment
    )


def test_stale_damaged_and_foreign_code_is_compiled_again(copy):
    assert [scale(copy), scale(copy)] == ["10 False", "10 True"]
    (copy / "julei/callee.py").write_text(CALLEE.format(3))
    assert scale(copy) == "15 False"
    (file,) = (copy / "cache").glob("*/*")
    file.write_bytes(file.read_bytes()[:-100])
    assert scale(copy) == "15 False"
    assert scale(copy, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="") == "15 False"
    assert scale(copy) == "15 True"


def test_a_folder_that_cannot_be_made_means_no_cache(copy):
    assert scale(copy, cache="julei/caller.py/cache") == "10 False"


def test_two_processes_fill_an_empty_cache_at_once(copy):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda x: scale(copy, x), [5, 0.25])) == ["10 False", "0.5 False"]
        assert list(pool.map(lambda x: scale(copy, x), [5, 0.25])) == ["10 True", "0.5 True"]
