"""The compile policy. It leans on Numba's private parts, so these tests show where a new Numba has moved them."""

import pickle
import re
from typing import NamedTuple

import numpy as np
import pytest

from julei._compile.jit import by_type, inline, kernel
from julei._simd.euclidean import fill_squared_distances


class Scale(NamedTuple):
    factor: int


class Shift(NamedTuple):
    offset: int


def _scale(rule, x):
    return rule.factor * x


def _shift(rule, x):
    return rule.offset + x


@pytest.fixture(autouse=True)
def empty_cache(monkeypatch, tmp_path):
    monkeypatch.setenv("JULEI_CACHE_DIR", str(tmp_path))


def test_an_inlined_function_is_compiled_once_and_has_no_machine_code_of_its_own():
    @inline
    def put(out, place):
        out[place] = place + 1

    @kernel
    def fill(out):
        put(out, 0)
        put(out, 2)

    out = np.zeros(3)
    fill(out)
    assert out.tolist() == [1, 0, 3]
    (callee,), (caller,) = put.overloads.values(), fill.overloads.values()
    assert callee.library.get_pointer_to_function(callee.fndesc.mangled_name) == 0
    code = caller.library.get_llvm_str()
    assert callee.fndesc.mangled_name not in re.findall(r"call .*@\"?([\w.]+)", code)
    assert "optnone" in code


def test_a_version_is_chosen_by_the_first_arguments_type():
    apply = by_type({Scale: _scale, Shift: _shift})

    @kernel
    def twice(rule, x):
        return apply(rule, apply(rule, x))

    assert (twice(Scale(3), 2), twice(Shift(3), 2)) == (18, 8)


def test_a_kernel_is_pickled_by_name():
    pickled = pickle.dumps(fill_squared_distances)
    assert len(pickled) < 100
    assert pickle.loads(pickled) is fill_squared_distances
