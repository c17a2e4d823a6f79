"""From HDBSCAN's condensed tree to flat clusters, and to each row's scores."""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import kernel
from julei.density._condensed import NOISE, ROOT, CondensedClusters, CondensedTree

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
    reaches: Floats  # for each label, the greatest level at which a row is a member


def select(tree: CondensedTree, rule: SelectionRule) -> SelectedClusters:
    clusters, n_rows = tree.clusters, len(tree.homes)
    # The root has no birth to bound it, so it keeps only the rows that stay to its end, or to epsilon.
    reaches = np.nextafter(clusters.births, 0)
    reaches[ROOT] = rule.epsilon or clusters.deaths[ROOT]
    if rule.may_be_root:
        clusters = clusters._replace(sizes=clusters.sizes.copy())
        clusters.sizes[ROOT] = np.count_nonzero(tree.exits <= clusters.deaths[ROOT])
    owners, peaks = np.empty(len(reaches), np.int64), clusters.deaths.copy()
    _choose(clusters, rule, np.zeros(len(reaches)), owners, peaks)

    members, probabilities, scores = np.empty(n_rows, np.int64), np.empty(n_rows), np.empty(n_rows)
    _score(tree, owners, reaches, peaks, members, probabilities, scores)
    labels, chosen = numbered(members, len(reaches))
    return SelectedClusters(labels, probabilities, scores, reaches[chosen])


def numbered(owners: Array, limit: int) -> tuple[Array, Array]:
    """Return labels in order of first row, and each label's owner. Owners are below a limit, or NOISE."""
    labels, found = np.empty(len(owners), np.int32), np.empty(limit, np.int64)
    return labels, found[: _number(owners, np.full(limit, NOISE, np.int32), labels, found)]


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
def _score(
    tree: CondensedTree,
    owners: Array,
    reaches: Floats,
    peaks: Floats,
    members: Array,
    probabilities: Floats,
    outlier_scores: Floats,
) -> None:
    """Both scores are ratios of densities, taken as ratios of levels so that level 0 needs no floor."""
    for row in range(len(members)):
        home, level = np.uint32(tree.homes[row]), tree.exits[row]
        outlier_scores[row] = (level - peaks[home]) / level if level > 0 else 0.0
        owner = owners[home]
        if owner == NOISE or level > reaches[owner]:
            members[row], probabilities[row] = NOISE, 0.0
        else:
            death = tree.clusters.deaths[owner]
            members[row], probabilities[row] = owner, death / level if level > death else 1.0


@kernel
def _number(owners: Array, numbers: Array, labels: Array, found: Array) -> int:
    count = 0
    for row in range(len(owners)):
        owner = owners[row]
        if owner != NOISE and numbers[owner] == NOISE:
            numbers[owner], found[count] = count, owner
            count += 1
        labels[row] = NOISE if owner == NOISE else numbers[owner]
    return count
