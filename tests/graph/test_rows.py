"""Leiden on the graph of the rows' neighbours."""

import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits
from sklearn.metrics import silhouette_score

import julei
from julei import Leiden
from julei._backends.fitting import FewDistinctRowsWarning
from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.graph import _estimator, _voting
from julei.graph._adjacency import rank_weights
from julei.graph._levels import _SilhouetteSample
from julei.metrics import adjusted_mutual_info_score, adjusted_rand_score
from julei.neighbors import knn
from tests.reference import leiden


def blobs(n_rows, n_columns, k, spread=6):
    random = np.random.default_rng(0)
    truth = np.arange(n_rows) % k
    return spread * random.normal(size=(k, n_columns))[truth] + random.normal(size=(n_rows, n_columns)), truth


@pytest.mark.parametrize("k", [1, 15, 16, 39])
def test_weights_follow_the_ranks(k):
    X, _ = blobs(40, 3, 2)
    np.testing.assert_allclose(
        rank_weights(knn(X, k).indices).toarray(), leiden.rank_weights(cdist(X, X), k), 1e-6
    )


def test_a_sample_of_all_rows_has_the_exact_silhouette():
    X, labels = blobs(200, 3, 5, 1)
    labels[0] = 9
    sample = _SilhouetteSample(open_data(X, "cosine", {}, Threads()), np.random.default_rng(0), Threads())
    for level in (labels, labels // 2, labels // 4):
        assert sample.silhouette(level) == pytest.approx(silhouette_score(X, level, metric="cosine"))


@pytest.mark.parametrize("shape", [(3000, 3, 2), (6000, 3, 5), (6000, 20, 150), (120, 50, 12)])
def test_auto_finds_separate_groups_whatever_their_number_and_size(shape):
    X, truth = blobs(*shape, spread=20)
    assert adjusted_rand_score(truth, Leiden(random_state=0).fit_predict(X)) == 1


@pytest.mark.parametrize("n_strays", [40, 200])
def test_auto_doesnt_settle_for_strays_against_the_rest_where_silhouettes_are_near_zero(n_strays):
    X, _ = blobs(4000, 200, 1)
    X = (X - X.mean(axis=0)) * np.random.default_rng(0).uniform(0.5, 1.5, (4000, 1))
    X[:n_strays] += 0.7
    assert np.bincount(Leiden(metric="cosine", random_state=0).fit_predict(X)).max() < 2000


def test_digits_are_found():
    X, truth = load_digits(return_X_y=True)
    assert adjusted_mutual_info_score(truth, Leiden(metric="cosine", random_state=0).fit_predict(X)) > 0.85
    assert adjusted_mutual_info_score(truth, Leiden(n_clusters=10, random_state=0).fit_predict(X)) > 0.85


def test_wide_real_sets_reach_their_mean_agreement(shared_data):
    sets = [np.load(path) for path in (shared_data / "real").glob("*.npz")]
    model = Leiden(metric="cosine", random_state=0)
    assert (
        np.mean([adjusted_mutual_info_score(each["label"], model.fit_predict(each["X"])) for each in sets])
        > 0.68
    )


@pytest.mark.parametrize("n_clusters", [3, 4, 17, 299, 300])
def test_n_clusters_is_met(n_clusters):
    X, _ = blobs(300, 4, 3)
    labels = Leiden(n_clusters=n_clusters, random_state=0).fit_predict(X)
    assert len(set(labels)) == leiden.n_pieces(leiden.rank_weights(cdist(X, X), 15), labels) == n_clusters


@pytest.mark.parametrize(("n_clusters", "expected"), [(2, [0, 1, 0, 1]), (3, [0, 1, 0, 2])])
def test_too_many_components_are_joined_nearest_first(n_clusters, expected):
    X = np.repeat([0, 1000, 30, 1100], 20)[:, None] + np.random.default_rng(0).random((80, 2))
    assert Leiden(n_clusters=n_clusters).fit_predict(X).tolist() == np.repeat(expected, 20).tolist()


def test_equal_rows_are_one_node():
    X, _ = blobs(200, 2, 3)
    rows = np.append(np.arange(200), np.repeat([3, 77], 100))
    model = Leiden(3, random_state=0)
    np.testing.assert_array_equal(model.fit_predict(X[rows]), model.fit_predict(X)[rows])
    with pytest.warns(FewDistinctRowsWarning, match="only 2 distinct rows"):
        assert Leiden(n_clusters=3).fit_predict(X[[0, 1, 0, 1]]).tolist() == [0, 1, 0, 1]
    assert Leiden().fit_predict(np.ones((5, 2))).tolist() == [0] * 5


def test_neighbors_vote_with_one_over_their_distance():
    X, _ = blobs(700, 3, 3, 1)
    model, new = Leiden(4, n_neighbors=7, random_state=0).fit(X[:400]), X[400:]
    distances = cdist(new, X[:400])
    votes = (distances <= np.sort(distances)[:, 6:7]) / distances
    np.testing.assert_array_equal(
        model.predict(new), (votes @ np.eye(model.n_clusters_)[model.labels_]).argmax(axis=1)
    )


def test_wide_sparse_rows_give_the_dense_result():
    X, _ = blobs(300, 5, 4, 2)
    wide = sparse.hstack([sparse.csr_array(X), sparse.csr_array((300, 100_000))], format="csr")
    model = Leiden(metric="cosine", random_state=0).fit(wide)
    np.testing.assert_array_equal(model.labels_, Leiden(metric="cosine", random_state=0).fit_predict(X))
    np.testing.assert_array_equal(model.predict(wide), model.labels_)


def test_an_approximate_result_says_so(monkeypatch):
    X, _ = blobs(9000, 40, 6, 1)
    model = Leiden(1, random_state=0).fit(X)
    assert (model.approximate_, model.recall_) == (False, 1)
    monkeypatch.setattr(_estimator, "_MAX_EXACT_ROWS", 8000)
    assert model.fit(X).approximate_
    assert 0.7 < model.recall_ < 1
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    analysis = julei.analyze(X, method="leiden", resolution=1)
    recall = analysis.to_dict()["parameters"]["recall"]
    assert 0.7 < recall <= 1
    assert f"approximate, recall {recall:g}," in " ".join(str(analysis).split())
    assert "recall" not in julei.analyze(X, method="leiden", resolution=1, exact=True).to_dict()["parameters"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"resolution": "best"}, "resolution must be 'auto' or a number"),
        ({"resolution": -1}, "resolution must be a finite number"),
        ({"resolution": 1, "n_clusters": 2}, "not both"),
        ({"n_neighbors": 0}, "n_neighbors must be a whole number"),
        ({"exact": "yes"}, "exact must be one of"),
    ],
)
def test_bad_parameters_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Leiden(**options).fit([[0], [1], [3]])


def test_predict_builds_its_index_once_on_the_threads_that_were_asked_for(monkeypatch):
    counts, build = [], _voting.build_index

    def counted(data, threads):
        counts.append(threads.count)
        return build(data, threads)

    monkeypatch.setattr(_voting, "build_index", counted)
    model = Leiden(n_neighbors=3, random_state=0, n_jobs=1).fit([[0], [1], [2], [10], [11], [12]])
    assert [model.predict([[3], [9]]).tolist() for _ in range(2)] == [[0, 1], [0, 1]]
    assert counts == [1]
