"""Cluster a table in memory, and summarise the result."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS, METRICS, with_role
from julei._messages import Message
from julei.analysis.diagnostics._members import is_sampled, measure_details
from julei.analysis.diagnostics._summarize import summarize
from julei.analysis.fitting._assign import Assigner, Assignment, number_by_size, predict_points
from julei.analysis.fitting._encode import encode_new_rows, encode_rows
from julei.analysis.fitting._methods import check_method, check_rows_suffice, is_open, with_choices
from julei.analysis.fitting._names import checked_names
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._stages import is_long, stage
from julei.analysis.fitting._warnings import library_warnings, warnings_about_fit
from julei.analysis.fitting._weights import read_weights
from julei.analysis.steps._start import fit_in_steps, with_numbers
from julei.analysis.steps._tracer import check_size, check_steps
from julei.report import AnalysisSummary, Figures, Search
from julei.tables import LEFT_OUT, Table

# These are imported when they run, so that a mistake is reported without the wait for Numba.
if TYPE_CHECKING:
    from julei.analysis.selection._automatic import Answer


@dataclass(frozen=True, eq=False)
class Clustering:
    """A table's clusters, with the rows that they were found in."""

    points: TablePoints
    model_labels: NDArray[np.integer[Any]]  # of the points, before they are numbered by size
    assigner: Assigner
    summary: AnalysisSummary
    others: Iterator["Clustering"]  # the other levels, which are worked out only when they are asked for
    # The rows that count for nothing, and are only predicted.
    weightless: TablePoints | None = field(default=None, kw_only=True)

    @property
    def labels(self) -> NDArray[np.intp]:
        """Each row's cluster, numbered from the largest down, or `NOISE` or `LEFT_OUT`."""
        labels = np.full(self.summary.n_rows, LEFT_OUT)
        labels[self.points.rows] = self.assigner.renumber(self.model_labels)
        if (rest := self.weightless) is not None:
            labels[rest.rows] = self.assigner.renumber(predict_points(self.assigner.model, rest))
        return labels

    def named(self, names: Sequence[str]) -> "Clustering":
        """Return the clustering with the user's names, if there are any."""
        checked = checked_names(names, self.summary.n_clusters)
        summary = replace(self.summary, cluster_names=checked)
        return replace(self, assigner=replace(self.assigner, names=checked), summary=summary)

    def new_columns(self) -> dict[str, NDArray[Any]]:
        assigner, n_rows = self.assigner, self.summary.n_rows
        columns = assigner.columns(self.points, self.model_labels, n_rows)
        if (rest := self.weightless) is not None:
            for name, cells in assigner.columns(rest, predict_points(assigner.model, rest), n_rows).items():
                columns[name][rest.rows] = cells[rest.rows]
        return columns

    def details(self, options: Options) -> Assignment:
        """Return the columns that say how well each row fits its cluster."""
        labels, rows, columns = self.assigner.renumber(self.model_labels), self.points.rows, {}
        for name, values in measure_details(self.points, labels, options)._asdict().items():
            is_float = values.dtype.kind == "f"
            columns[name] = np.full(self.summary.n_rows, np.nan if is_float else LEFT_OUT)
            columns[name][rows] = values
        text = (
            "The rows' silhouettes and next clusters are estimated from a sample; {--exact} takes every pair."
        )
        return Assignment(columns, [Message("sampled_details", text)] * is_sampled(labels, options))

    def figures(self, earlier: Figures | None = None) -> Figures:
        """Measure the figures. Those of another level lend their map."""
        from julei.analysis.diagnostics._figures import gather_figures

        given = {"model": self.assigner.model, "earlier_map": earlier and earlier.map}
        return gather_figures(self.points, self.labels[self.points.rows], self.summary, **given)


def cluster_table(table: Table, options: Options) -> Clustering:
    """Plan and encode a table's columns, choose what the options leave open, cluster and describe."""
    options = check_steps(options)
    check_method(options)
    if options.method == "auto" and METRICS[options.metric].is_precomputed:  # the others' summaries are means
        options = replace(options, method=with_role("central", options.metric)[0])
    if options.steps:
        check_size(len(table))
    table = options.format_cells(table)
    options = replace(options, verbose=options.verbose and is_long(table))
    with stage("Encoding", options.verbose):
        points = encode_rows(table, options)
    check_rows_suffice(points, "k", options.fewest_k)
    if options.bounds_sizes:
        from julei.analysis.selection._search import within_sizes

        options = within_sizes(points, options)
    weightless = _weightless(table, points, options)
    if options.method != "auto":
        clustering = _cluster_by_method(table, points, options)
        return replace(clustering, weightless=weightless).named(options.cluster_names)
    found = automatic_answers(points, options)

    def level(settled: Options, answer: "Answer") -> Clustering:
        return replace(_cluster_by_answer(table, points, settled, answer), weightless=weightless)

    chosen = level(options, next(found)).named(options.cluster_names)
    briefly = replace(options, is_other_level=True)
    return replace(chosen, others=(level(briefly, each) for each in found))


