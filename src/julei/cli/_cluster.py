"""`julei cluster`."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import BadParameter, Option

from julei.cli import _options as shared
from julei.cli._output import show, working


def _amount(text: str, wanted: str, least: float = 0, most: float = sys.float_info.max / 2) -> float:
    with suppress(ValueError):
        if least <= (value := float(text)) <= most:  # which NaN fails
            return value
    raise BadParameter(f"{text!r} is not {wanted}.")


def _distance(text: str) -> float:
    return _amount(text, "a number of at least 0, such as 0.5")


def _share(text: str) -> float:
    return _amount(text, "a number from 0 to 1", most=1)


def _radius(text: str) -> float | Literal["auto"]:
    return "auto" if text.lower() == "auto" else _amount(text, "auto or a number above 0", sys.float_info.min)


def _count(text: str) -> int | None:
    if text.lower() == "auto":
        return None
    if not text.isdecimal() or not 0 < len(text.lstrip("0")) < 19:
        raise BadParameter(f"{text!r} is not auto or a whole number of at least 1.")
    return int(text)


def cluster(
    file: shared.File,
    k: Annotated[
        int | None, Option("-k", parser=_count, metavar="N", help="The number of clusters. auto by default.")
    ] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="auto tries those that suit the table. Or kmeans, kmedoids, gmm, dbscan, hdbscan, agglomerative, "
            "genie or threshold.",
        ),
    ] = "auto",
    metric: shared.Metric = "euclidean",
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    truth: shared.Truth = None,
    scale: shared.Scale = "auto",
    categorical: shared.Categorical = None,
    ordinal: shared.Ordinal = None,
    missing: shared.Missing = None,
    decimal: shared.Decimal = None,
    classes: shared.Classes = None,
    exact: shared.Exact = False,
    seed: shared.Seed = 0,
    out: Annotated[
        Path | None,
        Option(
            metavar="FILE",
            readable=False,
            help="Write the rows, with a cluster column, as CSV or Parquet. With --scheduler, a folder of Parquet.",
        ),
    ] = None,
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
    as_json: shared.AsJson = False,
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    covariance: Annotated[
        str | None,
        Option(metavar="NAME", parser=str.lower, help="gmm: full (the default), tied, diag or spherical."),
    ] = None,
    eps: Annotated[
        float | None,
        Option(parser=_radius, metavar="DISTANCE", help="dbscan: a neighbourhood's radius. auto by default."),
    ] = None,
    min_samples: Annotated[
        int | None,
        Option(min=1, metavar="N", help="dbscan, hdbscan: the rows that make a neighbourhood dense."),
    ] = None,
    min_cluster_size: Annotated[
        int | None, Option(min=2, metavar="N", help="hdbscan: the fewest rows of a cluster. 5 by default.")
    ] = None,
    assign_noise: Annotated[
        bool | None, Option("--assign-noise", help="hdbscan: put each row of noise in the nearest cluster.")
    ] = None,
    linkage: Annotated[
        str | None,
        Option(
            metavar="NAME",
            parser=str.lower,
            help="agglomerative: ward, single, complete, average, weighted, centroid or median.",
        ),
    ] = None,
    gini_threshold: Annotated[
        float | None,
        Option(parser=_share, metavar="X", help="genie: lower gives more even sizes. 0.3 by default."),
    ] = None,
    threshold: Annotated[
        float | None,
        Option(
            parser=_distance,
            metavar="DISTANCE",
            help="threshold: the limit of --definition. agglomerative: the height of the cut.",
        ),
    ] = None,
    definition: Annotated[
        str | None,
        Option(
            metavar="NAME",
            parser=str.lower,
            help="threshold: diameter (the default), nearest, sample_mean or pair_mean.",
        ),
    ] = None,
    max_diameter: Annotated[
        float | None,
        Option(parser=_distance, metavar="DISTANCE", help="pair_mean: a limit for every pair as well."),
    ] = None,
) -> None:
    """Cluster the rows of a table, and describe and score the clusters.

    Numbers are standardised, so a DISTANCE is in standard deviations. Under --metric haversine it is in kilometres;
    under cosine and correlation from 0 to 2; and under gower, hamming and jaccard from 0 to 1.
    """
    from julei.analysis import Input, Options, cluster_file, keep
    from julei.report import format_summary

    options = Options(
        **shared.column_choices(columns, ignore, categorical, ordinal, missing),
        decimal=decimal,
        scale=scale,
        classes=classes,
        verbose=sys.stderr.isatty(),
        truth=truth,
        metric=metric.lower(),
        seed=seed,
        exact=exact,
        method=method.lower(),
        k=k,
        covariance=covariance,
        eps=eps,
        min_samples=min_samples,
        min_cluster_size=min_cluster_size,
        assign_noise=assign_noise,
        linkage=linkage,
        gini_threshold=gini_threshold,
        threshold=threshold,
        definition=definition,
        max_diameter=max_diameter,
    )
    with working():
        source = Input(file, sheet, encoding)
        source.check_parts(scheduler, out, report=report, save=save)
        if scheduler is None:
            found = cluster_file(source, options, out)
        else:
            from julei.analysis import cluster_parts

            found = cluster_parts(source, options, scheduler, out, is_saved=save is not None)
        if report is not None or save is not None:
            analysis = keep(found, source, options, scheduler)
        if report is not None:
            analysis._write_html(report, "command")
        if save is not None:
            from julei import storage

            storage.save(analysis, save)
    show(found.summary, format_summary, as_json=as_json)
