"""The first pass over Dask's rows and weights, which checks them. An error counts rows from the top of the table."""

from typing import Any, NamedTuple

import numpy as np

from julei._backends.checks import check_rows, check_weights
from julei._backends.dask_input import check_columns
from julei._backends.threads import Threads
from julei._messages import InputError


class RowScan(NamedTuple):
    """What the first pass finds in consecutive blocks."""

    lengths: list[int]
    head: Any = None  # the first row, as it came
    magnitude: float = 0
    is_single: bool = True  # float32 throughout
    fault: Exception | None = None

    def plus(self, other: "RowScan") -> "RowScan":
        return RowScan(
            self.lengths + other.lengths,
            other.head if self.head is None else self.head,
            max(self.magnitude, other.magnitude),
            self.is_single and other.is_single,
            self.fault or (other.fault and renumbered(other.fault, sum(self.lengths))),
        )


def scan_block(columns: list[Any], block: Any) -> RowScan:
    """Check a block. An error is returned, not raised, as its row's number depends on the blocks before."""
    if not block.shape[0]:
        return RowScan([0])
    try:
        check_columns(block, columns)
        X, magnitude = check_rows(block, Threads(1))
    except (TypeError, ValueError) as fault:
        return RowScan([block.shape[0]], fault=fault.with_traceback(None))
    head = getattr(block, "iloc", block)[:1].copy()
    return RowScan([len(X)], head, magnitude, X.dtype == np.float32)


def tally_weights(start: int, n_rows: int, column: Any) -> list[tuple[float, float, int]]:
    """Return a block's greatest weight, its total weight divided by that, and how many are positive."""
    try:
        weights = check_weights(column, n_rows, may_be_zeros=True)
    except InputError as error:
        raise renumbered(error, start) from None
    if not weights.any():
        return [(0, 0, 0)]
    return [(weights.max(), (weights / weights.max()).sum(), int(np.count_nonzero(weights)))]


def renumbered(error: Exception, start: int) -> Exception:
    """Return a block's error, with any row that it names counted from the start of the table."""
    if isinstance(error, InputError):
        message = error.message.renumbered(start.__add__)
        return InputError(message.template, **message.facts)
    return error
