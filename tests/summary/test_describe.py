import pickle
from fractions import Fraction
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import psutil
import pyarrow as pa
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist

from julei import describe, distances
from julei.summary import _describe, _reductions, _within
from tests.reference import internal as naive
from tests.reference.distances import pairwise
from tests.samples import blobs, col
from tests.summary.cases import (
    WITH_MEAN,
    WITHOUT_MEAN,
    broken_triangle,
    clustering_for,
    clusterings,
    nearest_row_labels,
)

DEFINITIONS = ["diameter", "nearest", "sample_mean", "pair_mean"]
B, HALVES = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]


def assert_follows(summary, D, labels, *, extremes=0, atol=0):
    """`extremes` is the relative tolerance of what is one pair's distance."""
    for definition in DEFINITIONS:
        rtol = 1e-12 if definition.endswith("mean") else extremes
        assert_allclose(summary.thresholds(definition), naive.thresholds(D, labels, definition), rtol, atol)
    assert_allclose(summary.average_distances, naive.thresholds(D, labels, "pair_mean"), 1e-12, atol)
    for kind in ("single", "complete", "average"):
        rtol = 1e-12 if kind == "average" else extremes
        assert_allclose(summary.linkage(kind), naive.linkage(D, labels, kind), rtol, atol)
    for rows, medoid in zip(naive.members(labels), summary.medoids, strict=True):
        assert medoid in rows
        assert_allclose(D[medoid, rows].sum(), D[np.ix_(rows, rows)].sum(axis=1).min(), 1e-12, atol)


@given(clusterings())
def test_euclidean_statistics_follow_their_definitions(clustering):
    X, labels = clustering
    summary = describe(X, labels)
    assert_follows(summary, naive.matrix(X), labels)
    for c, rows in enumerate(naive.members(labels)):
        exact = np.vectorize(Fraction)(X[rows].astype(float))
        mean = exact.sum(axis=0) / len(rows)
        assert_allclose(summary.means[c], mean.astype(float), 3e-16)
        deviations = (exact - mean).astype(float)
        scatter = deviations.T @ deviations
        bound = 1e-13 * np.sqrt(np.outer(scatter.diagonal(), scatter.diagonal()))
        assert (np.abs(summary.scatter_matrices[c] - scatter) <= bound).all()


@pytest.mark.parametrize(("metric", "params"), WITH_MEAN + WITHOUT_MEAN)
def test_every_metric(metric, params):
    X, labels = clustering_for(metric)
    summary = describe(X, labels, metric=metric, **params)
    assert_follows(summary, naive.matrix(X, metric, **params), labels, extremes=1e-12, atol=1e-14)


@pytest.mark.parametrize(("metric", "params"), WITH_MEAN)
def test_means_are_in_the_rows_own_terms(metric, params):
    X, labels = clustering_for(metric)
    summary = describe(X, labels, metric=metric, **params)
    means = np.array([naive.mean(X[rows], metric) for rows in naive.members(labels)])
    assert_allclose(summary.means, means, 1e-12, 1e-15)
    assert_allclose(summary.linkage("centroid"), naive.matrix(means, metric, **params), 1e-9)
    if metric not in naive.ON_SPHERE:
        covariances = [np.cov(X[rows].T) for rows in naive.members(labels)[:-1]]
        assert_allclose(summary.covariances, [*covariances, np.zeros((3, 3))], 1e-11)


def test_scatter_on_a_sphere_is_about_the_mean_direction():
    summary = describe([[3, 0], [0, 5]], [0, 0], metric="cosine")
    deviations = np.eye(2) - np.sqrt(0.5)
    assert_allclose(summary.scatter_matrices[0], deviations.T @ deviations)


def test_dissimilarities_need_no_triangle_inequality():
    D, labels = broken_triangle(70), np.arange(70) % 3
    assert_follows(describe(D, labels, metric="precomputed"), D, labels)
    by_function = describe(col(*range(70)), labels, metric=lambda a, b, of: of[int(a[0]), int(b[0])], of=D)
    assert_follows(by_function, D, labels)


