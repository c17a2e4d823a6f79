"""Read a file, plan its columns and encode them as numbers. Nothing here is public."""

from julei.tables._csv import read_csv
from julei.tables._encode import encode
from julei.tables._errors import InputError, quote
from julei.tables._labels import LEFT_OUT, NOISE, read_labels
from julei.tables._parse import parse_sheet
from julei.tables._places import find_coordinates
from julei.tables._plan import ColumnPlan, plan_columns
from julei.tables._table import Column, NumberColumn, Table, TextColumn
from julei.tables._write import check_destination, write_clusters

__all__ = [
    "LEFT_OUT",
    "NOISE",
    "Column",
    "ColumnPlan",
    "InputError",
    "NumberColumn",
    "Table",
    "TextColumn",
    "check_destination",
    "encode",
    "find_coordinates",
    "parse_sheet",
    "plan_columns",
    "quote",
    "read_csv",
    "read_labels",
    "write_clusters",
]
