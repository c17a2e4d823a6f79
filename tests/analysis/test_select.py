import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn import cluster, metrics
from sklearn.pipeline import make_pipeline

from julei import (
    DBSCAN,
    GaussianMixture,
    Genie,
    KMeans,
    KMedoids,
    KModes,
    KPrototypes,
    LatentClass,
    TableEncoder,
    select_k,
)
from tests.analysis import shapes

X, _ = shapes.groups([[0, 0], [6, 0], [40, 0]])


def test_near_clusters_are_told_apart_where_the_silhouette_joins_them():
    estimator = KMeans(random_state=0)
    selection = select_k(estimator, X, [5, 2, 3, 4, 3])
    table = pd.DataFrame(selection.scores)
    assert (selection.best_k, table["evidence"].idxmax(), table["silhouette"].idxmax()) == (3, 3, 2)
    assert (table.index.tolist(), selection.sample_size) == ([2, 3, 4, 5], None)
    for index in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        expected = getattr(metrics, f"{index}_score")(X, selection.best_estimator.labels_)
        assert table.loc[3, index] == pytest.approx(expected)
    assert not hasattr(estimator, "labels_")


@pytest.mark.parametrize(("rows", "k"), [(X, 3), (X[:60], 1)])
def test_a_mixture_is_chosen_by_bic(rows, k):
    selection = select_k(GaussianMixture(random_state=0), rows, range(1, 5))
    assert (selection.best_k, next(iter(selection.scores))) == (k, "bic")
    assert selection.scores["bic"][k] == selection.best_estimator.bic(rows)
    assert np.isnan(selection.scores["silhouette"][1])


def test_any_shape_and_any_clusterer():
    assert select_k(Genie(), shapes.rings()[0], range(1, 6)).best_k == 2
    assert select_k(cluster.KMeans(n_init=3, random_state=0), pd.DataFrame(X), range(2, 5)).best_k == 3


@pytest.mark.parametrize(
    ("estimator", "rows"),
    [
        (KMedoids(metric="precomputed", random_state=0), cdist(X, X)),
        (KMeans(random_state=0), sparse.csr_array(X)),
    ],
)
def test_rows_without_coordinates_are_chosen_by_the_silhouette(estimator, rows):
    selection = select_k(estimator, rows, range(1, 5))
    assert (selection.best_k, next(iter(selection.scores))) == (2, "silhouette")


def test_estimates_say_so():
    selection = select_k(KMeans(random_state=0), X, range(2, 5), sample_size=150)
    assert (selection.best_k, selection.sample_size, len(selection.best_estimator.labels_)) == (3, 150, 180)


@pytest.mark.parametrize(
    ("estimator", "rows", "k_range", "message"),
    [
        (DBSCAN(), X, [2], "n_clusters or n_components"),
        (KMeans, X, [2], "such as KMeans"),
        (KMeans(), X, 5, "such as range"),
        (KMeans(), X, [], "such as range"),
        (KMeans(), X, [0, 2], "at least 1; got 0"),
        (KMeans(), X, [2.5], "whole number"),
        (KMeans(), X, range(2, 10**12), "only 180 row"),
        (KMeans(), [[1.0], [np.nan]], [2], "NaN"),
    ],
)
def test_bad_input_is_refused(estimator, rows, k_range, message):
    with pytest.raises(ValueError, match=message):
        select_k(estimator, rows, k_range)


def test_a_pipeline_is_scored_on_what_its_last_step_gets():
    pipeline = make_pipeline(TableEncoder(), KMeans(random_state=0))
    table = {"x": X[:, 0] * 1000, "group": np.repeat(list("abc"), 60)}
    selection = select_k(pipeline, table, range(2, 5))
    alone = select_k(pipeline[-1], TableEncoder().fit_transform(table), range(2, 5))
    assert (selection.best_k, selection.scores) == (3, alone.scores)
    assert selection.best_estimator.predict(table).tolist() == alone.best_estimator.labels_.tolist()
    assert not hasattr(pipeline[0], "plan_")


def test_the_inertia_and_the_gap_statistic():
    selection = select_k(KMeans(random_state=0), X, range(1, 6))
    gaps, errors = selection.scores["gap"], selection.scores["gap_error"]
    assert selection.scores["inertia"][3] == pytest.approx(selection.best_estimator.inertia_)
    assert next(k for k in range(1, 5) if gaps[k] >= gaps[k + 1] - errors[k + 1]) == 3
    even = select_k(KMeans(random_state=0), np.random.default_rng(0).random((400, 2)) * [3, 1], range(1, 5))
    assert list(even.scores["gap"].values()) == pytest.approx([0] * 4, abs=0.15)


@pytest.mark.parametrize("kind", [LatentClass, KPrototypes, KModes])
def test_tables_with_text_and_holes(kind):
    table = pd.DataFrame({name: np.repeat(list("xyz"), 60) for name in "abc"})
    table.loc[::20, "a"] = None
    assert select_k(kind(random_state=0), table, range(2, 4)).best_k == 3
