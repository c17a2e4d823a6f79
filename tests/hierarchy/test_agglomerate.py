from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

from julei._backends.threads import Threads
from julei.distances._open import condensed_data, open_data
from julei.hierarchy.linkages import _agglomerate, _geometry, _graph_builder, _strategy, _sweep
from julei.hierarchy.linkages._link_graph import LinkGraph
from tests.reference.linkage import replay
from tests.samples import AWKWARD, awkward, blobs, correlated, tables

BY_ROWS, BY_CENTERS = ["complete", "average", "weighted"], ["ward", "centroid", "median"]
METHODS = BY_ROWS + BY_CENTERS


@pytest.fixture(autouse=True, scope="module")
def one_blas_thread():
    """`replay` takes thousands of small products, and on a busy machine each would wait for a second thread."""
    with threadpool_limits(1, "blas"):
        yield


def merges(X, method, metric="euclidean", *, matrix_size=8, n_jobs=1, **params):
    """Only the last `matrix_size` clusters get a matrix (more if wide), so small data goes the way of large."""
    threads, steps = Threads(n_jobs), []
    data = condensed_data(X, threads) if X.ndim == 1 else open_data(X, metric, params, threads)
    with patch.object(_agglomerate, "_MATRIX_SIZE", matrix_size), patch.object(_sweep, "_BLOCK_WORK", 20_000):
        result = _agglomerate.agglomerate(data, method, threads, steps.append)
    assert sum(steps) == len(result.heights) == len(data) - 1
    return result


def assert_closest_pairs(data, method, found):
    merged, lowest = replay(data, method, found.pairs)
    assert_allclose(found.heights, merged, rtol=1e-10)
    assert_allclose(found.heights, lowest, rtol=1e-10)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_features", [1, 2, 5, 20])
@pytest.mark.parametrize("spread", [0, 6])
def test_heights_are_scipys(method, n_features, spread):
    X = blobs(1200, n_features, 12, spread=spread)
    assert_allclose(merges(X, method, matrix_size=60).heights, linkage(X, method)[:, 2], rtol=1e-11)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=25)
@given(X=tables(), matrix_size=st.sampled_from([1, 8, 1000]))
def test_each_merge_joins_a_closest_pair(method, X, matrix_size):
    found, rows = merges(X, method, matrix_size=matrix_size), X.astype(float)
    if method in BY_CENTERS:
        rows = rows.astype(np.longdouble) - np.median(rows, axis=0)
        merged, lowest = replay(rows, method, found.pairs)
        rounding = 1e-15 * float(np.median(np.abs(rows).max(axis=1)))  # of the reference's weights
        assert_allclose([merged, lowest], [found.heights] * 2, rtol=1e-7, atol=10 * rounding)
    else:
        assert_closest_pairs(squareform(pdist(rows)), method, found)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n_features", [2, 12])
@pytest.mark.parametrize("scale", [2.0**-600, 1, 2.0**600])
def test_groups_far_from_the_origin_keep_their_digits(method, n_features, scale):
    X = awkward("plain", 300, n_features) + 1e11 * (np.arange(300) % 3)[:, None]
    assert_allclose(merges(X * scale, method).heights / scale, linkage(X, method)[:, 2], rtol=1e-11)


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize(
    ("metric", "params"),
    [
        ("sqeuclidean", {}),
        ("cosine", {}),
        ("cityblock", {}),
        ("chebyshev", {}),
        ("minkowski", {"p": 3, "w": [0.1, 1, 5]}),
        ("minkowski", {"p": 0.5}),
    ],
)
def test_other_metrics(method, metric, params):
    X = blobs(700, 3, 8)
    expected = linkage(pdist(X, metric, **params), method)[:, 2]
    assert_allclose(
        merges(X, method, metric, matrix_size=40, **params).heights, expected, rtol=1e-9, atol=1e-14
    )


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("metric", ["hamming", "jaccard", lambda x, y: float((x != y).sum() ** 3)])
def test_metrics_with_many_ties(method, metric):
    X = (awkward("ties", 70, 7) > 0).astype(float)
    assert_closest_pairs(squareform(pdist(X, metric)), method, merges(X, method, metric))


@pytest.mark.parametrize("method", METHODS)
def test_matrices(method):
    condensed = pdist(blobs(150, 3, 4))
    expected = linkage(condensed, method)[:, 2]
    assert_allclose(merges(condensed, method).heights, expected, rtol=1e-11)
    huge = squareform(condensed) * 2.0**700
    assert_allclose(merges(huge, method, "precomputed").heights / 2.0**700, expected, rtol=1e-11)


@pytest.mark.parametrize("method", BY_CENTERS)
@pytest.mark.parametrize(
    ("metric", "params"), [("euclidean", {"w": [0.3, 2, 7]}), ("mahalanobis", {"VI": np.diag([1.0, 2, 3])})]
)
def test_other_euclidean_geometries(method, metric, params):
    X = blobs(200, 3, 4) + 1e9
    expected = linkage(pdist(X, metric, **params), method)[:, 2]
    assert_allclose(merges(X, method, metric, **params).heights, expected, rtol=1e-10)


