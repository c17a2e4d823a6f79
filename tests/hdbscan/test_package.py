"""`julei.hdbscan` against the package's frozen results, against `julei.HDBSCAN`, and against its own promises."""

import json

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from scipy.spatial.distance import cdist, euclidean
from sklearn.base import clone

import julei
from julei import hdbscan
from tests.contract.compare import partition
from tests.frozen import hdbscan_package as package

FROZEN = json.loads(package.RESULTS.read_text())["results"]
X, NEW = package.rows()
HARD = {
    "plain": (X, {}),
    "equal rows": (np.concatenate([X.round(), X[:20]]), {"min_samples": 2}),
    "all equal": (np.zeros((9, 2)), {"allow_single_cluster": True}),
    "one cluster": (X[::4], {"allow_single_cluster": True}),
    "no cluster": (X[:4], {}),
    "nested": (X, {"min_samples": 2, "cluster_selection_epsilon": 2.0, "alpha": 1.3}),
    "leaves": (X, {"min_samples": 1, "cluster_selection_method": "leaf", "metric": "manhattan"}),
    "cosine": (X, {"metric": "cosine"}),
    "simplified": (X.round(1), {"min_samples": 2, "cluster_selection_persistence": 0.5}),
}


def test_the_packages_default_differs_only_in_rows_at_a_split():
    model, theirs = hdbscan.HDBSCAN().fit(X), FROZEN["default"]
    np.testing.assert_allclose(model.single_linkage_tree_.to_numpy()[:, 2], theirs["heights"], atol=1e-6)
    tree = model.condensed_tree_.to_numpy()
    is_at_split = np.isin(tree["lambda_val"], tree["lambda_val"][tree["child_size"] > 1])
    others = np.setdiff1d(np.arange(len(X)), tree["child"][is_at_split])
    assert len(others) > 90
    assert partition(model.labels_[others]) == partition(np.take(theirs["labels"], others))


@pytest.mark.parametrize("case", [case for case in package.CASES if case != "default"])
def test_the_packages_results(case):
    ours = package.results(hdbscan, package.CASES[case])
    theirs = {name: np.array(value) for name, value in FROZEN[case].items()}
    assert partition(ours["labels"]) == partition(theirs["labels"])
    order = theirs["labels"][[np.argmax(ours["labels"] == c) for c in range(len(ours["persistence"]))]]
    is_placed = theirs["new labels"] >= 0  # the package tries one neighbour, and so leaves more as noise
    np.testing.assert_array_equal(
        np.append(order, -1)[ours["new labels"]][is_placed], theirs["new labels"][is_placed]
    )
    if case == "epsilon":  # for clusters that epsilon joins, the package gives the stability of the parts
        del ours["persistence"]
    for name in {"probabilities", "validity", "outlier scores", "condensed"} & ours.keys():
        np.testing.assert_allclose(ours[name], theirs[name], atol=1e-6, err_msg=name)
    for name in {"persistence", "exemplars", "centroids", "medoids"} & ours.keys():
        np.testing.assert_allclose(ours[name], theirs[name][order], atol=1e-6, err_msg=name)
    if case == "eom":
        assert ours["columns"].tolist() == theirs["columns"].tolist()
        assert ours["edges"].tolist() == theirs["edges"].tolist()
        assert partition(ours["cut"]) == partition(theirs["cut"])
        memberships, exemplars = theirs["memberships"][:, order], hdbscan.HDBSCAN(5, 1).fit(X).exemplars_
        is_right = np.argmin([cdist(X, rows).min(axis=1) for rows in exemplars], axis=0) == ours["labels"]
        assert is_right.sum() > 80
        np.testing.assert_allclose(ours["memberships"][is_right], memberships[is_right], atol=1e-6)


