"""k-medoids."""

import numpy as np

from benchmarks.data import points
from benchmarks.model import Contender, Race, Verdict, ours

K = 10


def rows(kind, scale):
    return points(kind, int(20_000 * scale), 16, K)


def julei(X):
    from julei import KMedoids

    return lambda: KMedoids(K, random_state=0).fit(X).medoid_indices_


def faster_pam(X):
    from kmedoids import fasterpam
    from sklearn.metrics import euclidean_distances

    # It reads down columns, so the transposed view makes it several times faster.
    return lambda: fasterpam(euclidean_distances(X).T, K, random_state=0, n_cpu=2).medoids


def cost(X, medoids):
    return np.min([np.linalg.norm(X - X[medoid], axis=1) for medoid in medoids], axis=0).sum()


def as_low_a_cost(X, medoids):
    own, other = cost(X, medoids["julei"]), cost(X, medoids["kmedoids"])
    return Verdict(own <= 1.001 * other, f"cost {own:,.1f}; kmedoids {other:,.1f} ({own / other - 1:+.3%})")


PEERS = (Contender("kmedoids", "kmedoids", faster_pam),)
ROWS = [Race("P1", "k-medoids, 20k × 16, k=10", 3, 8, rows, ours(julei), PEERS, as_low_a_cost)]
