"""DBSCAN on Dask gives the labels of one machine, number for number."""

import os
import pickle
import signal
import time

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from sklearn import cluster
from sklearn.base import clone

import julei
from julei import DBSCAN
from julei.density import _dask_dbscan, _dask_tasks
from tests.dask.blocks import in_this_process, nothing_computed, of_unknown_lengths, uneven

BORDERS = ("first", "nearest")


def scattered(n_rows=1500, n_columns=2, seed=0):
    return np.random.default_rng(seed).random((n_rows, n_columns))


def lattice(seed, side=45, n_rows=1300):
    """Full of copies, of pairs exactly at 1, and of border rows that are as near to one cluster as another."""
    return np.random.default_rng(seed).integers(0, side, (n_rows, 2)).astype(float)


def assert_same_fit(model, X, lazy, weights=None, lazy_weights=None):
    expected = clone(model).fit(X, sample_weight=weights)
    model.fit(lazy, sample_weight=weights if lazy_weights is None else lazy_weights)
    found = dask.compute(model.labels_, model.core_sample_indices_, model.components_)
    for ours, name in zip(found, ("labels_", "core_sample_indices_", "components_"), strict=True):
        assert_array_equal(ours, getattr(expected, name), strict=True)
    assert (model.n_clusters_, model.eps_) == (expected.n_clusters_, expected.eps_)
    assert model._cores.layout.n_boxes > 1
    return expected


@pytest.fixture
def here():
    with in_this_process():
        yield


pytestmark = pytest.mark.usefixtures("here")


@pytest.mark.parametrize("border", BORDERS)
@pytest.mark.parametrize("seed", range(3))
def test_copies_and_pairs_at_eps(border, seed):
    X = lattice(seed) + [0, 2.0**50, -0.5][seed]
    expected = assert_same_fit(DBSCAN(1, min_samples=4 + seed, border=border), X, uneven(X))
    assert expected.n_clusters_ > 20


def test_scikit_learn_agrees_through_two_rounds_of_exchange():
    X = scattered(3000)
    model = DBSCAN(0.02).fit(da.from_array(X, chunks=(160, 1)))
    assert model._cores.layout.n_boxes == 19
    assert_array_equal(model.labels_.compute(), cluster.DBSCAN(0.02).fit(X).labels_)


@pytest.mark.parametrize("border", BORDERS)
def test_weights(border):
    X, weights = lattice(3), np.random.default_rng(0).choice([0, 0.1, 0.7, 1, 3], 1300)
    weights[:65] = 0  # a whole block
    model = DBSCAN(1.5, border=border)
    assert_same_fit(model, X, of_unknown_lengths(X), weights, da.from_array(weights, chunks=500))
    assert_same_fit(model, X, uneven(X), weights.tolist())
    assert_same_fit(model, X, uneven(X), 0.7)


@pytest.mark.parametrize(
    ("options", "X"),
    [
        ({"eps": 2, "metric": "sqeuclidean"}, lattice(0)),
        ({"eps": 0.5, "metric": "manhattan", "metric_params": {"w": [0.25, 0.5]}}, lattice(1)),
        ({"eps": 1, "metric": "chebyshev"}, lattice(2).astype(np.float32)),
        ({"eps": 2, "metric": "minkowski", "p": 0.5}, lattice(3)),
        ({"eps": 2.0**600}, lattice(4) * 2.0**600),
        ({"eps": 0.0002, "metric": "cosine"}, scattered(n_columns=3)),
        (
            {"eps": 0.08, "metric": "haversine"},
            (scattered() - 0.5) * [np.pi, 2 * np.pi],
        ),  # poles and date line
        ({"eps": np.radians(1), "metric": "haversine"}, np.radians(lattice(5) + np.array([0, 160]))),
        ({"eps": 0.0007}, scattered(n_columns=1)),
    ],
)
def test_metrics(options, X):
    assert assert_same_fit(DBSCAN(**options, border="nearest"), X, uneven(X)).n_clusters_ > 5


@pytest.mark.parametrize(("min_samples", "n_clusters"), [(1, 1), (3, 1), (4, 0)])
def test_a_chain_through_every_box(min_samples, n_clusters):
    X = np.random.default_rng(0).permutation(200)[:, None].astype(float)
    model = DBSCAN(1, min_samples=min_samples)
    assert assert_same_fit(model, X, da.from_array(X, chunks=25)).n_clusters_ == n_clusters


def test_a_border_row_on_the_cut_joins_nothing():
    side = np.array([1, *np.linspace(1.5, 30, 200)])
    X = np.concatenate([side, [0], -side])[:, None]
    model = DBSCAN(1, min_samples=4)
    assert assert_same_fit(model, X, da.from_array(X, chunks=202)).n_clusters_ == 2
    assert abs(model._cores.layout.cuts.value) < 1


def test_frames_and_predict():
    frame, new = (pd.DataFrame(rows, columns=["a", "b"]) for rows in (lattice(0), lattice(1) * 1.5 - 5))
    lazy = dd.from_pandas(frame, npartitions=5)
    model = DBSCAN(1, min_samples=4, border="nearest")
    expected = assert_same_fit(model, frame[frame.a != 7], lazy[lazy.a != 7])
    assert model.feature_names_in_.tolist() == ["a", "b"]
    assert model.labels_.chunks == (tuple(lazy[lazy.a != 7].map_partitions(len).compute()),)
    with nothing_computed():
        labels = model.predict(dd.from_pandas(new, npartitions=3))
    assert_array_equal(labels.compute(), expected.predict(new), strict=True)
    assert_array_equal(model.predict(new), expected.predict(new), strict=True)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(new), expected.predict(new))
    with pytest.raises(ValueError, match="feature names"):
        model.predict(lazy[["b", "a"]])


