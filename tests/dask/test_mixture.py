from functools import partial

import dask
import dask.array as da
import numpy as np
import pandas as pd
import pytest

from julei import BayesianGaussianMixture, GaussianMixture, KMeans, load, save
from tests.dask.fits import LENGTHS, WEIGHTS, X, frame, killing_a_worker, lazy

pytestmark = pytest.mark.filterwarnings("ignore:EM did not converge")
ATTRIBUTES = ("weights_", "means_", "covariances_", "precisions_cholesky_", "reg_covar_", "lower_bounds_")


def assert_same(model, expected, tolerance=1e-10):
    for name in ATTRIBUTES:
        value = np.array(getattr(expected, name))
        np.testing.assert_allclose(getattr(model, name), value, rtol=0, atol=tolerance * np.abs(value).max())
    assert isinstance(model.labels_, da.Array)
    np.testing.assert_array_equal(model.labels_.compute(), expected.labels_, strict=True)


def test_workers_match_one_machine(client):
    table = pd.DataFrame(X, columns=list("abcde"))
    means = KMeans(6, init=X[:6]).fit(X, sample_weight=WEIGHTS).cluster_centers_  # which spares passes
    new = partial(GaussianMixture, 6, means_init=means, max_iter=3)
    expected = new().fit(table, sample_weight=WEIGHTS)  # first, so that the workers find the kernels compiled
    model = new().fit(frame(table), sample_weight=lazy(WEIGHTS))
    assert_same(model, expected)
    assert model.labels_.chunks == (LENGTHS,)
    assert model.bic(frame(table)) == pytest.approx(expected.bic(table), rel=1e-12)


def test_a_killed_worker_changes_nothing(client, tmp_path):
    start = {"weights_init": np.full(6, 1 / 6), "means_init": X[:6], "precisions_init": [np.eye(5)] * 6}
    new, rows = partial(GaussianMixture, 6, **start, reg_covar=1e-6, tol=0, max_iter=5), lazy(X).persist()
    with killing_a_worker(client, rows, tmp_path) as fatal_rows:
        model = new().fit(fatal_rows)
    assert_same(model, new().fit(rows), tolerance=0)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("rows", [X.astype(np.float32), X[:, :1] + 1e6])
def test_every_covariance_type(threads, kind, rows):
    new = partial(GaussianMixture, 4, covariance_type=kind, means_init=rows[:4], max_iter=5)
    model, expected = new().fit(lazy(rows)), new().fit(rows)
    assert_same(model, expected, tolerance=1e-9)
    for name in ("score", "aic", "bic", "icl"):
        found = getattr(model, name)(lazy(rows), sample_weight=lazy(WEIGHTS))
        assert found == pytest.approx(getattr(expected, name)(rows, sample_weight=WEIGHTS), rel=1e-9)


@pytest.mark.parametrize("method", ["kmeans", "k-means++", "random", "random_from_data"])
def test_every_start_finds_two_groups(threads, method):
    rows = np.random.default_rng(0).normal(size=(600, 2)) * np.repeat([[1], [30]], 300, axis=0)
    settings = {"covariance_type": "spherical", "init_params": method, "tol": 1e-6, "random_state": 0}
    model = GaussianMixture(2, **settings, max_iter=300).fit(lazy(rows, (250, 0, 350)))
    assert model.score(rows) == pytest.approx(GaussianMixture(2, **settings).fit(rows).score(rows), abs=1e-4)


def test_a_warm_start_goes_on_from_memory_and_is_saved_without_labels(threads, tmp_path):
    model, expected = (
        GaussianMixture(3, max_iter=2, warm_start=True, random_state=0).fit(X[:500]) for _ in "ab"
    )
    assert_same(model.fit(lazy(X)), expected.fit(X))
    with dask.config.set(scheduler=lambda *_, **__: pytest.fail("computed")):
        save(model, tmp_path / "model.julei")
    loaded = load(tmp_path / "model.julei")
    assert not hasattr(loaded, "labels_")
    np.testing.assert_array_equal(loaded.predict(X), expected.labels_)


def test_the_range_is_that_of_all_blocks(threads):
    rows, new = X.copy(), partial(GaussianMixture, 2, means_init=X[:2], max_iter=1)
    rows[:4000, 2] *= 1e-130
    assert_same(new().fit(lazy(rows)), new().fit(rows))
    rows[4000:, 2] *= 1e-130
    with pytest.raises(ValueError, match="Column 2 of X has only values below"):
        new().fit(lazy(rows))
    rows[4321, 3] = -1e200
    with pytest.raises(ValueError, match=r"-1e\+200 in row 4321, column 3"):
        new().fit(lazy(rows))


@pytest.mark.parametrize("kind", ["full", "VEI", "auto"])
def test_missing_cells(threads, kind):
    rows = np.where(np.random.default_rng(0).random(X.shape) < 0.2, np.nan, X)
    rows[: LENGTHS[0], 0] = np.nan
    new = partial(
        GaussianMixture,
        4,
        covariance_type=kind,
        allow_missing=True,
        means_init=X[:4],
        max_iter=3,
        random_state=0,
    )
    model, expected = (
        new().fit(lazy(rows), sample_weight=lazy(WEIGHTS)),
        new().fit(rows, sample_weight=WEIGHTS),
    )
    assert_same(model, expected, tolerance=1e-9)
    assert model.bic(lazy(rows)) == pytest.approx(expected.bic(rows), rel=1e-9)
    np.testing.assert_allclose(
        model.predict_proba(lazy(rows)).compute(), expected.predict_proba(rows), 0, 1e-9
    )


def test_a_bayesian_mixture(threads):
    new = partial(BayesianGaussianMixture, 4, warm_start=True, max_iter=3, random_state=0)
    assert_same(new().fit(X).fit(lazy(X)), new().fit(X).fit(X))
    assert new().fit(lazy(X)).weights_.sum() == pytest.approx(1)
