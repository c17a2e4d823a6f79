"""What a reader should know before trusting the clusters. Each function yields a sentence for each doubt."""

from collections.abc import Iterator, Sequence

import numpy as np

from julei.analysis._options import Options
from julei.report import Summary
from julei.tables import ColumnPlan, quote


def doubts_about_columns(plans: Sequence[ColumnPlan], n_clusters: int) -> Iterator[str]:
    blank = np.logical_and.reduce([plan.column.missing for plan in plans if plan.is_used])
    if blank.any():
        yield f"{blank.sum():,} row(s) have no value in any used column, so their cluster means little."
    for truth in (plan.column for plan in plans if plan.role == "truth"):
        n_known = np.count_nonzero(~truth.missing)
        if n_unknown := len(blank) - n_known:
            yield f"{n_unknown:,} row(s) have no {truth.name!r}, so they are left out of the agreement with it."
        if truth.n_distinct > max(n_clusters, n_known / 2):
            yield f"{truth.name!r} has {truth.n_distinct:,} distinct values, too many to be classes."


def doubts_about_fit(summary: Summary, options: Options) -> Iterator[str]:
    if options.k is not None and summary.n_clusters < options.k:
        yield f"There are too few distinct rows for {options.k} clusters, so there are {summary.n_clusters}."


def doubts_about_labels(summary: Summary, noise: str | None) -> Iterator[str]:
    name, k = quote(summary.labels or ""), summary.n_clusters
    if noise is not None and not summary.n_noise:
        yield f"No row has {quote(noise)} in {name}, so none is noise."
    if k < 2:
        yield f"{name} holds {'only one cluster' if k else 'only noise'}, so there are no internal indices."
    elif 2 * k > sum(summary.sizes) and (k == sum(summary.sizes) or k > 20):
        yield f"{name} has {k:,} clusters for {sum(summary.sizes):,} rows; is it an id or a measurement?"
