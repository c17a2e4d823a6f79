"""Square roots by multiply-adds, against the processor's own."""

import numpy as np

from julei._compile.jit import kernel
from julei._simd.memory import load_lanes, store
from julei._simd.packed import WIDTH
from julei.summary._roots import multiplied_roots


@kernel
def _take_roots(x):
    for first in range(0, len(x), WIDTH):
        store(x, first, multiplied_roots(load_lanes(x, first, WIDTH)))


def roots(x):
    _take_roots(found := np.array(x, float))
    return found


def test_roots_are_within_the_last_place_and_nearly_always_equal():
    x = np.concatenate([np.geomspace(np.finfo(float).tiny, 1.7e308, 100_001), np.linspace(1, 4, 100_001)])
    np.testing.assert_array_max_ulp(roots(x), np.sqrt(x), 1)
    assert (roots(x) == np.sqrt(x)).mean() > 0.99


def test_whole_roots_are_exact():
    whole = np.concatenate([np.arange(10_000), np.arange(0, 2**26, 997)])
    assert (roots(whole**2) == whole).all()
