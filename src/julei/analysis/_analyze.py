"""From a table to labelled rows and their summary."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei.analysis._methods import check_method, fit
from julei.analysis._options import Options
from julei.analysis._points import place_rows
from julei.analysis._summarize import summarize
from julei.analysis._warnings import doubts_about_fit
from julei.report import Summary
from julei.tables import LEFT_OUT, NOISE, Table, check_destination, parse_sheet, read_csv, write_clusters


@dataclass(frozen=True, eq=False)
class Analysis:
    """Each row's cluster, numbered from the largest down, or `NOISE` or `LEFT_OUT`; and what there is to report."""

    labels: NDArray[np.intp]
    summary: Summary

    def to_dict(self) -> dict[str, Any]:
        """Return the summary in the types that JSON has."""
        return self.summary.to_dict()


def analyze_file(
    path: Path, options: Options, *, encoding: str | None = None, out: Path | None = None
) -> Analysis:
    """Cluster the rows of a CSV file, and write them to `out` with their clusters."""
    check_method(options)
    if out is not None:
        check_destination(out, path)
    sheet = read_csv(path, encoding=encoding)
    with sheet.database:
        analysis = analyze(parse_sheet(sheet, truth=options.truth), options)
        notes = [] if out is None else write_clusters(sheet, analysis.labels, out)
    return replace(analysis, summary=replace(analysis.summary, warnings=analysis.summary.warnings + notes))


def analyze(table: Table, options: Options) -> Analysis:
    """Plan and encode a table's columns, cluster its rows and describe the clusters."""
    check_method(options)
    points = place_rows(table, options)
    found = fit(points, options)
    labels = np.full(table.n_rows, LEFT_OUT)
    labels[points.rows] = _number_by_size(found.labels)
    summary = replace(summarize(table, points, labels[points.rows], options), parameters=found.parameters)
    warnings = [*summary.warnings, *found.warnings, *doubts_about_fit(summary, options)]
    return Analysis(labels, replace(summary, warnings=warnings))


def _number_by_size(labels: NDArray[np.integer[Any]]) -> NDArray[np.intp]:
    """Return labels from 0 for the largest cluster; of equal ones, that with the earlier row comes first."""
    ids, first_rows, positions, sizes = np.unique(
        labels, return_index=True, return_inverse=True, return_counts=True
    )
    ranks = np.argsort(np.lexsort((first_rows, -sizes, ids == NOISE)))
    return np.where(ids == NOISE, NOISE, ranks)[positions]
