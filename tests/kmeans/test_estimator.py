"""KMeans's options, beside scikit-learn's where it has them."""

import tracemalloc

import numpy as np
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.preprocessing import normalize

from julei import KMeans
from julei._simd.host import HAS_AVX512
from tests.interpreter import run_python
from tests.samples import blobs, col


@pytest.mark.parametrize("tol", [0, 1e-4, 1e-2])
@pytest.mark.parametrize(("n_rows", "n_features", "k"), [(40_000, 2, 30), (9_000, 33, 9), (3_000, 140, 100)])
def test_follows_scikit_learn_from_the_same_start(n_rows, n_features, k, tol):
    X = blobs(n_rows, n_features, k, spread=2)
    ours, theirs = (kind(k, init=X[:k], tol=tol).fit(X) for kind in (KMeans, sklearn.cluster.KMeans))
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-11)
    assert (ours.n_iter_, ours.inertia_) == (theirs.n_iter_, pytest.approx(theirs.inertia_, 1e-12))
    np.testing.assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("layout", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_rows_give_the_dense_result(layout, metric):
    random = np.random.default_rng(0)
    X = random.poisson(0.1, (2000, 200)) * random.random((2000, 200))
    dense, compressed = (KMeans(20, init=X[:20], metric=metric).fit(rows) for rows in (X, layout(X)))
    np.testing.assert_array_equal(compressed.labels_, dense.labels_)
    np.testing.assert_allclose(compressed.cluster_centers_, dense.cluster_centers_, atol=1e-14)


def test_sparse_rows_stay_sparse():
    random = np.random.default_rng(0)
    topics = np.arange(20_000) % 4
    words = 12_500 * topics[:, None] + random.zipf(1.5, (20_000, 30)) % 12_500  # unsorted, with repeats
    X = sparse.csr_array((np.ones(words.size), words.ravel(), 30 * np.arange(20_001)), shape=(20_000, 50_000))
    before = X.indices.copy()
    KMeans(4, metric="cosine").fit(X[:5000])  # compiles
    tracemalloc.start()
    labels = KMeans(4, metric="cosine", random_state=0).fit_predict(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 150e6  # of 8 GB
    np.testing.assert_array_equal(labels, labels[:4][topics])
    assert len(set(labels)) == 4
    np.testing.assert_array_equal(X.indices, before)


def test_sparse_indices_out_of_range_are_refused():
    X = sparse.csr_array(np.eye(4))
    X.indices[2] = 99
    with pytest.raises(ValueError, match="indices"):
        KMeans(2).fit(X)


def test_cosine_is_spherical_kmeans():
    X = blobs(3000, 5, 7)
    lengths = 10.0 ** np.random.default_rng(0).uniform(-200, 200, (len(X), 1))
    model = KMeans(7, metric="cosine", random_state=0, tol=0).fit(X * lengths)
    unit = normalize(X)
    distances = 1 - unit @ model.cluster_centers_.T
    np.testing.assert_array_equal(model.labels_, distances.argmin(axis=1))
    means = [unit[model.labels_ == j].mean(axis=0) for j in range(7)]
    np.testing.assert_allclose(model.cluster_centers_, normalize(means), atol=1e-14)
    np.testing.assert_allclose(model.transform(X), distances, atol=1e-14)
    assert model.inertia_ == pytest.approx(distances.min(axis=1).sum()) == -model.score(X)


def test_opposite_directions_keep_their_centre():
    model = KMeans(1, metric="cosine", init=[[0, 3]]).fit([[1, 0], [-1, 0]])
    assert (model.cluster_centers_.tolist(), model.inertia_) == ([[0, 1]], 2)


def test_the_best_of_several_starts_is_kept():
    starts = iter([col(0, 1, 15), col(0, 10, 20), col(5, 20, 21)])
    model = KMeans(3, init=lambda X, k, random_state: next(starts), n_init=3, refine=False)
    assert model.fit(col(0, 1, 10, 11, 20, 21)).inertia_ == 1.5


def test_a_given_start_runs_once():
    with pytest.warns(RuntimeWarning, match="one start"):
        KMeans(2, init=col(0, 1), n_init=3).fit(col(0, 1, 2))


@pytest.mark.parametrize("init", ["k-means++", "random"])
@pytest.mark.parametrize("weight", [1e-300, 1, 1e300])
def test_rows_without_weight_attract_no_centre(init, weight):
    X, weights = col(0, 1, 10, 11, 500, 900), weight * np.array([1, 1, 1, 1, 0, 0])
    model = KMeans(2, init=init, random_state=0).fit(X, sample_weight=weights)
    assert sorted(model.cluster_centers_.ravel()) == [0.5, 10.5]
    assert model.inertia_ == pytest.approx(weight, 1e-15, 0)


@pytest.mark.parametrize(
    "argument",
    [
        {"n_clusters": 0},
        {"n_clusters": 2.5},
        {"init": "farthest"},
        {"init": [[0.0]]},
        {"init": [[0.0], [np.nan]]},
        {"init": [["a"], ["b"]]},
        {"n_init": 0},
        {"n_init": "many"},
        {"max_iter": 0},
        {"tol": -1},
        {"tol": np.nan},
        {"copy_x": "yes"},
        {"algorithm": "full"},
        {"refine": "always"},
        {"effort": "high"},
        {"metric": "manhattan"},
        {"n_jobs": 0},
    ],
    ids=str,
)
def test_a_bad_argument_is_named(argument):
    with pytest.raises(ValueError, match=next(iter(argument))):
        KMeans(**{"n_clusters": 2} | argument).fit(col(0, 1, 2))


def test_replaced_centres_are_checked_and_used():
    model = KMeans(2, random_state=0).fit(col(0, 1, 2))
    model.cluster_centers_ = col(9, 5, 0)[::-1]
    assert model.predict(col(8, 1)).tolist() == [2, 0]
    model.cluster_centers_ = np.zeros((2, 3))
    with pytest.raises(ValueError, match="cluster_centers_"):
        model.predict(col(8, 1))


def test_what_cannot_fit_is_refused_with_its_size():
    with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB"):
        KMeans(1000).fit(sparse.eye_array(1000, 10**9))
    model = KMeans(1).fit(col(0))
    model.cluster_centers_ = np.zeros((10**6, 1))
    with pytest.raises(MemoryError, match=r"needs 8,000\.0 GB"):
        model.transform(np.zeros((10**6, 1)))


def test_progress_goes_to_standard_error(capsys):
    KMeans(3, verbose=1).fit(blobs(100, 2, 3))
    printed = capsys.readouterr()
    assert printed.out == ""
    assert all(stage in printed.err for stage in ("Seeding", "Lloyd", "Refining"))


@pytest.mark.subprocess
@pytest.mark.skipif(not HAS_AVX512, reason="the processor has only one vector width")
def test_avx2_gives_the_same_bits():
    script = """
        import hashlib
        import numpy as np
        from julei import KMeans
        from julei._simd.host import LANES
        from tests.samples import awkward
        digest = hashlib.sha256()
        for kind in ("plain", "ties", "far groups"):
            for n_rows, n_features, k in [(150, 4, 3), (30_001, 3, 40), (4_000, 131, 150)]:
                model = KMeans(k, random_state=0).fit(awkward(kind, n_rows, n_features).astype(np.float32))
                digest.update(model.labels_.tobytes() + model.cluster_centers_.tobytes())
        print(LANES, digest.hexdigest())
    """
    wide, narrow = run_python(script), run_python(script, NUMBA_CPU_NAME="haswell", NUMBA_CPU_FEATURES="")
    assert narrow == wide.replace("32 ", "16 ") != wide


def test_a_stop_leaves_no_cluster_empty_without_a_word():
    X, start = col(25, 16, 27, 15, 5, 24, 1, 17, 3, 1e5), col(13, 15, 16, 12, 1e5)
    assert len(set(KMeans(5, init=start).fit(X).labels_)) == 5
    with pytest.warns(ConvergenceWarning, match="empty after max_iter=1"):
        KMeans(5, init=start, max_iter=1).fit(X)


def test_only_values_that_would_be_missed_are_refused_beside_huge_ones():
    with pytest.raises(ValueError, match="no common scale"):
        KMeans(2).fit(np.c_[np.full(6, 1e200), [0, 1, 2, 10, 11, 12]])
    assert KMeans(3).fit(col(1e-200, 1e15, 2e15)).inertia_ == 0


def test_replaced_centres_are_directions_under_cosine():
    model = KMeans(2, metric="cosine").fit([[1, 0], [0, 1]])
    model.cluster_centers_ = np.array([[10.0, 0], [0, 1]])
    np.testing.assert_allclose(model.transform([[3, 4]]), [[0.4, 0.2]])


def test_unused_sparse_columns_cost_nothing_and_change_nothing():
    X = np.round(blobs(60, 4, 3))
    wide = sparse.csr_array((X.ravel(), np.tile([5, 70, 900, 2**20 - 1], 60), np.arange(0, 241, 4)))
    tracemalloc.start()
    model = KMeans(3, random_state=0, tol=0).fit(wide)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3 * model.cluster_centers_.nbytes
    narrow = KMeans(3, random_state=0, tol=0).fit(X)
    assert model.inertia_ == pytest.approx(narrow.inertia_)
    np.testing.assert_array_equal(model.predict(wide[:9]), model.labels_[:9])
