"""Type a table's columns, plan their use and encode them as numbers. Only what `julei` itself offers is public.

Files are read by `julei.tables.read`, which isn't imported here because it loads DuckDB.
"""

from julei.tables.columns._columns import Column, NumberColumn, TextColumn
from julei.tables.columns._formats import MissingCodes, with_formats
from julei.tables.columns._frames import as_table
from julei.tables.columns._labels import LEFT_OUT, NOISE, read_labels
from julei.tables.columns._table import Table
from julei.tables.encode._coordinates import find_coordinates
from julei.tables.encode._encoding import Encoding
from julei.tables.encode._fit import fit_encoding
from julei.tables.encode._plan import ColumnPlan, code_warnings, date_warnings, plan_columns

__all__ = [
    "LEFT_OUT",
    "NOISE",
    "Column",
    "ColumnPlan",
    "Encoding",
    "MissingCodes",
    "NumberColumn",
    "Table",
    "TextColumn",
    "as_table",
    "code_warnings",
    "date_warnings",
    "find_coordinates",
    "fit_encoding",
    "plan_columns",
    "read_labels",
    "with_formats",
]
