"""A fitted spanning tree, the clusters that follow from it, and where new rows join them.

Everything here is in levels, the mutual reachability distances whose inverses the hdbscan package calls lambda.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads, split
from julei.density._condensed import ROOT, CondensedTree, condense
from julei.density._selection import SelectedClusters, SelectionRule, select
from julei.distances._data import MetricData
from julei.hdbscan._simplify import peak_levels, simplify
from julei.hierarchy._cut import NOISE
from julei.hierarchy._dendrogram import linkage_matrix
from julei.neighbors._index import Index, build_index
from julei.neighbors._nearest import nearest_neighbors

_BLOCK_NEIGHBORS = 2**15


class Joins(NamedTuple):
    """Where some rows join the hierarchy."""

    neighbors: Array  # the fitted row through which each joins
    levels: Floats


class NewRows(NamedTuple):
    data: MetricData  # the finite ones
    joins: Joins
    is_finite: Array


@dataclass(frozen=True, kw_only=True)
class FittedHierarchy:
    """A saved file holds its fields but `built`. It numbers the rows that were clustered from 0."""

    reference: MetricData
    rows: Array  # their indices in X, whose other rows are not finite
    edges: Array  # of the spanning tree, two rows each
    heights: Floats  # of the edges, ascending
    min_samples: int  # counting the row itself
    min_cluster_size: int
    alpha: float
    leaves: bool
    epsilon: float
    max_epsilon: float
    persistence: float
    max_rows: int
    may_be_root: bool
    built: Index | None = None  # the index, if the fit has made it

    @cached_property
    def index(self) -> Index:
        return build_index(self.reference, Threads(None)) if self.built is None else self.built

    @cached_property
    def tree(self) -> CondensedTree:
        tree = condense(linkage_matrix(self.edges, self.heights), self.min_cluster_size)
        return simplify(tree, self.persistence) if self.persistence else tree

    @cached_property
    def selected(self) -> SelectedClusters:
        clusters = self.tree.clusters
        is_too_wide = np.minimum(clusters.births, self.heights[-1]) > self.max_epsilon
        clusters = clusters._replace(stabilities=np.where(is_too_wide, -1.0, clusters.stabilities))
        rule = SelectionRule(self.leaves, self.epsilon, self.max_rows, self.may_be_root)
        return select(self.tree._replace(clusters=clusters), rule)

    @cached_property
    def exemplars(self) -> list[Array]:
        """Return each cluster's rows that stay until one of its leaves vanishes."""
        (clusters, homes, exits), labels = self.tree, self.selected.labels
        is_leaf = np.bincount(clusters.parents[1:], minlength=len(clusters.parents)) == 0
        rows = np.flatnonzero(is_leaf[homes] & (exits == clusters.deaths[homes]) & (labels != NOISE))
        rows = rows[np.argsort(labels[rows], kind="stable")]
        return np.split(rows, np.cumsum(np.bincount(labels[rows])))[:-1]

    def cluster_persistence(self) -> Floats:
        """Return each cluster's stability for a row, over the highest finite density of any row."""
        (clusters, _, exits), found = self.tree, self.selected
        labels, exits = found.labels[found.labels != NOISE], exits[found.labels != NOISE]
        lowest = self.tree.exits.min(initial=self.heights[-1], where=self.tree.exits > 0)
        births, deaths = (levels[found.clusters[labels]] for levels in (clusters.births, clusters.deaths))
        stays = level_ratio(lowest, np.maximum(exits, deaths)) - level_ratio(lowest, births)
        return np.asarray(np.bincount(labels, stays) / np.bincount(labels), np.float64)

    def validities(self) -> Floats:
        """Compare each cluster's longest edge with its shortest to another cluster, as DBCV does."""
        ends, heights, k = self.selected.labels[self.edges], self.heights, len(self.selected.clusters)
        n_noise, is_inner = (ends == NOISE).sum(axis=1), ends[:, 0] == ends[:, 1]
        is_inner, is_between = (n_noise == 0) & is_inner, (n_noise == 0) & ~is_inner
        # The hdbscan package's separation for a cluster that has an edge to no other
        alone = 2 * (heights[-1] if k > 1 else heights.min(initial=heights[-1], where=n_noise == 1))
        sparseness, separation = np.zeros(k), np.full(k, alone)
        np.maximum.at(sparseness, ends[is_inner, 0], heights[is_inner])
        np.minimum.at(separation, ends[is_between].ravel(), heights[is_between].repeat(2))
        return level_ratio(separation, sparseness) - level_ratio(sparseness, separation)

    def join(self, new: MetricData, threads: Threads) -> Joins:
        """Attach each row to the nearest of its `min_samples` neighbours that takes it into a cluster.

        If none does, it goes to the nearest. It leaves with that row at the latest, so a fitted row gets its fitted
        results again.
        """
        joins = Joins(np.empty(len(new), np.int64), np.empty(len(new)))
        for start, stop in split(len(new), 256 + _BLOCK_NEIGHBORS // self.min_samples):
            block = slice(start, stop)
            distances, rows = nearest_neighbors(self.index, self.min_samples, threads, new.part(block))
            with np.errstate(over="ignore"):  # rounded as in the fit
                levels = np.maximum(self.alpha * distances[:, -1:], distances) / self.alpha
            levels = np.maximum(levels, self.tree.exits[rows])
            first = np.arange(len(rows)), (self.labels(Joins(rows, levels)) != NOISE).argmax(axis=1)
            joins.neighbors[block], joins.levels[block] = rows[first], levels[first]
        return joins

    def labels(self, joins: Joins) -> Array:
        labels = self.selected.labels[joins.neighbors]
        max_levels = np.append(self.selected.max_levels, 0)[labels]
        return np.where(joins.levels <= max_levels, labels, np.int32(NOISE))

    def probabilities(self, joins: Joins) -> Floats:
        labels = self.labels(joins)
        deaths = np.append(self.tree.clusters.deaths[self.selected.clusters], 0)[labels]
        return np.where(labels == NOISE, 0.0, level_ratio(deaths, joins.levels))

    def homes(self, joins: Joins) -> Array:
        """Return the last cluster that holds each row."""
        clusters, homes = self.tree.clusters, self.tree.homes[joins.neighbors]
        while (is_early := (joins.levels >= clusters.births[homes]) & (homes != ROOT)).any():
            homes[is_early] = clusters.parents[homes[is_early]]
        return homes

    def outlier_scores(self, joins: Joins) -> Floats:
        return 1 - level_ratio(peak_levels(self.tree.clusters)[self.homes(joins)], joins.levels)


def level_ratio(lower: Floats, upper: Floats) -> Floats:
    """Return the density at the upper level over that at the lower, or 1 if it is no less, as where both are 0."""
    return np.divide(lower, upper, out=np.ones(np.broadcast(lower, upper).shape), where=lower < upper)


def among_all(values: Array, is_finite: Array, other: float) -> Array:
    """Return a new array with a value for every row, from those of the finite rows."""
    result = np.full((len(is_finite), *values.shape[1:]), other, values.dtype)
    result[is_finite] = values
    return result
