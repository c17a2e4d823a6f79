"""Graphs on which igraph's Leiden was run. With igraph installed, write leiden.json: python -m tests.frozen.leiden"""

import json
import random
from pathlib import Path

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist
from sklearn.datasets import load_breast_cancer, load_digits

from tests.reference.leiden import rank_weights

RESULTS = Path(__file__).with_suffix(".json")


def from_edges(edges, n_nodes):
    matrix = sparse.csr_array((np.ones(len(edges)), np.transpose(edges)), (n_nodes, n_nodes))
    return (matrix + matrix.T > 0).astype(float)


def lfr(n_nodes, mixing):
    """Power laws of degrees and cluster sizes, with a share of mixed edges (Lancichinetti, Fortunato and Radicchi)."""
    state, nodes = np.random.RandomState(0), np.arange(n_nodes)
    degrees = np.minimum(8 * (1 + state.pareto(1.5, n_nodes)), 100).astype(int)
    sizes = np.minimum(40 * (1 + state.pareto(1, n_nodes)), n_nodes / 5).astype(int)
    clusters, n_mixed = np.searchsorted(sizes.cumsum(), nodes), state.binomial(degrees, mixing)
    inner = state.permutation(nodes.repeat(degrees - n_mixed))
    ends = np.append(
        inner[np.argsort(clusters[inner], kind="stable")], state.permutation(nodes.repeat(n_mixed))
    )
    edges = ends[: len(ends) // 2 * 2].reshape(-1, 2)
    return from_edges(edges[edges[:, 0] != edges[:, 1]], n_nodes)


def neighbors(X):
    return sparse.csr_array(rank_weights(cdist(X, X), 15))


GRAPHS = {
    "lfr 1,000 at 0.3": lambda: lfr(1000, 0.3),
    "lfr 1,000 at 0.6": lambda: lfr(1000, 0.6),
    "lfr 10,000 at 0.5": lambda: lfr(10_000, 0.5),
    "lfr 50,000 at 0.4": lambda: lfr(50_000, 0.4),
    "digits": lambda: neighbors(load_digits().data),
    "digits, unweighted": lambda: (neighbors(load_digits().data) > 0).astype(float),
    "breast cancer": lambda: neighbors(np.log1p(load_breast_cancer().data)),
}

if __name__ == "__main__":
    import igraph

    def mean_modularity(matrix):
        """Five runs, each until nothing changes."""
        edges = sparse.triu(matrix)
        graph, weights = igraph.Graph(matrix.shape[0], np.transpose(edges.coords)), edges.data.tolist()
        runs = [graph.community_leiden("modularity", weights, n_iterations=-1) for _ in range(5)]
        return round(float(np.mean([graph.modularity(run.membership, weights) for run in runs])), 6)

    random.seed(0)
    results = {
        "igraph": igraph.__version__,
        "modularity": {name: mean_modularity(make()) for name, make in GRAPHS.items()},
        "karate club": igraph.Graph.Famous("Zachary").get_edgelist(),
    }
    RESULTS.write_text(json.dumps(results) + "\n")
