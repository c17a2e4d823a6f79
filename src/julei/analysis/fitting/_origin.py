"""Remember where a table came from, so that its rows can be written later without a copy being kept."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from julei._messages import InputError
from julei.analysis.fitting._files import Input
from julei.analysis.fitting._options import Options
from julei.tables import NumberColumn, Table
from julei.tables.columns._vectors import VectorLevels
from julei.tables.read._source import Source, source_of


@dataclass(frozen=True, eq=False)
class Origin:
    data: Any  # an `Input`, or the caller's own table
    options: Options
    checksum: int

    @classmethod
    def of(cls, data: Any, table: Table, options: Options) -> Self:
        """`table` is what was read from the data, before the options' formats."""
        data = replace(data, path=data.path.absolute()) if isinstance(data, Input) else data
        return cls(data, options, _checksum(table))

    @contextmanager
    def open(self) -> Iterator[Source]:
        data, as_text = self.data, self.options.text_columns
        with (
            data.open(as_text, False)
            if isinstance(data, Input)
            else nullcontext(source_of(data, as_text)) as source
        ):
            if _checksum(source.table) != self.checksum:
                raise InputError("The table has changed since it was analysed; analyse it again.")
            yield source.with_decimal(self.options.decimal)

    def __reduce__(self) -> tuple[type[None], tuple[()]]:
        """A pickled analysis, like a saved one, has neither the table nor its path."""
        return type(None), ()


def _checksum(table: Table) -> int:
    total = 0
    for column in table._columns:
        cells, levels = (
            (column.values, []) if isinstance(column, NumberColumn) else (column.codes, column.levels)
        )
        if isinstance(levels, VectorLevels):
            total = zlib.crc32(levels.matrix.data, total)
            levels = []
        total = zlib.crc32(
            np.ascontiguousarray(cells).data, zlib.crc32(ascii([column.name, levels]).encode(), total)
        )
    return total
