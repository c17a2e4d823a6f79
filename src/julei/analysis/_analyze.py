"""`analyze`, and the steps of it that `julei cluster` shares."""

import inspect
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from julei._catalog import METHODS, METRICS, SETTINGS, check_choice, describe_setting
from julei._messages import LANGUAGES, InputError, Message, in_language, phrase
from julei.analysis._analysis import Analysis
from julei.analysis._arguments import check_options
from julei.analysis._cluster import Clustering, cluster_table
from julei.analysis._repeat import spell_call, spell_command
from julei.analysis.fitting._files import Input, table_of
from julei.analysis.fitting._methods import check_method
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._origin import Origin
from julei.analysis.fitting._stages import is_long, stage
from julei.analysis.steps._tracer import check_steps
from julei.report import AnalysisSummary, Figures
from julei.report._sheets import summary_sheets
from julei.tables.read._transpose import transposed


def analyze(
    table: Any,
    *,
    k: int | tuple[int, int] | Literal["auto"] = "auto",
    method: str = "auto",
    truth: str | None = None,
    row_names: str | None = None,
    describe: Iterable[str] | None = None,
    weight: str | None = None,
    cluster_names: Sequence[str] | None = None,
    details: bool = False,
    scale: str = "auto",
    metric: str = "euclidean",
    columns: Iterable[str] | None = None,
    ignore: Iterable[str] | None = None,
    categorical: Iterable[str] | None = None,
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    text: str | Iterable[str] | None = None,
    embed: str | os.PathLike[str] | None = None,
    missing: Any = None,
    decimal: str | None = None,
    classes: str | None = None,
    sheet: str | int | None = None,
    encoding: str | None = None,
    transpose: bool = False,
    exact: bool = False,
    keep_rows: bool = False,
    steps: bool = False,
    init: Iterable[int] | None = None,
    lang: str = "en",
    random_state: Any = 0,
    verbose: bool = False,
    **settings: Any,
) -> Analysis:
    """Cluster a table, and say how good the clusters are: what ``julei cluster`` does, with the same options.

    Parameters
    ----------
    table : frame, array, dict of columns or path
        A row for each thing. A file is read as `read_table` does.
    k : int, pair of int or "auto"
        The number of clusters, or the least and the greatest to choose from, such as ``(3, 8)``.
    method : {"auto", <methods>}
        "auto" tries the families that suit the table.
    truth : str, optional
        A column to hold out, and to score the clusters against.
    row_names : str, optional
        A column that names the rows. It isn't clustered, and each cluster's members are listed by it.
    describe : list of str, optional
        Columns that aren't clustered, but profiled by cluster and tested for a difference.
    weight : str, optional
        A column that says how much each row counts, such as a survey's weights: in the scaling, the fit, the clusters'
        shares and their profiles. A method that defines no weights counts each row once, with a warning.
    cluster_names : list of str, optional
        A name for each cluster, from the largest. `Analysis.rename` names them afterwards.
    details : bool
        Measure each row's distance from its centre, its silhouette and its next-best cluster, for `Analysis.details`
        and `Analysis.to_excel`.
    scale : {"auto", "standard", "robust", "none"}
        How numbers are put on one scale. "auto" standardises, after a logarithm where a column is skewed.
    metric : {<metrics>}
        The distance between encoded rows.
    columns, ignore, categorical : list of str, optional
        The only columns to use, those to leave out, and those whose numbers are categories. Wherever columns are
        listed, ``"A1:O5"`` is a range of them.
    ordinal : dict, optional
        For each ordered column, or range of columns, its levels from the lowest.
    text : str or list of str, optional
        Columns to cluster by what they say, beside any other used ones. `Analysis.keywords` describes the clusters.
    embed : str or path, optional
        A sentence model for those texts, in the ONNX format: a folder, or a name on the Hugging Face hub, which is
        downloaded. It needs the extra ``julei[text]``. Without one, texts are compared by the words that they share.
    missing : list or dict, optional
        Codes that stand for a missing cell, such as ``[9, 99]``; or ``{column: codes}``.
    decimal : {"point", "comma"}, optional
        The decimal mark, where cells such as 1,234 leave it open.
    classes : str, optional
        The column by which the metric "minkovdm" compares categories.
    sheet, encoding : optional
        For a file, as in `read_table`.
    transpose : bool
        Cluster the columns. Their names become the column "name", and a first column of names becomes the header.
    exact : bool
        Measure every pair of rows. Otherwise some indices are estimated above 50,000 rows, Leiden's neighbours may be
        approximate above 20,000, and both are marked so.
    keep_rows : bool
        Let `save` write single rows: their names, the map's points and the heat map. Without it, a file has the
        last two only where a method was named that predicts from its rows. With this or `row_names`, typical texts
        are quoted.
    steps : bool
        List each round of "kmeans", "gmm", "dbscan" or "agglomerative", as a textbook does, for up to 200 rows. The
        rounds are printed, drawn in the report and given by `to_dict`, but not saved.
    init : list of int, optional
        The rows to start from, counted from 1: the first centres of "kmeans" or "gmm", or DBSCAN's first seeds.
    lang : {"en", "zh"}
        The language of the summary, warnings, report and workbook: English or Chinese. `Analysis.translate` changes it.
    random_state : int, RandomState or None
        The same number gives the same result.
    verbose : bool
        Show progress bars for a large table.
    **settings
        The method's own options, each after the methods that take it:

        <settings>

    Returns
    -------
    Analysis
        With `labels`, `structure`, `levels`, `profile`, `cluster_names`, `rules` and `warnings`; `predict` and
        `rename`; and `to_dict`, `to_html` and `to_excel`.

    See Also
    --------
    select_k : Choose the number of clusters for an estimator of your own.
    save : Keep the result, to predict later.

    Examples
    --------
    >>> from julei import analyze
    >>> result = analyze("examples/penguins.csv", k=3, method="kmeans", truth="species")
    >>> [round(grams) for grams in result.profile["body_mass_g"]]
    [3576, 5076, 3912]
    >>> round(result.to_dict()["external"]["adjusted_rand"], 2)
    0.78
    """
    arguments = locals()
    with in_language(check_choice("lang", lang, LANGUAGES)):
        options = check_options(arguments, settings)
        check_method(options)
        if isinstance(table, str | os.PathLike):
            table = Input(Path(table), sheet, encoding, options.transpose)
            title, command = table.path.name, _command(table, options)
        elif sheet is None and encoding is None:
            table = transposed(table) if options.transpose else table
            title, command = phrase("Table"), spell_call(options)
        else:
            raise InputError("sheet and encoding are for files, and the table is in memory.")
        read = table_of(table, options.text_columns, options.verbose)
        return _analysis(
            cluster_table(read, options), options, title, command, Origin.of(table, read, options)
        )


