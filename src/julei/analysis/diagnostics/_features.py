"""What sets each cluster apart, measured on a sample that has rows of every cluster. Names and rules are made of it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.tables import NOISE, Column, ColumnPlan, NumberColumn
from julei.tables.columns._levels import Levels

MAX_CLUSTERS = 200  # the largest, which get a name and a rule

_SAMPLE_ROWS = 4_000
_MIN_SAMPLED = 25  # rows of each cluster
_RANK_SPREAD = 12**-0.5  # the standard deviation of ranks from 0 to 1
_SHARE_SPREAD = 0.5  # the greatest standard deviation of a level; its own would make much of rare ones


@dataclass(frozen=True, eq=False)
class RankColumn(NumberColumn):
    """Ordered levels as their indices in `order`, so that a cluster can be high in them, or from one level up."""

    order: Sequence[str] = ()


class Feature(NamedTuple):
    """A column of numbers, or one level of a category as 1 and 0. The statistics run over the sample's clusters."""

    column: Column
    level: int | None
    positions: Floats  # a number's mean rank, from 0 to 1; a level's share
    contrasts: Floats  # how many standard deviations that is above the other rows'
    narrowness: Floats  # 1 where a cluster has one value, and 0 where its ranks are as spread as all rows'

    def values(self, rows: Array | slice) -> Floats:
        if isinstance(self.column, NumberColumn):
            return self.column.values[rows]
        return np.asarray(self.column.codes[rows] == self.level, np.float64)


class FeatureSample(NamedTuple):
    clusters: Array  # those that are described
    rows: Array
    groups: Array  # each row's index among those clusters; all other rows are one more group
    weights: Floats  # how many of the table's rows each stands for
    features: list[Feature]


def sample_features(
    plans: Iterable[ColumnPlan], labels: Array, seed: int, weights: Floats | None = None
) -> FeatureSample:
    """Measure the used columns. A single cluster with no noise has nothing to differ from, and so no features."""
    sizes = np.bincount(labels - NOISE, weights)[1:]
    clusters = np.argsort(-sizes, kind="stable")[:MAX_CLUSTERS]
    indices = np.full(len(sizes) + 1, len(clusters))
    indices[clusters] = np.arange(len(clusters))
    groups = indices[labels]
    counts = np.bincount(groups, minlength=len(clusters) + 1)
    quota = len(labels) if len(labels) <= _SAMPLE_ROWS else max(_SAMPLE_ROWS // len(counts), _MIN_SAMPLED)
    rows = sample_groups(groups, np.minimum(counts, quota), seed)
    groups = groups[rows]
    expansions, totals = np.maximum(counts / quota, 1)[groups], counts
    if weights is not None:
        totals = np.bincount(indices[labels], weights, len(counts))
        expansions = weights[rows] * totals[groups] / np.bincount(groups, weights[rows])[groups]
    sample = FeatureSample(clusters, rows, groups, expansions, [])
    if counts.max() < len(labels):
        for column in (_as_in_file(plan) for plan in plans if plan.is_used):
            sample.features.extend(_features_of(column, sample, totals))
    return sample


def sample_groups(groups: Array, quotas: Array, seed: int) -> Array:
    """Return that many random rows of each group, group by group."""
    rows = np.random.default_rng(seed).permutation(len(groups))
    rows = rows[np.argsort(groups[rows].astype(np.min_scalar_type(len(quotas))), kind="stable")]
    counts = np.bincount(groups, minlength=len(quotas))
    return np.asarray(rows[np.arange(len(rows)) < np.repeat(np.cumsum(counts) - counts + quotas, counts)])


def remeasured(sample: FeatureSample, column: NumberColumn) -> FeatureSample:
    """Return the sample with other values in the column of that name."""
    counts = np.bincount(sample.groups, sample.weights, len(sample.clusters) + 1)
    features = [
        next(_features_of(column, sample, counts)) if each.column.name == column.name else each
        for each in sample.features
    ]
    return sample._replace(features=features)


def _as_in_file(plan: ColumnPlan) -> Column:
    """Return a column as a spreadsheet's filter would see it, with any number that stands for none."""
    column = plan.column
    if plan.coding == "rank" and column.n_distinct > 2:
        codes = Levels(list(plan.order), is_text=False).codes_of(column)
        return RankColumn(column.name, np.where(codes < 0, np.nan, codes), order=plan.order)
    if plan.role != "number" or not isinstance(column, NumberColumn):
        return column.as_text()
    if plan.marker is None or plan.marked is None:
        return column
    return NumberColumn(column.name, np.where(plan.marked, plan.marker, column.values))


def _features_of(column: Column, sample: FeatureSample, counts: Array) -> Iterator[Feature]:
    k, n_rows = len(sample.clusters), counts.sum()
    others = 1 - counts[:k] / n_rows  # the share of rows outside each cluster
    if isinstance(column, NumberColumn):
        ranks = weighted_ranks(column.values[sample.rows], sample.weights) - 0.5
        means, squares = (
            np.bincount(sample.groups, sample.weights * ranks**p)[:k] / counts[:k] for p in (1, 2)
        )
        narrowness = 1 - np.sqrt(np.maximum(squares - means**2, 0)) / _RANK_SPREAD
        # A column that is nearly all one value is narrow everywhere.
        is_varied = np.sqrt(np.average(ranks**2, weights=sample.weights)) / _RANK_SPREAD
        yield Feature(column, None, means + 0.5, means / others / _RANK_SPREAD, narrowness + is_varied - 1)
        return
    width = column.n_distinct + 1
    cells = sample.groups * width + column.codes[sample.rows] % width
    table = np.bincount(cells, sample.weights, (k + 1) * width).reshape(k + 1, width)[:, :-1]
    shares = table[:k] / counts[:k, None]
    contrasts = (shares - table.sum(axis=0) / n_rows) / others[:, None] / _SHARE_SPREAD
    for level in np.union1d(contrasts.argmax(axis=1), contrasts.argmin(axis=1)).tolist():
        yield Feature(column, level, shares[:, level], contrasts[:, level], np.zeros(k))


def weighted_ranks(values: Floats, weights: Floats) -> Floats:
    """Return weighted mid-ranks from 0 to 1. A missing value has the middle one."""
    ranks, is_known = np.full(len(values), 0.5), ~np.isnan(values)
    indices = np.unique(values[is_known], return_inverse=True)[1]
    totals = np.bincount(indices, weights[is_known])
    ranks[is_known] = ((np.cumsum(totals) - totals / 2) / totals.sum())[indices]
    return ranks
