import gc
import pickle
from functools import partial

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from distributed import futures_of
from sklearn.exceptions import ConvergenceWarning

from julei import DBSCAN, KMeans, describe, load, save
from julei._backends.dask_cache import BlockCache
from julei.kmeans._dask import BlockPartition
from tests.dask.fits import LENGTHS, WEIGHTS, X, frame, killing_a_worker, lazy


def assert_same(model, expected):
    assert isinstance(model.labels_, da.Array)
    np.testing.assert_allclose(model.cluster_centers_, expected.cluster_centers_, rtol=1e-12)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_, strict=True)
    assert model.inertia_ == pytest.approx(expected.inertia_, rel=1e-12)
    assert model.n_iter_ == expected.n_iter_


@pytest.mark.parametrize("make", [lazy, lambda X: frame(pd.DataFrame(X))])
def test_workers_match_one_machine(client, make):
    new = partial(KMeans, 12, init=X[:12], max_iter=4)
    expected = new().fit(X, sample_weight=WEIGHTS)  # first, so that the workers find the kernels compiled
    model = new().fit(make(X).persist(), sample_weight=lazy(WEIGHTS, (3000, 3000)).persist())
    gc.collect()  # the labels alone now keep the rows on the workers
    assert_same(model, expected)
    assert model.labels_.chunks == (LENGTHS,)


def test_workers_read_parquet_parts_and_keep_none(client, tmp_path):
    table = pd.DataFrame(X, columns=list("abcde")).assign(weight=WEIGHTS)
    frame(table).to_parquet(tmp_path)
    parts, new = dd.read_parquet(tmp_path), partial(KMeans, 12, init=X[:12], max_iter=3)
    model = new().fit(parts[list("abcde")], sample_weight=parts["weight"])
    assert not futures_of(model.labels_)
    assert_same(model, new().fit(X, sample_weight=WEIGHTS))
    assert model.feature_names_in_.tolist() == list("abcde")
    assert (
        parts.assign(cluster=model.labels_)["cluster"].compute().tolist() == model.labels_.compute().tolist()
    )


def test_a_killed_worker_changes_nothing(client, tmp_path):
    rows, new = lazy(X).persist(), partial(KMeans, 12, init=X[:12], tol=0, max_iter=5)
    with killing_a_worker(client, rows, tmp_path) as fatal_rows:
        model = new().fit(fatal_rows)
    expected = new().fit(rows)
    np.testing.assert_array_equal(model.cluster_centers_, expected.cluster_centers_)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_.compute())
    assert (model.inertia_, model.n_iter_) == (expected.inertia_, 5)


def test_bounds_are_kept_but_may_be_lost_or_stale(threads, monkeypatch):
    new, made = partial(KMeans, 12, init=X[:12], tol=0, refine=True, random_state=0), []
    create, put = BlockPartition.__init__, BlockCache.put
    monkeypatch.setattr(BlockPartition, "__init__", lambda *given: made.append(create(*given)))
    model = new().fit(lazy(X))
    assert len(made) == np.count_nonzero(LENGTHS)
    assert model.inertia_ == pytest.approx(new().fit(X).inertia_, rel=1e-12)

    random, seen = np.random.default_rng(0), {}

    def put_any(cache, item):
        seen.setdefault(cache, [None]).append(pickle.loads(pickle.dumps(item)))
        put(cache, pickle.loads(pickle.dumps(seen[cache][random.integers(len(seen[cache]))])))

    monkeypatch.setattr(BlockCache, "put", put_any)
    np.testing.assert_array_equal(new().fit(lazy(X)).cluster_centers_, model.cluster_centers_)


def test_a_block_cache_travels_empty():
    cache = BlockCache(1000)
    cache.put("bounds")
    assert pickle.loads(pickle.dumps(cache)).take() is None
    assert dask.sizeof.sizeof(cache) >= 1000
    assert (cache.take(), cache.take()) == ("bounds", None)


@pytest.mark.parametrize(
    ("rows", "settings"),
    [
        (X.astype(np.float32), {}),
        (X.round().astype(int), {}),
        (X + 1e9, {}),
        (X * 1e-100, {}),
        (X * 1e100, {}),
        (X, {"metric": "cosine"}),
    ],
)
def test_any_scale_type_and_metric(threads, rows, settings):
    new = partial(KMeans, 12, init=rows[:12], max_iter=8, **settings)
    model, expected = new().fit(da.from_array(rows, (1700, 3))), new().fit(rows)
    assert_same(model, expected)
    for weights in (None, 2.5, WEIGHTS):
        score = expected.score(rows, sample_weight=weights)
        assert model.score(lazy(rows), sample_weight=weights) == pytest.approx(score, rel=1e-12)


def test_places(threads):
    places = np.sin(X[:, :2]) * [1.5, 3]
    new = partial(KMeans, 5, init=places[:5], max_iter=4, metric="haversine")
    assert_same(new().fit(da.from_array(places, (1700, 2))), new().fit(places))


def test_bounds_on_the_sizes_are_refused(threads):
    with pytest.raises(ValueError, match="need dense rows in memory"):
        KMeans(3, size_max=3000).fit(lazy(X))


def test_blocks_of_unknown_length(threads):
    rows, weights, new = lazy(X), lazy(WEIGHTS), partial(KMeans, 12, init=X[:12])
    model = new().fit(rows[rows[:, 0] > 0], sample_weight=weights[rows[:, 0] > 0])
    assert_same(model, new().fit(X[X[:, 0] > 0], sample_weight=WEIGHTS[X[:, 0] > 0]))


