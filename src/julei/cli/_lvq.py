"""`julei lvq`."""

from pathlib import Path
from typing import Annotated

from typer import BadParameter, Option

from julei._messages import phrase
from julei.cli import _options as shared
from julei.cli._output import show, working


def lvq(
    file: shared.File,
    target: Annotated[str, Option(metavar="COLUMN", help="The column that holds each row's class.")],
    prototypes_per_class: Annotated[
        int, Option(min=1, metavar="N", help="More can follow classes of any shape.")
    ] = 1,
    variant: Annotated[
        str | None,
        Option(
            metavar="NAME",
            parser=str.lower,
            help="glvq, lvq1, olvq1, lvq2.1 or lvq3. glvq by default, and lvq1 with --steps.",
        ),
    ] = None,
    relevance: Annotated[
        str | None,
        Option(
            metavar="NAME", parser=str.lower, help="glvq: diagonal or matrix, to learn which columns matter."
        ),
    ] = None,
    columns: shared.Columns = None,
    ignore: shared.Ignore = None,
    scale: shared.Scale = "auto",
    categorical: shared.Categorical = None,
    ordinal: shared.Ordinal = None,
    missing: shared.Missing = None,
    decimal: shared.Decimal = None,
    seed: shared.Seed = 0,
    steps: shared.ShowSteps = False,
    init: shared.Init = None,
    report: Annotated[
        Path | None,
        Option(metavar="FILE.html", readable=False, help="With --steps, write them as a page with pictures."),
    ] = None,
    save: shared.Save = None,
    as_json: shared.AsJson = False,
    lang: shared.Lang = "en",
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
) -> None:
    """Learn prototypes for known classes, and say how well they predict them."""
    options = shared.options_of(locals())
    if report is not None and not steps:
        raise BadParameter(phrase("it draws the steps, so add --steps."), param_hint="--report")
    training = prototypes_per_class, variant or ("lvq1" if steps else "glvq"), relevance
    from julei.analysis import Input
    from julei.analysis._lvq import Training, classify_file
    from julei.analysis.fitting._files import write_page
    from julei.report._page import render_steps
    from julei.report._prototypes import format_prototypes

    with working():
        source = Input(file, sheet, encoding)
        source.check_outputs(report=report, save=save)
        classifier = classify_file(source, target, Training(*training), options)
        if report is not None and classifier.summary.steps:
            write_page(render_steps(classifier.summary.steps, file.name), report)
        if save is not None:
            from julei import storage

            storage.save(classifier, save)
    show(classifier.summary, format_prototypes, as_json=as_json)
