"""A loaded estimator equals the saved one in every parameter, attribute and result."""

import datetime
import uuid
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn.base import clone

from julei import (
    DBSCAN,
    GLVQ,
    HDBSCAN,
    LVQ,
    OPTICS,
    AgglomerativeClustering,
    GaussianMixture,
    Genie,
    KMeans,
    KMedoids,
    Leiden,
    MeanShift,
    TableEncoder,
    ThresholdClustering,
    save,
)
from julei.distances import Gower, MinkovDM, pairwise
from tests.storage import samples
from tests.storage.compare import assert_same, reloaded, results
from tests.storage.samples import NEW, NEW_TABLE, SIZES, TABLE, X, Y, awkward_frame, wide

METRICS = {  # the metric, its parameters, the rows and the new ones
    **{
        name: (name, None, X, NEW)
        for name in (
            "euclidean",
            "sqeuclidean",
            "cityblock",
            "chebyshev",
            "cosine",
            "correlation",
            "mahalanobis",
        )
    },
    "huge": ("euclidean", None, X * 1e200, NEW * 1e200),
    "tiny": ("euclidean", None, X * 1e-200, NEW * 1e-200),
    "weighted": ("euclidean", {"w": np.ones(3)}, X, NEW),
    "minkowski": ("minkowski", {"p": 3, "w": [2, 0, 1]}, X, NEW),
    "given covariance": ("mahalanobis", {"V": np.diag([1.0, 2, 3])}, X, NEW),
    "haversine": ("haversine", None, X[:, :2], NEW[:, :2]),
    "hamming": ("hamming", {"w": (1, 2, 3)}, X.round(), NEW.round()),
    "jaccard": ("jaccard", None, X.round() != 0, NEW.round() != 0),
    "precomputed": ("precomputed", None, pairwise(X), pairwise(NEW, X)),
    "sparse": ("euclidean", None, sparse.csr_matrix(X), sparse.csr_matrix(NEW)),
    "wide and huge": ("euclidean", None, wide(X * 1e200), wide(NEW * 1e200)),
    "wide cosine": ("cosine", None, wide(X), wide(NEW)),
    "gower": ("gower", {"ordinal": SIZES}, TABLE.assign(height=TABLE.height.mask(Y == 1)), NEW_TABLE),
    "unfitted Gower": (Gower(weights={1: 0, 2: 3}), None, TABLE.to_numpy(), NEW_TABLE.to_numpy()),
    "fitted Gower": (Gower().fit(TABLE.iloc[:2, ::-1]), None, TABLE, NEW_TABLE),
    "MinkovDM": (MinkovDM(ordinal=SIZES).fit(TABLE, Y), None, TABLE, NEW_TABLE),
    "weighted MinkovDM": (MinkovDM(1, weights=[1, 2, 3, 0]).fit(TABLE, Y), None, TABLE, NEW_TABLE),
}


def assert_survives(model, new, folder):
    loaded = reloaded(model, folder)
    assert_same(loaded, model)
    wanted = results(model, new)
    assert wanted
    assert_same(results(loaded, new), wanted)
    return loaded


@pytest.mark.parametrize("case", METRICS)
def test_estimators_under_every_metric(case, tmp_path):
    metric, params, rows, new = METRICS[case]
    medoids = KMedoids(3, metric=metric, metric_params=params, random_state=0).fit(rows)
    reach = float(np.quantile(medoids.transform(rows).min(axis=1), 0.6)) or 0.1
    for model in (
        medoids,
        DBSCAN(reach, min_samples=3, border="nearest"),
        HDBSCAN(4, alpha=1.5),
        OPTICS(3),
        AgglomerativeClustering(3, linkage="average"),
        Genie(3),
        Leiden(n_neighbors=5, random_state=0),
        ThresholdClustering(reach),
    ):
        model.set_params(metric=metric, metric_params=params).fit(rows)
        assert model.n_clusters_ > 1
        loaded = assert_survives(model, new, tmp_path)
        assert_same(loaded.predict(rows), model.predict(rows))


