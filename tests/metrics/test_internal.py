import json
import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import metrics as peer

from julei import describe, metrics
from julei.metrics import _silhouette
from julei.metrics._scorecard import internal_indices
from tests.interpreter import run_python
from tests.reference import internal as naive
from tests.samples import blobs, col
from tests.summary.cases import (
    WITH_MEAN,
    WITHOUT_MEAN,
    broken_triangle,
    clustering_for,
    clusterings,
    nearest_row_labels,
)

OF_PAIRS = [("silhouette_samples", {}), ("silhouette_score", {}), ("dunn_score", {})]
OF_MEANS = [
    ("davies_bouldin_score", {}),
    ("davies_bouldin_score", {"scatter": "pairwise"}),
    ("calinski_harabasz_score", {}),
]
B, HALVES = col(0, 1, 2, 10, 11, 12), [0, 0, 0, 1, 1, 1]
FROZEN = json.loads((Path(__file__).parents[1] / "frozen" / "cluster_stats.json").read_text())


def assert_follow(indices, X, labels, rtol=1e-11, atol=0, **settings):
    for name, options in indices:
        found, expected = (getattr(home, name)(X, labels, **options, **settings) for home in (metrics, naive))
        assert_allclose(found, expected, rtol, atol or 1e-13 * name.startswith("silhouette"), err_msg=name)


@given(clusterings())
def test_indices_of_pairs_follow_their_definitions(clustering):
    assert_follow(OF_PAIRS, *clustering)


@given(clusterings())
def test_the_closed_form_for_squared_distances(clustering):
    X, labels = clustering
    expected = naive.silhouette_samples(naive.matrix(X) ** 2, labels, "precomputed")
    assert_allclose(metrics.silhouette_samples(X, labels, metric="sqeuclidean"), expected, 1e-11, 1e-13)


@pytest.mark.parametrize(("metric", "params"), WITH_MEAN + WITHOUT_MEAN)
def test_every_metric(metric, params):
    X, labels = clustering_for(metric)
    has_mean = metric not in dict(WITHOUT_MEAN)
    assert_follow(OF_PAIRS + OF_MEANS * has_mean, X, labels, 1e-9, 1e-13, metric=metric, **params)


def test_dissimilarities_need_no_triangle_inequality():
    D, labels = broken_triangle(70), np.arange(70) % 5
    before = D.copy()
    assert_follow(OF_PAIRS, D, labels, metric="precomputed")
    for name, _ in OF_PAIRS:
        by_function = getattr(metrics, name)(
            col(*range(70)), labels, metric=lambda a, b: D[int(a[0]), int(b[0])]
        )
        assert_allclose(by_function, getattr(naive, name)(D, labels, "precomputed"), 1e-12)
    assert_array_equal(D, before)


def test_only_the_silhouette_reads_a_matrix_that_is_not_symmetric():
    D, labels = np.random.default_rng(0).random((40, 40)) * (1 - np.eye(40)), np.arange(40) % 3
    ours, theirs = (home.silhouette_samples(D, labels, metric="precomputed") for home in (metrics, peer))
    assert_allclose(ours, theirs, 0, 1e-14)
    with pytest.raises(ValueError, match="not symmetric"):
        metrics.dunn_score(D, labels, metric="precomputed")


@pytest.mark.parametrize(("name", "options"), OF_MEANS)
def test_what_needs_a_mean_is_refused_without_one(name, options):
    with pytest.raises(
        ValueError, match="index needs the clusters' means, and the precomputed metric has none"
    ):
        getattr(metrics, name)(naive.matrix(B), HALVES, metric="precomputed", **options)


def strained(shape, n_features):
    """Return clusters, large enough for every bound, whose mean distances are close or far from their centroids'."""
    random = np.random.default_rng(0)
    labels = random.integers(6, size=2000)
    noise, centers = random.normal(size=(2000, n_features)), random.normal(size=(6, n_features))
    return labels, centers[labels] + {
        "balls": noise,
        "mixed": noise - centers[labels],
        "needles": 0.05 * noise + 3 * noise[:, :1] * random.normal(size=(6, n_features))[labels],
        "shells": (1 + labels[:, None]) * noise / np.linalg.norm(noise, axis=1, keepdims=True),
        "heavy tails": 0.3 * noise * random.pareto(1.5, (2000, 1)),
    }[shape]


