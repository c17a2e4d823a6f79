"""`julei predict`."""

import sys
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from julei._messages import phrase
from julei.cli import _options as shared
from julei.cli._output import show, working

if TYPE_CHECKING:
    from julei.analysis._predict import Prediction

_MAX_SHOWN = 20  # clusters or classes


def predict(
    model: Annotated[Path, Argument(metavar="MODEL", help="A file that --save or julei.save wrote.")],
    file: shared.File,
    out: Annotated[
        Path,
        Option(
            metavar="FILE",
            readable=False,
            help="Write the rows, with the new column, as CSV, Excel or Parquet.",
        ),
    ],
    as_json: shared.AsJson = False,
    lang: shared.Lang = "en",
    sheet: shared.Sheet = None,
    encoding: shared.Encoding = None,
    decimal: shared.Decimal = None,
    transpose: Annotated[
        bool | None,
        Option(
            help="Whether each column of FILE is a new row. As in the model's own file by default.",
            show_default=False,
        ),
    ] = None,
    embed: Annotated[
        str | None,
        Option(metavar="FOLDER", help="Where the model's sentence model is, if it came from a folder."),
    ] = None,
) -> None:
    """Give new rows the clusters or classes of a saved model.

    Columns are found by name, in any order. The new one is cluster, or predicted for a classifier; named clusters
    add cluster_name, and a mixture adds probability.
    """
    from julei.analysis import Input
    from julei.tables.read._files import TABLE, check_writable

    with working():
        source = Input(file, sheet, encoding)
        check_writable(out, TABLE, model)
        source.check_outputs(out=out)
        from julei.analysis._predict import predict_file
        from julei.storage import load

        found = predict_file(
            load(model),
            source,
            out,
            decimal=decimal,
            transpose=transpose,
            embed=embed,
            verbose=sys.stderr.isatty(),
        )
    show(found, lambda found, _: _describe(found, out), as_json=as_json)


def _describe(found: "Prediction", out: Path) -> str:
    from julei.report import printable

    titles = {str(number): f" ({name})" for number, name in enumerate(found.cluster_names or [])}
    shown = [
        (f"{found.column} {name}{titles.get(name, '')}", count)
        for name, count in islice(found.counts.items(), _MAX_SHOWN)
    ]
    others = list(found.counts.values())[_MAX_SHOWN:]
    shown += [
        (phrase("{n} others", n=len(others)), sum(others)),
        (phrase("noise"), found.n_noise),
        (phrase("left out"), found.n_left_out),
    ]
    width = len(f"{found.n_rows:,}") + 2
    lines = [f"{count:>{width},}  {name}" for name, count in shown if count]
    return "\n".join(
        map(printable, [phrase("Wrote {n} {n:row|rows} to {out}.", n=found.n_rows, out=str(out)), *lines])
    )
