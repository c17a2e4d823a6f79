"""`julei evaluate`."""

from typing import Annotated

from typer import Option

from julei.cli import _options as shared
from julei.cli._output import show_summary, working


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
    row_names: shared.RowNames = None,
    describe: shared.Describe = None,
    weight: shared.Weight = None,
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
    report: shared.Report = None,
    as_json: shared.AsJson = False,
    lang: shared.Lang = "en",
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
) -> None:
    """Describe and score the clusters that any tool has made."""
    options = shared.options_of(locals())
    from julei.analysis import Input, evaluate_file

    with working():
        summary = evaluate_file(Input(file, sheet, encoding), labels, options, noise=noise, report=report)
    show_summary(summary, as_json=as_json)