@pytest.mark.parametrize("case", HARD)
def test_a_fitted_row_gets_its_results_again_and_its_strongest_membership_is_its_cluster(case):
    rows, options = HARD[case]
    model = hdbscan.HDBSCAN(**options).fit(rows)
    labels, probabilities, neighbors = hdbscan.approximate_predict(model, rows, True)
    np.testing.assert_array_equal(labels, model.labels_)
    np.testing.assert_array_equal(rows[neighbors], rows)
    np.testing.assert_allclose(probabilities, model.probabilities_)
    np.testing.assert_allclose(
        hdbscan.approximate_predict_scores(model, rows), model.outlier_scores_, atol=1e-12
    )
    both = np.concatenate([rows, NEW])
    memberships = hdbscan.membership_vector(model, both)
    np.testing.assert_allclose(memberships[: len(rows)], hdbscan.all_points_membership_vectors(model))
    assert memberships.shape == (len(both), model.n_clusters_)
    assert ((memberships >= 0) & (memberships <= 1)).all()
    for shares, label, probability in zip(
        memberships, *hdbscan.approximate_predict(model, both), strict=True
    ):
        if label >= 0:
            assert np.flatnonzero(shares == shares.max()).tolist() == [label]
            assert shares.sum() == pytest.approx(probability)
    assert len(model.exemplars_) == len(model.cluster_persistence_) == model.n_clusters_
    assert ((model.cluster_persistence_ >= 0) & (model.cluster_persistence_ <= 1)).all()
    assert -1 <= model.relative_validity_ <= 1


def test_a_row_at_the_tip_of_an_arm_belongs_most_to_its_own_cluster():
    """The tip is nearer to the other cluster's exemplars, and the package's memberships follow those."""
    rows = np.concatenate([np.arange(6) / 8, np.arange(1.0, 20), 22 + np.arange(6) / 8])[:, None]
    model = hdbscan.HDBSCAN(min_samples=1).fit(rows)
    assert model.labels_.tolist() == [0] * 25 + [1] * 6
    assert hdbscan.all_points_membership_vectors(model).argmax(axis=1).tolist() == model.labels_.tolist()


def test_min_samples_leaves_out_the_row_itself():
    ours, own = hdbscan.HDBSCAN(6).fit(X), julei.HDBSCAN(6, min_samples=7).fit(X)
    np.testing.assert_array_equal(ours.single_linkage_tree_.to_numpy(), own.linkage_matrix_)
    np.testing.assert_array_equal(ours.outlier_scores_, own.outlier_scores_)


def test_a_new_row_takes_the_nearest_cluster_within_its_core_distance():
    """The clusters appear below 4. The row at 6 is noise, and the nearest to the second new row."""
    model = hdbscan.HDBSCAN(3, 1).fit([[0], [1], [2], [6], [10], [11], [12]])
    labels, probabilities, neighbors = hdbscan.approximate_predict(model, [[-1], [4.5], [6], [16]], True)
    assert (labels.tolist(), neighbors.tolist()) == ([0, 0, -1, -1], [0, 2, 3, 6])
    assert probabilities.tolist() == [1 / 2, 1 / 2.5, 0, 0]


def test_a_tiny_persistence_changes_nothing():
    plain, simplified = (hdbscan.HDBSCAN(cluster_selection_persistence=p).fit(X) for p in (0, 1e-12))
    np.testing.assert_array_equal(plain.condensed_tree_.to_numpy(), simplified.condensed_tree_.to_numpy())
    np.testing.assert_array_equal(plain.labels_, simplified.labels_)


def test_distances_and_functions_stand_for_the_rows():
    model, matrix = hdbscan.HDBSCAN().fit(X), hdbscan.HDBSCAN(metric="precomputed").fit(cdist(X, X))
    expected = hdbscan.membership_vector(model, NEW)
    np.testing.assert_allclose(hdbscan.membership_vector(matrix, cdist(NEW, X)), expected)
    function = hdbscan.HDBSCAN(metric=euclidean).fit(X)
    np.testing.assert_allclose(hdbscan.membership_vector(function, NEW), expected)
    np.testing.assert_equal(function.exemplars_, model.exemplars_)
    assert not hasattr(matrix, "exemplars_")
    with pytest.raises(ValueError, match="membership_vector"):
        hdbscan.all_points_membership_vectors(matrix)


