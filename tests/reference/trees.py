"""Cuts, Genie and the definitions of a cluster, straight from their definitions. D is a square matrix."""

import itertools

import numpy as np


def by_first_rows(labels):
    numbers = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in np.asarray(labels).tolist()])


def subtrees(Z):
    """The rows of every node, and the greatest height within it."""
    nodes = [([row], -np.inf) for row in range(len(Z) + 1)]
    for a, b, height, _ in Z:
        (left, first), (right, second) = nodes[int(a)], nodes[int(b)]
        nodes.append((left + right, max(first, second, height)))
    return nodes


def cut(Z, n_clusters=1, height=np.inf):
    labels = np.arange(len(Z) + 1)
    for node, (rows, greatest) in enumerate(subtrees(Z)[: 2 * len(labels) - n_clusters]):
        if greatest <= height:
            labels[rows] = node
    return by_first_rows(labels)


def gini(sizes):
    return np.abs(sizes[:, None] - sizes).sum() // 2 / ((len(sizes) - 1) * sizes.sum())


def genie(D, gini_threshold):
    """Return the labels after each number of merges. Of equally close pairs, the first in row order is taken."""
    history = [labels := np.arange(len(D))]
    while len(sizes := np.bincount(labels)) > 1:
        allowed = labels[:, None] != labels
        if gini(sizes) > gini_threshold:
            is_smallest = sizes[labels] == sizes.min()
            allowed &= is_smallest[:, None] | is_smallest
        i, j = divmod(np.where(allowed, D, np.inf).argmin(), len(D))
        history.append(labels := by_first_rows(np.where(labels == labels[j], labels[i], labels)))
    return history


def min_ward_distances(D, children):
    """Return the least Ward distance between two clusters before each of these merges, and that of the merge."""
    n = len(D)
    squares, sizes, least, made = np.full((2 * n - 1, 2 * n - 1), np.inf), np.ones(2 * n - 1), [], []
    squares[:n, :n] = D**2 + np.diag(np.full(n, np.inf))
    for new, (a, b) in enumerate(children, n):
        least.append(squares.min())
        made.append(squares[a, b])
        sizes[new] = sizes[a] + sizes[b]
        line = (sizes[a] + sizes) * squares[a] + (sizes[b] + sizes) * squares[b] - sizes * squares[a, b]
        squares[new] = squares[:, new] = line / (sizes[new] + sizes)
        squares[[a, b]] = squares[:, [a, b]] = np.inf
    return np.sqrt(least), np.sqrt(made)


def components(D, threshold):
    labels = np.arange(len(D))
    while (labels != (lower := np.where(threshold >= D, labels, len(D)).min(axis=1))).any():
        labels = lower
    return by_first_rows(labels)


def min_threshold(D, definition):
    """The least T at which all of D's rows are one cluster."""
    if len(D) == 1:
        return 0.0
    others = D[~np.eye(len(D), dtype=bool)].reshape(len(D), -1)
    return {
        "diameter": others.max(),
        "nearest": others.min(axis=1).max(),
        "sample_mean": others.mean(axis=1).max(),
        "pair_mean": others.mean(),
    }[definition]


def min_thresholds(D, labels, definition):
    return np.array([min_threshold(D[labels == c][:, labels == c], definition) for c in np.unique(labels)])


def can_merge_by_diameter(D, labels, threshold):
    pairs = itertools.combinations(np.unique(labels), 2)
    return any(D[labels == a][:, labels == b].max() <= threshold for a, b in pairs)
