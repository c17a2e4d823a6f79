"""Summarise a clustering, whether julei or another tool made it."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS
from julei._messages import Message, fragment
from julei.analysis.diagnostics._described import describe_columns
from julei.analysis.diagnostics._features import sample_features
from julei.analysis.diagnostics._keywords import profile_texts
from julei.analysis.diagnostics._members import list_members
from julei.analysis.diagnostics._naming import suggest_names
from julei.analysis.diagnostics._profile import profile_columns
from julei.analysis.diagnostics._rules import find_rules
from julei.analysis.diagnostics._scores import external_indices, score
from julei.analysis.diagnostics._telling import telling_plans
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints, takes_categories
from julei.analysis.fitting._warnings import library_warnings, warnings_about_columns
from julei.report import AnalysisSummary, ColumnUse, NumberProfile
from julei.tables import NOISE, Column, ColumnPlan, Table
from julei.tables.encode._plan import MAX_LEVELS, has_classes, longest_series


def summarize(
    table: Table, points: TablePoints, labels: NDArray[np.intp], options: Options
) -> AnalysisSummary:
    """Describe and score the points' clusters. Labels are `NOISE` or run from 0, and each of those occurs."""
    plans, sizes = points.plans, np.bincount(labels[labels != NOISE])
    weights = points.weights
    truth = next((plan.column for plan in plans if plan.role == "truth"), None)
    with library_warnings() as messages:
        scores = score(replace(points, rows=table._in_file(points.rows)), labels, options)
    sample = sample_features(telling_plans(points, labels, options.seed), labels, options.seed, weights)
    classes = [plan for plan in plans if plan.role == "truth" and _has_few_classes(plan.column)]
    truth_profile = next(iter(profile_columns(classes, labels, weights).values()), None)
    assert not isinstance(truth_profile, NumberProfile)
    series = longest_series(plans)
    profile = profile_columns((plan for plan in plans if plan.has_profile), labels, weights)
    members, noise_members = list_members(points, labels, options)
    texts = profile_texts(points, labels, options)
    return AnalysisSummary(
        n_rows=len(table),
        method=options.method,
        metric=options.metric,
        unit=points.unit,
        seed=options.seed,
        n_clusters=len(sizes),
        cluster_ids=[str(cluster) for cluster in range(len(sizes))],
        suggested_names=suggest_names(
            sample, len(sizes), series if len(series) == len(profile) else [], [*texts.values()], plans
        ),
        sizes=sizes.tolist(),
        n_noise=len(labels) - int(sizes.sum()),
        weights=None
        if weights is None
        else np.bincount(labels % (len(sizes) + 1), weights, len(sizes) + 1).tolist(),
        n_left_out=len(table) - len(labels),
        columns={
            plan.column.name: ColumnUse(plan.role, _titled(plan, _reason(plan, options))) for plan in plans
        },
        profile=profile,
        texts=texts,
        series=series,
        described=describe_columns(
            [plan for plan in plans if plan.role == "described"], labels, options.seed, weights
        ),
        truth_profile=truth_profile,
        rules=find_rules(sample, labels, weights),
        members=members,
        noise_members=noise_members,
        statistics=scores.statistics,
        internal=scores.indices,
        omitted=scores.omitted,
        estimated=scores.estimated,
        external={} if truth is None else external_indices(truth, labels),
        warnings=[
            *_reading_warnings(table, plans),
            *points.warnings,
            *warnings_about_columns(plans, len(sizes)),
            *messages,
        ],
    )


def _reading_warnings(table: Table, plans: list[ColumnPlan]) -> list[Message]:
    """Return the table's warnings, but for those that take texts for categories, and would quote them."""
    texts = [[plan.column.name] for plan in plans if plan.role in ("text", "vector")]
    codes = "cased_categories", "merged_spellings", "subtotals"
    return [each for each in table._warnings if each.code not in codes or each.facts["columns"] not in texts]


def _has_few_classes(column: Column) -> bool:
    return has_classes(column) and column.n_distinct <= MAX_LEVELS


def _titled(plan: ColumnPlan, reason: Message) -> Message:
    """Add the file's own words for a column, unless it is unused: nothing of that is passed on."""
    if plan.column.title is None or plan.role == "excluded":
        return reason
    return Message("titled", "“{title}”: {reason}", reason=reason, title=plan.column.title)


def _reason(plan: ColumnPlan, options: Options) -> Message:
    """Return the reason for a column's role, with what the method made of its missing cells."""
    method = METHODS.get(options.method)
    if plan.reason.code != "missing" or method is None or not method.takes_cells:
        return plan.reason
    if plan.coding == "one-hot" and (plan.column.n_distinct == 1 or not takes_categories(method.load()())):
        return plan.reason
    return plan.reason.with_facts(gaps=fragment("left out of the fit"))
