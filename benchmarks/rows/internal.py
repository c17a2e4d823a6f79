"""The internal indices."""

from functools import partial

import numpy as np

from benchmarks.data import blob_centers, blocks
from benchmarks.model import Contender, Limits, Race, Verdict, ours
from benchmarks.rows.memory import large_runs

N_CLUSTERS = 10


def clustering(n, d, kind, scale):
    """Return rows and labels: each row's own blob, or random labels on uniform rows, where no bound helps."""
    rng = np.random.default_rng(0)
    centers = blob_centers(rng, d, N_CLUSTERS)
    X, labels = np.empty((int(n * scale), d)), rng.integers(N_CLUSTERS, size=int(n * scale))
    start = 0
    for block in blocks(X):
        own, start = labels[start : start + len(block)], start + len(block)
        block[:] = (
            centers[own] + rng.standard_normal(block.shape) if kind == "blobs" else rng.random(block.shape)
        )
    return X, labels


def julei(index, problem):
    from julei import metrics

    return partial(getattr(metrics, index), *problem)


def scikit_learn_silhouette(problem):
    from sklearn.metrics import silhouette_score

    return partial(silhouette_score, *problem)


def genieclust_silhouette(problem):
    from genieclust.cluster_validity import silhouette_index

    return partial(silhouette_index, *problem)


def genieclust_dunn(problem):
    from genieclust.cluster_validity import generalised_dunn_index

    return partial(generalised_dunn_index, *problem, lowercase_d=1, uppercase_d=1)


def same_score(problem, scores):
    score = scores["julei"]
    agrees = all(abs(score - other) <= 1e-9 * abs(other) for other in scores.values())
    peers = (f"{name} {value:.10g}" for name, value in scores.items() if name != "julei")
    return Verdict(agrees, "; ".join([f"{score:.10g}", *peers]))


def race(name, index, shape, floor, target, *peers):
    title = {"silhouette_score": "silhouette", "dunn_score": "Dunn"}[index]
    work = f"exact {title}, {shape[0] // 1000}k × {shape[1]}".replace("1000k", "1M")
    make = partial(clustering, *shape)
    return Race(name, work, floor, target, make, ours(partial(julei, index)), peers, same_score)


SILHOUETTE = Contender("scikit-learn", "scikit-learn", scikit_learn_silhouette)
GENIE_SILHOUETTE = Contender("genieclust", "genieclust", genieclust_silhouette)
GENIE_DUNN = Contender("genieclust", "genieclust", genieclust_dunn)

# Each with the seconds that it may take.
LARGE = [
    (race("exact Dunn, 2 columns", "dunn_score", (1_000_000, 2), 0, 0), 10),
    (race("exact silhouette, 16 columns", "silhouette_score", (300_000, 16), 0, 0), 180),
]


def at_scale(settings):
    for large, max_seconds in LARGE:
        yield from large_runs([large], max_seconds, settings)


ROWS = [
    race("V1", "silhouette_score", (40_000, 2), 15, 60, GENIE_SILHOUETTE, SILHOUETTE),
    race("V2", "silhouette_score", (40_000, 32), 12, 40, SILHOUETTE),
    race("V3a", "dunn_score", (40_000, 2), 20, 100, GENIE_DUNN),
    race("V3b", "dunn_score", (40_000, 32), 20, 100, GENIE_DUNN),
    Limits("indices-at-scale", "time and peak memory of exact indices on large data", at_scale),
]