def test_sparse_distances_are_the_only_links():
    distances = cdist(X, X)
    model = hdbscan.HDBSCAN(metric="precomputed").fit(sparse.csr_array(distances * (distances < 7)))
    np.testing.assert_allclose(model.probabilities_, hdbscan.HDBSCAN().fit(X).probabilities_)


def test_a_metrics_parameters_survive_a_clone():
    model = clone(hdbscan.HDBSCAN(metric="mahalanobis", VI=np.diag([4.0, 1]))).fit(X)
    np.testing.assert_allclose(model.probabilities_, hdbscan.HDBSCAN().fit(X * [2, 1]).probabilities_)


def test_the_function_returns_the_models_arrays():
    model = hdbscan.HDBSCAN(7, 3, metric="manhattan").fit(X)
    trees = model.condensed_tree_, model.single_linkage_tree_, model.minimum_spanning_tree_
    expected = model.labels_, model.probabilities_, model.cluster_persistence_, *(t.to_numpy() for t in trees)
    np.testing.assert_equal(hdbscan.hdbscan(X, 7, 3, p=1, gen_min_span_tree=True), expected)
    assert hdbscan.hdbscan(X)[-1] is None


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_row_that_is_not_finite_is_noise_and_keeps_its_place(value, tmp_path):
    holed, whole = np.insert(X, 0, value, axis=0), hdbscan.HDBSCAN().fit(X)
    julei.save(hdbscan.HDBSCAN().fit(holed), tmp_path / "model.julei")
    model = julei.load(tmp_path / "model.julei")
    assert model.labels_.tolist() == model.predict(holed).tolist() == [-1, *whole.labels_]
    assert model.dbscan_clustering(1).tolist() == [-1, *whole.dbscan_clustering(1)]
    expected = np.insert(hdbscan.all_points_membership_vectors(whole), 0, 0, axis=0)
    np.testing.assert_array_equal(hdbscan.all_points_membership_vectors(model), expected)
    np.testing.assert_array_equal(hdbscan.membership_vector(model, holed), expected)
    assert hdbscan.membership_vector(model, holed[:1]).tolist() == expected[:1].tolist()
    assert model.condensed_tree_.to_numpy()[0].tolist() == (101, 0, 0, 1)
    np.testing.assert_array_equal(
        model.minimum_spanning_tree_.to_numpy(), whole.minimum_spanning_tree_.to_numpy() + np.array([1, 1, 0])
    )


def test_edges_that_are_no_tree_are_refused_on_loading():
    model = hdbscan.HDBSCAN().fit(X)
    state = model._export_state() | {"reference": model._fitted.reference}
    with pytest.raises(ValueError, match="join all rows"):
        model._restore_state(**state | {"edges": state["edges"].clip(1)})


@pytest.mark.parametrize("case", ["plain", "equal rows", "all equal", "no cluster"])
def test_the_figures(case):
    rows, options = HARD[case]
    model = hdbscan.HDBSCAN(**options).fit(rows)
    icicles, merges, edges = Figure().subplots(3)
    model.condensed_tree_.plot(select_clusters=True, label_clusters=True, axis=icicles)
    assert [text.get_text() for text in icicles.texts] == list(map(str, range(model.n_clusters_)))
    corners = np.concatenate([path.vertices for path in icicles.collections[0].get_paths()])
    assert np.isfinite(corners).all()
    assert np.ptp(corners[:4, 0]) == len(rows)
    assert model.single_linkage_tree_.plot(merges, "lastp", 3).has_data()
    assert len(model.minimum_spanning_tree_.plot(edges).collections[0].get_segments()) == len(rows) - 1


def test_the_graphs():
    networkx = pytest.importorskip("networkx")
    model = hdbscan.HDBSCAN().fit(X)
    for tree in (model.condensed_tree_, model.single_linkage_tree_, model.minimum_spanning_tree_):
        assert networkx.is_tree(graph := tree.to_networkx())
        assert set(range(len(X))) <= set(graph)