def _document(text: str) -> str:
    """Fill in the parts of `analyze`'s docstring that list the catalog."""
    entries = [f"* `{name}`: {describe_setting(name)}" for name in SETTINGS if name != "k"]
    text = text.replace("<methods>", ", ".join(f'"{name}"' for name in METHODS))
    text = text.replace("<metrics>", ", ".join(f'"{name}"' for name in METRICS))
    return inspect.cleandoc(text).replace("<settings>", "\n    ".join(entries))


analyze.__doc__ = _document(analyze.__doc__ or "")


def cluster_file(file: Input, options: Options, out: Path | None = None) -> Clustering:
    """Cluster the rows of a file, and write them to `out` with their clusters."""
    check_method(check_steps(options))
    if out is None:
        return cluster_table(table_of(file, options.text_columns, options.verbose), options)
    with file.open(options.text_columns, options.verbose) as source:
        source.check_output(out)
        found = cluster_table(source.table, options)
        with stage("Writing", options.verbose and is_long(source.table)):
            details, messages = found.details(options) if options.details else ({}, [])
            summary = _warned(found.summary, messages)
            sheets = summary_sheets(summary, _command(file, options), "command")
            notes = source.with_decimal(options.decimal).write(out, found.new_columns() | details, sheets)
    return replace(found, summary=_warned(summary, notes))


def _warned(summary: AnalysisSummary, messages: list[Message]) -> AnalysisSummary:
    return replace(summary, warnings=summary.warnings + messages)


def as_analysis(found: Clustering, file: Input, options: Options, scheduler: str | None = None) -> Analysis:
    """Return all that the report and later predictions need of a file's clusters."""
    return _analysis(found, options, file.path.name, _command(file, options, scheduler))


def _command(file: Input, options: Options, scheduler: str | None = None) -> str:
    more = {"scheduler": scheduler, "sheet": file.sheet, "encoding": file.encoding}
    return spell_command("cluster", file.path.name, options, **more)


def _analysis(
    found: Clustering,
    options: Options,
    title: str,
    command: str,
    origin: Origin | None = None,
    earlier: Figures | None = None,
) -> Analysis:
    """Given the table's origin, the analysis can also write its rows."""
    details, messages = found.details(options) if origin and options.details else ({}, [])
    figures, others = found.figures(earlier), list[Analysis]()
    for each in found.others:
        others.append(
            _analysis(each, options, title, command, origin, others[-1]._figures if others else figures)
        )
    return Analysis(
        found.labels,
        _warned(found.summary, messages),
        figures,
        found.assigner,
        title,
        command,
        tuple(others),
        _keeps_rows=options.keep_rows
        or (options.method != "auto" and METHODS[options.method].predicts_from_rows),
        _keeps_names=options.keep_rows,
        _origin=origin,
        _probabilities=found.new_columns().get("probability") if origin else None,
        details=details,
        _lang=options.lang,
    )
