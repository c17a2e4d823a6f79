"""A Dask array or frame as a list of delayed blocks of rows. Import this only once a user has passed one."""

import math
import uuid
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import dask
import dask.array as da
import numpy as np
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph

from julei._engine.arrays import Array
from julei._engine.lazy import is_lazy, row_blocks

FAN = 16  # results that one task joins


@dataclass(frozen=True)
class Blocks:
    """A frame's blocks stay frames, so that their names and types reach the checks."""

    parts: list[Any]
    lengths: Sequence[Any]  # NaN where unknown
    empty: Any  # a block of no rows

    @classmethod
    def of(cls, data: Any, name: str, ndim: int) -> Self:
        is_frame = hasattr(data, "to_dask_array")
        data = data if is_frame else row_blocks(data)
        if data.ndim != ndim:
            wanted = "be a table of rows and columns" if ndim == 2 else "have one value a row"
            raise ValueError(f"{name} must {wanted}, but is {data.ndim}-dimensional.")
        if is_frame:
            parts = data.to_delayed()
            return cls(parts, [math.nan] * len(parts), data._meta)
        if any(map(math.isnan, data.shape[1:])):
            raise ValueError(f"{name} has an unknown number of columns. Call its compute_chunk_sizes().")
        parts = list(data.to_delayed(optimize_graph=False).ravel())
        return cls(parts, data.chunks[0], np.empty((0, *data.shape[1:]), data.dtype))

    def measured(self) -> Self:
        """Return the blocks with their lengths, which takes a pass if they are unknown."""
        if not any(map(math.isnan, self.lengths)):
            return self
        return type(self)(self.parts, dask.compute(*map(dask.delayed(n_rows_of), self.parts)), self.empty)

    def beside(self, column: Any, names: tuple[str, str]) -> list[Any]:
        """Cut a column, lazy or not, where these blocks are cut. They are `measured`."""
        if is_lazy(column):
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
            return theirs.parts
        stops = np.cumsum(self.lengths).tolist()
        spans = zip([0, *stops], stops, strict=False)
        if theirs is None:
            return [constant(_slice(column, *span)) for span in spans]
        return [theirs._between(*span) for span in spans]

    def _between(self, start: int, stop: int) -> Any:
        stops = np.cumsum(self.lengths)
        starts = stops - self.lengths
        pieces = [
            dask.delayed(_slice)(self.parts[i], max(0, start - starts[i]), stop - starts[i])
            for i in np.flatnonzero(np.maximum(starts, start) < np.minimum(stops, stop))
        ]
        return dask.delayed(partial(_with_list, np.concatenate))(*pieces) if pieces else constant(self.empty)

    def map(self, task: Callable[..., Any], *columns: Sequence[Any]) -> list[Any]:
        """Delay `task(block, *others)` for each block. A refusal says in which block it counts the rows."""
        return [
            dask.delayed(partial(_in_block, number, task))(*arguments)
            for number, arguments in enumerate(zip(self.parts, *columns, strict=True))
        ]


def n_rows_of(block: Any) -> int:
    return int(block.shape[0]) if hasattr(block, "shape") else len(block)


def constant(value: Any) -> Any:
    """Put a value in the graph once, for many tasks. Unlike scattered data, it outlives any worker."""
    return dask.delayed(value, name=f"constant-{uuid.uuid4().hex}", traverse=False)


class Layer:
    """Many tasks on top of some delayed results. A delayed call for each would copy the graph each time."""

    def __init__(self, parts: list[Any]) -> None:
        self._parts, self._name = parts, f"julei-{uuid.uuid4().hex}"
        self._tasks: dict[Hashable, Any] = {}

    def add(self, task: Callable[..., Any], *keys: Hashable) -> Hashable:
        key = (self._name, len(self._tasks))
        self._tasks[key] = (task, *keys)
        return key

    def delayed(self, keys: list[Hashable]) -> list[Any]:
        below = HighLevelGraph.merge(*(part.dask for part in self._parts)).to_dict()
        graph = HighLevelGraph.from_collections(self._name, below | self._tasks)
        return [Delayed(key, graph, layer=self._name) for key in keys]


def reduced(parts: list[Any], join: Callable[[list[Any]], Any]) -> Any:
    """Join delayed results, or futures, in a fixed tree, so that it doesn't matter which worker ends first."""
    parts, task = list(map(dask.delayed, parts)), partial(_with_list, join)
    layer, keys = Layer(parts), [part.key for part in parts]
    while len(keys) > 1:
        keys = [layer.add(task, *keys[first : first + FAN]) for first in range(0, len(keys), FAN)]
    return layer.delayed(keys)[0].compute()


def assembled(parts: list[Any], lengths: Sequence[Any], empty: Array) -> Any:
    """Return the Dask array of these blocks. `dask.array.concatenate` would drop the empty ones."""
    name, corner = f"julei-{uuid.uuid4().hex}", (0,) * (empty.ndim - 1)
    layer = {(name, number, *corner): part.key for number, part in enumerate(parts)}
    graph = HighLevelGraph.from_collections(name, layer, dependencies=parts)
    return da.Array(graph, name, (tuple(lengths), *((size,) for size in empty.shape[1:])), meta=empty)


def _slice(column: Any, start: int, stop: int) -> Any:
    return getattr(column, "iloc", column)[start:stop]


def _with_list(function: Callable[[list[Any]], Any], *items: Any) -> Any:
    return function(list(items))


def _in_block(number: int, task: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return task(*arguments)
    except ValueError as refusal:
        raise ValueError(f"In block {number}: {refusal}") from refusal
