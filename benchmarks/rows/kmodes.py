"""k-modes."""

import numpy as np

from benchmarks.data import mushrooms
from benchmarks.model import Contender, Race, Verdict, ours

N_CLUSTERS = 8


def letters(kind, scale):
    """The kmodes package takes "?" for a category, so both get a letter in its place."""
    cells = mushrooms(scale)
    return np.where(cells == "?", "z", cells)


def julei(X):
    from julei import KModes

    return lambda: KModes(N_CLUSTERS, init="k-means++", n_init=1, random_state=0).fit(X).cluster_centroids_


def kmodes(X):
    from kmodes.kmodes import KModes

    return lambda: KModes(N_CLUSTERS, n_init=1).fit(X).cluster_centroids_


def cost_no_higher(X, answers):
    costs = {name: (X[:, None] != modes).sum(axis=2).min(axis=1).sum() for name, modes in answers.items()}
    detail = ", ".join(f"{name} {cost:,}" for name, cost in costs.items())
    return Verdict(bool(costs["julei"] == min(costs.values())), f"costs: {detail}")


WORK = "k-modes, one start, k=8, mushrooms, 8,124 × 23"
PEERS = (Contender("kmodes", "kmodes", kmodes),)
ROWS = [Race("M3", WORK, 50, 150, letters, ours(julei), PEERS, cost_no_higher, is_real=True)]