@pytest.mark.parametrize("shape", ["balls", "mixed", "needles", "shells", "heavy tails"])
@pytest.mark.parametrize(("n_features", "metric"), [(2, "euclidean"), (20, "euclidean"), (5, "cityblock")])
def test_bounds_never_hide_the_nearest_cluster(shape, n_features, metric):
    labels, X = strained(shape, n_features)
    expected = peer.silhouette_samples(cdist(X, X, metric), labels, metric="precomputed")
    assert_allclose(metrics.silhouette_samples(X, labels, metric=metric), expected, 0, 1e-13)


def test_clusters_that_lie_apart_need_little_more_than_one_sum_a_row(monkeypatch):
    random, labels, counts = np.random.default_rng(0), np.arange(4000) % 10, []
    X = 1.4 * random.normal(size=(10, 32))[labels] + random.normal(size=(4000, 32))

    def counted(function, index):
        return lambda *arguments: counts.append(len(arguments[index])) or function(*arguments)

    monkeypatch.setattr(_silhouette, "sums_to", counted(_silhouette.sums_to, 1))
    monkeypatch.setattr(_silhouette, "_scan", counted(_silhouette._scan, 2))
    metrics.silhouette_score(X, labels)
    assert 4000 <= sum(counts) < 1.5 * 4000


@pytest.mark.parametrize("k", [2, 7, 400])
def test_scikit_learn_agrees(k):
    X = blobs(1500, 6, 5, spread=2)
    labels = nearest_row_labels(X, k)
    for name in ("silhouette_samples", "silhouette_score", "davies_bouldin_score", "calinski_harabasz_score"):
        assert_allclose(getattr(metrics, name)(X, labels), getattr(peer, name)(X, labels), 1e-7, 1e-12)
    for settings in (
        {"metric": "cosine", "working_memory": 10},
        {"metric": "minkowski", "p": 3, "n_jobs": 1},
    ):
        assert_allclose(
            metrics.silhouette_score(X, labels, **settings), peer.silhouette_score(X, labels, **settings)
        )


@pytest.mark.parametrize("metric", FROZEN)
def test_fpc_agrees(metric):
    stats = {name: np.array(values, float) for name, values in FROZEN[metric].items()}
    X, labels = stats["X"], stats["labels"]
    summary, values = describe(X, labels, metric=metric), metrics.silhouette_samples(X, labels, metric=metric)
    found = {
        "cluster.size": summary.sizes,
        "diameter": summary.diameters,
        "average.distance": summary.average_distances,
        "separation.matrix": summary.linkage("single"),
        "ave.between.matrix": summary.linkage("average"),
        "clus.avg.silwidths": [values[labels == label].mean() for label in summary.cluster_ids],
        "avg.silwidth": metrics.silhouette_score(X, labels, metric=metric),
        "dunn": metrics.dunn_score(X, labels, metric=metric),
    }
    if metric == "euclidean":  # otherwise fpc's is another index, of squared distances between rows
        found["ch"] = metrics.calinski_harabasz_score(X, labels)
    for name, value in found.items():
        assert_allclose(value, np.nan_to_num(stats[name]), 1e-12, err_msg=name)  # a single row has NA for 0


@pytest.mark.parametrize("X", [B, 1.7e9 + B, (1e5 + B).astype(np.float32), 1e-9 * B, 1e200 * B, 1e-200 * B])
def test_no_origin_and_no_unit(X):
    assert metrics.silhouette_score(X, HALVES) == pytest.approx(0.865657, abs=1e-6)
    assert metrics.davies_bouldin_score(X, HALVES) == pytest.approx(2 / 15, 1e-14)
    assert metrics.davies_bouldin_score(X, HALVES, scatter="pairwise") == pytest.approx(4 / 15, 1e-14)
    assert metrics.dunn_score(X, HALVES) == pytest.approx(4, 1e-14)
    assert metrics.calinski_harabasz_score(X, HALVES) == pytest.approx(150, 1e-14)


