"""Kohonen's learning rules and GLVQ's cost, straight from their definitions."""

import numpy as np

from tests.reference.kmeans import squared_distances


def learn(X, y, prototypes, labels, rates, *, variant="lvq1", window=0.2, epsilon=0.1):
    """Return the prototypes after a step for each row, at its rate. OLVQ1 uses only the first rate."""
    prototypes = np.array(prototypes, float)
    own_rates = np.full(len(prototypes), rates[0])
    for x, label, rate in zip(np.asarray(X, float), y, rates, strict=True):
        squared = squared_distances([x], prototypes)[0]
        first, second = np.argsort(squared, kind="stable")[:2]
        signs = {j: 1 if labels[j] == label else -1 for j in (first, second)}
        if variant == "lvq1":
            steps = {first: rate}
        elif variant == "olvq1":
            steps = {first: own_rates[first]}
            own_rates[first] = min(own_rates[first] / (1 + signs[first] * own_rates[first]), rates[0])
        elif signs[first] != signs[second]:
            is_inside = squared[first] > ((1 - window) / (1 + window)) ** 2 * squared[second]
            steps = dict.fromkeys(signs, rate) if is_inside else {}
        else:
            steps = dict.fromkeys(signs, rate * epsilon) if variant == "lvq3" and signs[first] > 0 else {}
        for j, step in steps.items():
            prototypes[j] += signs[j] * step * (x - prototypes[j])
    return prototypes


def fit(X, y, model):
    """Return the prototypes of an `LVQ` that has a given start and a number for its seed, and runs every epoch."""
    random = np.random.RandomState(model.random_state)
    order = np.concatenate([random.permutation(len(X)) for _ in range(model.max_iter)])
    rates = model.learning_rate * np.arange(len(order), 0, -1) / len(order)
    rates[0] = model.learning_rate
    rule = {"variant": model.variant, "window": model.window, "epsilon": model.epsilon}
    return learn(X[order], y[order], model.initial_prototypes, model.initial_labels, rates, **rule)


def learnt_distances(X, prototypes, projection):
    """|Ω(x − p)|², where Ω is a matrix, its diagonal, or None for the identity."""
    differences = np.asarray(X, float)[:, None] - prototypes
    if projection is not None:
        differences = differences @ projection.T if projection.ndim == 2 else differences * projection
    return np.square(differences).sum(axis=2)


def cost(X, y, prototypes, labels, projection):
    squared, is_own = learnt_distances(X, prototypes, projection), y[:, None] == labels
    own, other = (np.where(mask, squared, np.inf).min(axis=1) for mask in (is_own, ~is_own))
    margins = (own - other) / np.where(own + other > 0, own + other, 1)
    return np.mean(1 / (1 + np.exp(-10 * margins)))
