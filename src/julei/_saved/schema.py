"""The saved form of a `Schema`: what each column of a mixed table means to a model."""

import sys
from dataclasses import replace
from typing import Any

from julei._saved.expect import (
    Absentable,
    Checks,
    Fields,
    Sizes,
    check_fields,
    count,
    number,
    or_none,
    require,
    typed,
)
from julei.distances._schema import Attribute, Schema, levels_of
from julei.tables.columns._columns import CellFormat

_COLUMN: Checks = {
    "position": count(),
    "weight": number(5e-324, sys.float_info.max),
    "is_ordered": typed(bool),
    "levels": or_none(typed(list)),
    "is_text": Absentable(typed(bool)),
    "format": Absentable(or_none(typed(CellFormat))),
}


def _attributes(columns: list[Fields], sizes: Sizes) -> tuple[Attribute, ...]:
    def attribute(levels: list[Any] | None, is_text: bool = True, **fields: Any) -> Attribute:
        require(fields["position"] < sizes["d"], "a position within the table")
        require(
            fields["is_ordered"] if levels is None else len(set(levels)) == len(levels), "distinct levels"
        )
        known = None if levels is None else levels_of(levels)  # format 1 holds values of any type
        return Attribute(levels=known and replace(known, is_text=known.is_text and is_text), **fields)

    count("u", minimum=1)(len(columns), sizes)
    return tuple(attribute(**check_fields(column, _COLUMN, sizes)) for column in columns)


SCHEMA: Checks = {"n_columns": count("d", minimum=1), "names": or_none(typed(list)), "columns": _attributes}


def split_schema(schema: Schema) -> Fields:
    columns = [
        each._asdict()
        | ({"levels": each.levels.names, "is_text": each.levels.is_text} if each.levels else {})
        for each in schema.attributes
    ]
    return {"n_columns": schema.n_columns, "names": schema.names, "columns": columns}


def join_schema(
    owner: Any, n_columns: int, names: list[Any] | None, columns: tuple[Attribute, ...]
) -> Schema:
    """Return an estimator's schema from the fields that `SCHEMA` has checked."""
    require(names is None or len(names) == n_columns, "a name for each column")
    return Schema(type(owner).__name__, names, n_columns, columns)
