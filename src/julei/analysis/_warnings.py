"""What a reader should know before trusting the clusters. Each doubt is one sentence."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from julei.analysis._options import Options, flag
from julei.report import Summary
from julei.tables import ColumnPlan, NumberColumn, quote

_FEW_ROWS = "There are too few distinct rows"


@contextmanager
def library_warnings() -> Iterator[list[str]]:
    """Yield a list that gets the block's warnings, but for those that this module words in the table's terms."""
    messages: list[str] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        warnings.filterwarnings("ignore", "X has only .* distinct|X is square and symmetric")
        yield messages
    messages += dict.fromkeys(str(warning.message) for warning in caught)


def doubts_about_columns(plans: Sequence[ColumnPlan], n_clusters: int) -> Iterator[str]:
    blank = np.logical_and.reduce([plan.column.missing for plan in plans if plan.is_used])
    if blank.any():
        yield f"{blank.sum():,} row(s) have no value in any used column, so their cluster means little."
    used = [plan.column for plan in plans if plan.is_used]
    numbers = [column.values for column in used if isinstance(column, NumberColumn)]
    if 2 < len(numbers) == len(blank) and _holds_distances(np.array(numbers)):
        yield "The table looks like a matrix of distances, but is read as rows; the library takes it as 'precomputed'."
    for truth in (plan.column for plan in plans if plan.role == "truth"):
        n_known = np.count_nonzero(~truth.missing)
        if n_unknown := len(blank) - n_known:
            yield f"{n_unknown:,} row(s) have no {truth.name!r}, so they are left out of the agreement with it."
        if truth.n_distinct > max(n_clusters, n_known / 2):
            yield f"{truth.name!r} has {truth.n_distinct:,} distinct values, too many to be classes."


def _holds_distances(square: NDArray[np.float64]) -> bool:
    return np.array_equal(square, square.T) and not square.diagonal().any()


def doubts_about_fit(summary: Summary, options: Options) -> Iterator[str]:
    if options.k is not None and summary.n_clusters < options.k:
        cause = "Some components are the likeliest for no row" if options.method == "gmm" else _FEW_ROWS
        yield f"{cause}, so there are {summary.n_clusters} clusters and not {options.k}."
    if "min_cluster_size" in summary.parameters and not summary.n_clusters:
        yield "Every row is noise, since the rows never split into two clusters of --min-cluster-size."
    for name in summary.parameters.keys() & {"eps", "threshold"}:
        reach = f"{flag(name)} {summary.parameters[name]:g} ({summary.unit})"
        if max(summary.sizes, default=0) <= 1:
            yield f"No two rows share a cluster at {reach}; try a larger value."
        elif summary.n_clusters == 1:
            way = "larger" if summary.n_noise > summary.sizes[0] else "smaller"
            yield f"There is only one cluster at {reach}; try a {way} value."


def doubts_about_labels(summary: Summary, noise: str | None) -> Iterator[str]:
    name, k = quote(summary.labels or ""), summary.n_clusters
    if noise is not None and not summary.n_noise:
        yield f"No row has {quote(noise)} in {name}, so none is noise."
    if k < 2:
        yield f"{name} holds {'only one cluster' if k else 'only noise'}, so there are no internal indices."
    elif 2 * k > sum(summary.sizes) and (k == sum(summary.sizes) or k > 20):
        yield f"{name} has {k:,} clusters for {sum(summary.sizes):,} rows; is it an id or a measurement?"
