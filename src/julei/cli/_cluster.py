"""`julei cluster`."""

import csv
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from julei.cli._output import show, working


class Method(StrEnum):
    KMEANS = "kmeans"


def cluster(
    file: Annotated[Path, Argument(metavar="FILE", help="A CSV file with a row for each thing to cluster.")],
    k: Annotated[int, Option("-k", min=1, metavar="N", help="The number of clusters.")],
    method: Annotated[Method, Option(help="The clustering method.")] = Method.KMEANS,
    columns: Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")] = None,
    ignore: Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")] = None,
    truth: Annotated[
        str | None, Option(metavar="COLUMN", help="Hold this column out, and score the clusters against it.")
    ] = None,
    seed: Annotated[
        int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same clusters.")
    ] = 0,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", readable=False, help="Write the rows, with a cluster column, as CSV."),
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="The file's encoding, such as gbk. Detected by default.")
    ] = None,
) -> None:
    """Cluster the rows of a table, and describe each cluster."""
    from julei.analysis import Options, analyze_file

    options = Options(
        k=k, method=method.value, columns=_names(columns), ignore=_names(ignore), truth=truth, seed=seed
    )
    if columns and not options.columns:
        raise BadParameter("it names no column.", param_hint="--columns")
    with working():
        analysis = analyze_file(file, options, encoding=encoding, out=out)
    show(analysis.summary, as_json=as_json)


def _names(lists: list[str] | None) -> list[str]:
    """Return the names in comma-separated lists, where a name with a comma is in double quotes."""
    rows = csv.reader((" ".join(names.split()) for names in lists or []), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]
