"""HDBSCAN by its definition: the components of the mutual reachability graph, level by level."""

from dataclasses import dataclass, field

import numpy as np
from scipy.sparse.csgraph import connected_components


@dataclass
class Cluster:
    rows: np.ndarray
    birth: float
    death: float = np.inf
    stability: float = 0.0
    children: list = field(default_factory=list)


def mutual_reachability(D, min_samples, alpha=1.0):
    cores = np.sort(D, axis=1)[:, min_samples - 1]
    return np.maximum(D / alpha, np.maximum.outer(cores, cores))


def components(joined):
    count, labels = connected_components(joined, directed=False)
    return [np.flatnonzero(labels == label) for label in range(count)]


def bottlenecks(M):
    """The least level at which each two rows are connected."""
    for via in range(len(M)):
        M = np.minimum(M, np.maximum.outer(M[:, via], M[via]))
    return M


def grow(levels, rows, birth, least, exits, homes):
    cluster = Cluster(rows, birth)
    while True:
        among = levels[np.ix_(rows, rows)]
        cluster.death = among.max()
        large = [rows[part] for part in components(among < cluster.death) if len(part) >= least]
        leaving = np.setdiff1d(rows, large[0]) if len(large) == 1 else rows
        with np.errstate(divide="ignore"):
            cluster.stability += len(leaving) * (1 / cluster.death - 1 / birth)
        exits[rows], homes[rows] = cluster.death, cluster
        if len(large) != 1:
            cluster.children = [grow(levels, part, cluster.death, least, exits, homes) for part in large]
            return cluster
        rows = large[0]


def choose(cluster, method, epsilon, max_rows, size, is_allowed=True):
    """Return the chosen clusters of a subtree, and their stability before epsilon has its say."""
    found = [choose(child, method, epsilon, max_rows, len(child.rows)) for child in cluster.children]
    below, stability = [c for part, _ in found for c in part], sum(value for _, value in found)
    wins = (
        not found if method == "leaf" else stability <= cluster.stability * (1 + 1e-12) and size <= max_rows
    )
    if is_allowed and (wins or any(c.birth < epsilon for c in below)):
        below = [cluster]
    return below, cluster.stability if wins else stability


def peak(cluster):
    return min([cluster.death, *map(peak, cluster.children)])


def fit(D, model):
    """Return the attributes that a model with these parameters must have, given the distances."""
    n, least, epsilon = len(D), model.min_cluster_size, model.cluster_selection_epsilon
    levels = bottlenecks(mutual_reachability(D, model.min_samples or least, model.alpha))
    exits, homes = np.empty(n), np.empty(n, object)
    root = grow(levels, np.arange(n), np.inf, least, exits, homes)
    rule = model.cluster_selection_method, epsilon, model.max_cluster_size or n
    chosen, _ = choose(root, *rule, sum(exits <= root.death), model.allow_single_cluster and n >= least)
    labels, probabilities = np.full(n, -1), np.zeros(n)
    for label, cluster in enumerate(chosen):
        for row in cluster.rows:
            if cluster is not root or exits[row] <= (epsilon or root.death):
                labels[row] = label
                probabilities[row] = cluster.death / exits[row] if exits[row] > cluster.death else 1
    scores = [
        (level - peak(home)) / level if level else 0.0 for home, level in zip(homes, exits, strict=True)
    ]
    if model.assign_noise and labels.max() >= 0:
        labels = labels[labels >= 0][D[:, labels >= 0].argmin(axis=1)]
    return {
        "labels_": labels,
        "n_clusters_": len(set(labels) - {-1}),
        "probabilities_": probabilities,
        "outlier_scores_": np.array(scores),
    }
