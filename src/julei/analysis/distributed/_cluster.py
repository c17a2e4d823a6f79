"""Cluster and summarise a table chunk by chunk, on Dask's workers.

A sample settles how columns are encoded, and whatever the options leave open. A named method is then fitted to
all rows. The automatic answer is the sample's, and its prototypes label all rows.
"""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import partial
from itertools import pairwise
from operator import attrgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._catalog import METHODS, METRICS
from julei._messages import InputError, option
from julei.analysis._cluster import Clustering, automatic_answers, choose, cluster_table
from julei.analysis.diagnostics._profile import Profiler, Tally, profiler_of
from julei.analysis.diagnostics._scores import MAX_EXACT_ROWS, agreement
from julei.analysis.distributed._chunk_tasks import ChunkReader, Labeller
from julei.analysis.distributed._refits import refit, without_rows
from julei.analysis.distributed._sampled import Totals, describe_by_sample
from julei.analysis.distributed._workers import Workers, connect
from julei.analysis.fitting._assign import Assigner, number_by
from julei.analysis.fitting._encode import encode_rows, in_precision
from julei.analysis.fitting._files import Input
from julei.analysis.fitting._methods import Fit, check_method, check_rows_suffice
from julei.analysis.fitting._names import checked_names
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.fitting._stages import stage
from julei.tables import NOISE, Table
from julei.tables.columns._columns import Certainty
from julei.tables.columns._formats import decimal_mark
from julei.tables.distributed._scan import TableScan, locate_warnings, scan_files
from julei.tables.read._folders import draft_parts

SAMPLE_ROWS = MAX_EXACT_ROWS

_SAMPLE_CELLS = 10_000_000
_MAX_SAVED = 50_000_000
_ON_DASK = {name: method.dask_metrics for name, method in METHODS.items() if method.dask_metrics}


