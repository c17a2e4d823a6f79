"""Rows that sum up other rows, and so are no things to cluster."""

import re
from collections.abc import Sequence

import numpy as np

from julei._messages import Message
from julei.tables._categories import MAX_MERGED
from julei.tables._columns import Column, NumberColumn, TextColumn
from julei.tables._spelling import fold

_TOTAL = re.compile(r"(?:.+ |sub-?)?totals?(?: ?\(.*\))?:?|(?:.+ )?(?:[合总小]计|汇总):?")
_STATISTIC = re.compile(r"(?:sum|mean|average|avg|median|平均值?):?")  # amid the data, these are categories
_LEAST_TERMS = 5  # fewer may add up to the next by chance
_ROUNDING = 1e-3  # a sheet sums its numbers before it rounds them for show


def is_summary(label: str) -> bool:
    return any(pattern.fullmatch(fold(label)) for pattern in (_TOTAL, _STATISTIC))


def ends_with_sums(columns: Sequence[Column]) -> bool:
    """Return whether at least half of the last row's numbers are their columns' sums, whatever its label."""
    numbers = [each for each in columns if isinstance(each, NumberColumn) and np.isfinite(each.values[-1])]
    return 2 * sum(map(_ends_with_sum, numbers)) >= max(len(numbers), 1)


def _ends_with_sum(column: NumberColumn) -> bool:
    present = column.present
    last, above = present[-1], present[:-1]
    if np.count_nonzero(above) < _LEAST_TERMS or abs(last) <= np.abs(above).max():
        return False
    return bool(abs((above / last).sum() - 1) <= _ROUNDING)


def doubt_totals(column: TextColumn) -> list[Message]:
    """Return a warning if rows amid the data are labelled as totals. They stay: Total may be a name."""
    if column.n_distinct > MAX_MERGED or not (
        labels := [level for level in column.levels if _TOTAL.fullmatch(fold(level))]
    ):
        return []
    return [
        Message(
            "subtotals",
            "{columns!r} has rows labelled as totals[ ({cells!r})], which are clustered like the rest; "
            "remove them if they sum up other rows.",
            columns=[column.name],
            cells=labels,
        )
    ]
