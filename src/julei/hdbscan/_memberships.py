"""Soft memberships: each row's chance of being in any cluster, shared out among the clusters."""

import numpy as np

from julei._backends.arrays import Floats
from julei._backends.budget import require_memory
from julei._backends.threads import Threads, split
from julei.density._condensed import ROOT
from julei.distances._data import MetricData
from julei.distances._pairwise import distance_matrix
from julei.hdbscan._fitted import FittedHierarchy, Joins, level_ratio
from julei.hierarchy._cut import NOISE

_BLOCK_DISTANCES = 2**20


def memberships(fitted: FittedHierarchy, data: MetricData, joins: Joins, threads: Threads) -> Floats:
    """Weigh each cluster by the row's nearness to its exemplars, and by the level at which the row merges with it."""
    chosen, deaths = fitted.selected.clusters, fitted.tree.clusters.deaths
    n_bytes = 8 * (2 * len(data) + len(deaths)) * len(chosen)
    require_memory(n_bytes, "The matrix of memberships", "Use fewer rows at a time, or fewer clusters.")
    result = np.zeros((len(data), len(chosen)))
    if not len(chosen):
        return result
    exemplars = fitted.reference.part(np.concatenate(fitted.exemplars))
    starts = np.cumsum([0, *map(len, fitted.exemplars[:-1])])
    labels, homes, merges = fitted.labels(joins), fitted.homes(joins), _merge_levels(fitted)
    for start, stop in split(len(data), 16 + _BLOCK_DISTANCES // len(exemplars)):
        rows = slice(start, stop)
        distances = np.minimum.reduceat(distance_matrix(data.part(rows), exemplars, threads), starts, axis=1)
        levels = np.maximum(merges[homes[rows]], joins.levels[rows, None])
        members = np.flatnonzero(labels[rows] != NOISE)
        own = members, labels[rows][members]

        # A row merges with its own cluster first, and counts as being no farther from it than from any other.
        nearness = level_ratio(distances.min(axis=1, keepdims=True), distances)
        nearness[own] = 1
        with np.errstate(divide="ignore", over="ignore"):
            weights = nearness * np.exp(np.exp(-1 / level_ratio(deaths[homes[rows], None], levels)))
        strongest = weights.argmax(axis=1)
        strongest[members] = own[1]
        totals = level_ratio(deaths[chosen[strongest]], levels[np.arange(len(levels)), strongest])
        shares = weights * (totals / weights.sum(axis=1))[:, None]

        # Rounding, or a total of 0 beside equal rows, may tie the own cluster with another.
        shares[own] = np.where(shares[own] > 0, np.nextafter(shares[own], 1), np.finfo(float).tiny)
        result[rows] = shares
    return result


def _merge_levels(fitted: FittedHierarchy) -> Floats:
    """Return the level at which each cluster of the tree merges with each selected one; 0 if it is part of it."""
    clusters, chosen = fitted.tree.clusters, fitted.selected.clusters
    levels = np.full((len(clusters.parents), len(chosen)), np.nan)
    levels[chosen, np.arange(len(chosen))] = 0
    for cluster in range(len(levels) - 1, ROOT, -1):
        levels[clusters.parents[cluster], ~np.isnan(levels[cluster])] = clusters.births[cluster]
    for own, parent in zip(levels, clusters.parents, strict=True):
        np.copyto(own, levels[parent], where=np.isnan(own))
    return levels
