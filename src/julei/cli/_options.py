"""The options that the commands share."""

import csv
from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

File = Annotated[Path, Argument(metavar="FILE", help="A CSV file with a row for each thing.")]
Columns = Annotated[list[str] | None, Option(metavar="A,B", help="Use only these columns.")]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")]
Truth = Annotated[
    str | None, Option(metavar="COLUMN", help="Hold this column out, and score the clusters against it.")
]
Metric = Annotated[
    str,
    Option(
        metavar="NAME",
        help="euclidean, sqeuclidean, manhattan, chebyshev, mahalanobis, cosine or correlation, on standardised "
        "columns; hamming or jaccard; or haversine, for latitude and longitude in degrees.",
    ),
]
Exact = Annotated[
    bool, Option("--exact", help="Measure every pair of rows. Above 50,000 rows some indices are estimated.")
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, such as gbk. Detected by default.")
]


def names(lists: list[str] | None) -> list[str]:
    """Return the names in comma-separated lists, where a name with a comma is in double quotes."""
    rows = csv.reader((" ".join(names.split()) for names in lists or []), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def chosen_names(columns: list[str] | None) -> list[str]:
    if columns and not names(columns):
        raise BadParameter("it names no column.", param_hint="--columns")
    return names(columns)
