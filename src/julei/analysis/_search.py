"""Choose the method and the number of clusters."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._engine.progress import Advance
from julei.analysis._methods import METHODS, fit
from julei.analysis._options import Options
from julei.analysis._points import Points
from julei.metrics import silhouette_score
from julei.report import Candidate, Search


class Found(NamedTuple):
    options: Options
    search: Search | None
    warnings: list[str]


def search(points: Points, options: Options, advance: Advance) -> Found:
    """Return the options with the method and its settings filled in."""
    if options.method == "auto":
        options = replace(
            options, method="kmeans" if options.metric in METHODS["kmeans"].metrics else "kmedoids"
        )
    if options.k is not None:
        return Found(options, None, [])
    rows = np.sort(np.random.default_rng(options.seed).permutation(len(points.matrix))[:2000])
    sample, candidates = replace(points, matrix=points.matrix[rows], rows=points.rows[rows]), []
    for k in range(2, min(len(rows), 11)):
        found = fit(sample, replace(options, k=k, verbose=False))
        if found.labels.max():
            score = float(silhouette_score(sample.matrix, found.labels, metric=sample.measure))
            candidates.append(Candidate(options.method, found.parameters, k, score, {}))
        advance(1)
    if not candidates:
        return Found(replace(options, k=1), None, [])
    candidates.sort(key=lambda candidate: -candidate.score)
    tried = Search(candidates, len(rows), "The score is the silhouette.")
    return Found(replace(options, k=candidates[0].n_clusters), tried, [])
