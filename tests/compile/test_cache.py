"""The kernel cache, under `KMeans` and under one small kernel added to a copy of the package."""

import ast
import os
import shutil
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec
from pathlib import Path

import pytest

import julei
from julei._compile.cache import _read
from tests.interpreter import run_python

pytestmark = pytest.mark.subprocess

CALLEE = "from julei._compile.jit import inline\n@inline\ndef factor():\n    return {}\n"
CALLER = """from julei._compile.jit import kernel
from julei.callee import factor
@kernel
def scale(x):
    return x * factor()
"""
FIT = """
    from julei import KMeans
    from julei._compile.notice import on_first_compile

    def compiling():
        print("compiled", end=" ")
        before_compiling()

    with on_first_compile(compiling):
        model = KMeans(2, init=[[0, 0], [1, 0]]).fit([[0, 0], [0, 2], [9, 0], [9, 2]])
    print(model.labels_, model.inertia_)
"""
FITTED = "[0 0 1 1] 4.0"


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


@pytest.mark.parametrize(
    "statement",
    ["from julei.family.inner import factor", "from julei.family.inner._middle import (\n    factor,\n)"],
)
def test_editing_a_callee_in_a_subpackage_recompiles_its_caller(copy, statement):
    inner = copy / "julei/family/inner"
    inner.mkdir(parents=True)
    (inner.parent / "__init__.py").touch()
    (inner / "__init__.py").write_text("from julei.family.inner._middle import factor")
    (inner / "_middle.py").write_text("from julei.family.inner import _callee\nfactor = _callee.factor")
    (inner / "_callee.py").write_text(CALLEE.format(2))
    (inner / "_caller.py").write_text(CALLER.replace("from julei.callee import factor", statement))
    (copy / "julei/caller.py").write_text("from julei.family.inner._caller import scale")
    assert scale(copy) == "10 False"
    (copy / "julei/callee.py").write_text(CALLEE.format(7))  # which the kernel doesn't import
    assert scale(copy) == "10 True"
    (inner / "_callee.py").write_text(CALLEE.format(3))
    assert scale(copy) == "15 False"


def test_the_cache_follows_every_import_of_the_package():
    """It reads only `from julei... import`, so any other spelling could leave a kernel stale."""
    package = Path(julei.__file__).parent
    for file in package.rglob("*.py"):
        if "julei._compile.jit import" not in (text := file.read_text()):
            continue
        for node in ast.walk(ast.parse(text)):
            if isinstance(node, ast.Import):
                assert not any(alias.name.startswith("julei") for alias in node.names), file
            elif isinstance(node, ast.ImportFrom):
                assert node.level == 0, file
                if node.module.startswith("julei"):
                    assert find_spec(node.module).origin in _read(str(file))[1], file


def test_a_cached_kernel_runs_without_numbas_runtime(copy):
    script = """
from numba.core.runtime import rtsys
from julei.caller import scale
print(scale(5), rtsys._init)
"""
    runs = [run_python(script, cwd=copy, JULEI_CACHE_DIR=copy / "cache") for _ in range(2)]
    assert runs == ["10 True", "10 False"]


def test_a_folder_that_cannot_be_made_means_no_cache(copy):
    assert scale(copy, cache="julei/caller.py/cache") == "10 False"


def test_two_processes_add_different_types_of_a_kernel_at_once(copy):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda x: scale(copy, x), [5, 0.25])) == ["10 False", "0.5 False"]
        assert list(pool.map(lambda x: scale(copy, x), [5, 0.25])) == ["10 True", "0.5 True"]


def test_two_processes_fit_at_once_on_an_empty_cache(tmp_path):
    meet = """
    import os, time

    def before_compiling():
        os.mkdir(f"arrived/{os.getpid()}")
        deadline = time.monotonic() + 120
        while len(os.listdir("arrived")) < 2:
            assert time.monotonic() < deadline, "The other process never came to compile."
            time.sleep(0.01)
    """

    def fit(_):
        return run_python(meet + FIT, cwd=tmp_path, JULEI_CACHE_DIR=tmp_path / "cache")

    (tmp_path / "arrived").mkdir()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(fit, range(2))) == [f"compiled {FITTED}"] * 2
    assert fit(2) == FITTED
    assert all(file.name.startswith("julei.") for file in tmp_path.glob("cache/*/*"))  # no draft is left


@pytest.mark.skipif(sys.platform != "linux", reason="gives up capabilities as Linux does")
def test_a_read_only_install_fits_for_a_user_with_a_read_only_home(copy):
    obey_permissions = """
    import ctypes, os

    # Root writes anywhere until it has no capabilities. The header is the interface's version and "this process".
    assert ctypes.CDLL(None).capset((ctypes.c_uint32 * 2)(0x20080522, 0), (ctypes.c_uint32 * 6)()) == 0
    import julei
    assert julei.__path__ == [os.path.abspath("julei")]

    def before_compiling():
        pass
    """
    before = set(copy.rglob("*"))
    unset = dict.fromkeys(["JULEI_CACHE_DIR", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"], "")
    for path in {copy} | before:
        path.chmod(0o555)
    try:
        assert run_python(obey_permissions + FIT, cwd=copy, HOME=copy, **unset) == f"compiled {FITTED}"
    finally:
        for path in {copy} | before:
            path.chmod(0o755)
    assert set(copy.rglob("*")) == before


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_compiles_for_its_parent_and_has_threads_of_its_own(copy):
    script = """
        import os, signal, threading
        from julei._backends.threads import Threads
        from julei.caller import scale

        def on_two_threads(x):
            both = threading.Barrier(2, timeout=60)
            return Threads(2).map(lambda x: (both.wait(), scale(x))[1], [x, x])

        print(on_two_threads(5), flush=True)
        if os.fork() == 0:
            signal.alarm(120)  # ends a child that hangs
            print(on_two_threads(0.25), flush=True)
            os._exit(0)
        print(os.wait()[1], on_two_threads(0.25), len(scale.stats.cache_hits))
    """
    printed = run_python(script, cwd=copy, JULEI_CACHE_DIR=copy / "cache")
    assert printed.splitlines() == ["[10, 10]", "[0.5, 0.5]", "0 [0.5, 0.5] 1"]