def test_tables_of_mixed_columns():
    X, labels = clustering_for("euclidean")
    table = pd.DataFrame({"size": X[:, 0], "kind": np.where(X[:, 1] > 0, "up", "down"), "age": X[:, 2]})
    vdm = distances.MinkovDM().fit(table, labels)
    summary = describe(table, labels, metric=vdm)
    assert_follows(summary, distances.pairwise(table, metric=vdm), labels)
    assert_allclose(summary.means, describe(vdm.transform(table), labels).means)
    table.loc[::5, "age"] = np.nan
    assert_follows(describe(table, labels, metric="gower"), distances.pairwise(table, metric="gower"), labels)


def test_wide_sparse_rows():
    X = sparse.random_array((60, 100_000), density=1e-3, rng=0, format="csr")
    labels = np.arange(60) % 4
    assert_follows(
        describe(X, labels), naive.matrix(X[:, np.unique(X.indices)].toarray()), labels, extremes=1e-13
    )


@pytest.mark.parametrize("k", [1, 3, 40, 300])
def test_many_blocks_give_the_same_bits_on_any_number_of_threads(k, monkeypatch):
    monkeypatch.setattr(_within, "_MAX_SIDE", 48)
    monkeypatch.setattr(_reductions, "_TABLE_CELLS", 999)
    monkeypatch.setattr("julei._backends.threads._MIN_WORK", 1)
    monkeypatch.setattr("julei.summary._clusters._CACHED_VALUES", 500)
    X = blobs(700, 5, 3)
    labels = nearest_row_labels(X, k)
    one, many = (describe(X, labels, n_jobs=n_jobs) for n_jobs in (1, 5))
    if k < 100:
        assert_follows(many, naive.matrix(X), labels)
    for name in ("means", "average_distances", "scatter_matrices", "diameters"):
        assert_array_equal(getattr(one, name), getattr(many, name))
    assert_array_equal(one.linkage("average"), many.linkage("average"))
    assert_allclose(many.linkage("centroid"), cdist(many.means, many.means), 1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cityblock", "chebyshev"])
def test_diameters_of_shapes_that_strain_the_bound(metric):
    random = np.random.default_rng(0)
    angles = random.uniform(0, 2 * np.pi, 1200)
    shapes = [
        np.stack([np.cos(angles), np.sin(angles)], axis=1),
        random.dirichlet([1, 1, 1], 1200) @ [[0, 0], [1, 0], [0.5, 0.75**0.5]],
        random.exponential(size=(1200, 2)) ** 3,
        random.integers(2, size=(1200, 2)),
        np.full((1200, 2), 0.1),
    ]
    diameters = describe(np.concatenate(shapes), np.repeat(range(5), 1200), metric=metric).diameters
    assert_allclose(diameters, [cdist(shape, shape, metric).max() for shape in shapes], 4e-16)


def test_an_offset_costs_no_digits():
    X = np.random.default_rng(0).integers(100, size=(300, 2)) / 4
    near, far = (describe(X + offset, np.arange(300) % 7) for offset in (0, 1e15))
    assert_allclose(far.covariances, near.covariances, 1e-12)
    assert_allclose(far.linkage("centroid"), near.linkage("centroid"), 1e-12)
    assert_array_equal(far.diameters, near.diameters)
    assert_array_equal(far.medoids, near.medoids)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_whose_squares_leave_float64(unit):
    summary = describe(unit * B, HALVES)
    assert_allclose(summary.means, unit * col(1, 11))
    assert_allclose(summary.diameters, [2 * unit] * 2)
    assert_allclose(summary.linkage("centroid")[0, 1], 10 * unit)


def test_a_scatter_that_overflows_is_refused():
    with pytest.raises(ValueError, match="overflow"):
        _ = describe(1e200 * B, HALVES).scatter_matrices


def test_the_first_of_tied_rows_is_the_medoid():
    values = np.random.default_rng(0).random((200, 6))
    middle = np.sort(np.argsort(values, axis=1)[:, 2:4], axis=1)[:, 0]
    medoids = describe(values.reshape(-1, 1), np.repeat(range(200), 6)).medoids
    assert_array_equal(medoids, 6 * np.arange(200) + middle)


@pytest.mark.parametrize(
    ("labels", "ids"),
    [
        (["b", "a", "c", "b"], ["a", "b", "c"]),
        (np.array([5, -70_000, 2**40, 5]), [-70_000, 5, 2**40]),
        (np.array([2**16, 2**16 - 1, 2**16 + 1, 2**16]), [2**16 - 1, 2**16, 2**16 + 1]),
        (np.array([0, -3, 7, 0], np.int8), [-3, 0, 7]),
        ([2**63 + 1, -1, 2**63 + 3, 2**63 + 1], [-1, 2**63 + 1, 2**63 + 3]),
        (np.array([0.5, -1.5, 2, 0.5]), [-1.5, 0.5, 2]),
        ([(1, 2), (1, 1), (2, 0), (1, 2)], [(1, 1), (1, 2), (2, 0)]),
        ([None, 3, "x", None], [3, None, "x"]),
        (pd.Series(["b", "a", "c", "b"], index=[3, 2, 1, 0], dtype="category"), ["a", "b", "c"]),
        (pl.Series(["b", "a", "c", "b"]), ["a", "b", "c"]),
        (pa.array(["b", "a", "c", "b"]), ["a", "b", "c"]),
    ],
)
def test_labels_of_any_type_are_sorted(labels, ids):
    summary = describe(col(1, 10, 20, 3), labels)
    assert summary.cluster_ids.tolist() == ids
    assert summary.sizes.tolist() == [1, 2, 1]
    assert summary.means.tolist() == [[10], [2], [20]]
    assert describe(col(1, 10, 20, 3), labels, noise_label=ids[0]).cluster_ids.tolist() == ids[1:]


def test_noise_is_left_out_and_medoids_number_the_rows_of_x():
    X, labels = col(99, 0, 1, 2, -99, 10, 11, 15), [-1, 0, 0, 0, -1, 1, 1, 1]
    for summary in (
        describe(X, labels, noise_label=-1),
        describe(pairwise(X), labels, metric="precomputed", noise_label=-1),
    ):
        assert summary.medoids.tolist() == [2, 6]
        assert summary.linkage("complete")[0, 1] == 15
    with pytest.raises(ValueError, match="Every row has the noise_label -1"):
        describe(X, [-1] * 8, noise_label=-1)


def test_satisfies_includes_the_threshold():
    summary = describe(col(0, 1, 5, 6, 50), [0, 0, 0, 0, 1])
    for definition, smallest in zip(DEFINITIONS, [6, 1, 4, 22 / 6], strict=True):
        assert summary.satisfies(definition, smallest * (1 + 1e-15 * (smallest % 1 > 0))).tolist() == [
            True,
            True,
        ]
        assert summary.satisfies(definition, smallest - 1e-9).tolist() == [False, True]
    assert summary.satisfies("pair_mean", 4, max_diameter=6).tolist() == [True, True]
    assert summary.satisfies("pair_mean", 4, max_diameter=5).tolist() == [False, True]
    assert summary.satisfies("pair_mean", 4, max_diameter=np.inf).tolist() == [True, True]


def test_the_diameter_implies_the_other_definitions_despite_rounding():
    summary = describe(0.1 - 0.1 * np.eye(4), [0] * 4, metric="precomputed")
    assert all(summary.satisfies(definition, 0.1) for definition in DEFINITIONS)


def test_a_right_angle_is_within_a_cosine_distance_of_one():
    pairs = [[[a, b], [-b, a]] for a in range(1, 9) for b in range(1, 9)]
    summary = describe(np.concatenate(pairs), np.repeat(range(64), 2), metric="cosine")
    assert summary.satisfies("diameter", 1).all()
    assert not summary.satisfies("diameter", 1 - 1e-12).any()


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda s: s.linkage("ward"), "kind must be one of"),
        (lambda s: s.thresholds("radius"), "definition must be one of"),
        (lambda s: s.satisfies("nearest", -1), "threshold must be"),
        (lambda s: s.satisfies("nearest", np.nan), "threshold must be"),
        (lambda s: s.satisfies("nearest", 1, max_diameter=2), "max_diameter belongs"),
        (lambda s: s.satisfies("pair_mean", 1, max_diameter="2"), "max_diameter must be"),
    ],
)
def test_bad_arguments_are_refused(ask, message):
    with pytest.raises(ValueError, match=message):
        ask(describe(B, HALVES))


