"""From a table to labelled rows and their summary."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.analysis._profile import profile_column
from julei.analysis._scores import external_indices
from julei.analysis._warnings import find_warnings
from julei.report import ColumnUse, Summary
from julei.tables import (
    InputError,
    Table,
    check_destination,
    encode,
    parse_sheet,
    plan_columns,
    read_csv,
    write_clusters,
)


@dataclass(frozen=True, kw_only=True)
class Options:
    """How to cluster a table. With no `columns`, the column rules choose."""

    k: int
    method: str = "kmeans"
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    truth: str | None = None
    seed: int = 0


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each row's cluster, numbered from the largest down, and what there is to report."""

    labels: NDArray[np.intp]
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        """Return the summary in the types that JSON has."""
        return self.summary.to_dict()


def analyze_file(
    path: Path, options: Options, *, encoding: str | None = None, out: Path | None = None
) -> Analysis:
    """Cluster the rows of a CSV file, and write them to `out` with their clusters."""
    if out is not None:
        check_destination(out, path)
    sheet = read_csv(path, encoding=encoding)
    with sheet.database:
        analysis = analyze(parse_sheet(sheet, truth=options.truth), options)
        notes = [] if out is None else write_clusters(sheet, analysis.labels, out)
    return replace(analysis, summary=replace(analysis.summary, warnings=analysis.summary.warnings + notes))


def analyze(table: Table, options: Options) -> Analysis:
    """Plan and encode a table's columns, cluster its rows and describe the clusters."""
    if options.k > table.n_rows:
        raise InputError(
            f"-k {options.k} is more than the table's {table.n_rows:,} row(s); choose a smaller k."
        )
    plans = plan_columns(table, columns=options.columns, ignore=options.ignore, truth=options.truth)
    labels = _number_by_size(_METHODS[options.method](encode(plans), options))
    sizes = np.bincount(labels)
    truth = next((plan.column for plan in plans if plan.role == "truth"), None)
    summary = Summary(
        n_rows=table.n_rows,
        method=options.method,
        seed=options.seed,
        n_clusters=len(sizes),
        sizes=sizes.tolist(),
        n_noise=0,
        columns={plan.column.name: ColumnUse(plan.role, plan.reason) for plan in plans},
        profile={plan.column.name: profile_column(plan, labels) for plan in plans if plan.is_used},
        internal={},
        external={} if truth is None else external_indices(truth, labels),
        warnings=[*table.warnings, *find_warnings(plans, options.k, len(sizes))],
    )
    return Analysis(labels, summary)


def _kmeans(matrix: NDArray[np.float64], options: Options) -> NDArray[np.intp]:
    # Imported here, so that a mistake in the input is reported without the wait for scikit-learn.
    from sklearn.exceptions import ConvergenceWarning

    from julei.kmeans import KMeans

    # On one-hot columns a single start often ends in a poor optimum, even when it is refined.
    # Past 100,000 rows there are fewer starts, to bound the wait.
    n_starts = min(max(1_000_000 // len(matrix), 1), 10)
    model = KMeans(options.k, n_init=n_starts, random_state=options.seed)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # find_warnings words it
        return np.asarray(model.fit(matrix).labels_, dtype=np.intp)


_METHODS = {"kmeans": _kmeans}


def _number_by_size(labels: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return labels from 0 for the largest cluster; of equal ones, that with the earlier row comes first."""
    _, first_rows, positions, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    return np.argsort(np.lexsort((first_rows, -sizes)))[positions]
