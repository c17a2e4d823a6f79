"""The engine's parts that only mixtures use."""

import numpy as np

from julei._compile.jit import kernel
from julei._simd.exponential import MIN_EXPONENT, exp, log
from julei._simd.host import LANES
from julei._simd.lists import append_lanes
from julei._simd.memory import load_lanes, store


@kernel
def _calculate(x, exponentials, logarithms, listed):
    count = 0
    for first in range(0, len(x), LANES):
        values = load_lanes(x, first, LANES)
        store(exponentials, first, exp(values))
        store(logarithms, first, log(values))
        count = append_lanes(listed, count, first, values > 0.0)
    return count


def calculate(x):
    (exponentials, logarithms), listed = np.empty((2, len(x))), np.empty(len(x) + LANES, np.uint32)
    count = _calculate(x, exponentials, logarithms, listed)
    return exponentials, logarithms, listed[:count]


def test_the_exponential_is_right_to_its_last_places():
    x = np.concatenate([np.linspace(MIN_EXPONENT, 709, 100_001), np.linspace(-1, 1, 100_001)])
    np.testing.assert_array_max_ulp(calculate(x)[0], np.exp(x), 3)
    assert calculate(np.array([0, -691, -1e300, -np.inf, np.nan]))[0].tolist() == [1, 0, 0, 0, 0]


def test_the_logarithm_is_right_to_its_last_places():
    x = np.concatenate([np.geomspace(1e-307, 1e308, 100_001), np.linspace(0.5, 2, 100_001), [1]])
    np.testing.assert_array_max_ulp(calculate(x)[1], np.log(x), 3)


def test_set_lanes_are_listed_in_order():
    x = np.unpackbits(np.arange(256, dtype=np.uint8))[:-3].astype(float)
    np.testing.assert_array_equal(calculate(x)[2], np.flatnonzero(x))
