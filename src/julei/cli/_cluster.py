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


def cluster(
    file: shared.File,
    k: Annotated[int | None, Option("-k", min=1, metavar="N", help="The number of clusters.")] = None,
    method: Annotated[
        str,
        Option(
            metavar="NAME",
            help="kmeans, kmedoids or genie, with -k; agglomerative, with -k or --threshold; "
            "threshold, with --threshold; dbscan; or hdbscan.",
        ),
    ] = "kmeans",
    metric: shared.Metric = "euclidean",
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    truth: shared.Truth = None,
    exact: shared.Exact = False,
    seed: shared.Seed = 0,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", readable=False, help="Write the rows, with a cluster column, as CSV."),
    ] = None,
    as_json: shared.AsJson = False,
    encoding: shared.Encoding = None,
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
    under cosine and correlation from 0 to 2; and under hamming and jaccard from 0 to 1.
    """
    from julei.analysis import Options, analyze_file

    options = Options(
        columns=shared.chosen_names(columns),
        ignore=shared.names(ignore),
        truth=truth,
        metric=metric.lower(),
        seed=seed,
        exact=exact,
        method=method.lower(),
        k=k,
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
        analysis = analyze_file(file, options, encoding=encoding, out=out)
    show(analysis.summary, as_json=as_json)
