"""Remove the branches of a condensed tree that persist for too short a range of densities."""

import numpy as np

from julei._backends.arrays import Floats
from julei.density._condensed import ROOT, CondensedClusters, CondensedTree


def peak_levels(clusters: CondensedClusters) -> Floats:
    """Return the level at which the last descendant of each cluster vanishes."""
    peaks = clusters.deaths.copy()
    for cluster in range(len(peaks) - 1, ROOT, -1):
        parent = clusters.parents[cluster]
        peaks[parent] = min(peaks[parent], peaks[cluster])
    return peaks


def simplify(tree: CondensedTree, persistence: float) -> CondensedTree:
    """Undo each split that hasn't two parts whose peak density is `persistence` above the split's.

    The rows of a weaker part leave at the split, unless no split is left in or below their cluster.
    """
    parents, sizes, births, _, _ = tree.clusters
    with np.errstate(divide="ignore"):
        is_strong = 1 / peak_levels(tree.clusters) - 1 / births >= persistence
    is_strong[ROOT] = False
    splits = np.bincount(parents[is_strong], minlength=len(parents)) > 1
    is_kept = is_strong & splits[parents]
    is_kept[ROOT] = True
    for cluster in range(len(parents) - 1, ROOT, -1):
        splits[parents[cluster]] |= splits[cluster]
    numbers = np.cumsum(is_kept, dtype=np.int32) - 1
    min_exits = np.where(~is_strong & splits[parents], births, 0)
    min_exits[ROOT] = 0
    for cluster in np.flatnonzero(~is_kept).tolist():
        numbers[cluster] = numbers[parents[cluster]]
        min_exits[cluster] = max(min_exits[cluster], min_exits[parents[cluster]])
    homes, exits = numbers[tree.homes], np.maximum(tree.exits, min_exits[tree.homes])
    parents, sizes, births = numbers[parents[is_kept]], sizes[is_kept], births[is_kept]

    # Rows leave their cluster one by one, and then together in its children.
    sources, levels = np.concatenate([homes, parents[1:]]), np.concatenate([exits, births[1:]])
    counts = np.concatenate([np.ones(len(homes)), sizes[1:]])
    deaths, stabilities = np.full(len(parents), np.inf), np.zeros(len(parents))
    np.minimum.at(deaths, sources, levels)
    with np.errstate(divide="ignore"):
        np.add.at(stabilities, sources, counts * (1 / levels - 1 / births[sources]))
    return CondensedTree(CondensedClusters(parents, sizes, births, deaths, stabilities), homes, exits)