def automatic_answers(points: TablePoints, options: Options) -> Iterator["Answer"]:
    """Yield the chosen answer, and then those of the other levels."""
    from julei.analysis.selection._automatic import answers

    with stage("Trying clusterings", options.verbose) as advance, library_warnings():
        found = answers(points, options, advance)
        answer: Answer | None = next(found)
    while answer is not None:
        yield answer
        with library_warnings():
            answer = next(found, None)


def choose(points: TablePoints, options: Options) -> tuple[Options, Search | None, list[Message]]:
    """Choose k for the method that the options name, if they leave it open."""
    if not is_open(options):
        return options, None, []
    from julei.analysis.selection._search import choose_k

    with stage("Trying clusterings", options.verbose) as advance, library_warnings():
        return choose_k(points, options, advance)


def examined(
    summary: AnalysisSummary,
    points: TablePoints,
    labels: NDArray[np.intp],
    options: Options,
    answer: "Answer | None" = None,
) -> AnalysisSummary:
    """Return the summary with the clusters' stability, the verdict on them, and their warnings.

    An automatic answer has been examined in its own coordinates. Its stability must be in the labels' order.
    """
    from julei.analysis.diagnostics._trust import examine

    with library_warnings():
        known = None if answer is None or answer.structure is None else (answer.stability, answer.structure)
        stability, structure, findings = examine(points, labels, options, known)
    summary = replace(summary, other_levels=list(answer.other_levels if answer else ()))
    return replace(summary, stability=stability, structure=structure, warnings=summary.warnings + findings)


def in_order(answer: "Answer", assigner: Assigner, n_clusters: int) -> "Answer":
    """Return the answer with its stability in the order of the reported clusters."""
    if answer.stability is None:
        return answer
    return answer._replace(
        stability=[answer.stability[label] for label in assigner.numbers.argsort()[:n_clusters]]
    )


def _cluster_by_method(table: Table, points: TablePoints, options: Options) -> Clustering:
    settled, search, messages = choose(points, options)
    found, steps = fit_in_steps(table, points, settled)
    is_mixture = METHODS[settled.method].is_mixture
    n_labels = found.model.n_components if is_mixture else int(found.labels.max()) + 1
    assigner = Assigner(
        points.encoding, points.metric, found.model, number_by_size(found.labels, n_labels, points.weights)
    )
    labels = assigner.renumber(found.labels)
    with stage("Scoring", options.verbose):
        summary = replace(
            summarize(table, points, labels, settled), parameters=found.parameters, search=search
        )
        messages = [*summary.warnings, *found.warnings, *warnings_about_fit(summary, settled), *messages]
        summary = examined(
            replace(summary, warnings=messages), points, labels, with_choices(settled, found.parameters)
        )
    summary = replace(summary, steps=with_numbers(steps, assigner.numbers))
    return Clustering(points, found.labels, assigner, summary, iter(()))


def _cluster_by_answer(table: Table, points: TablePoints, options: Options, answer: "Answer") -> Clustering:
    """Label all rows by the answer's model, so that `predict` gives the reported labels."""
    settled = replace(options, method=answer.options.method)
    with stage("Scoring", options.verbose):
        found = predict_points(answer.model, points)
        numbers = number_by_size(found, answer.model.n_clusters_, points.weights)
        assigner = Assigner(points.encoding, points.metric, answer.model, numbers)
        labels = assigner.renumber(found)
        summary = summarize(table, points, labels, settled)
        messages = [*summary.warnings, *warnings_about_fit(summary, settled)]
        summary = replace(summary, parameters=answer.parameters, search=answer.search, warnings=messages)
        settled = replace(answer.options, metric=options.metric)
        summary = examined(summary, points, labels, settled, in_order(answer, assigner, summary.n_clusters))
    return Clustering(points, found, assigner, summary, iter(()))


def _weightless(table: Table, points: TablePoints, options: Options) -> TablePoints | None:
    """Return the rows without a weight, as new rows. They shape no cluster, but each still belongs to one."""
    if options.weight is None or (weights := read_weights(table, options.weight)).all():
        return None
    every = encode_new_rows(table, points.encoding, points.metric)
    return every.take(np.flatnonzero(weights[every.rows] == 0))
