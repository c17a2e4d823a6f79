"""Cluster a table in memory, and summarise the result."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS
from julei._messages import Message
from julei.analysis.diagnostics._summarize import summarize
from julei.analysis.fitting._assign import Assigner, number_by_size
from julei.analysis.fitting._methods import check_method, check_rows_suffice, fit, is_open
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints, encode_rows
from julei.analysis.fitting._stages import is_long, stage
from julei.analysis.fitting._warnings import library_warnings, warnings_about_fit
from julei.report import AnalysisSummary, Figures, Search
from julei.tables import LEFT_OUT, Table


@dataclass(frozen=True, eq=False)
class Clustering:
    """A table's clusters, with the rows that they were found in."""

    points: TablePoints
    assigner: Assigner
    summary: AnalysisSummary

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each row's cluster, numbered from the largest down, or `NOISE` or `LEFT_OUT`."""
        labels = np.full(self.summary.n_rows, LEFT_OUT)
        labels[self.points.rows] = self.assigner.renumber(self.assigner.model.labels_)
        return labels

    def new_columns(self) -> dict[str, NDArray[Any]]:
        return self.assigner.columns(self.points, self.assigner.model.labels_, self.summary.n_rows)

    def figures(self) -> Figures:
        from julei.analysis.diagnostics._figures import gather_figures

        tree = getattr(self.assigner.model, "linkage_matrix_", None)
        return gather_figures(self.points, self.labels[self.points.rows], self.summary, linkage_matrix=tree)


def cluster_table(table: Table, options: Options) -> Clustering:
    """Plan and encode a table's columns, choose what the options leave open, cluster and describe."""
    check_method(options)
    table = options.format_cells(table)
    options = replace(options, verbose=options.verbose and is_long(table))
    with stage("Encoding", options.verbose):
        points = encode_rows(table, options)
    check_rows_suffice(points, "k", options.k)
    settled, search, messages = choose(points, options) if is_open(options) else (options, None, [])
    found = fit(points, settled)
    is_mixture = METHODS[settled.method].is_mixture
    n_labels = found.model.n_components if is_mixture else int(found.labels.max()) + 1
    assigner = Assigner(points.encoding, points.metric, found.model, number_by_size(found.labels, n_labels))
    labels = assigner.renumber(found.labels)
    with stage("Scoring", options.verbose):
        summary = replace(summarize(table, points, labels, settled), parameters=found.parameters)
        stability, findings = examine_clusters(points, labels, settled)
    messages = [
        *summary.warnings,
        *found.warnings,
        *warnings_about_fit(summary, settled),
        *messages,
        *findings,
    ]
    summary = replace(summary, search=search, stability=stability, warnings=messages)
    return Clustering(points, assigner, summary)


def choose(points: TablePoints, options: Options) -> tuple[Options, Search | None, list[Message]]:
    from julei.analysis.selection._search import search

    with stage("Trying clusterings", options.verbose) as advance, library_warnings():
        found = search(points, options, advance)
    return found.options, found.search, found.warnings


def examine_clusters(
    points: TablePoints, labels: NDArray[np.intp], options: Options
) -> tuple[list[float] | None, list[Message]]:
    from julei.analysis.diagnostics._trust import examine

    with library_warnings():
        examined = examine(points, labels, options)
    return examined.stability, examined.warnings