def test_silhouettes_of_clusters_whose_squared_distances_are_subnormal():
    X, labels = np.random.default_rng(0).normal(size=(150, 2)), np.arange(150) // 50
    X[:100] *= 1e-155
    expected = peer.silhouette_samples(cdist(X, X), labels, metric="precomputed")
    assert_allclose(metrics.silhouette_samples(X, labels), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan"])
@pytest.mark.parametrize(("name", "options"), OF_PAIRS + OF_MEANS)
def test_means_that_float64_cannot_hold_cost_no_digits(name, options, metric):
    X = np.random.default_rng(0).integers(24, size=(200, 2)) / 8
    labels = nearest_row_labels(X, 12)
    far, near = (getattr(metrics, name)(X + offset, labels, metric=metric, **options) for offset in (1e15, 0))
    assert_allclose(far, near, 1e-12, 1e-14)


def test_coincident_means_are_the_worst_davies_bouldin():
    assert metrics.davies_bouldin_score(col(-1, 1, -5, 5), [0, 0, 1, 1]) == math.inf
    assert metrics.davies_bouldin_score(col(-0.1, 0, 0.1, -0.3, 0, 0.3), HALVES) == math.inf
    assert metrics.davies_bouldin_score(1e-9 * col(0, 2, 4, 6), [0, 0, 1, 1]) == pytest.approx(0.5)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_clusters_of_equal_rows(metric):
    apart, together = np.repeat([[0.1, 0.7], [0.3, 0.2]], 3, axis=0), np.tile([0.1, 0.7], (6, 1))
    names = ["silhouette_score", "dunn_score", "davies_bouldin_score", "calinski_harabasz_score"]
    assert [getattr(metrics, name)(apart, HALVES, metric=metric) for name in names] == [
        1,
        math.inf,
        0,
        math.inf,
    ]
    assert [getattr(metrics, name)(together, HALVES, metric=metric) for name in names] == [0, 0, math.inf, 0]


def test_dunn_of_single_rows_and_of_touching_clusters():
    assert metrics.dunn_score(B, range(6)) == math.inf
    assert metrics.dunn_score(col(0, 1, 1, 2), [0, 0, 1, 1]) == 0


@pytest.mark.parametrize("metric", ["euclidean", "precomputed"])
@pytest.mark.parametrize("name", ["silhouette_score", "dunn_score"])
def test_noise_is_left_out(name, metric):
    X, labels = col(-50, 0, 1, 60, 10, 11), ["?", "a", "a", "?", "b", "b"]
    score = getattr(metrics, name)(
        X if metric == "euclidean" else naive.matrix(X), labels, metric=metric, noise_label="?"
    )
    assert score == pytest.approx({"silhouette_score": 0.89975, "dunn_score": 9}[name], abs=1e-5)


@pytest.mark.parametrize(("name", "options"), OF_PAIRS + OF_MEANS)
def test_minus_one_beside_zero_warns_unless_it_is_noise(name, options):
    X, labels, index = col(0, 1, 10, 11, -50, 60), [0, 0, 1, 1, -1, -1], getattr(metrics, name)
    with pytest.warns(UserWarning, match="noise_label=-1") as caught:
        as_cluster = index(X, labels, **options)
    assert caught[0].filename == __file__
    assert_array_equal(as_cluster, index(X, [2, 2, 3, 3, -1, -1], **options))
    without, as_noise = index(X[:4], labels[:4], **options), index(X, labels, noise_label=-1, **options)
    assert_array_equal(as_noise, [*without, np.nan, np.nan] if name == "silhouette_samples" else without)


@pytest.mark.parametrize(("name", "options"), OF_PAIRS + OF_MEANS)
def test_too_few_or_too_many_clusters_are_refused(name, options):
    cases = [
        ([0] * 6, "is 1 for 6 rows;"),
        ([0] * 5 + [-1], "is 1 for 5 rows, noise aside"),
        ([-1] * 6, "is 0 for 0"),
    ]
    for labels, message in cases + [(range(6), "fewer clusters than rows")] * (name != "dunn_score"):
        with pytest.raises(ValueError, match=message):
            getattr(metrics, name)(B, labels, noise_label=-1, **options)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "hamming"])
def test_sampled_rows_are_measured_against_all_rows(metric):
    X = np.round(blobs(2000, 3, 2)) + 0.5
    labels = np.where(np.arange(2000) < 3, 2, X[:, 0] > X[:, 1])
    values = metrics.silhouette_samples(X, labels, metric=metric)
    drawn = np.random.RandomState(4).permutation(2000)[:50]
    estimate = metrics.silhouette_score(X, labels, metric=metric, sample_size=50, random_state=4)
    assert estimate == pytest.approx(values[drawn].mean(), 1e-12)
    assert metrics.silhouette_score(X, labels, metric=metric, sample_size=9999) == pytest.approx(
        values.mean(), 1e-12
    )


