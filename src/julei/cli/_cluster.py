"""`julei cluster`."""

import inspect
import re
from pathlib import Path
from typing import Annotated, Any

from typer import BadParameter, Option

from julei._catalog import METHODS, SETTINGS, Setting, describe_setting
from julei._catalog._settings import K, check_k
from julei._messages import Message, flag, phrase
from julei._messages._render import either
from julei.cli import _options as shared
from julei.cli._output import show_summary, warn, working

_METHOD_HELP = f"auto tries those that suit the table. Or {either(list(METHODS))}."


def _flag(setting: Setting, text: str) -> inspect.Parameter:
    """Return the parameter from which Typer makes a setting's flag."""

    def parse(text: str) -> Any:
        if setting.type is str:  # a name is checked later, against the choices of the method
            return text.lower()
        try:
            if setting is K and (ends := re.fullmatch(r"\s*(\d+)\s*[-–:]\s*(\d+)\s*", text)):
                return check_k(tuple(map(int, ends.groups())))
            return setting.check(text if text.lower() == "auto" else setting.type(text))
        except ValueError:
            cause = (
                "{text!r} is not {valid}, or a range such as 3-8."
                if setting is K
                else "{text!r} is not {valid}."
            )
            raise BadParameter(phrase(cause, text=text, valid=setting.valid)) from None

    metavar = "DISTANCE" if setting.is_distance else {int: "N", float: "X"}.get(setting.type, "NAME")
    hint: Any = Annotated[str | None, Option(flag(setting.name), parser=parse, metavar=metavar, help=text)]
    if setting.type is bool:
        hint = Annotated[bool | None, Option(flag(setting.name), help=text)]
    return inspect.Parameter(setting.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=hint)


def cluster(
    file: shared.File,
    *,
    method: Annotated[str, Option(metavar="NAME", parser=str.lower, help=_METHOD_HELP)] = "auto",
    metric: shared.Metric = "euclidean",
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    truth: shared.Truth = None,
    row_names: shared.RowNames = None,
    describe: shared.Describe = None,
    weight: shared.Weight = None,
    cluster_names: Annotated[
        list[str] | None, Option(metavar="A,B", help="A name for each cluster, from the largest.")
    ] = None,
    scale: shared.Scale = "auto",
    categorical: shared.Categorical = None,
    ordinal: shared.Ordinal = None,
    text: shared.Text = None,
    embed: shared.Embed = None,
    missing: shared.Missing = None,
    decimal: shared.Decimal = None,
    classes: shared.Classes = None,
    exact: shared.Exact = False,
    seed: shared.Seed = 0,
    steps: shared.ShowSteps = False,
    init: shared.Init = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            readable=False,
            help="Write the rows, with a cluster column, as CSV, Parquet or .xlsx, which also gets sheets of the "
            "profiles and settings. With --scheduler, a folder of Parquet.",
        ),
    ] = None,
    details: Annotated[
        bool,
        Option(
            "--details",
            help="Add to --out each row's distance from its centre, silhouette and next-best cluster.",
        ),
    ] = False,
    scheduler: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="Work on Dask: local, or a scheduler's address. FILE may then be larger than memory, or a folder or "
            "quoted pattern of Parquet or CSV parts.",
        ),
    ] = None,
    report: shared.Report = None,
    save: shared.Save = None,
    keep_rows: Annotated[
        bool,
        Option(
            "--keep-rows",
            help="Let the saved model hold single rows: names, map points, typical texts.",
        ),
    ] = False,
    as_json: shared.AsJson = False,
    lang: shared.Lang = "en",
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    transpose: Annotated[
        bool, Option("--transpose", help="Cluster the columns, whose names become the column 'name'.")
    ] = False,
    **settings: Any,
) -> None:
    """Cluster the rows of a table, and describe and score the clusters.

    Numbers are standardised, so a DISTANCE is in standard deviations. Under --metric haversine it is in kilometres;
    under cosine and correlation from 0 to 2; and under gower, hamming and jaccard from 0 to 1.
    """
    options = shared.options_of(locals() | settings)
    if details and out is None:
        raise BadParameter(phrase("it adds columns to --out, so give that too."), param_hint="--details")
    from julei.analysis import Input, as_analysis, cluster_file

    with working():
        source = Input(file, sheet, encoding, transpose)
        source.check_parts(scheduler, out, report=report, save=save)
        if scheduler is None:
            found = cluster_file(source, options, out)
        else:
            from julei.analysis.distributed._cluster import cluster_on_dask

            found = cluster_on_dask(source, options, scheduler, out, is_saved=save is not None)
        if report is not None or save is not None:
            analysis = as_analysis(found, source, options, scheduler)
        if report is not None:
            analysis._write_html(report, "command")
        if save is not None:
            from julei import storage

            storage.save(analysis, save)
    show_summary(found.summary, as_json=as_json)
    if save is not None and analysis._saves_rows:
        template = "{file!r} holds single rows, so treat it as you would the table."
        warn([Message("saved_rows", template, file=save.name)])


def _signature() -> inspect.Signature:
    """Return the signature of `cluster` with -k first, and a flag for each other setting in place of `**settings`."""
    file, *common, _ = inspect.signature(cluster).parameters.values()
    k = _flag(K, "The number of clusters, or a range such as 3-8 to choose from. auto by default.")
    own = [_flag(setting, describe_setting(name)) for name, setting in SETTINGS.items() if name != "k"]
    return inspect.Signature([file, k, *common, *own])


vars(cluster)["__signature__"] = _signature()