@pytest.mark.parametrize(
    "model",
    [
        KMeans(3, random_state=np.random.RandomState(1)),
        KMeans(np.int64(3), init=X[:3], tol=np.float32(0), metric="cosine"),
        KMeans(3, random_state=0).set_output(transform="pandas"),
        KMedoids(3, init=range(3)),
        DBSCAN("auto", metric="minkowski", p=np.inf),
        DBSCAN(1e-9),
        DBSCAN(1e-9, metric="mahalanobis", border="nearest"),
        OPTICS(cluster_method="dbscan", eps=0.2),
        OPTICS(30),
        MeanShift(),
        HDBSCAN(4, store_centers="both"),
        HDBSCAN(10, assign_noise=True, cluster_selection_method="leaf"),
        HDBSCAN(30, store_centers="centroid"),
        AgglomerativeClustering(None, distance_threshold=1),
        *(GaussianMixture(3, covariance_type=name, random_state=0) for name in ("full", "tied", "diag")),
        GaussianMixture(3, covariance_type="spherical", max_iter=0, random_state=np.random.RandomState(0)),
        LVQ(2, variant="olvq1", random_state=0),
        *(GLVQ(relevance=name, tol=1e-2, random_state=0) for name in (None, "diagonal", "matrix")),
    ],
    ids=str,
)
def test_settings_with_and_without_names(model, tmp_path):
    assert_survives(clone(model).fit(X, Y), NEW, tmp_path)
    named, new = (pd.DataFrame(rows, columns=["a", "长", "$kind"]) for rows in (X, NEW))
    loaded = assert_survives(model := clone(model).fit(named, Y), new, tmp_path)
    assert_same(loaded.fit(X[::-1], Y[::-1]), model.fit(X[::-1], Y[::-1]))


@pytest.mark.parametrize(
    ("model", "rows", "new"),
    [
        (KMeans(3, init=sparse.coo_array(X[:3])), sparse.csr_array(X), sparse.csr_array(NEW)),
        (DBSCAN(0.3), X.astype(np.float32), NEW.astype(np.float32)),
        (DBSCAN(1e-9, metric="cosine"), wide(X), wide(NEW)),
        (DBSCAN(1e-9, metric="gower"), TABLE, NEW_TABLE),
        (DBSCAN(0.3, metric="precomputed"), sparse.csr_array(pairwise(X)), pairwise(NEW, X)),
        (Genie(3, metric="precomputed"), pairwise(X)[np.triu_indices(len(X), 1)], pairwise(NEW, X)),
        (Genie(1), X[:1], NEW),
        (KMedoids(3, metric="gower", random_state=0), np.ma.masked_greater(X, 1.3), NEW),
        (MinkovDM(np.inf, categorical={"colour"}), TABLE, NEW_TABLE),
        (TableEncoder(ordinal=SIZES, ignore=TABLE.columns[:1]), TABLE, NEW_TABLE),
        (TableEncoder(scale="robust"), X, NEW),
    ],
)
def test_other_forms_of_input(model, rows, new, tmp_path):
    assert_survives(clone(model).fit(rows, Y), new, tmp_path)


def test_methods_with_other_arguments(tmp_path):
    model = HDBSCAN(4).fit(X)
    assert_same(reloaded(model, tmp_path).dbscan_clustering(0.2), model.dbscan_clustering(0.2))
    encoder = TableEncoder().fit(TABLE)
    rows = encoder.transform(NEW_TABLE)
    assert_same(reloaded(encoder, tmp_path).inverse_transform(rows), encoder.inverse_transform(rows))
    gower = Gower(weights=pd.Series({"height": 2.0})).fit(TABLE)
    assert_same(pairwise(NEW_TABLE, metric=reloaded(gower, tmp_path)), pairwise(NEW_TABLE, metric=gower))