@pytest.mark.parametrize("metric", ["precomputed", "hamming", "gower", lambda a, b: abs(a - b).sum()])
def test_what_needs_a_mean_is_refused_without_one(metric):
    summary = describe(pairwise(B) if metric == "precomputed" else B, HALVES, metric=metric)
    for ask in (lambda s: s.means, lambda s: s.covariances, lambda s: s.linkage("centroid")):
        with pytest.raises(ValueError, match=r"means, and the \w+ metric has none"):
            ask(summary)
    assert "mean" not in str(summary)


def test_opposite_directions_have_a_diameter_but_no_mean():
    summary = describe([[1, 2], [-2, -4], [1, 0]], ["a", "a", "b"], metric="cosine")
    assert_allclose(summary.diameters, [2, 0])
    with pytest.raises(ValueError, match="directions of cluster a cancel"):
        _ = summary.means


def test_matrices_that_cannot_fit_are_refused_with_their_size(monkeypatch):
    summary = describe(blobs(8000, 50, 3), np.arange(8000))
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=10**8))
    with pytest.raises(MemoryError, match=r"8,000 × 8,000 clusters needs 0\.5 GB"):
        summary.linkage("single")
    with pytest.raises(MemoryError, match=r"50 × 50 for each of 8,000 clusters needs 0\.3 GB"):
        _ = summary.covariances


