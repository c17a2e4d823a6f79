"""Each phase of the Leiden algorithm against its definition, on small graphs with loops and lone nodes."""

import numpy as np
import pytest
from scipy import sparse

from julei._backends.threads import Threads
from julei.graph import _aggregation, _refinement, _weighted
from julei.graph._aggregation import aggregate
from julei.graph._moving import move_nodes
from julei.graph._refinement import refine
from julei.graph._weighted import Graph, Node, modularity, renumbered, singletons
from tests.reference import leiden

THREADS = Threads(2)
pytestmark = pytest.mark.parametrize(("seed", "resolution"), list(enumerate([0, 0.3, 1, 1, 1, 4])))


@pytest.fixture
def case(seed, monkeypatch):
    for module in (_aggregation, _refinement, _weighted):
        monkeypatch.setattr(module, "MAX_EDGES", 40)  # so that there are many blocks
    random = np.random.default_rng(seed)
    weights = random.integers(1, 4, (60, 60)) * (random.random((60, 60)) < 0.04)
    weights = (weights + weights.T).astype(float)
    weights[7] = weights[:, 7] = 0
    labels, _ = renumbered(random.integers(5, size=60).astype(Node))
    return weights, Graph.of(sparse.csr_array(weights)), labels, random


def test_the_aggregate_graph_sums_the_weights_and_keeps_the_modularity(case, resolution):
    weights, graph, labels, _ = case
    members = np.eye(5)[labels]
    sums = members.T @ weights @ members / weights.sum()
    clusters = aggregate(graph, labels, 5, THREADS)
    np.testing.assert_allclose(clusters.degrees, sums.sum(axis=1))
    np.testing.assert_allclose(clusters.to_sparse().toarray(), sums - np.diag(sums.diagonal()), 1e-6)
    expected = pytest.approx(leiden.modularity(weights, labels, resolution), abs=1e-6)
    assert modularity(graph, labels, resolution, THREADS) == expected
    assert modularity(clusters, singletons(5), resolution, THREADS) == expected


def test_moving_gains_until_no_node_can(case, resolution):
    weights, graph, labels, random = case
    while (
        (moved := move_nodes(graph, labels, resolution, random.permutation(singletons(60)))) != labels
    ).any():
        assert leiden.modularity(weights, moved, resolution) > leiden.modularity(weights, labels, resolution)
        labels = moved
    assert leiden.best_move(weights, renumbered(labels)[0], resolution) < 1e-9


def test_refinement_makes_connected_parts_of_clusters_and_loses_nothing(case, resolution):
    weights, graph, labels, random = case
    labels, _ = renumbered(move_nodes(graph, labels, resolution, singletons(60)))
    parts = refine(graph, labels, resolution, random.permutation(singletons(60)), random, THREADS)
    assert (
        len(set(zip(parts, labels, strict=True))) == len(set(parts)) == leiden.n_pieces(weights, parts) < 45
    )
    assert leiden.modularity(weights, parts, resolution) > leiden.modularity(
        weights, np.arange(60), resolution
    )