@pytest.mark.parametrize("method", METHODS)
def test_a_chain_and_a_cluster_that_grows_row_by_row(method):
    star = awkward("plain", 400, 40) * np.linspace(1, 9, 400)[:, None]
    for X in (np.arange(900.0)[:, None] ** 2.1, star):
        assert_allclose(merges(X, method).heights, linkage(X, method)[:, 2], rtol=1e-11)


@pytest.fixture
def graphs(monkeypatch):
    """Build a small graph whenever there is none that lasts, unless the last one got nowhere. Return a list of them."""
    built = []

    def update(strategy, members, queue, *work):
        if queue.keys[0] < members.graph.ceiling:
            return members.graph
        if built and strategy.n_clusters == queue.n_clusters:
            return LinkGraph.none()
        strategy.n_clusters = queue.n_clusters
        built.append(_strategy.build_graph(members, queue, strategy.threads))
        return built[-1]

    monkeypatch.setattr(_strategy.LinkStrategy, "update", update)
    for name, value in {"_CHUNK_ROWS": 4, "_LINKS": 0, "_BLOCK_CHUNKS": 100, "_CHUNKS_AT_ONCE": 30}.items():
        monkeypatch.setattr(_graph_builder, name, value)
    return built


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("kind", AWKWARD)
def test_merges_by_graphs_join_closest_pairs(graphs, method, kind):
    X = awkward(kind, 150, 7)
    assert_closest_pairs(squareform(pdist(X)), method, merges(X, method, matrix_size=2))
    assert graphs or len(np.unique(X, axis=0)) <= 4


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
@pytest.mark.parametrize("gap", [0, 1e3, 1e5])
def test_graphs_allow_for_the_rounding_of_float32(graphs, method, metric, gap):
    X = blobs(500, 9, 5) + gap * (np.arange(500) % 2)[:, None]
    expected = linkage(pdist(X, metric), method)[:, 2]
    assert_allclose(merges(X, method, metric, n_jobs=2).heights, expected, rtol=1e-10, atol=1e-14)
    assert graphs


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("scale", [2.0**-1000, 2.0**900])
def test_graphs_in_units_that_float32_lacks(graphs, method, scale):
    X = awkward("plain", 200, 7)
    assert_allclose(merges(X * scale, method).heights / scale, linkage(X, method)[:, 2], rtol=1e-11)
    assert max(graph.ceiling for graph in graphs) > 0


@pytest.mark.parametrize("method", ["complete", "average"])
def test_graphs_take_over_where_centers_bound_poorly(method):
    X = awkward("plain", 2500, 32)
    with patch.object(_strategy, "build_graph", wraps=_strategy.build_graph) as build:
        assert_allclose(merges(X, method, matrix_size=67).heights, linkage(X, method)[:, 2], rtol=1e-11)
    assert build.called


@pytest.mark.parametrize("method", BY_ROWS)
def test_a_graph_that_a_wild_row_blurs_is_given_up(method):
    X = awkward("plain", 2000, 32)
    X[5] = 1e9
    with patch.object(_strategy, "build_graph", wraps=_strategy.build_graph) as build:
        assert_allclose(merges(X, method, matrix_size=67).heights, linkage(X, method)[:, 2], rtol=1e-11)
    assert 1 <= build.call_count <= 5


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("noise", "offset"), [(0.05, 0), (0, 1e9)])
def test_centroids_projected_on_principal_axes(method, noise, offset):
    X = correlated(900, 61, noise) + offset
    with patch.object(_geometry, "WholeCentroids", wraps=_geometry.WholeCentroids) as projected:
        assert_allclose(merges(X, method, matrix_size=60).heights, linkage(X, method)[:, 2], rtol=1e-10)
    assert projected.called


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine"])
def test_graphs_skip_the_pairs_that_principal_axes_rule_out(graphs, method, metric):
    X = correlated(700, 61)
    with patch.object(_graph_builder, "_with_means", wraps=_graph_builder._with_means) as projected:
        heights = merges(X, method, metric, matrix_size=60).heights
    assert_allclose(heights, linkage(pdist(X, metric), method)[:, 2], rtol=1e-10, atol=1e-14)
    assert projected.called


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("matrix_size", [8, 100])
def test_link_vectors_that_lack_rows_merge_and_reach_the_matrix(method, matrix_size):
    X = awkward("plain", 900, 100) * np.linspace(1, 3, 900)[:, None] + 2.5 * (np.arange(900) % 3)[:, None]
    assert_allclose(merges(X, method, matrix_size=matrix_size).heights, linkage(X, method)[:, 2], rtol=1e-11)


