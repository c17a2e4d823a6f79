"""Vectors and tiles against NumPy."""

from fractions import Fraction

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from julei._backends.arrays import aligned_empty, frozen
from julei._compile.jit import kernel
from julei._simd import vector
from julei._simd.euclidean import fill_paired_distances, fill_squared_distances
from julei._simd.host import HAS_FMA, LANES
from julei._simd.memory import gather, load, store
from julei._simd.tiles import new_tile, pack
from tests.reference.kmeans import squared_distances
from tests.samples import TILE_EDGES, tables


@kernel
def _calculate(a, b, indices, out):
    for first in range(0, len(a), LANES):
        x, y = load(a, first), load(b, first)
        store(out, (0, first), (x + y) * (2 - x) / 3.0)
        store(out, (1, first), vector.sqrt(vector.absolute(x)))
        store(out, (2, first), vector.maximum(x, y) - vector.minimum(x, 0.25))
        store(out, (3, first), vector.select(((x < y) & (x >= 0)) | (y > 1), x, -1))
        store(out, (4, first), vector.fma(x, y, 0.0 - x * y))
        store(out, (5, first), gather(a, load(indices, first)))


@pytest.mark.parametrize("n", TILE_EDGES)
def test_arithmetic_up_to_the_last_lane_and_no_further(n):
    random = np.random.default_rng(n)
    a, b = random.normal(size=(2, n)).astype(np.float32)
    indices, out = random.integers(n, size=n, dtype=np.int32), np.full((7, n), 7, np.float32)
    _calculate(a, b, indices, out)
    expected = [
        (a + b) * (2 - a) / 3,
        np.sqrt(abs(a)),
        np.maximum(a, b) - np.minimum(a, 0.25),
        np.where(((a < b) & (a >= 0)) | (b > 1), a, -1),
        a.astype(float) * b - a * b if HAS_FMA else np.zeros(n),
        a[indices],
        np.full(n, 7),
    ]
    np.testing.assert_array_equal(out, expected)


@kernel
def _product_errors(a, b, by_lanes, by_scalars):
    for first in range(0, len(a), LANES // 2):
        x, y = load(a, first), load(b, first)
        store(by_lanes, first, vector.cancelling_fma(x, y, 0.0 - x * y))
    for i in range(len(a)):
        by_scalars[i] = vector.cancelling_fma(a[i], b[i], -(a[i] * b[i]))


@pytest.mark.parametrize("scale", [1, 1e305])
def test_a_products_rounding_error_is_exact(scale):
    a, b = np.random.default_rng(0).normal(size=(2, 1000)) * [[scale], [scale**-0.5]]
    a[:3] = b[:3] = 0, 1 - 2.0**-53, 1 + 2.0**-26 + 2.0**-52
    found = np.empty((2, len(a)))
    _product_errors(a, b, *found)
    exact = [float(Fraction(x) * Fraction(y) - Fraction(x * y)) for x, y in zip(a, b, strict=True)]
    np.testing.assert_array_equal(found, [exact, exact])


@kernel
def _reduce(a, first):
    x = load(a, first)
    return vector.total(x), vector.max_lane(x), vector.bits(x == 5), vector.lowest_bit(vector.bits(x > 0))


def test_reductions_read_zeros_past_the_end():
    assert _reduce(np.array([-1.0, 5, 2, 5, 9, 9])[:4], 0) == (11, 5, 0b1010, 1)


@pytest.mark.skipif(not numba.config.BOUNDSCHECK, reason="needs NUMBA_BOUNDSCHECK=1")
@pytest.mark.parametrize("first", [-1, 4])
def test_loads_are_checked_on_request(first):
    with pytest.raises(IndexError):
        _reduce(np.zeros(4), first)


@kernel
def _pack(tile, X, rows, first, origin):
    pack(tile, X, rows, first, origin)


@given(tables(), st.sampled_from(TILE_EDGES))
def test_pack_transposes_the_listed_rows(X, n_listed):
    rows = np.random.default_rng(0).integers(len(X), size=n_listed)
    tile, first = new_tile(X.shape[1], np.float32), n_listed // 3
    origin = np.resize(X[0], len(tile))
    _pack(tile, X, rows, first, origin)
    lanes = np.minimum(first + np.arange(LANES), n_listed - 1)
    np.testing.assert_array_equal(tile[: X.shape[1]], (X[rows[lanes]] - X[0]).astype(np.float32).T)


@given(tables(), st.sampled_from([1, 3, 4, 5, 8, 9]))
def test_float64_distances_are_the_definition_to_the_bit(X, k):
    points, out = X[np.arange(k) % len(X)].astype(float) / 3, np.empty((k, len(X)))
    fill_squared_distances(frozen(X), points, new_tile(X.shape[1], float), out, 0)
    np.testing.assert_array_equal(out.T, squared_distances(X, points))
    partners, paired = np.arange(len(X), dtype=np.int32) % k, np.empty(len(X))
    fill_paired_distances(frozen(X), points, partners, paired)
    np.testing.assert_allclose(paired, out[partners, np.arange(len(X))], rtol=1e-14)


def test_aligned_arrays_start_on_a_cache_line():
    assert all(aligned_empty((n, 3), np.float32).ctypes.data % 64 == 0 for n in TILE_EDGES)
