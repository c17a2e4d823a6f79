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


def describe_columns(plans: Sequence[ColumnPlan], labels: Array, seed: int) -> dict[str, Described]:
    found = {}
    for plan, (name, profile) in zip(plans, profile_columns(plans, labels).items(), strict=True):
        column, is_counted = plan.column, (labels != NOISE) & ~plan.column.missing
        groups = np.unique(labels[is_counted], return_inverse=True)[1]
        if isinstance(profile, CategoryProfile) or not isinstance(column, NumberColumn):
            effect, p_value = _compare_categories(column.as_text().codes[is_counted], groups, seed)
            found[name] = Described(profile, "cramers_v", effect, "chi_squared", p_value)
        else:
            effect, p_value = _compare_numbers(column.values[is_counted] / column.magnitude, groups)
            found[name] = Described(profile, "eta_squared", effect, "kruskal_wallis", p_value)
    return found


def _compare_numbers(values: Floats, groups: Array) -> tuple[float | None, float | None]:
    from scipy.stats import kruskal

    sizes = np.bincount(groups)
    if len(sizes) < 2 or not np.ptp(values):
        return None, None
    deviations = values - values.mean()
    effect = min(float(np.sum(np.bincount(groups, deviations) ** 2 / sizes) / (deviations @ deviations)), 1.0)
    if _is_sparse(sizes):
        return effect, None
    return effect, float(kruskal(*np.split(values[np.argsort(groups)], np.cumsum(sizes)[:-1])).pvalue)


def _compare_categories(codes: Array, groups: Array, seed: int) -> tuple[float | None, float | None]:
    from scipy.stats import contingency

    if not groups.any() or not np.ptp(codes):
        return None, None
    table = contingency.crosstab(groups, codes).count
    test = contingency.chi2_contingency(table, correction=False)
    effect = min(float(contingency.association(table)), 1.0)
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
