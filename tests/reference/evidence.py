"""The parts of a partition's evidence, from their definitions."""

import numpy as np
from sklearn.metrics import silhouette_score


def entropy(labels):
    shares = np.unique(labels, return_counts=True)[1] / len(labels)
    return -shares @ np.log2(shares)


def backed_bits(labels, pairs, significances):
    labels, backed = labels.copy(), 0
    rows = [np.flatnonzero(labels == cluster)[0] for cluster in range(labels.max() + 1)]
    for significance, (a, b) in sorted(zip(significances, pairs.tolist(), strict=True)):
        before = entropy(labels)
        labels[labels == labels[rows[a]]] = labels[rows[b]]
        if significance > 2.3:
            backed += (1 - (2.3 / significance) ** 2) * (before - entropy(labels))
    return backed


def score_parts(X, labels):
    """The silhouette of rows averaged with 10 neighbours; the cohesion and the modularity of 15, weighted by rank."""
    ranks = np.linalg.norm(X[:, None] - X, axis=2).argsort(axis=1).argsort(axis=1)
    counted = np.where(ranks <= 15, ranks, 30).clip(1)
    weights = ((ranks <= 15) | (ranks.T <= 15)) * (ranks > 0) / np.sqrt(counted * counted.T)
    weights /= weights.sum()
    inside = weights[labels[:, None] == labels].sum()
    chance = sum(weights[labels == label].sum() ** 2 for label in set(labels))
    return silhouette_score((ranks <= 10) @ X / 11, labels), (inside - chance) / (1 - chance), inside - chance


def best_matches(labels, others):
    def jaccard(a, b):
        return np.sum((labels == a) & (others == b)) / np.sum((labels == a) | (others == b))

    return [max((jaccard(a, b) for b in range(others.max() + 1)), default=0) for a in range(labels.max() + 1)]
