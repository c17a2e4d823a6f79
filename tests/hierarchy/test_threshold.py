import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import cdist, pdist

from julei import ThresholdClustering, describe, distances, hierarchy
from julei.hierarchy import _loosen
from tests.neighbors.cases import METRICS, broken_triangles, fitting
from tests.reference import trees
from tests.samples import AWKWARD, TILE_EDGES, awkward, blobs, col

DEFINITIONS = ("diameter", "nearest", "sample_mean", "pair_mean")
ON_A_SPHERE = ("cosine", "correlation", "haversine")
UNIFORM = np.random.default_rng(0).random((400, 2))


def rough(x, y):
    return float(np.round(np.abs(x - y).sum()) ** 2)


@st.composite
def problems(draw):
    """Return the input, its metric, and its matrix of distances."""
    others = [("correlation", {}), ("jaccard", {}), ("gower", {}), ("mahalanobis", {"VI": 1}), (rough, {})]
    metric, params = draw(st.sampled_from([*METRICS, *others]))
    n_rows = draw(st.sampled_from(TILE_EDGES[:11] if metric is rough else TILE_EDGES))
    shape = n_rows, draw(st.sampled_from([1, 2, 3, 9]))
    X = fitting(awkward(draw(st.sampled_from(AWKWARD)), *shape, draw(st.integers(0, 999))), metric)
    if metric == "precomputed":
        return (D := broken_triangles(X, X)), metric, params, D
    if metric == "correlation":
        X = np.column_stack([X, np.zeros(n_rows), np.ones(n_rows)])
    if metric == "mahalanobis":
        params = {"VI": np.eye(shape[1]) + 0.5}
    return X, metric, params, distances.pairwise(X, metric=metric, **params)


@pytest.mark.parametrize("definition", DEFINITIONS)
@settings(max_examples=150)
@given(problems(), st.data())
def test_every_cluster_meets_the_definition_and_there_are_few(definition, problem, data):
    X, metric, params, D = problem
    on_a_distance = st.floats(0, 1).map(lambda q: float(np.quantile(D, q * q, method="lower")))
    T = data.draw(on_a_distance)
    V = data.draw(st.none() | on_a_distance) if definition == "pair_mean" else None
    model = ThresholdClustering(T, definition=definition, max_diameter=V, metric=metric, metric_params=params)
    labels = model.fit_predict(X)

    assert describe(X, labels, metric=metric, **params).satisfies(definition, T, V).all()
    rounding = 1e-13 * (T + (metric in ON_A_SPHERE))
    assert trees.min_thresholds(D, labels, definition).max() <= T + rounding
    np.testing.assert_array_equal(labels, trees.by_first_rows(labels))
    if definition != "nearest":
        Z = hierarchy.linkage(X, "complete", metric, **params)
        assert model.n_clusters_ <= 1 + hierarchy.cut(Z, height=T if V is None else min(T, V)).max()
    elif metric in ON_A_SPHERE:
        assert trees.components(D, T + rounding).max() <= labels.max() <= trees.components(D, T).max()
    else:
        np.testing.assert_array_equal(labels, trees.components(D, T))
    if definition == "diameter":
        assert not trees.can_merge_by_diameter(D, labels, T)


@pytest.mark.parametrize("definition", ["sample_mean", "pair_mean"])
@given(st.integers(3, 40), st.sampled_from([2, 9]), st.integers(0, 999))
def test_a_threshold_exactly_on_a_mean(definition, n_rows, n_features, seed):
    X = awkward("plain", n_rows, n_features, seed)
    mean = describe(X, np.zeros(n_rows)).thresholds(definition)[0]
    for T in (np.nextafter(mean, 0), mean):
        labels = ThresholdClustering(T, definition=definition).fit_predict(X)
        assert describe(X, labels).satisfies(definition, T).all()


@pytest.mark.parametrize(
    ("definition", "smallest"), [("diameter", 4), ("nearest", 2), ("sample_mean", 3), ("pair_mean", 8 / 3)]
)
def test_the_boundary_is_included(definition, smallest):
    for T, expected in [(smallest, 1), (np.nextafter(smallest, 0), 3 if definition == "nearest" else 2)]:
        assert ThresholdClustering(T, definition=definition).fit(col(0, 2, 4)).n_clusters_ == expected


def test_looser_definitions_give_fewer_clusters():
    def count(**options):
        return ThresholdClustering(0.15, **options).fit(UNIFORM).n_clusters_

    complete = scipy_hierarchy.fcluster(scipy_hierarchy.linkage(UNIFORM, "complete"), 0.15, "distance").max()
    assert count() <= complete
    assert count(definition="sample_mean") < 0.7 * complete
    assert count(definition="pair_mean") < 0.4 * complete
    assert count(definition="pair_mean") < count(definition="pair_mean", max_diameter=0.22) < complete


def test_the_guarantee_holds_when_the_iterations_run_out(monkeypatch):
    model = ThresholdClustering(0.15, definition="pair_mean")
    fewest = model.fit(UNIFORM).n_clusters_
    monkeypatch.setattr(_loosen, "_MAX_ITERATIONS", 1)
    assert model.fit(UNIFORM).n_clusters_ > fewest
    assert describe(UNIFORM, model.labels_).satisfies("pair_mean", 0.15).all()


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_a_new_row_goes_with_its_nearest_if_that_is_within_the_threshold(definition):
    X, new = np.split(np.round(blobs(300, 2, 9)), 2)
    model, D = ThresholdClustering(1, definition=definition).fit(X), cdist(new, X)
    expected = np.where(D.min(axis=1) <= 1, model.labels_[D.argmin(axis=1)], -1)
    assert -1 in expected
    assert 1 in D.min(axis=1)
    np.testing.assert_array_equal(model.predict(new), expected)
    np.testing.assert_array_equal(model.predict(X), model.labels_)


def test_stops_across_the_date_line_and_the_pole():
    stops = np.radians([[0, 179.999], [0, -179.999], [0, 0], [89.999, 0], [89.999, 180]])
    assert ThresholdClustering(0.5 / 6371, metric="haversine").fit_predict(stops).tolist() == [0, 0, 1, 2, 2]


def test_a_right_angle_is_within_a_cosine_distance_of_one():
    X = np.array([[1.0, 1, 1], [1, 1, -2], [1, -1, 0]])
    assert pdist(X, "cosine").tolist() == [1, 1, 1]
    assert ThresholdClustering(1, metric="cosine").fit(X).n_clusters_ == 1


@pytest.mark.parametrize("definition", DEFINITIONS)
def test_airports_within_a_hundred_kilometres(definition, shared_data):
    X = np.radians(pd.read_csv(shared_data / "tables" / "airports.csv")[["latitude", "longitude"]])
    labels = ThresholdClustering(100 / 6371, definition=definition, metric="haversine").fit_predict(X)
    assert describe(X, labels, metric="haversine").satisfies(definition, 100 / 6371).all()
    assert labels.max() < len(X) / 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threshold": -1}, "threshold"),
        ({"threshold": np.nan}, "threshold"),
        ({"threshold": 1, "max_diameter": 2}, "max_diameter= belongs"),
        ({"threshold": 1, "definition": "pair_mean", "max_diameter": -2}, "max_diameter"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        ThresholdClustering(**options).fit(UNIFORM)
