"""A Dask array or frame as a list of delayed blocks of rows. Import this only once a user has passed one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph

from julei._backends.arrays import Array
from julei._backends.checks import check_weights
from julei._backends.dask_graphs import Keyed, add_tree, as_delayed, new_name
from julei._backends.dask_input import check_columns, columns_of, is_dask


@dataclass(frozen=True)
class Blocks:
    """The delayed blocks of a collection. A frame's blocks stay frames, so the checks see their names and types."""

    delayed: list[Any]
    lengths: Sequence[Any]  # NaN where unknown
    empty: Any  # a block of no rows

    @classmethod
    def of(cls, data: Any, name: str, ndim: int, *, is_fused: bool = False) -> Self:
        """Cut a collection into its blocks. `is_fused` optimises an array's graph now, to be run many times."""
        is_frame = hasattr(data, "to_dask_array")
        if not (is_frame or hasattr(data, "numblocks")):
            raise ValueError(f"Of Dask's collections, pass an array or a frame; got a {type(data).__name__}.")
        if data.ndim != ndim:
            wanted = "be a table of rows and columns" if ndim == 2 else "have one value a row"
            raise ValueError(f"{name} must {wanted}, but is {data.ndim}-dimensional.")
        if is_frame:
            # Dask's own optimising, but for the step that merges the partitions of a few Parquet columns.
            fused = type(data)(data.expr.simplify().lower_completely().fuse())
            delayed = fused.to_delayed(optimize_graph=False)
            return cls(delayed, [math.nan] * len(delayed), data._meta)
        if any(map(math.isnan, data.shape[1:])):
            raise ValueError(f"{name} has an unknown number of columns. Call its compute_chunk_sizes().")
        if math.prod(data.numblocks[1:]) > 1:
            data = data.rechunk({1: -1})
        delayed = list(data.to_delayed(optimize_graph=is_fused).ravel())
        return cls(delayed, data.chunks[0], np.empty((0, *data.shape[1:]), data.dtype))

    def measured(self) -> Self:
        """Return the blocks with their lengths, which takes a pass if they are unknown."""
        if not any(map(math.isnan, self.lengths)):
            return self
        return type(self)(self.delayed, dask.compute(*map(dask.delayed(n_rows_of), self.delayed)), self.empty)

    def beside(self, column: Any, names: tuple[str, str]) -> list[Any]:
        """Cut a column, on Dask or not, where these blocks are cut. The blocks must be `measured`."""
        if is_dask(column):
            theirs = Blocks.of(column, names[1], 1).measured()
        elif hasattr(column, "__len__") and getattr(column, "ndim", 1) == 1:
            theirs = None
        else:
            raise ValueError(f"{names[1]} must be a list, array or series with one value a row.")
        n_ours, n_theirs = sum(self.lengths), len(column) if theirs is None else sum(theirs.lengths)
        if n_ours != n_theirs:
            raise ValueError(
                f"{names[0]} has {n_ours} rows and {names[1]} has {n_theirs}; give the same rows in both."
            )
        if theirs is not None and tuple(theirs.lengths) == tuple(self.lengths):
            return theirs.delayed
        stops = np.cumsum(self.lengths).tolist()
        spans = zip([0, *stops], stops, strict=False)
        if theirs is None:
            return [constant(_slice(column, *span)) for span in spans]
        return [theirs._between(*span) for span in spans]

    def weights(self, sample_weight: Any) -> list[Any]:
        """Return a number or a column for each block. Those on Dask are not checked yet."""
        if is_dask(sample_weight):
            return self.beside(sample_weight, ("X", "sample_weight"))
        if np.ndim(sample_weight) == 0:
            return [constant(check_weights(sample_weight, 1)[0])] * len(self.delayed)
        return self.beside(check_weights(sample_weight, sum(self.lengths)), ("X", "sample_weight"))

    def _between(self, start: int, stop: int) -> Any:
        stops = np.cumsum(self.lengths)
        starts = stops - self.lengths
        slices = [
            dask.delayed(_slice)(self.delayed[i], max(0, start - starts[i]), stop - starts[i])
            for i in np.flatnonzero(np.maximum(starts, start) < np.minimum(stops, stop))
        ]
        return dask.delayed(np.concatenate)(slices) if slices else constant(self.empty)

    def map(self, task: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """Delay `task(block, *others)` for each block. A refusal says in which block it counts the rows."""
        names = columns_of(self.empty) if self.empty.ndim == 2 else None
        return [
            dask.delayed(partial(_in_block, number, names, task))(*arguments)
            for number, arguments in enumerate(zip(self.delayed, *columns, strict=True))
        ]


def n_rows_of(block: Any) -> int:
    return int(block.shape[0]) if hasattr(block, "shape") else len(block)


def constant(value: Any) -> Any:
    """Put a value in the graph once, for many tasks. Unlike scattered data, it outlives any worker."""
    return dask.delayed(value, name=new_name("constant"), traverse=False)


def reduced(delayed: list[Any], join: Callable[[list[Any]], Any]) -> Any:
    """Compute delayed results, or futures, joined in a fixed tree."""
    graph, keys = Keyed.of(list(map(dask.delayed, delayed)))
    return as_delayed(graph, [add_tree(graph, keys, join)])[0].compute()


def assembled(delayed: list[Any], lengths: Sequence[Any], empty: Array) -> Any:
    """Return the Dask array of these blocks. `dask.array.concatenate` would drop the empty ones."""
    name, corner = new_name("array"), (0,) * (empty.ndim - 1)
    layer = {(name, number, *corner): block.key for number, block in enumerate(delayed)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=delayed)
    return da.Array(graph, name, (tuple(lengths), *((size,) for size in empty.shape[1:])), meta=empty)


def _slice(column: Any, start: int, stop: int) -> Any:
    return getattr(column, "iloc", column)[start:stop]


def _in_block(
    number: int, columns: list[Any] | None, task: Callable[..., Any], block: Any, *others: Any
) -> Any:
    try:
        if columns is not None:
            check_columns(block, columns)
        return task(block, *others)
    except ValueError as refusal:
        raise ValueError(f"In block {number}: {refusal}") from refusal