def test_training_goes_on_as_it_would_have(tmp_path):
    random = np.random.RandomState(0)
    random.normal()  # which leaves a second one waiting
    model = LVQ(variant="olvq1", random_state=random).partial_fit(X[Y < 2], Y[Y < 2])
    assert_same(reloaded(model, tmp_path).partial_fit(X, Y), model.partial_fit(X, Y))
    model = GaussianMixture(3, warm_start=True, random_state=0).fit(X)
    assert_same(reloaded(model, tmp_path).fit(X + 0.01), model.fit(X + 0.01))


@pytest.mark.parametrize("model", [KMeans(3, random_state=0), KMedoids(3), DBSCAN(0.3), HDBSCAN(4), Genie(3)])
def test_parameters_set_after_the_fit_change_no_more_than_before(model, tmp_path):
    assert_survives(clone(model).fit(X).set_params(metric="cosine"), 5 * NEW, tmp_path)


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "猫", "\ud800"],
        [1, "1", (1, None)],
        [True, 2**70, 3.0],
        [b"\xff", Decimal("1.10"), uuid.UUID(int=5)],
        [datetime.date(2020, 1, 2), datetime.time(3), datetime.timedelta(1, 2, 3)],
        [datetime.datetime(2020, 1, 2, tzinfo=datetime.UTC), np.str_("a"), frozenset([1])],
        np.array(["2020", "2021", "2022"], "M8[ns]"),
        np.array(["a", "b", "c"], ">U1"),
        pd.Categorical(pd.interval_range(0, 3)),
        pd.period_range("2020", periods=3, freq="M"),
    ],
    ids=ascii,
)
def test_labels_of_any_ordinary_type(labels, tmp_path):
    y = [labels[each] for each in Y] if isinstance(labels, list) else labels[Y]
    for model in (LVQ(max_iter=1, random_state=0).fit(X, y), MinkovDM(categorical=[0]).fit(X.round(), y)):
        assert_same(reloaded(model, tmp_path).classes_.tolist(), model.classes_.tolist())


@pytest.mark.parametrize(
    "frame",
    [
        awkward_frame(),
        TABLE.set_axis(range(4), axis=1).set_axis([f"row {row}" for row in range(len(Y))]),
        pl.DataFrame(samples.columns(), schema_overrides={"size": pl.Enum(SIZES["size"])}),
        pa.table(samples.columns()),
    ],
    ids=["pandas", "numbered", "Polars", "Arrow"],
)
def test_medoids_keep_the_form_of_their_frame(frame, tmp_path):
    assert_survives(KMedoids(6, metric="gower", random_state=0).fit(frame), frame, tmp_path)


@pytest.mark.parametrize(
    ("cells", "dtype"),
    [
        ([Decimal("1.25"), None, Decimal("9.50")], pd.ArrowDtype(pa.decimal128(5, 2))),
        ([0, 10**6, None], pd.ArrowDtype(pa.timestamp("ms", "Asia/Shanghai"))),
        (["a", "b", None], pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string()))),
        (["a", "b", None], pd.ArrowDtype(pa.string())),
        ([b"ab", b"cd", b"ef"], pd.ArrowDtype(pa.binary(2))),
        ([0.0, 1.0, 0.0], pd.SparseDtype(float, 0)),
        ([np.nan, 1.0, 2.0], pd.SparseDtype(float)),
        ([True, False, False], pd.SparseDtype(bool)),
    ],
    ids=str,
)
def test_columns_whose_types_have_parameters(cells, dtype, tmp_path):
    frame = pd.DataFrame({"cell": pd.array(cells * 2, dtype), "size": [1, 5, 9, 1, 5, 9]})
    for model in (KMedoids(3, metric="gower"), DBSCAN(0.1, min_samples=2, metric="gower")):
        assert_survives(model.fit(frame), frame, tmp_path)


def test_core_rows_are_stored_once_and_always_in_the_same_bytes(tmp_path):
    rows = np.tile(X, (30, 30))
    model = DBSCAN(3).fit(rows)
    save(model, tmp_path / "first")
    save(reloaded(model, tmp_path), str(tmp_path / "second"))
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()
    assert rows.nbytes < (tmp_path / "first").stat().st_size < 1.1 * rows.nbytes