def test_a_sample_may_hold_one_cluster():
    labels = np.arange(2000) < 3
    assert metrics.silhouette_score(labels[:, None], labels, sample_size=50, random_state=0) == 1


@pytest.mark.subprocess
def test_small_external_indices_load_no_compiler():
    script = (
        "import sys; from julei import metrics; print(metrics.rand_score([0], [0]), 'numba' in sys.modules)"
    )
    assert run_python(script) == "1.0 False"


class TestScorecard:
    X = blobs(900, 6, 4, spread=2)
    labels = np.where(np.arange(900) < 2, 9, np.where(np.arange(900) % 9 == 2, -1, nearest_row_labels(X, 4)))

    def test_it_holds_every_index(self):
        card = internal_indices(self.X, self.labels, metric="minkowski", params={"p": 3})
        for key, value in card.indices.items():
            options = {"scatter": "pairwise"} if key.endswith("pairwise") else {}
            index = getattr(metrics, key.removesuffix("_pairwise") + "_score")
            assert value == pytest.approx(
                index(self.X, self.labels, metric="minkowski", p=3, noise_label=-1, **options)
            )
        assert (len(card.indices), card.estimated, card.n_noise) == (5, (), 100)

    def test_estimates_are_named_and_come_from_the_sample_against_all_rows(self):
        exact, card = (internal_indices(self.X, self.labels, sample_size=size) for size in (None, 200))
        assert card.estimated == ("silhouette", "davies_bouldin_pairwise", "dunn")
        assert_allclose(
            card.silhouettes, metrics.silhouette_samples(self.X, self.labels, noise_label=-1)[card.rows]
        )
        kept = self.labels != -1
        D, same = cdist(self.X[card.rows], self.X[kept]), self.labels[card.rows, None] == self.labels[kept]
        assert card.indices["dunn"] == pytest.approx(D[~same].min() / D[same].max())
        for name in ("davies_bouldin", "calinski_harabasz"):
            assert card.indices[name] == exact.indices[name]
        pairwise = "davies_bouldin_pairwise"
        assert card.indices[pairwise] == pytest.approx(exact.indices[pairwise], 0.03)

    def test_what_is_quick_stays_exact(self):
        exact, card = (
            internal_indices(self.X[:, :2], self.labels, metric="cosine", sample_size=size)
            for size in (None, 50)
        )
        assert (card.indices, card.estimated) == (exact.indices, ())

    def test_what_is_undefined_is_absent(self):
        assert list(internal_indices(self.X, self.labels, metric="gower").indices) == ["silhouette", "dunn"]
        opposite = internal_indices([[1, 0], [-1, 0], [1, 1]], [0, 0, 1], metric="cosine")
        assert list(opposite.indices) == ["silhouette", "dunn"]
        assert internal_indices(B, [-1] * 6)[:3] == ({}, (), 6)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "manhattan"])
@pytest.mark.parametrize(("offset", "unit"), [(1, 1), (1e4, 1), (1, 1e-100)])
def test_silhouettes_of_wide_sparse_rows(metric, offset, unit):
    X, labels = clustering_for(metric, 500)
    X = unit * np.hstack([X * (np.abs(X) > 1), np.full((500, 1), offset)])
    X[:40], labels[40:50] = X[0], -1
    wide = sparse.csr_array(X)
    wide.resize(500, 2**24)
    found, expected = (
        metrics.silhouette_samples(rows, labels, metric=metric, noise_label=-1) for rows in (wide, X)
    )
    assert_allclose(found, expected, rtol=0, atol=1e-11)


def test_sparse_rows_of_zeros_have_a_silhouette():
    assert metrics.silhouette_score(sparse.csr_array((6, 2**22)), HALVES) == 0


@pytest.mark.parametrize(("kind", "noise_label"), [(str, -1), (int, "-1")])
def test_a_noise_label_of_the_wrong_type_warns(kind, noise_label):
    with pytest.warns(UserWarning, match="No label equals noise_label") as caught:
        metrics.dunn_score(B, [kind(label) for label in (1, 1, 2, 2, -1, -1)], noise_label=noise_label)
    assert caught[0].filename == __file__
