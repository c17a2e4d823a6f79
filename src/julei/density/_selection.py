"""Select flat clusters from HDBSCAN's condensed tree, and score each row."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei.density._condensed import ROOT, CondensedClusters, CondensedTree
from julei.hierarchy._cut import NOISE, numbered

# Stabilities this close are a tie, which the parent wins; so the order in which children are added can't matter.
_ROUNDING = 1 + 2.0**-40


class SelectionRule(NamedTuple):
    """Which clusters of the hierarchy to keep."""

    leaves: bool  # else by excess of mass
    epsilon: float  # a split below this level is undone (Malzer and Baum, 2020)
    max_rows: int  # by excess of mass
    may_be_root: bool


class SelectedClusters(NamedTuple):
    labels: Array  # int32, in order of first row
    probabilities: Floats
    outlier_scores: Floats
    max_levels: Floats  # for each label, the greatest level at which a row is a member
    clusters: Array  # for each label, its cluster of the tree


class _RowScores(NamedTuple):
    owners: Array
    probabilities: Floats
    outlier_scores: Floats


def select(tree: CondensedTree, rule: SelectionRule) -> SelectedClusters:
    clusters, n_rows = tree.clusters, len(tree.homes)
    # The root has no birth to bound it, so it keeps only the rows that stay to its end, or to epsilon.
    max_levels = np.nextafter(clusters.births, 0)
    max_levels[ROOT] = rule.epsilon or clusters.deaths[ROOT]
    if rule.may_be_root:
        clusters = clusters._replace(sizes=clusters.sizes.copy())
        clusters.sizes[ROOT] = np.count_nonzero(tree.exits <= clusters.deaths[ROOT])
    owners, peaks = np.empty(len(max_levels), np.int64), clusters.deaths.copy()
    _choose(clusters, rule, np.zeros(len(max_levels)), owners, peaks)

    rows = _RowScores(np.empty(n_rows, np.int64), np.empty(n_rows), np.empty(n_rows))
    _score(tree, owners, max_levels, peaks, rows)
    labels, chosen = numbered(rows.owners, len(max_levels))
    return SelectedClusters(labels, rows.probabilities, rows.outlier_scores, max_levels[chosen], chosen)


@kernel
def _choose(
    clusters: CondensedClusters, rule: SelectionRule, below: Floats, owners: Array, peaks: Floats
) -> None:
    """Find the chosen cluster that each is part of, and lower `peaks` to the last death among its descendants."""
    parents = clusters.parents
    owners[:] = NOISE
    for cluster in range(len(parents) - 1, -1, -1):
        parent, stability = parents[cluster], clusters.stabilities[cluster]
        if rule.leaves:
            wins = peaks[cluster] == clusters.deaths[cluster]
        else:
            wins = below[cluster] <= stability * _ROUNDING and clusters.sizes[cluster] <= rule.max_rows
        if wins:
            owners[cluster] = cluster
        if owners[cluster] != NOISE and clusters.births[cluster] < rule.epsilon:
            owners[parent] = parent
        below[parent] += stability if wins else below[cluster]
        peaks[parent] = min(peaks[parent], peaks[cluster])
    if not rule.may_be_root:
        owners[ROOT] = NOISE
    for cluster in range(len(parents)):
        if owners[parents[cluster]] != NOISE:
            owners[cluster] = owners[parents[cluster]]


@kernel
def _score(tree: CondensedTree, owners: Array, max_levels: Floats, peaks: Floats, out: _RowScores) -> None:
    """Both scores are ratios of densities, taken as ratios of levels so that level 0 needs no special case."""
    members, probabilities, outlier_scores = out
    for row in range(len(members)):
        home, level = np.uint32(tree.homes[row]), tree.exits[row]
        outlier_scores[row] = (level - peaks[home]) / level if level > 0 else 0.0
        owner = owners[home]
        if owner == NOISE or level > max_levels[owner]:
            members[row], probabilities[row] = NOISE, 0.0
        else:
            death = tree.clusters.deaths[owner]
            members[row], probabilities[row] = owner, death / level if level > death else 1.0
