"""`julei cluster`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from julei.cli import _options as shared
from julei.cli._output import show, working


def cluster(
    file: shared.File,
    k: Annotated[int | None, Option("-k", min=1, metavar="N", help="The number of clusters.")] = None,
    method: Annotated[str, Option(metavar="NAME", help="kmeans or kmedoids.")] = "kmeans",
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
) -> None:
    """Cluster the rows of a table, and describe and score the clusters."""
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
    )
    with working():
        analysis = analyze_file(file, options, encoding=encoding, out=out)
    show(analysis.summary, as_json=as_json)