def heavy_tailed(kind, n_rows):
    random, shape = np.random.default_rng(0), (n_rows, 40)
    if kind == "radii":
        return random.normal(size=shape) / np.sqrt(random.chisquare(3, (n_rows, 1)))
    return random.lognormal(size=shape) if kind == "lognormal" else random.standard_t(3, shape)


@pytest.mark.parametrize("method", BY_ROWS)
@pytest.mark.parametrize("kind", ["student", "lognormal", "radii"])
def test_large_clusters_keep_link_vectors_beside_a_graph(graphs, monkeypatch, method, kind):
    X, has_vectors, update = heavy_tailed(kind, 1000), [], _strategy.LinkStrategy.update

    def watched(strategy, members, *arguments):
        has_vectors.append(members.graph.ceiling >= 0 and members.cache.owners.max() >= 0)
        return update(strategy, members, *arguments)

    monkeypatch.setattr(_strategy.LinkStrategy, "update", watched)
    assert_allclose(merges(X, method, matrix_size=110).heights, linkage(X, method)[:, 2], rtol=1e-11)
    assert any(has_vectors) or method == "complete"


@pytest.mark.parametrize("spread", [1, 1e-7])
def test_dot_products_keep_the_digits_of_near_rows(spread):
    random = np.random.default_rng(0)
    X = 1e3 + random.normal(size=(12, 40))[np.arange(400) % 12] + spread * random.normal(size=(400, 40))
    for matrix_size in (2, 100):
        found = merges(X, "average", matrix_size=matrix_size)
        assert_allclose(found.heights, linkage(X, "average")[:, 2], rtol=1e-12)


def test_a_graph_is_judged_by_all_its_merges_and_not_by_the_sweeps_of_large_clusters():
    strategy, graph = _strategy.LinkStrategy(Threads(1), 1000), SimpleNamespace(ceiling=2.0)
    members = SimpleNamespace(graph=LinkGraph.none(), rows=SimpleNamespace(packed=np.empty((1, 40, 1))))

    def update(n_clusters, key, work, swept):
        queue = SimpleNamespace(nodes=range(1000), n_clusters=n_clusters, keys=[key])
        members.graph = strategy.update(members, queue, work, swept)
        assert members.graph is graph

    with patch.object(_strategy, "build_graph", return_value=graph) as build:
        update(990, 1.0, 1e9, 0)
        update(989, 1.1, 0, 1e9)
        update(700, 1.9, 1e9, 0)
        update(699, 2.0, 0, 0)
    assert build.call_count == 2


@pytest.mark.parametrize("max_links", [1, 500, 10**6])
def test_a_graph_has_every_link_below_its_ceiling(monkeypatch, max_links):
    monkeypatch.setattr(_graph_builder, "_BLOCK_CHUNKS", 100)
    X = awkward("ties", 300, 7).astype(np.float32)
    X[:40] /= 64  # a tight clump comes first
    numbers, ones = np.arange(300, dtype=np.int32), np.ones(300, np.float32)
    chunks = _graph_builder._RowChunks(X, ones, numbers, np.arange(301), numbers, True, True)
    links, ceiling = _graph_builder._lowest_links(chunks, max_links, Threads(2))
    squares = squareform(pdist(X, "sqeuclidean"))
    assert sorted(links.ends.T.tolist()) == np.argwhere(np.triu(squares < ceiling, 1)).tolist()
    assert_array_equal(links.values, squares[tuple(links.ends)])
    assert len(links.values) <= max_links


@pytest.mark.parametrize("method", ["complete", "average"])
def test_sweeps_that_threads_share(method):
    X = awkward("plain", 1000, 150)
    assert_allclose(merges(X, method, n_jobs=2).heights, linkage(X, method)[:, 2], rtol=1e-11)


@pytest.mark.parametrize("method", ["complete", "average", "ward"])
@pytest.mark.parametrize("kind", AWKWARD)
def test_the_same_bits_on_any_number_of_threads(method, kind):
    X = awkward(kind, 1200, 9)
    for one, three in zip(*(merges(X, method, matrix_size=100, n_jobs=n) for n in (1, 3)), strict=True):
        assert_array_equal(one, three)


@pytest.mark.parametrize("method", BY_CENTERS)
@pytest.mark.parametrize("metric", ["manhattan", "cosine", "sqeuclidean", lambda x, y: 1.0])
def test_centers_need_euclidean_distances(method, metric):
    with pytest.raises(ValueError, match="needs Euclidean distances"):
        merges(blobs(9, 2, 2), method, metric)


def test_ward_takes_only_a_few_wide_sparse_rows():
    X = sparse.random_array((50, 100_000), density=1e-4, rng=0, format="csr")
    expected = linkage(X[:, np.unique(X.indices)].toarray(), "ward")[:, 2]
    assert_allclose(merges(X, "ward", matrix_size=50).heights, expected, rtol=1e-11)
    with pytest.raises(ValueError, match="at most 8 wide sparse rows"):
        merges(X, "ward")
