"""The parts of a partition's evidence, from their definitions."""

import numpy as np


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


def root_mean_square_silhouette(X, labels, blur):
    values = []
    for row, label in enumerate(labels):
        squares, others = np.delete(np.square(X - X[row]).sum(axis=1) + blur, row), np.delete(labels, row)
        distances = {cluster: np.sqrt(squares[others == cluster].mean()) for cluster in set(others)}
        inside = distances.pop(label, None)
        outside = min(distances.values())
        values.append(0 if inside is None else (outside - inside) / max(outside, inside))
    return np.mean(values)


def best_matches(labels, others):
    def jaccard(a, b):
        return np.sum((labels == a) & (others == b)) / np.sum((labels == a) | (others == b))

    return [max((jaccard(a, b) for b in range(others.max() + 1)), default=0) for a in range(labels.max() + 1)]
