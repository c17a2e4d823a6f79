"""Score the clusters that a table already has."""

from dataclasses import replace
from pathlib import Path

from julei.analysis._options import Options
from julei.analysis._points import check_metric, place_rows
from julei.analysis._summarize import summarize
from julei.analysis._warnings import doubts_about_labels
from julei.report import Summary
from julei.tables import NOISE, Table, parse_sheet, read_csv, read_labels


def evaluate_file(
    path: Path, labels: str, options: Options, *, noise: str | None = None, encoding: str | None = None
) -> Summary:
    """Describe and score the clusters in the column `labels` of a CSV file."""
    check_metric(options.metric)
    sheet = read_csv(path, encoding=encoding)
    with sheet.database:
        table = parse_sheet(sheet, truth=options.truth, labels=labels)
    return evaluate(table, labels, options, noise=noise)


def evaluate(table: Table, labels: str, options: Options, *, noise: str | None = None) -> Summary:
    """Describe and score the clusters in a table's column `labels`, where `noise` (or -1) marks noise."""
    check_metric(options.metric)
    points = place_rows(table, options, labels)
    column = table.find(labels, "--labels").take(points.rows).as_text()
    codes, names = read_labels(column, str(NOISE) if noise is None else noise)
    summary = replace(
        summarize(table, points, codes, options), method=None, labels=column.name, cluster_ids=names
    )
    return replace(summary, warnings=[*summary.warnings, *doubts_about_labels(summary, noise)])