def test_a_summary_is_its_own():
    X = B.copy()
    summary = describe(X, HALVES)
    X[:] = 0
    assert pickle.loads(pickle.dumps(summary)).diameters.tolist() == summary.diameters.tolist() == [2, 2]
    with pytest.raises(ValueError, match="read-only"):
        summary.diameters[0] = 0


def test_the_table_names_columns_and_keeps_far_means_apart():
    frame = pl.DataFrame({"time": 1.7e9 + B[:, 0] / 8, "dose": 1e-9 * B[:, 0]})
    assert str(describe(frame, ["甲"] * 3 + ["b"] * 2 + [-1], noise_label=-1)).splitlines() == [
        "2 clusters of 5 rows, and 1 of noise; euclidean distance",
        "cluster  size  medoid  diameter  avg distance     mean time  mean dose",
        "b           2       3    0.1250        0.1250  1700000001.3  1.050e-08",
        "甲          3       1    0.2500        0.1667  1700000000.1  1.000e-09",
    ]


def test_a_large_table_is_cut_and_does_not_start_slow_work(monkeypatch):
    monkeypatch.setattr(_describe, "_MAX_PRINTING_WORK", 0)
    summary = describe(blobs(200, 9, 3), np.arange(200) % 40)
    lines = str(summary).splitlines()
    assert [line.split()[0] for line in lines[11:14]] == ["9", "...", "30"]
    assert lines[1].endswith("mean 5  ...")
    assert lines[-1].endswith(".medoids, .diameters, .average_distances")
    _ = summary.diameters
    assert "diameter" in str(summary).splitlines()[1]


@pytest.mark.parametrize("offset", [0, 1, 5, 30, 1e4])
def test_sums_by_dot_products_keep_their_digits(offset):
    random = np.random.default_rng(0)
    X = offset + random.normal(size=(150, 11))
    X = np.concatenate([X, X[:50], X[:100] + 1e-7 * random.normal(size=(100, 11))])
    labels, D = random.integers(2, size=300), naive.matrix(X)
    summary = describe(X, labels)
    assert_allclose(summary.thresholds("sample_mean"), naive.thresholds(D, labels, "sample_mean"), 5e-15)
    assert_allclose(summary.linkage("average"), naive.linkage(D, labels, "average"), 5e-15)


def test_the_table_names_the_coordinates_of_minkovdm():
    frame, labels = pd.DataFrame({"id": range(4), "a": [1, 2, 8, 9], "c": list("xxyy")}), [0, 0, 1, 1]
    metric = distances.MinkovDM(weights={"id": 0}).fit(frame, labels)
    title, header, *_ = repr(describe(frame[["c", "a", "id"]], labels, metric=metric)).splitlines()
    assert title.endswith("MinkovDM distance")
    assert header.endswith("mean a  mean c_0  mean c_1")