@pytest.mark.filterwarnings("ignore:X has only")
@pytest.mark.parametrize("seed", range(12))
def test_empty_clusters_are_refilled_as_on_one_machine(threads, seed):
    random = np.random.default_rng(seed)
    rows, weights = random.integers(2 + seed // 4, size=(40, 2)), random.integers(3, size=40)
    new = partial(KMeans, 7, init=random.integers(2, size=(7, 2)) * 3)
    model = new().fit(lazy(rows, (7, 0, 1, 12, 20)), sample_weight=weights)
    assert_same(model, new().fit(rows, sample_weight=weights))


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_seed_gives_one_start_whatever_the_blocks(threads, init):
    new = partial(KMeans, 12, init=init, n_init=1, refine=False, max_iter=2, random_state=0)
    first, second = (new().fit(rows, sample_weight=WEIGHTS) for rows in (lazy(X), lazy(X, (6000,))))
    np.testing.assert_allclose(first.cluster_centers_, second.cluster_centers_, rtol=1e-12)


def test_seeding_finds_small_far_clusters_and_no_absent_row(threads):
    rows, weights = X.copy(), np.ones(len(X))
    rows[[5, 2000, 5000, 5999]] = 1e4 * np.eye(5)[:4]
    weights[2000] = 0
    model = KMeans(4, refine=False, max_iter=1, random_state=0).fit(lazy(rows), sample_weight=weights)
    assert sorted(model.cluster_centers_.max(axis=0) == 1e4) == [False, False, True, True, True]
    assert model.cluster_centers_[:, 1].max() < 100


def test_a_default_fit_is_as_good(threads):
    assert (
        KMeans(12, random_state=0).fit(lazy(X)).inertia_ <= 1.001 * KMeans(12, random_state=0).fit(X).inertia_
    )


def test_few_distinct_rows(threads):
    with pytest.warns(ConvergenceWarning, match="only 3 distinct rows"):
        model = KMeans(5, random_state=0).fit(lazy(np.arange(6000.0)[:, None] % 3))
    assert sorted(model.cluster_centers_.ravel()) == [0, 1, 2]


def spoiled(rows, value):
    rows = rows.astype(float)
    rows[[4321, 5000]] = value
    return rows


def test_workers_refuse_the_first_bad_cell(client):
    table = pd.DataFrame({"a": X[:, 0], "b": spoiled(X[:, 1], np.nan)}).astype({"b": "Float64"})
    with pytest.raises(ValueError, match="NaN in row 4321, column 'b'"):
        KMeans(2).fit(frame(table))


@pytest.mark.parametrize(
    ("rows", "weights", "metric", "message"),
    [
        (lazy(spoiled(X, np.inf)), None, "euclidean", "infinity in row 4321, column 0"),
        (lazy(spoiled(X, 0)), np.ones(6000), "cosine", "Row 4321 of X is all zeros"),
        (frame(pd.DataFrame({"a": X[:, 0], "b": "text"})), None, "euclidean", "Column 'b' of X holds String"),
        (lazy(X), lazy(spoiled(WEIGHTS, -1)), "euclidean", "sample_weight is -1.0 in row 4321"),
        (lazy(X), lazy(0 * WEIGHTS), "euclidean", "zero in every row"),
        (lazy(X), lazy(WEIGHTS)[1:], "euclidean", "X has 6000 rows and sample_weight has 5999"),
        (lazy(X), np.arange(6000) == 7, "euclidean", "n_samples=1"),
        (lazy(X)[:0], None, "euclidean", "no rows"),
        (lazy(X)[:, 0], None, "euclidean", "rows and columns"),
    ],
)
def test_refusals(threads, rows, weights, metric, message):
    with pytest.raises(ValueError, match=message):
        KMeans(2, metric=metric).fit(rows, sample_weight=weights)


def test_labels_have_the_partitions_of_a_few_parquet_columns(threads, tmp_path):
    frame(pd.DataFrame(X, columns=list("abcde"))).to_parquet(tmp_path)
    parts = dd.read_parquet(tmp_path)
    model = KMeans(3, init=X[:3, :1], max_iter=1).fit(parts[["a"]])
    expected = model.labels_.compute().tolist()
    assert model.labels_.chunks == (LENGTHS,)
    for labels in (model.labels_, model.predict(parts[["a"]])):
        assert parts.assign(cluster=labels).compute()["cluster"].tolist() == expected


def test_files_whose_columns_differ_in_order_are_refused(threads, tmp_path):
    (tmp_path / "1.csv").write_text("a,b\n1,2\n3,4\n")
    (tmp_path / "2.csv").write_text("b,a\n2,1\n4,3\n")
    fitted = KMeans(2).fit(pd.read_csv(tmp_path / "1.csv"))
    for call in (
        KMeans(2).fit,
        DBSCAN().fit,
        lambda rows: describe(rows, [0, 0, 1, 1]),
        lambda rows: fitted.predict(rows).compute(),
    ):
        with pytest.raises(ValueError, match=r"\['a', 'b'\], but a block of it has \['b', 'a'\]"):
            call(dd.read_csv(tmp_path / "*.csv"))


def test_rows_that_change_are_refused(threads):
    sizes = iter(range(10, 100))
    with pytest.raises(RuntimeError, match=r"had shape \(10, 5\), and now has \(11, 5\)"):
        KMeans(2).fit(lazy(X, (6000,)).map_blocks(lambda block: block[: next(sizes)], meta=X[:0]))


def test_save_leaves_lazy_labels_out(threads, tmp_path):
    model = KMeans(12, init=X[:12]).fit(lazy(X))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        save(model, tmp_path / "model.julei")
    loaded = load(tmp_path / "model.julei")
    assert not hasattr(loaded, "labels_")
    np.testing.assert_array_equal(loaded.predict(X), model.labels_.compute())


def test_the_quick_effort_is_refused_by_name():
    with pytest.raises(ValueError, match="effort='quick'"):
        KMeans(2, effort="quick").fit(lazy(X))