def test_parts_are_balanced_where_rows_are_not():
    X = np.sort(scattered(8000) ** 4, axis=0)
    layout = DBSCAN(1e-6).fit(uneven(X))._cores.layout
    owned = np.bincount(_dask_tasks.address(X, 0, layout)["to"])
    assert len(owned) == 4
    assert owned.max() < 1.25 * len(X) / 4


def test_the_client_gets_no_entry_a_row(client, monkeypatch):
    received, compute = [], dask.compute
    monkeypatch.setattr(dask, "compute", lambda *work: received.append(compute(*work)) or received[-1])
    X = da.random.default_rng(0).random((200_000, 2), chunks=(50_000, 2))
    with dask.config.set(scheduler="distributed"):
        assert DBSCAN(0.01).fit(X, sample_weight=X[:, 0] + 1).n_clusters_ == 1
    assert 0 < len(pickle.dumps(received)) < len(X) / 8


def test_a_killed_worker_changes_nothing(client, monkeypatch):
    """It dies while it holds clustered parts, which the last stage needs."""

    def kill_a_holder():
        address = max(held := client.has_what(), key=lambda worker: len(held[worker]))
        assert held[address]
        os.kill(client.run(os.getpid, workers=[address])[address], signal.SIGKILL)
        while address in client.nthreads():
            time.sleep(0.01)

    merge, X = _dask_dbscan._merge, lattice(0)
    monkeypatch.setattr(_dask_dbscan, "_merge", lambda results: kill_a_holder() or merge(results))
    with dask.config.set(scheduler="distributed"):
        model = DBSCAN(1, min_samples=4, border="nearest")
        expected = assert_same_fit(model, X, uneven(X))
        assert_array_equal(model.predict(uneven(X + 0.5)).compute(), expected.predict(X + 0.5))
    client.wait_for_workers(2, timeout=120)


def test_halos_that_swallow_the_data(monkeypatch):
    for X, eps in [(scattered(n_columns=30), 1.5), (scattered(), 0.4), (np.ones((1500, 2)), 0.1)]:
        with pytest.raises(ValueError, match="halos swallow the data: no cut divides the 1,500 rows"):
            DBSCAN(eps).fit(da.from_array(X, chunks=(500, -1)))
    monkeypatch.setattr(_dask_dbscan, "_SMALL", 100)
    with pytest.raises(ValueError, match="one worker would get about"):
        DBSCAN(0.1).fit(da.from_array(scattered(), chunks=(50, -1)))
    with pytest.raises(ValueError, match="each row would be copied about"):
        DBSCAN(0.15).fit(da.from_array(scattered(n_columns=8), chunks=((500, *[10] * 100), -1)))


def test_a_handful_of_rows_needs_no_cut():
    assert DBSCAN(5, min_samples=2).fit_predict(uneven(scattered(3))).compute().tolist() == [0, 0, 0]


def test_refusals():
    X = scattered()
    for options in [{"eps": "auto"}, {"metric": "precomputed"}, {"metric": "gower"}, {"metric": np.dot}]:
        with nothing_computed(), pytest.raises(ValueError, match="X is a Dask collection"):
            DBSCAN(**options).fit(uneven(X))
    for rows, weights, message in [
        (X[:0], None, "X has no rows"),
        (np.where(np.arange(1500)[:, None] == 80, np.nan, X), None, "block 3: X contains NaN in row 5"),
        (X, np.zeros(1500), "zero in every row"),
        (X, uneven(np.where(np.arange(1500) == 81, -0.5, 1)), "block 3: sample_weight is -0.5 in row 6"),
        (X, np.ones(9), "one weight for each of 1500 rows"),
    ]:
        with pytest.raises(ValueError, match=message):
            DBSCAN(0.02).fit(uneven(rows), sample_weight=weights)


@pytest.mark.parametrize(
    ("options", "dtype"),
    [
        ({"eps": 0.025}, np.float64),
        ({"eps": 0.03, "metric": "minkowski", "p": 3, "border": "nearest"}, np.float32),
        ({"eps": 0.025, "metric": "haversine"}, np.float64),
        ({"eps": 1e-6}, np.float64),
    ],
    ids=["plain", "nearest", "haversine", "no core rows"],
)
def test_a_saved_model_is_the_one_that_one_machine_fits(options, dtype, tmp_path):
    X, new = scattered().astype(dtype), scattered(seed=1)
    model, expected = DBSCAN(**options).fit(uneven(X)), DBSCAN(**options).fit(X)
    julei.save(model, tmp_path / "model.julei")
    loaded = julei.load(tmp_path / "model.julei")
    for name in ("labels_", "core_sample_indices_", "components_"):
        assert isinstance(getattr(model, name), da.Array)
        assert_array_equal(getattr(loaded, name), getattr(expected, name), strict=True)
    assert_array_equal(loaded.predict(new), expected.predict(new))


def test_core_rows_that_cannot_fit_are_refused_before_they_are_fetched(tmp_path):
    model = DBSCAN(0.025).fit(uneven(scattered()))
    model.labels_ = da.zeros(10**15, dtype=np.intp, chunks=-1)
    with pytest.raises(MemoryError, match="core rows from Dask's workers needs"):
        julei.save(model, tmp_path / "model.julei")
