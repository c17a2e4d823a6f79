"""What a reader should know before trusting the clusters."""

from collections.abc import Iterator, Sequence

import numpy as np

from julei.tables import ColumnPlan


def find_warnings(plans: Sequence[ColumnPlan], k: int, n_clusters: int) -> Iterator[str]:
    """Yield one sentence for each doubt."""
    if n_clusters < k:
        yield f"There are too few distinct rows for {k} clusters, so there are {n_clusters}."
    blank = np.logical_and.reduce([plan.column.missing for plan in plans if plan.is_used])
    if blank.any():
        yield f"{blank.sum():,} row(s) have no value in any used column, so their cluster means little."
    for truth in (plan.column for plan in plans if plan.role == "truth"):
        n_known = np.count_nonzero(~truth.missing)
        if n_unknown := len(blank) - n_known:
            yield f"{n_unknown:,} row(s) have no {truth.name!r}, so they are left out of the indices."
        if truth.n_distinct > max(k, n_known / 2):
            yield f"{truth.name!r} has {truth.n_distinct:,} distinct values, too many to be classes."
