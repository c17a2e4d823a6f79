"""Spectral clustering, against dense matrices and scikit-learn."""

import tracemalloc
import warnings
from functools import cache

import numpy as np
import pytest
from scipy import linalg, sparse
from sklearn import cluster, datasets
from sklearn.neighbors import kneighbors_graph

from julei import SpectralClustering, analyze, load, save
from julei._messages import MessageWarning
from julei.graph import _spectral_solver
from julei.graph._spectral_affinity import edge_weights
from julei.graph._spectral_embedding import components_by_size, embed
from julei.metrics import adjusted_rand_score
from tests.contract.compare import partition
from tests.reference import distances, spectral

NEIGHBORS = {"affinity": "nearest_neighbors", "random_state": 0}
ASSIGNMENTS = ["kmeans", "discretize", "cluster_qr"]
BLOBS, GROUPS = datasets.make_blobs(360, centers=[[8, 1, 1], [1, 8, 1], [1, 1, 8]], random_state=0)
BLOBS = np.abs(BLOBS)


def graph_of(X, k=10):
    return spectral.neighbor_affinities(distances.pairwise(X), k)


def uniform(*shape):
    return np.random.default_rng(0).random(shape)


def torus(side, n_axes):
    """Return a lattice, whose first eigenvalue after 0 has two copies for each axis."""
    ring, graph = np.roll(np.eye(side), 1, 0) + np.roll(np.eye(side), -1, 0), np.zeros((1, 1))
    for _ in range(n_axes):
        graph = np.kron(graph, np.eye(side)) + np.kron(np.eye(len(graph)), ring)
    return graph


def embedding(affinities, count):
    weights = edge_weights(affinities)
    labels = components_by_size(weights)
    members = [np.flatnonzero(labels == each) for each in range(labels.max() + 1)]
    return embed(weights, members, count, 1e-7, np.random.RandomState(0))


GRAPHS = {
    "line": lambda: (graph_of(np.arange(700.0)[:, None] ** 1.1), 6),
    "plane": lambda: (graph_of(uniform(700, 2)), 8),
    "wide": lambda: (graph_of(uniform(700, 20)), 8),
    "short": lambda: (graph_of(uniform(40, 3)), 30),
    "many vectors": lambda: (graph_of(uniform(300, 5)), 55),
    "ring": lambda: (torus(400, 1), 5),
    "torus": lambda: (torus(8, 3), 7),
    "star of cliques": lambda: (np.kron(np.eye(12), np.ones((25, 25))) + 1e-3, 12),
    "equal components": lambda: (linalg.block_diag(*[graph_of(uniform(250, 2))] * 3), 9),
    "unequal components": lambda: (linalg.block_diag(np.ones((2, 2)), graph_of(uniform(300, 4))), 6),
}


@cache
def with_eigenvectors(name):
    affinities, count = GRAPHS[name]()
    return affinities, count, spectral.eigenpairs(affinities, count)[1]


@pytest.mark.parametrize("solver", ["dense", "factors", "polynomial"])
@pytest.mark.parametrize("name", GRAPHS)
def test_every_solver_finds_the_dense_eigenvectors(name, solver, monkeypatch):
    monkeypatch.setattr(_spectral_solver, "_MAX_FILL", np.inf if solver == "factors" else 0)
    affinities, count, expected = with_eigenvectors(name)
    found = embedding(affinities.copy() if solver == "dense" else sparse.csr_array(affinities), count)
    # Inner products of the rows don't depend on the basis, and decide the labels.
    found, expected = (vectors @ vectors.T / np.square(vectors).sum() for vectors in (found, expected))
    np.testing.assert_allclose(found, expected, atol=1e-5 * expected.max())


def scikit_learns(X, **options):
    with warnings.catch_warnings(action="ignore"):
        return cluster.SpectralClustering(**options).fit(X)


def dense(matrix):
    return matrix.toarray() if sparse.issparse(matrix) else matrix


def gaussian(a, b, width):
    return np.exp(-np.square(a - b).sum() / width)


AFFINITIES = [
    *({"affinity": name, "gamma": 0.3} for name in ("rbf", "laplacian", "chi2", "poly", "polynomial")),
    *({"affinity": name} for name in ("linear", "cosine")),
    {"affinity": "sigmoid", "gamma": 0.01, "coef0": 0},
    {"affinity": gaussian, "kernel_params": {"width": 4}},
    {"affinity": "nearest_neighbors", "n_neighbors": 130},
    {"affinity": "precomputed"},
    {"affinity": "precomputed_nearest_neighbors", "n_neighbors": 130},
]


