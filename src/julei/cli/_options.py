"""The options that the commands share."""

import csv
import re
import sys
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Option

from julei._catalog import METRICS
from julei._messages import LANGUAGES, language, phrase
from julei._messages._render import either

if TYPE_CHECKING:
    from julei.analysis import Options

File = Annotated[
    Path,
    Argument(
        metavar="FILE",
        help="A table with a row for each thing: CSV, Excel, Parquet, JSON, ARFF, SPSS, Stata, SAS or .npy.",
    ),
]
Columns = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Use only these columns. In any list of columns, A1:O5 is a range."),
]
Ignore = Annotated[list[str] | None, Option(metavar="A,B", help="Leave these columns out.")]
Truth = Annotated[
    str | None, Option(metavar="COLUMN", help="Hold this column out, and score the clusters against it.")
]
RowNames = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Name the rows by this column, and list each cluster's members."),
]
Describe = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Don't cluster these columns, but compare the clusters by them."),
]
Weight = Annotated[
    str | None,
    Option(metavar="COLUMN", help="Count each row as much as this column says, as a survey's weights do."),
]
_PURPOSES = [
    f"{either([metric.name for metric in alike])}, {purpose}"
    for purpose, alike in groupby(METRICS.values(), lambda metric: metric.purpose)
]
Metric = Annotated[str, Option(metavar="NAME", parser=str.lower, help=f"{'; '.join(_PURPOSES)}.")]
Exact = Annotated[
    bool,
    Option(
        "--exact",
        help="Measure every pair of rows. Otherwise some indices are estimated above 50,000 rows, and Leiden's "
        "neighbours may be approximate.",
    ),
]
Seed = Annotated[int, Option(min=0, max=2**32 - 1, metavar="N", help="The same seed gives the same result.")]
AsJson = Annotated[bool, Option("--json", help="Print the result as one JSON object.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The file's encoding, such as gbk. Detected by default.")
]
Sheet = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet, by name or number. The largest by default.")
]
Scale = Annotated[
    str,
    Option(
        metavar="NAME",
        parser=str.lower,
        help="standard, robust or none; auto standardises, after a logarithm where a column is skewed.",
    ),
]
Categorical = Annotated[
    list[str] | None,
    Option(metavar="A,B", help="Take these columns as categories, such as codes that have no order."),
]
Ordinal = Annotated[
    list[str] | None,
    Option(
        metavar="A=LOW,MID,HIGH",
        help="Take a column, or several such as A1:A5, as ordered levels. May be repeated.",
    ),
]
Text = Annotated[list[str] | None, Option(metavar="COLUMN", help="Cluster by what this column says.")]
Embed = Annotated[
    str | None,
    Option(
        metavar="MODEL",
        help="A sentence model for --text: a folder, or a name on the Hugging Face hub, which is downloaded.",
    ),
]
Missing = Annotated[
    list[str] | None,
    Option(
        metavar="9,99",
        help="Codes that stand for a missing cell. COLUMN=9,99 is for one column. May be repeated.",
    ),
]
Decimal = Annotated[
    str | None,
    Option(metavar="MARK", help="point or comma: the decimal mark, where cells such as 1,234 leave it open."),
]
Classes = Annotated[
    str | None, Option(metavar="COLUMN", help="minkovdm: the classes by which categories are compared.")
]
ShowSteps = Annotated[
    bool, Option("--steps", help="Show each round, as a textbook does, for a table of up to 200 rows.")
]
Init = Annotated[
    str | None, Option(metavar="ROWS", help="Start from these rows, counted from 1, such as 6,12,24.")
]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", readable=False, help="Write a report, as one page with figures.")
]
Save = Annotated[
    Path | None, Option(metavar="MODEL", readable=False, help="Save the result, for julei predict.")
]


def _set_language(lang: str) -> str:
    if lang not in LANGUAGES:
        raise BadParameter(f"{lang!r} is not {either(LANGUAGES)}.")
    language.set(lang)
    return lang


Lang = Annotated[
    str,
    Option(
        metavar="NAME",
        parser=str.lower,
        callback=_set_language,
        is_eager=True,
        help="en, or zh for messages and reports in Chinese (中文).",
    ),
]


def options_of(arguments: dict[str, Any]) -> "Options":
    """Return the options among a command's arguments."""
    from julei.analysis import Options

    if arguments["columns"] and not _names(arguments["columns"]):
        raise BadParameter(phrase("it names no column."), param_hint="--columns")
    lists = ("columns", "ignore", "categorical", "describe", "cluster_names", "text")
    parsed: dict[str, Any] = {name: _names(arguments.get(name)) for name in lists}
    parsed |= {"ordinal": _orders(arguments["ordinal"]), "missing": _codes(arguments["missing"])}
    parsed["init"] = _rows(arguments.get("init"))
    return Options.of(arguments | parsed | {"verbose": sys.stderr.isatty()})


def _names(lists: list[str] | None) -> list[str]:
    """Return the names in comma-separated lists, where a name with a comma is in double quotes."""
    rows = csv.reader((" ".join(names.split()) for names in lists or []), skipinitialspace=True)
    return [name.strip() for row in rows for name in row if name.strip()]


def _rows(text: str | None) -> list[int] | None:
    """Return the numbers in a text such as 6,12,24, or x6,x12,x24 as a textbook writes them."""
    if text is None:
        return None
    if not re.fullmatch(r"[,，、\s]*(x?\d{1,18}\b[,，、\s]*)+", text):
        raise BadParameter(
            phrase("{text!r} is not a list of row numbers, such as 6,12,24.", text=text), param_hint="--init"
        )
    return list(map(int, re.findall(r"\d+", text)))


def _codes(missing: list[str] | None) -> dict[str, list[str]]:
    """Return each column's codes, from texts such as age=999. Those of 9,99 are for all columns, and under ""."""
    found: dict[str, list[str]] = {}
    for text in missing or []:
        column, _, codes = text.rpartition("=")
        found.setdefault(column.strip(), []).extend(_names([codes]))
    return found


def _orders(ordinal: list[str] | None) -> dict[str, list[str]]:
    """Return each column's levels, from texts such as size=S,M,L."""
    found = {}
    for text in ordinal or []:
        column, _, levels = text.partition("=")
        if not column.strip() or not _names([levels]):
            raise BadParameter(
                phrase("{text!r} is not like size=small,medium,large.", text=text), param_hint="--ordinal"
            )
        found[column.strip()] = _names([levels])
    return found
