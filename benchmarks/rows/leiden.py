"""Leiden, on a graph and from rows."""

from functools import partial

import numpy as np

from benchmarks import datasets
from benchmarks.data import points
from benchmarks.model import Contender, Limits, Race, Verdict, ours
from benchmarks.rows.memory import large_runs
from benchmarks.rows.neighbors import tokens

MAX_SECONDS = 120  # for a million rows


def token_graph(kind, scale):
    """Link two tokens if either is among the other's 15 nearest."""
    from julei.neighbors import knn

    matrix = knn(tokens(kind, scale)).to_sparse().sorted_indices()
    matrix.data[:] = 1
    return matrix.maximum(matrix.T)


def million_rows(kind, scale):
    return points(kind, int(1_000_000 * scale), 128, 100, np.float32)


def julei_on_graph(matrix):
    from julei import Leiden

    return partial(Leiden(1, metric="adjacency", random_state=0).fit_predict, matrix)


def igraph(matrix):
    from igraph import Graph
    from scipy import sparse

    graph = Graph(matrix.shape[0], np.transpose(sparse.triu(matrix).nonzero()))
    return lambda: np.array(graph.community_leiden("modularity", n_iterations=2).membership)


def julei_on_rows(metric, X):
    from julei import Leiden

    def fit():
        model = Leiden(metric=metric, random_state=0).fit(X)
        return model.labels_, model.recall_

    return fit


def evoc(X):
    from evoc import EVoC

    return partial(EVoC().fit_predict, X)


def as_modular(matrix, answers):
    sources, targets = matrix.nonzero()

    def modularity(labels):
        return (labels[sources] == labels[targets]).mean() - np.square(
            np.bincount(labels[sources]) / len(sources)
        ).sum()

    own, other = modularity(answers["julei"]), modularity(answers.get("igraph", answers["julei"]))
    return Verdict(bool(own >= 0.995 * other), f"modularity {own:.4f}, and igraph's {other:.4f}")


def has_many_clusters(X, answers):
    labels, recall = answers["julei"]
    sizes = np.bincount(labels)
    return Verdict(
        bool(recall >= 0.8 and 2 * sizes.max() < len(X)), f"{len(sizes)} clusters, at recall {recall:.2f}"
    )


def race(name, work, target, make, prepare, peer, check):
    return Race(
        name, work, 2, target, make, ours(prepare), (peer,), check, datasets.TOKEN_PACKAGES, is_real=True
    )


LARGE = Race(
    "Leiden, 128 columns", "", 0, 0, million_rows, ours(partial(julei_on_rows, "euclidean")), (), None
)

ROWS = [
    race(
        "RL1",
        "Leiden on a graph, tokens, 100k nodes",
        5,
        token_graph,
        julei_on_graph,
        Contender("igraph", "igraph", igraph),
        as_modular,
    ),
    race(
        "RL2a",
        "Leiden from rows, tokens, 100k × 384",
        4,
        tokens,
        partial(julei_on_rows, "cosine"),
        Contender("EVoC", "evoc", evoc, compiles=True),
        has_many_clusters,
    ),
    Limits(
        "leiden-scale",
        "time and peak memory of Leiden on 1M × 128",
        partial(large_runs, [LARGE], MAX_SECONDS),
    ),
]
