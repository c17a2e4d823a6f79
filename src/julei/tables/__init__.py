"""Read a file, plan its columns and encode them as numbers. Nothing here is public."""

from julei.tables._csv import read_csv
from julei.tables._encode import encode
from julei.tables._errors import InputError
from julei.tables._parse import parse_sheet
from julei.tables._plan import ColumnPlan, plan_columns
from julei.tables._table import Column, NumberColumn, Table, TextColumn
from julei.tables._write import check_destination, write_clusters

__all__ = [
    "Column",
    "ColumnPlan",
    "InputError",
    "NumberColumn",
    "Table",
    "TextColumn",
    "check_destination",
    "encode",
    "parse_sheet",
    "plan_columns",
    "read_csv",
    "write_clusters",
]
