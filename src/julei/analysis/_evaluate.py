"""Score the clusters that a table already has."""

from dataclasses import replace
from pathlib import Path

from julei.analysis._repeat import spell_command
from julei.analysis.diagnostics._summarize import summarize
from julei.analysis.fitting._encode import check_metric, encode_rows
from julei.analysis.fitting._files import Input, table_of, write_page
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._stages import is_long, stage
from julei.analysis.fitting._warnings import warnings_about_labels
from julei.report import AnalysisSummary, render_page
from julei.tables import NOISE, read_labels


def evaluate_file(
    file: Input, labels: str, options: Options, *, noise: str | None = None, report: Path | None = None
) -> AnalysisSummary:
    """Describe and score the clusters in a file's column `labels`, where `noise` (or -1) marks noise."""
    check_metric(options.metric)
    file.check_outputs(report=report)
    table = options.format_cells(table_of(file, [labels, *options.text_columns], options.verbose), labels)
    with stage("Scoring", options.verbose and is_long(table)):
        points = encode_rows(table, options, labels)
        column = table.find(labels, "labels").take(points.rows).as_text()
        clusters, names = read_labels(column, str(NOISE) if noise is None else noise)
        summary = summarize(table, points, clusters, options)
    summary = replace(summary, method=None, labels=column.name, cluster_ids=names)
    summary = replace(summary, warnings=[*summary.warnings, *warnings_about_labels(summary, noise)])
    if report is not None:
        from julei.analysis.diagnostics._figures import gather_figures

        given = {"labels": labels, "noise": noise, "sheet": file.sheet, "encoding": file.encoding}
        command = spell_command("evaluate", file.path.name, options, **given)
        figures = gather_figures(points, clusters, summary)
        write_page(
            render_page(summary, figures, title=file.path.name, command=command, style="command"), report
        )
    return summary
