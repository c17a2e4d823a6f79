"""Read the column that says how much each row counts."""

import numpy as np

from julei._backends.arrays import Floats
from julei._messages import InputError, Message
from julei.tables import NumberColumn, Table
from julei.tables.columns._decimal import refuse_undecided
from julei.tables.columns._spelling import spell

_MAX_WEIGHT = 1e100  # so that sums of their products stay finite


def read_weights(table: Table, name: str) -> Floats:
    """Return each row's weight, which is 0 where its cell is empty."""
    column = table.find(name, "weight")
    if not isinstance(column, NumberColumn):
        raise InputError("{--weight} takes a column of numbers, and {name!r} holds text.", name=column.name)
    refuse_undecided(column)
    weights = np.where(column.missing, 0, column.values)
    for row in np.flatnonzero((weights < 0) | (weights > _MAX_WEIGHT))[:1]:
        text = (
            "{name!r} is {value} in data row {row}, which can't be a weight; correct it, or name it in {--missing} "
            "for that column."
        )
        raise InputError(text, name=column.name, value=spell(float(weights[row])), row=row + 1)
    return weights


def weightless_warnings(count: int) -> list[Message]:
    text = (
        "{count} {count:row has|rows have} a weight of 0 or none, "
        "so {count:it is|they are} left out of the fit and of all figures."
    )
    return [Message("weightless_rows", text, count=count)] if count else []
