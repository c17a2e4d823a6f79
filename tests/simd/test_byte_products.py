"""AVX2's products of bytes are exact, although their sums wrap round in 16 bits."""

import numpy as np
import pytest

from julei._backends.threads import Threads
from julei._compile.jit import kernel
from julei._simd import byte_products as products
from julei._simd.byte_products import byte_products, multiply_add_signed
from julei._simd.host import COLUMNS, LANES
from julei._simd.memory import load, store
from julei._simd.vector import broadcast
from julei.neighbors.wide._codes import Quantizer


@kernel
def multiply(tile, codes, bare, by_tile, by_row):
    for first in range(0, len(codes), COLUMNS):
        found = byte_products(tile, codes, first)
        for column in range(COLUMNS):
            store(by_tile, (first + column, 0), found[column])
    for row in range(len(codes)):
        sums = broadcast(np.int32(0), LANES)
        for group in range(0, len(tile), LANES):
            sums = multiply_add_signed(sums, load(bare, (1, group)), load(codes, (row, group)))
        store(by_row, (row, 0), sums)


@pytest.mark.skipif(not products.HAS_BYTE_PRODUCTS, reason="needs AVX2 without AVX-512")
@pytest.mark.parametrize("n_features", [1, 9, 64, 128, 131, 700])
def test_products_are_those_of_the_codes_at_their_extremes(n_features):
    random = np.random.default_rng(0)
    X = random.normal(size=(LANES, n_features)).astype(np.float32)
    X[0], X[1], X[2], X[3], X[4:8] = 1, -1, 0, np.arange(n_features) < 4, np.abs(X[4:8]) ** 3
    codes, terms, n_groups = Quantizer(np.zeros(n_features), 1, as_bytes=True).quantize(X, Threads())
    bare, (scales, _, _, residuals) = np.ascontiguousarray(codes[:, :n_groups]), terms.T
    whole = bare.view(np.int8)[:, :n_features].astype(np.int64)
    np.testing.assert_allclose(np.linalg.norm(X - whole * scales[:, None], axis=1), residuals, atol=1e-5)
    assert (residuals <= 0.1 * np.linalg.norm(X, axis=1)).all()

    by_tile, by_row = np.empty((2, LANES, LANES), np.int32)
    multiply(np.ascontiguousarray(bare.T ^ products.BYTE_BIAS_BITS), codes, bare, by_tile, by_row)
    np.testing.assert_array_equal(by_tile, whole @ whole.T)
    np.testing.assert_array_equal(by_row.sum(axis=1), whole @ whole[1])