def cluster_on_dask(
    file: Input, options: Options, scheduler: str, out: Path | None = None, *, is_saved: bool = False
) -> Clustering:
    """Cluster the rows of a file, a folder or a pattern, and write them to the folder `out` with their clusters."""
    _check(file, options)
    with connect(scheduler) as workers:
        with stage("Reading", options.verbose):
            scan = scan_files(
                file.path, file.encoding, decimal_mark(options.decimal), options.text_columns, workers.run
            )
            rows = scan.draw(min(SAMPLE_ROWS, _SAMPLE_CELLS // len(scan.chunks[0].types)), options.seed)
            sample = scan.take(rows, options.text_columns, workers.run)
            sample = options.format_cells(sample)
        points = encode_rows(sample, options)
        _check_sizes(scan.n_rows, points, options, is_saved)
        with _drafts(out, len(scan.chunks)) as paths:
            if len(rows) == scan.n_rows:
                found = _cluster_sample(workers, scan, sample, options, paths)
            else:
                found = _cluster_all(workers, scan, rows, sample, points, options, paths, is_saved)
    is_decided = {
        name
        for name, (_, certainty) in scan.formats.items()
        if options.decimal or certainty == Certainty.SHOWN
    }
    read = [
        each
        for each in scan.warnings
        if each.code != "guessed_mark" or each.facts["columns"][0] not in is_decided
    ]
    return replace(found, summary=replace(found.summary, warnings=[*read, *found.summary.warnings]))


def _check(file: Input, options: Options) -> None:
    if options.method in METHODS and options.method not in _ON_DASK:
        text = "{--method:{method}} doesn't run with {--scheduler}; choose {refits}."
        raise InputError(text, method=options.method, refits=list(_ON_DASK))
    if options.steps or options.init:
        raise InputError("{--steps} and {--init} need the table in memory, so leave {--scheduler} out.")
    check_method(options)
    if options.metric not in (metrics := _ON_DASK.get(options.method, [options.metric])):
        text = "With {--scheduler}, {--method:{method}} takes {--metric:{metrics}}, not {metric}."
        raise InputError(text, method=options.method, metrics=metrics, metric=options.metric)
    if METRICS[options.metric].is_precomputed:
        text = "{option} needs all rows in memory, and so doesn't go with {--scheduler}."
        raise InputError(text, option=option("metric", options.metric))
    if options.exact:
        raise InputError("{--exact} measures every pair of rows, and so doesn't go with {--scheduler}.")
    for name in ("row_names", "describe", "details", "weight", "text", "min_size", "max_size"):
        if getattr(options, name, name in options.settings):
            text = "{option} needs all rows in memory, and so doesn't go with {--scheduler}."
            raise InputError(text, option=option(name))
    if file.sheet is not None:
        raise InputError("{--sheet} is for workbooks, and {--scheduler} reads Parquet and CSV.")


def _check_sizes(n_rows: int, sample: TablePoints, options: Options, is_saved: bool) -> None:
    n_sampled, width = sample.matrix.shape
    if (k := options.fewest_k) is not None:
        if n_sampled < min(k, n_rows):
            text = "{-k:{k}} is more than the sample's {n_sampled} rows; choose a smaller one."
            raise InputError(text, k=k, n_sampled=n_sampled)
        check_rows_suffice(sample, "k", k)
    method = METHODS.get(options.method)
    if is_saved and method and method.spans_workers and n_rows * width > _MAX_SAVED:
        text = (
            "{--save} keeps {title}'s core rows, and these may be more than the limit of {max_saved} values; {--out} "
            "writes every row's cluster."
        )
        raise InputError(text, title=method.title, max_saved=_MAX_SAVED)


def _cluster_sample(
    workers: Workers, scan: TableScan, table: Table, options: Options, paths: list[Path] | None
) -> Clustering:
    """Cluster a sample that is the whole table, so that the workers only write."""
    found = cluster_table(table, options)
    if paths is None:
        return found
    columns = found.new_columns()
    reader = ChunkReader(options.text_columns, found.points.encoding, options.metric)
    shares = [
        {name: cells[start:stop] for name, cells in columns.items()} for start, stop in pairwise(scan.starts)
    ]
    notes = workers.run(reader.write, scan.chunks, shares, paths)[0]
    return replace(found, summary=replace(found.summary, warnings=found.summary.warnings + notes))


def _cluster_all(
    workers: Workers,
    scan: TableScan,
    rows: NDArray[np.intp],
    sample: Table,
    points: TablePoints,
    options: Options,
    paths: list[Path] | None,
    is_saved: bool,
) -> Clustering:
    """Cluster all rows on the workers. The sample has the table's `rows`, and the points are its encoded rows."""
    names = options.cluster_names
    if answer := next(automatic_answers(points, options)) if options.method == "auto" else None:
        model, search, as_text = (
            answer.model,
            answer.search,
            [*options.text_columns, *points.encoding.text_columns],
        )
        reader = ChunkReader(as_text, points.encoding, options.metric, model)
        options, found = replace(answer.options, metric=options.metric), Fit(model, answer.parameters, [])
        labels = workers.start(reader.predict, scan.chunks)
    else:
        options, search, messages = choose(points, options)
        reader, found = _refit_all(workers, scan, points, options)
        found = found._replace(warnings=found.warnings + messages)
        model, labels = without_rows(found.model), workers.blocks(found.model.labels_)
    with stage("Labelling", options.verbose):
        sizes, first_rows, n_encoded = _count(workers, labels, found.model.n_clusters_)
        assigner = Assigner(reader.encoding, options.metric, model, number_by(sizes, first_rows))
        sizes = -np.sort(-sizes[sizes > 0])
        assigner = replace(assigner, names=checked_names(names, len(sizes)))
        profilers = {plan.column.name: profiler_of(plan)[0] for plan in points.plans if plan.has_profile}
        truth = next((plan.column.name for plan in points.plans if plan.role == "truth"), None)
        labeller = Labeller(reader, assigner, len(sizes), profilers, truth)
        labelled = workers.start(
            labeller.label, scan.chunks, labels, scan.split(rows), paths or [None] * len(labels)
        )

        def field(name: str) -> list[Any]:
            return workers.start(attrgetter(name), labelled)

        tallies = workers.total(field("tallies"), partial(_plus, list(profilers.values())))
        pairs = (workers.as_array(field(name), np.int64) for name in ("classes", "clusters"))
        totals = Totals(
            n_rows=scan.n_rows,
            n_encoded=n_encoded,
            sizes=sizes.tolist(),
            profile={
                name: profilers[name].profile(tally) for name, tally in zip(profilers, tallies, strict=True)
            },
            external={} if truth is None else agreement(*pairs),
            warnings=locate_warnings(scan.chunks, workers.gather(field("warnings"))),
        )
        sampled = np.concatenate(workers.gather(field("sampled")))[points.rows]
    if is_saved and answer is None and METHODS[options.method].spans_workers:
        assigner = replace(assigner, model=found.model._gathered())
    with stage("Scoring", options.verbose):
        described = describe_by_sample(sample, points, sampled, totals, found, assigner, options, answer)
    return replace(described, summary=replace(described.summary, search=search))


def _refit_all(
    workers: Workers, scan: TableScan, points: TablePoints, options: Options
) -> tuple[ChunkReader, Fit]:
    """Fit a named method to all rows."""
    method, encoding = METHODS[options.method], points.encoding
    if not method.takes_cells:  # or else the levels of a rating would no longer be those of the sample
        encoding = in_precision(encoding, scan.n_rows, options.metric)
    reader = ChunkReader(
        [*options.text_columns, *encoding.text_columns], encoding, options.metric, method.load()()
    )
    with stage("Encoding", options.verbose):
        width = points.input_for(reader.model).shape[1]
        matrix = workers.as_array(workers.start(reader.encode, scan.chunks), encoding.dtype, width)
    return reader, refit(points, matrix, options)


def _count(
    workers: Workers, labels: list[Any], n_labels: int
) -> tuple[NDArray[np.intp], NDArray[np.intp], int]:
    """Return each label's rows and the first of them, and the number of all rows."""
    sizes, first_rows, start = np.zeros(n_labels, np.intp), np.full(n_labels, np.iinfo(np.intp).max), 0
    for found, firsts, counts in workers.run(
        partial(np.unique, return_index=True, return_counts=True), labels
    ):
        is_cluster = found != NOISE
        sizes[found[is_cluster]] += counts[is_cluster]
        np.minimum.at(first_rows, found[is_cluster], start + firsts[is_cluster])
        start += counts.sum()
    return sizes, first_rows, int(start)


def _plus(profilers: list[Profiler], first: list[Tally], second: list[Tally]) -> list[Tally]:
    return [profiler.add(*pair) for profiler, *pair in zip(profilers, first, second, strict=True)]


def _drafts(out: Path | None, count: int) -> AbstractContextManager[list[Path] | None]:
    return nullcontext() if out is None else draft_parts(out, count)