def input_for(affinity, rows=BLOBS):
    if affinity == "precomputed":
        return np.exp(-distances.pairwise(rows, BLOBS))
    return distances.pairwise(rows, BLOBS) if affinity == "precomputed_nearest_neighbors" else rows


@pytest.mark.parametrize("assign_labels", ASSIGNMENTS)
@pytest.mark.parametrize("options", AFFINITIES, ids=lambda options: str(options["affinity"])[:18])
def test_the_affinities_and_the_partition_are_scikit_learns(options, assign_labels):
    X = input_for(options["affinity"])
    options = options | {"n_clusters": 3, "assign_labels": assign_labels, "random_state": 0}
    ours, theirs = SpectralClustering(**options).fit(X), scikit_learns(X, **options)
    np.testing.assert_allclose(dense(ours.affinity_matrix_), dense(theirs.affinity_matrix_), 1e-9)
    assert partition(ours.labels_) == partition(theirs.labels_)
    np.testing.assert_array_equal(ours.predict(X), ours.labels_)
    moved = input_for(options["affinity"], BLOBS + 0.01)
    assert np.mean(ours.predict(moved) == ours.labels_) > 0.99


@pytest.mark.parametrize("n_components", [None, 4, 9])
@pytest.mark.parametrize("n_columns", [2, 12])
def test_rows_without_gaps_are_cut_as_scikit_learn_cuts_them(n_columns, n_components):
    X = uniform(1500, n_columns)
    options = NEIGHBORS | {"n_clusters": 6, "n_components": n_components, "assign_labels": "cluster_qr"}
    ours = SpectralClustering(**options).fit(X)
    assert partition(ours.labels_) == partition(scikit_learns(X, **options).labels_)
    assert ours.n_clusters_ == (n_components or 6)


def islands(*sizes, places=None):
    groups = np.arange(len(sizes)).repeat(sizes)
    offsets = np.array(places or range(0, 100 * len(sizes), 100))
    return uniform(len(groups), 2) + offsets[groups, None], groups


@pytest.mark.parametrize("assign_labels", ASSIGNMENTS)
@pytest.mark.parametrize("options", [NEIGHBORS, {"random_state": 0}], ids=["neighbours", "rbf"])
class TestComponents:
    def test_as_many_as_clusters_are_the_clusters(self, options, assign_labels):
        X, groups = islands(300, 12, 40)
        model = SpectralClustering(3, assign_labels=assign_labels, **options)
        np.testing.assert_array_equal(model.fit_predict(X), groups)

    def test_fewer_are_split_and_never_mixed(self, options, assign_labels):
        X, groups = islands(300, 250)
        labels = SpectralClustering(5, assign_labels=assign_labels, **options).fit_predict(X)
        assert len(set(zip(labels, groups, strict=True))) == len(set(labels)) == 5

    def test_of_more_the_smallest_join_the_nearest(self, options, assign_labels):
        X, groups = islands(15, 90, 80, 12, 20, places=[0, 100, 1000, 900, 300])
        with pytest.warns(MessageWarning, match="5 unconnected groups, so 47 row"):
            labels = SpectralClustering(2, assign_labels=assign_labels, **options).fit_predict(X)
        np.testing.assert_array_equal(labels, np.array([0, 0, 1, 1, 0])[groups])


def test_without_rows_the_smallest_components_join_the_smallest_cluster():
    graph = sparse.block_diag([np.ones((size, size)) for size in (6, 1, 4, 2)])
    with pytest.warns(MessageWarning, match="4 unconnected"):
        labels = SpectralClustering(2, affinity="precomputed").fit_predict(graph)
    assert labels.tolist() == [0] * 6 + [1] * 7


@pytest.mark.parametrize("options", [{"gamma": 1e9}, NEIGHBORS | {"n_neighbors": 1}])
def test_a_graph_without_edges_still_gives_that_many_clusters(options):
    with pytest.warns(MessageWarning, match="360 unconnected"):
        assert SpectralClustering(3, **options).fit(BLOBS).n_clusters_ == 3


