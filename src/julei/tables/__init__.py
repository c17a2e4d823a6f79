"""Read a file, plan its columns and encode them as numbers. Only what `julei` itself offers is public."""

from julei._messages import quote
from julei.tables._columns import Column, NumberColumn, TextColumn
from julei.tables._encoding import Encoding
from julei.tables._fit import fit_encoding
from julei.tables._formats import MissingCodes, with_formats
from julei.tables._frames import as_table
from julei.tables._labels import LEFT_OUT, NOISE, read_labels
from julei.tables._places import find_coordinates
from julei.tables._plan import ColumnPlan, code_warnings, date_warnings, plan_columns
from julei.tables._source import Source, open_table, read_table
from julei.tables._table import Table

__all__ = [
    "LEFT_OUT",
    "NOISE",
    "Column",
    "ColumnPlan",
    "Encoding",
    "MissingCodes",
    "NumberColumn",
    "Source",
    "Table",
    "TextColumn",
    "as_table",
    "code_warnings",
    "date_warnings",
    "find_coordinates",
    "fit_encoding",
    "open_table",
    "plan_columns",
    "quote",
    "read_labels",
    "read_table",
    "with_formats",
]
