"""How low the default k-means fit gets on published sets."""

import numpy as np

from benchmarks import data
from benchmarks.model import Limits, Reading, Settings
from benchmarks.rows.kmeans import inertia
from benchmarks.timing import alone


def _inertias(X, k, n_seeds):
    from julei import KMeans

    centers = [KMeans(k, random_state=seed).fit(X).cluster_centers_ for seed in range(n_seeds)]
    return np.array([inertia(X, found) for found in centers])


def _excesses(table, column, n_seeds, settings):
    """Return each set's line, with how far each seed ends above the figure in `column`."""
    n_seeds = n_seeds if settings.repeats == Settings().repeats else n_seeds // 5
    sets = data.published(table)
    return [(line, _inertias(X, int(line["k"]), n_seeds) / float(line[column]) - 1) for X, line in sets]


def reference(settings):
    sets = alone(_excesses, "kmeans_reference_sse.csv", "sse_after_lloyd", 10, settings)
    excess = np.concatenate([runs for _, runs in sets])
    yield Reading(f"runs of {len(excess)} that end over 0.5% above the reference", (excess > 0.005).sum(), 2)


def breathing(settings):
    for line, runs in alone(_excesses, "breathing_kmeans_sse.csv", "mean_sse_breathing", 50, settings):
        what = f"{line['dataset']}, k={line['k']}: mean of {len(runs)} seeds above the published mean"
        yield Reading(what, 100 * runs.mean(), 0.3, "%")


ROWS = [
    Limits(
        "reference-sse", "the default k-means fit against Lloyd's algorithm from the true centres", reference
    ),
    Limits("breathing-sse", "the default k-means fit against breathing k-means' published means", breathing),
]
