"""`julei evaluate`."""

from typing import Annotated

from typer import Option

from julei.cli import _options as shared
from julei.cli._output import show, working


def evaluate(
    file: shared.File,
    labels: Annotated[str, Option(metavar="COLUMN", help="The column that holds each row's cluster.")],
    noise: Annotated[
        str | None, Option(metavar="LABEL", help="The label of rows in no cluster. -1 by default.")
    ] = None,
    metric: shared.Metric = "euclidean",
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    truth: shared.Truth = None,
    exact: shared.Exact = False,
    seed: shared.Seed = 0,
    as_json: shared.AsJson = False,
    encoding: shared.Encoding = None,
) -> None:
    """Describe and score the clusters that any tool has made."""
    from julei.analysis import Options, evaluate_file

    options = Options(
        columns=shared.chosen_names(columns),
        ignore=shared.names(ignore),
        truth=truth,
        metric=metric.lower(),
        seed=seed,
        exact=exact,
    )
    with working():
        summary = evaluate_file(file, labels, options, noise=noise, encoding=encoding)
    show(summary, as_json=as_json)
