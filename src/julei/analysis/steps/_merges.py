"""The merges of agglomerative clustering."""

from typing import Any

from julei.analysis.steps._tracer import Tracer
from julei.report._steps import Round, Steps


def steps(model: Any, tracer: Tracer, start: None) -> Steps:
    """Read the fitted tree, all the way up to one cluster."""
    n_rows, rounds = len(tracer.numbers), []
    live = {node: [row] for node, row in enumerate(tracer.rows(slice(None)))}
    for index, (a, b, height, _) in enumerate(model.linkage_matrix_.tolist()):
        merged = [live.pop(int(a)), live.pop(int(b))]
        live[n_rows + index] = sorted(merged[0] + merged[1])
        height *= tracer.points.spec.scale
        rounds.append(Round(round=index + 1, clusters=sorted(live.values()), merged=merged, height=height))
    return tracer.steps("agglomerative", rounds=rounds, cut=n_rows - model.n_clusters_)
