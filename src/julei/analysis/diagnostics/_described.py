"""Compare the clusters by columns that weren't clustered. Only for those does a test of significance mean anything."""

from collections.abc import Sequence

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.analysis.diagnostics._profile import profile_columns
from julei.report import CategoryProfile, Described
from julei.tables import NOISE, ColumnPlan, NumberColumn

_MIN_EXPECTED = 5  # rows in a cell or a cluster, for the chi-squared approximation to hold
_MAX_SPARSE = 0.2  # the share of cells or clusters that may have fewer (Cochran 1954)
_N_SHUFFLES = 1999  # so that the smallest p-value is below 0.001
_MAX_SHUFFLED_CELLS = 2_000


def describe_columns(
    plans: Sequence[ColumnPlan], labels: Array, seed: int, weights: Floats | None = None
) -> dict[str, Described]:
    """Weighted rows get no test, since a valid one needs the survey's design."""
    found = {}
    for plan, (name, profile) in zip(plans, profile_columns(plans, labels, weights).items(), strict=True):
        column, is_counted = plan.column, (labels != NOISE) & ~plan.column.missing
        groups = np.unique(labels[is_counted], return_inverse=True)[1]
        own = None if weights is None else weights[is_counted]
        if isinstance(profile, CategoryProfile) or not isinstance(column, NumberColumn):
            effect, p_value = _compare_categories(column.as_text().codes[is_counted], groups, own, seed)
            found[name] = Described(
                profile, "cramers_v", effect, "chi_squared" if own is None else None, p_value
            )
        else:
            effect, p_value = _compare_numbers(column.values[is_counted] / column.magnitude, groups, own)
            found[name] = Described(
                profile, "eta_squared", effect, "kruskal_wallis" if own is None else None, p_value
            )
    return found


def _compare_numbers(
    values: Floats, groups: Array, weights: Floats | None
) -> tuple[float | None, float | None]:
    from scipy.stats import kruskal

    sizes = np.bincount(groups, weights)
    if len(sizes) < 2 or not np.ptp(values):
        return None, None
    deviations = values - np.average(values, weights=weights)
    weighted = deviations if weights is None else deviations * weights
    effect = min(float(np.sum(np.bincount(groups, weighted) ** 2 / sizes) / (weighted @ deviations)), 1.0)
    if weights is not None or _is_sparse(sizes):
        return effect, None
    return effect, float(kruskal(*np.split(values[np.argsort(groups)], np.cumsum(sizes)[:-1])).pvalue)


def _compare_categories(
    codes: Array, groups: Array, weights: Floats | None, seed: int
) -> tuple[float | None, float | None]:
    from scipy.stats import contingency

    if not groups.any() or not np.ptp(codes):
        return None, None
    levels = np.unique(codes, return_inverse=True)[1]
    shape = groups.max() + 1, levels.max() + 1
    table = np.bincount(groups * shape[1] + levels, weights, shape[0] * shape[1]).reshape(shape)
    test = contingency.chi2_contingency(table, correction=False)
    effect = min(float(np.sqrt(test.statistic / table.sum() / (min(shape) - 1))), 1.0)
    if weights is not None:
        return effect, None
    if not _is_sparse(test.expected_freq):
        return effect, float(test.pvalue)
    if table.size > _MAX_SHUFFLED_CELLS or _is_sparse(table.sum(axis=1)):
        return effect, None
    return effect, _shuffled_p_value(table, seed)


def _shuffled_p_value(table: Array, seed: int) -> float:
    """Return the share of random tables with these margins whose chi-squared is as large, this one included."""
    from scipy.stats import random_table

    sizes, totals = table.sum(axis=1), table.sum(axis=0)
    tables = random_table(sizes, totals, seed=np.random.default_rng(seed)).rvs(_N_SHUFFLES)
    tables, weights = np.concatenate([table[None], tables]), 1 / np.outer(sizes, totals)
    scores = np.einsum("tij,tij,ij->t", tables, tables, weights)  # chi-squared is n (score - 1)
    return float(np.mean(scores >= scores[0] * (1 - 1e-12)))


def _is_sparse(counts: Array) -> bool:
    return bool(np.mean(counts < _MIN_EXPECTED) > _MAX_SPARSE)
