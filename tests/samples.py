"""Data for tests."""

import numpy as np
from hypothesis import strategies as st

TILE_EDGES = [1, 2, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 130]


def col(*values):
    return np.array(values, float)[:, None]


def correlated(n_rows, n_features, noise=0.05):
    """Return heavy-tailed rows near a subspace of three dimensions, so that a few principal axes bound distances."""
    rng = np.random.default_rng(0)
    mixed = rng.standard_t(3, size=(n_rows, 3)) @ rng.normal(size=(3, n_features))
    return mixed + noise * rng.lognormal(size=(n_rows, 1)) * rng.normal(size=mixed.shape)


def blobs(n_rows, n_features, k, *, seed=0, spread=6.0):
    random = np.random.default_rng(seed)
    centers = spread * random.normal(size=(k, n_features))
    return centers[random.integers(k, size=n_rows)] + random.normal(size=(n_rows, n_features))


def awkward(kind, n_rows, n_features, seed=0):
    """Rows of one of the AWKWARD kinds."""
    random = np.random.default_rng(seed)
    shape = (n_rows, n_features)
    X = random.normal(size=shape)
    return {
        "plain": lambda: X,
        "blobs": lambda: blobs(n_rows, n_features, 5, seed=seed),
        "ties": lambda: random.integers(-2, 3, shape).astype(float),
        "duplicates": lambda: X[random.integers(1 + n_rows // 4, size=n_rows)],
        "mostly zeros": lambda: np.round(3 * X) * (random.random(shape) < 0.2),
        "offset": lambda: 1.7e9 + np.round(300 * X, 1),
        "far groups": lambda: X + 1e6 * random.integers(3, size=(n_rows, 1)),
        "outliers": lambda: X * np.where(random.random((n_rows, 1)) < 0.03, 1e12, 1),
        "uneven columns": lambda: X * 10.0 ** random.integers(-6, 7, n_features),
    }[kind]()


AWKWARD = [
    "plain",
    "blobs",
    "ties",
    "duplicates",
    "mostly zeros",
    "offset",
    "far groups",
    "outliers",
    "uneven columns",
]


@st.composite
def tables(draw, features=(1, 2, 3, 7, 8, 9, 17)):
    """Awkward rows, in sizes around the tile edges and in either precision."""
    shape = draw(st.sampled_from(TILE_EDGES)), draw(st.sampled_from(features))
    X = awkward(draw(st.sampled_from(AWKWARD)), *shape, draw(st.integers(0, 999)))
    return X.astype(draw(st.sampled_from([np.float64, np.float32])))
