"""Kernels for an x86 processor that has no fused multiply-add."""

import platform

import pytest

from tests.interpreter import run_python

pytestmark = [
    pytest.mark.subprocess,
    pytest.mark.skipif(
        platform.machine().lower() not in ("x86_64", "amd64"), reason="needs an x86 processor"
    ),
]
GENERIC = {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}


@pytest.mark.parametrize(("name", "has_fma"), [("generic", False), ("sandybridge", False), ("haswell", True)])
def test_a_processors_name_tells_whether_it_fuses(name, has_fma):
    script = "from julei._simd.host import HAS_FMA; print(HAS_FMA)"
    assert run_python(script, NUMBA_CPU_NAME=name, NUMBA_CPU_FEATURES="") == str(has_fma)


def test_multiply_adds_call_no_library():
    script = r"""
        import re
        import numpy as np
        from numba.core.caching import NullCache
        from tests.simd.test_vectors import _calculate, _product_errors
        x = np.ones(4, np.float32)
        calls = {
            _calculate: (x, x, np.zeros(4, np.int32), np.empty((7, 4), np.float32)),
            _product_errors: np.ones((4, 4)),
        }
        for function, arguments in calls.items():
            function._cache = NullCache()
            function(*arguments)
            [code] = function.inspect_asm().values()
            print("mulp" in code, re.findall(r"\b_?fmaf?\b", code))
    """
    assert run_python(script, **GENERIC).splitlines() == ["True []"] * 2


def test_results_stay_exact():
    script = """
        import sys
        import pytest
        sys.exit(pytest.main([
            "-q", "-p", "no:cacheprovider",
            "tests/simd/test_vectors.py", "tests/mixture/test_vectors.py", "tests/kmeans/test_exact.py",
        ]))
    """
    assert " passed" in run_python(script, **GENERIC)
