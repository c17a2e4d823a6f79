"""Warnings about a table's columns, a fit, or given labels."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from julei._backends.fitting import FewDistinctRowsWarning
from julei._catalog import METHODS
from julei._messages import Message, fragment, option
from julei.analysis.fitting._options import Options
from julei.distances._matrix import DistanceMatrixWarning
from julei.report import AnalysisSummary
from julei.tables import ColumnPlan, NumberColumn


@contextmanager
def library_warnings() -> Iterator[list[Message]]:
    """Yield a list that gets the block's warnings, but for those that this module words in the table's terms."""
    messages: list[Message] = []
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        warnings.simplefilter("ignore", FewDistinctRowsWarning)
        warnings.simplefilter("ignore", DistanceMatrixWarning)
        yield messages
    for warning in (each.message for each in caught):
        cause = next(iter(getattr(warning, "args", ())), None)
        messages.append(
            cause if isinstance(cause, Message) else Message("library", "{text}", text=str(warning))
        )


def warnings_about_columns(plans: Sequence[ColumnPlan], n_clusters: int) -> Iterator[Message]:
    blank = np.logical_and.reduce([plan.column.missing for plan in plans if plan.is_used])
    if blank.any():
        text = (
            "{count} {count:row has|rows have} no value in any used column, "
            "so {count:its|their} cluster means little."
        )
        yield Message("empty_rows", text, count=int(blank.sum()))
    used = [plan.column for plan in plans if plan.is_used]
    numbers = [column.values for column in used if isinstance(column, NumberColumn)]
    is_given = any(plan.reason.code == "distances" for plan in plans)
    if 2 < len(numbers) == len(blank) and not is_given and _holds_distances(np.array(numbers)):
        text = "The table looks like a matrix of distances, but is read as rows; try {--metric:precomputed}."
        yield Message("distance_matrix", text)
    for truth in (plan.column for plan in plans if plan.role == "truth"):
        n_known = np.count_nonzero(~truth.missing)
        if n_unknown := len(blank) - n_known:
            text = (
                "{count} {count:row has|rows have} no {column!r}, "
                "so {count:it is|they are} left out of the agreement with it."
            )
            yield Message("unknown_truth", text, count=int(n_unknown), column=truth.name)
        if truth.n_distinct > max(n_clusters, n_known / 2):
            text = "{column!r} has {count} distinct values, too many to be classes."
            yield Message("many_classes", text, column=truth.name, count=truth.n_distinct)


def _holds_distances(square: NDArray[np.float64]) -> bool:
    return np.array_equal(square, square.T) and not square.diagonal().any()


def warnings_about_fit(summary: AnalysisSummary, options: Options) -> Iterator[Message]:
    if (k := options.fewest_k) is not None and summary.n_clusters < k:
        is_mixture = METHODS[options.method].is_mixture
        cause = fragment(
            "Some components are the likeliest for no row"
            if is_mixture
            else "There are too few distinct rows"
        )
        text = "{cause}, so there are {n_clusters} clusters and not {k}."
        yield Message("fewer_clusters", text, cause=cause, n_clusters=summary.n_clusters, k=k)
    if options.weight is not None and not METHODS[options.method].takes_weights:
        text = (
            "Weights mean nothing to {method}, so each row counts once in its fit; the shares and profiles are "
            "weighted."
        )
        yield Message("unweighted_fit", text, method=fragment(METHODS[options.method].title))
    if "min_cluster_size" in summary.parameters and not summary.n_clusters:
        text = "Every row is noise, since the rows never split into two clusters of {--min-cluster-size}."
        yield Message("all_noise", text)
    for name in summary.parameters.keys() & {"eps", "threshold"}:
        facts = {"limit": option(name, float(summary.parameters[name])), "unit": summary.unit}
        if max(summary.sizes, default=0) <= 1:
            text = "No two rows share a cluster at {limit} ({unit}); try a larger value."
            yield Message("no_pairs", text, **facts)
        elif summary.n_clusters == 1:
            way = fragment("larger" if summary.n_noise > summary.sizes[0] else "smaller")
            text = "There is only one cluster at {limit} ({unit}); try a {way} value."
            yield Message("one_cluster", text, way=way, **facts)


def warnings_about_labels(summary: AnalysisSummary, noise: str | None) -> Iterator[Message]:
    name, k, n_rows = summary.labels, summary.n_clusters, sum(summary.sizes)
    if noise is not None and not summary.n_noise:
        text = "No row has {noise!r} in {column!r}, so none is noise."
        yield Message("no_noise", text, noise=noise, column=name)
    if k < 2:
        text = "{column!r} holds only {content}, so there are no internal indices."
        yield Message("one_cluster", text, column=name, content=fragment("one cluster" if k else "noise"))
    elif 2 * k > n_rows and (k == n_rows or k > 20):
        text = "{column!r} has {k} clusters for {n_rows} rows; is it an id or a measurement?"
        yield Message("many_clusters", text, column=name, k=k, n_rows=n_rows)
