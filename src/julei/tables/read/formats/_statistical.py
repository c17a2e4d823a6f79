"""Read the files of SPSS, Stata and SAS, with their labels and their declared missing codes."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from julei._messages import InputError, Message
from julei.tables.columns._columns import Column, NumberColumn
from julei.tables.columns._formats import without_codes
from julei.tables.columns._frames import write_cell
from julei.tables.columns._names import column_names
from julei.tables.columns._numbers import numbers_in
from julei.tables.columns._parse import Cells, find_texts, parse_columns
from julei.tables.columns._spelling import spell
from julei.tables.columns._table import Table
from julei.tables.read._raw_table import RawTable
from julei.tables.read.formats._cells import MAX_OBJECTS, check_shape, raw_table_of_texts

# By extension: the program, pyreadstat's function, and whether that can tell declared missing codes from the others.
_FORMATS = {
    ".sav": ("SPSS", "read_sav", True),
    ".zsav": ("SPSS", "read_sav", True),
    ".dta": ("Stata", "read_dta", True),
    ".sas7bdat": ("SAS", "read_sas7bdat", True),
    ".xpt": ("SAS", "read_xport", False),
}


def read_statistical(
    path: Path, encoding: str | None, as_text: Iterable[str]
) -> tuple[Table, Callable[[], RawTable]]:
    """Return a file's table, and a function that gives its cells as they are stored, missing codes included."""
    stored, about = _load(path, encoding)
    warnings: list[Message] = []
    header = list(stored)
    names = column_names(header, warnings)
    texts = find_texts(names, as_text)

    def read(key: str, name: str) -> Cells | Column:
        if _holds_numbers(stored[key], about.readstat_variable_types[key]):
            values = np.array([np.nan if isinstance(cell, str) else cell for cell in stored[key]], np.float64)
            if about.readstat_variable_types[key] == "float":  # whose 0.1 was meant as 0.1
                values = values.astype(np.float32).astype(str).astype(np.float64)
            return NumberColumn(name, values)
        cells = list(map(write_cell, stored[key]))
        return Cells(name, *numbers_in(cells), lambda: cells)

    def written(key: str) -> list[str]:
        if isinstance(column := read(key, key), Cells):
            return column.texts()
        assert isinstance(column, NumberColumn)
        pairs = zip(stored[key], column.values.tolist(), strict=True)
        return [f".{cell}" if isinstance(cell, str) else write_cell(value) for cell, value in pairs]

    columns = parse_columns(map(read, header, names), texts, ",", warnings)
    table = Table([_as_declared(*pair, about) for pair in zip(columns, header, strict=True)], warnings)
    return table, lambda: raw_table_of_texts(header, map(written, header))


def _load(path: Path, encoding: str | None) -> tuple[dict[str, list[Any]], Any]:
    """Return each column's cells, and what the file says about the columns."""
    program, function, has_codes = _FORMATS[path.suffix.lower()]
    try:
        import pyreadstat
    except ImportError as error:
        text = "Files of {program} need pyreadstat: pip install '{extra}'."
        raise InputError(text, program=program, extra="julei[stats]") from error
    read, location = getattr(pyreadstat, function), str(path.resolve())
    options = {"output_format": "dict", "encoding": encoding} | ({"user_missing": True} if has_codes else {})
    try:
        about = read(location, metadataonly=True, **options)[1]
        check_shape(max(about.number_rows or 1, 1), about.number_columns)  # not every file states its rows
        stored, about = read(location, row_limit=MAX_OBJECTS // about.number_columns + 1, **options)
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, OverflowError, UnicodeError) as error:
        text = "{path} is not a file of {program}, or is damaged, or needs {--encoding} ({cause})."
        raise InputError(text, path=path, program=program, cause=str(error)) from error
    check_shape(len(next(iter(stored.values()))), len(stored))
    return stored, about


def _holds_numbers(cells: list[Any], kind: str) -> bool:
    """Dates are stored as numbers too. Among numbers, a letter is a missing code such as Stata's .a."""
    return kind != "string" and set(map(type, cells)) <= {int, float, str, type(None)}


def _as_declared(column: Column, key: str, about: Any) -> Column:
    """Return a column without its missing codes, and with its labels. A model reads new rows by those codes too."""
    labels, codes = about.variable_value_labels.get(key, {}), list[str]()
    for low, high in ((each["lo"], each["hi"]) for each in about.missing_ranges.get(key, [])):
        if isinstance(low, str):
            codes.append(low)
        elif isinstance(column, NumberColumn):
            known = {low, high, *labels, *column.distinct.tolist()}
            codes += [
                spell(float(code)) for code in sorted(known) if low <= code <= high and np.isfinite(code)
            ]
    title = about.column_names_to_labels.get(key) or None
    column = replace(without_codes(column, codes), title=title, format=replace(column.format, missing=codes))
    if not isinstance(column, NumberColumn):
        return column
    labels = {
        float(code): label for code, label in labels.items() if not isinstance(code, str) and label.strip()
    }
    is_nominal = about.variable_measure.get(key) == "nominal" and labels.keys() >= {*column.distinct.tolist()}
    return replace(column, labels=labels, is_nominal=is_nominal)