@pytest.mark.parametrize("n_rows", [90, 360])
@pytest.mark.parametrize("far", [12, 22])
def test_an_outlier_of_tiny_degree_takes_no_cluster(far, n_rows):
    X, groups = np.vstack([BLOBS[:n_rows], [[11 + far, 1, 1]]]), np.append(GROUPS[:n_rows], 0)
    assert adjusted_rand_score(groups, SpectralClustering(3, random_state=0).fit_predict(X)) == 1


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_hundreds_of_eigenvalues_below_rounding_still_give_a_cut_that_costs_nothing(form):
    affinities = np.exp(-0.1 * distances.pairwise(datasets.load_digits().data[:600], metric="sqeuclidean"))
    np.fill_diagonal(affinities, 0)
    model = SpectralClustering(affinity="precomputed", assign_labels="cluster_qr", random_state=0)
    vectors = embedding(form(affinities), 8)
    costs = [(affinities * np.subtract.outer(vector, vector) ** 2).sum() for vector in vectors.T]
    assert max(costs) < 1e-10
    assert model.fit(form(affinities)).n_clusters_ == 8


@pytest.mark.parametrize("options", [NEIGHBORS, {"random_state": 0}], ids=["neighbours", "rbf"])
def test_equal_rows_share_a_cluster(options):
    X = np.floor(3 * uniform(900, 5))
    model = SpectralClustering(**options).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert model.n_clusters_ == 8


@pytest.mark.parametrize("factor", [1e-300, 1e308])
def test_affinities_have_no_unit(factor):
    affinities, model = input_for("precomputed"), SpectralClustering(3, affinity="precomputed")
    assert partition(model.fit_predict(factor * affinities)) == partition(GROUPS)


def test_a_kernel_has_no_origin():
    assert partition(SpectralClustering(3).fit_predict(BLOBS + 1e10)) == partition(GROUPS)


def test_sparse_distances_give_scikit_learns_graph():
    graph = kneighbors_graph(uniform(300, 3), 12, mode="distance")
    options = {"n_clusters": 3, "affinity": "precomputed_nearest_neighbors"}
    ours = SpectralClustering(**options).fit(graph)
    assert (ours.affinity_matrix_ != scikit_learns(graph, **options).affinity_matrix_).nnz == 0
    np.testing.assert_array_equal(ours.predict(graph), ours.labels_)
    with pytest.raises(ValueError, match="Row 0 of X holds 12 distances"):
        SpectralClustering(n_neighbors=13, **options).fit(graph)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
def test_directed_affinities_are_averaged_with_a_warning(form):
    model = SpectralClustering(3, affinity="precomputed")
    with pytest.warns(MessageWarning, match="not symmetric"):
        assert partition(model.fit_predict(form(np.triu(input_for("precomputed"))))) == partition(GROUPS)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"affinity": "additive_chi2"}, "not negative, but that of rows"),
        ({"affinity": "precomputed"}, "square"),
        ({"affinity": "nearest"}, "affinity must be one of"),
        ({"kernel_params": {"gamma": 2}}, "kernel_params"),
        (NEIGHBORS | {"n_neighbors": 361}, "n_neighbors=361"),
        ({"n_components": 361}, "n_components=361"),
        *(({name: -1}, name) for name in ("gamma", "eigen_tol", "eigen_solver", "n_init", "assign_labels")),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(options, words):
    with pytest.raises(ValueError, match=words):
        SpectralClustering(3, **options).fit(BLOBS)


def test_a_dense_affinity_that_cannot_fit_is_refused_before_allocating():
    X = uniform(2_000_000, 1)
    tracemalloc.start()
    try:
        with pytest.raises(MemoryError, match=r"needs [\d,.]+ GB.*nearest_neighbors"):
            SpectralClustering().fit(X)
        assert tracemalloc.get_traced_memory()[1] < 3 * X.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "options", [AFFINITIES[0], *AFFINITIES[-3:]], ids=lambda options: options["affinity"]
)
def test_a_saved_model_predicts_as_before(options, tmp_path):
    model = SpectralClustering(3, **options).fit(input_for(options["affinity"]))
    save(model, tmp_path / "model")
    new = input_for(options["affinity"], np.vstack([BLOBS, 9 * uniform(50, 3)]))
    np.testing.assert_array_equal(load(tmp_path / "model").predict(new), model.predict(new))


@pytest.mark.parametrize("k", [2, "auto"])
def test_an_analysis_cuts_the_graph_of_neighbours(k):
    X, rings = datasets.make_circles(400, noise=0.04, factor=0.4, random_state=0)
    assert partition(analyze(X, method="spectral", k=k).labels) == partition(rings)
