"""The executor of many machines: a map over the blocks of a Dask collection, then a sum in a fixed tree.

Every pass is a graph of its own on top of the user's, so rows that weren't persisted are read again and let go,
and Dask can repeat any task. Whichever scheduler is in force runs it. Tasks and results are copied on arrival:
arrays that have travelled may be read-only or misaligned, for which kernels would be compiled again.
"""

import copy
import math
import re
import sys
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, NamedTuple, TypeVar

import numpy as np
import psutil
from sklearn.utils.validation import check_array

from julei._engine.arrays import Array, Floats, frozen
from julei._engine.checks import Checked, check_rows, check_weights
from julei._engine.lazy import is_lazy, row_blocks
from julei._engine.threads import Threads

Result = TypeVar("Result")
Graph = dict[Any, Any]

_FAN_IN = 16
_KEPT_SHARE = 0.25  # of this machine's free memory that shelves may take, where there are no workers


class Shelf:
    """A place beside a block for what only saves time.

    Dask holds it like any result, but it is empty after being moved, spilled or made again. A task takes the
    item off while it works, so one that fails, or runs twice at once, leaves nothing half done.
    """

    def __init__(self, n_bytes: int, *_near: Any) -> None:
        self._n_bytes = n_bytes
        self._items: list[Any] = []

    def take(self) -> Any:
        try:
            return self._items.pop()
        except IndexError:
            return None

    def put(self, item: Any) -> None:
        self._items = [item]

    def __sizeof__(self) -> int:
        return self._n_bytes

    def __reduce__(self) -> tuple[Any, ...]:
        return Shelf, (self._n_bytes,)


@dataclass
class Part:
    """One block, as a task sees it."""

    X: Array
    start: int  # the number of its first row
    beside: Any  # its shelf, or its block of another array
    _weights: Any
    _exponent: int

    @cached_property
    def weights(self) -> Floats:
        weights = np.full(len(self.X), self._weights, np.float64)
        np.ldexp(weights, -self._exponent, out=weights)
        return weights


class Beside(NamedTuple):
    """A key, a future or a constant for each block, and the graph that has the keys."""

    graph: Graph
    items: Sequence[Any]

    @classmethod
    def of(cls, collection: Any) -> "Beside":
        """Optimise a collection's graph, once for all passes."""
        if hasattr(collection, "to_dask_array"):
            # Optimising in full would merge the partitions of a few Parquet columns, and the labels' blocks.
            blocks = collection.simplify().to_delayed(optimize_graph=False)
        else:
            blocks = row_blocks(collection).to_delayed().ravel()
        futures = _futures_of(collection)  # optimising drops them, and leaves their keys as plain tuples
        return cls(dict(blocks[0].dask) | futures, [futures.get(block.key, block.key) for block in blocks])


class _Survey(NamedTuple):
    """What a first look finds in consecutive blocks."""

    lengths: list[int]
    head: Any = None  # the first row, as it came
    magnitude: float = 0
    is_single: bool = True  # float32 throughout
    fault: Exception | None = None

    def plus(self, other: "_Survey") -> "_Survey":
        fault = self.fault or (other.fault and _renumbered(other.fault, sum(self.lengths)))
        if not fault and self.head is not None and other.head is not None:
            ours, theirs = (list(getattr(h, "columns", range(h.shape[1]))) for h in (self.head, other.head))
            if ours != theirs:
                fault = ValueError(
                    f"One block of X has the columns {ours}, and another {theirs}. Align them."
                )
        return _Survey(
            self.lengths + other.lengths,
            other.head if self.head is None else self.head,
            max(self.magnitude, other.magnitude),
            self.is_single and other.is_single,
            fault,
        )


class LazyRows:
    """Checked, weighted rows that stay where Dask has them."""

    def __init__(self, X: Any, sample_weight: Any, estimator: Any, *, reset: bool) -> None:
        from dask.base import get_scheduler

        self.X, self._rows, self._get = X, Beside.of(X), get_scheduler(collections=[X])
        if X.ndim != 2:
            raise ValueError(f"X must be a table of rows and columns, but is {X.ndim}-dimensional.")
        survey = self._sum(self._rows.graph, [(_survey, key) for key in self._rows.items], _Survey.plus)
        if survey.fault:
            raise survey.fault
        if survey.head is None:
            raise ValueError("X has no rows: every block is empty.")
        self._lengths, self.n_rows = survey.lengths, sum(survey.lengths)
        self._dtype = np.float32 if survey.is_single else np.float64
        head = check_rows(survey.head, Threads(1), estimator=estimator, reset=reset).X
        self.checked = Checked(head.astype(self._dtype), survey.magnitude)  # one row stands for all
        self._weigh(sample_weight)

    def sum(
        self,
        task: Callable[[Part], Result],
        plus: Callable[[Result, Result], Result],
        beside: Beside | None = None,
    ) -> Result:
        """Return the sum of a task's results on the blocks that have rows, in an order that they alone fix."""
        graph, calls = self._calls(task, beside)
        result: Result = self._sum(graph, [c for c, n in zip(calls, self._lengths, strict=True) if n], plus)
        return copy.deepcopy(result)

    def labels(self, task: Callable[[Part], Array]) -> Any:
        """Return a task's labels as a Dask array with the rows' blocks. Nothing is computed."""
        from dask.array import Array as DaskArray

        (graph, calls), name = self._calls(task, None), _new_name("labels")
        for number, (call, length) in enumerate(zip(calls, self._lengths, strict=True)):
            graph[name, number] = call if length else (partial(np.empty, 0, np.int32),)
        return DaskArray(graph, name, (tuple(self._lengths),), meta=np.empty(0, np.int32))

    def shelves(self, row_bytes: int) -> Beside | None:
        """Return a shelf for each block, or None where it wouldn't pay.

        On a cluster it does if the rows were persisted; other blocks go to any worker, and take longer to read
        than to work on.
        """
        name = _new_name("shelf")
        keys, sizes = [(name, i) for i in range(len(self._lengths))], [n * row_bytes for n in self._lengths]
        client = getattr(self._get, "__self__", None)
        if client is None:
            fits = sum(sizes) <= _KEPT_SHARE * psutil.virtual_memory().available
            return Beside({}, list(map(Shelf, sizes))) if fits else None
        if not _futures_of(self.X):
            return None
        calls = [(partial(Shelf, size), key) for size, key in zip(sizes, self._rows.items, strict=True)]
        graph = self._rows.graph | dict(zip(keys, calls, strict=True))
        return Beside({}, client.get(graph, keys, sync=False))

    def _weigh(self, sample_weight: Any) -> None:
        self._weights, self.exponent = Beside({}, [1.0] * len(self._lengths)), 0
        self.n_present, self.total_weight = self.n_rows, float(self.n_rows)
        if sample_weight is None:
            return
        self._weights = Beside.of(self._aligned(sample_weight))
        starts = np.cumsum([0, *self._lengths[:-1]]).tolist()
        calls = [
            (partial(_tally, start), key) for start, key in zip(starts, self._weights.items, strict=True)
        ]
        peaks, totals, counts = np.transpose(self._sum(self._weights.graph, calls, add))
        check_weights(peaks, len(peaks))  # which refuses zeros throughout
        _, self.exponent = math.frexp(peaks.max())
        self.n_present = int(counts.sum())
        self.total_weight = float(np.ldexp(peaks, -self.exponent) @ totals)

    def _aligned(self, sample_weight: Any) -> Any:
        """Return the weights as a Dask array with the rows' blocks."""
        import dask.array as da

        chunks = (tuple(self._lengths),)
        if not is_lazy(sample_weight):
            if np.ndim(sample_weight) == 0:
                return da.full(self.n_rows, check_weights(sample_weight, 1)[0], chunks=chunks)
            return da.from_array(check_weights(sample_weight, self.n_rows), chunks, name=False)
        weights = row_blocks(sample_weight.astype(np.float64))
        if math.isnan(weights.size):
            weights = weights.copy().compute_chunk_sizes()
        if weights.shape != (self.n_rows,):
            raise ValueError(
                f"sample_weight has shape {weights.shape}; give one weight for each of {self.n_rows} rows."
            )
        return weights.rechunk(chunks)

    def _calls(self, task: Callable[[Part], Any], beside: Beside | None) -> tuple[Graph, list[Any]]:
        """The task is a key of its own, so that what it carries travels once to each worker."""
        beside, name = beside or Beside({}, [None] * len(self._lengths)), _new_name("task")
        calls, start = [], 0
        for length, *keys in zip(
            self._lengths, self._rows.items, self._weights.items, beside.items, strict=True
        ):
            shape = (length, self.checked.X.shape[1])
            calls.append((partial(_run, start, shape, self._dtype, self.exponent), name, *keys))
            start += length
        return beside.graph | self._weights.graph | self._rows.graph | {name: task}, calls

    def _sum(self, graph: Graph, calls: list[Any], plus: Callable[[Any, Any], Any]) -> Any:
        graph, name = dict(graph), _new_name("block")
        while True:
            keys = [(name, number) for number in range(len(calls))]
            graph.update(zip(keys, calls, strict=True))
            if len(keys) == 1:
                return self._get(graph, keys)[0]
            calls = [(partial(reduce, plus), keys[at : at + _FAN_IN]) for at in range(0, len(keys), _FAN_IN)]
            name = _new_name("sum")


def _futures_of(collection: Any) -> Graph:
    """Return the persisted blocks that a collection rests on."""
    if "distributed" not in sys.modules:
        return {}
    return {future.key: future for future in sys.modules["distributed"].futures_of(collection)}


def _new_name(job: str) -> str:
    return f"julei-{job}-{uuid.uuid4().hex}"


def _renumbered(error: Exception, start: int) -> Exception:
    """Return a refusal of a block, with its row counted from the start of the table."""
    message = re.sub(r"(?<![\w'])([Rr]ow )(\d+)", lambda m: f"{m[1]}{start + int(m[2])}", str(error), count=1)
    return error if message == str(error) else ValueError(message)


def _survey(block: Any) -> _Survey:
    """A fault is returned, as its row's number depends on the lengths of the blocks before."""
    if not block.shape[0]:
        return _Survey([0])
    try:
        X, magnitude = check_rows(block, Threads(1))
    except (TypeError, ValueError) as fault:
        return _Survey([block.shape[0]], fault=fault.with_traceback(None))
    head = getattr(block, "iloc", block)[:1].copy()
    return _Survey([len(X)], head, magnitude, X.dtype == np.float32)


def _tally(start: int, block: Floats) -> list[tuple[float, float, int]]:
    """Return the greatest weight, the sum over it, and how many are positive."""
    if not block.any():
        return [(0, 0, 0)]
    try:
        weights = check_weights(block, len(block))
    except ValueError as error:
        raise _renumbered(error, start) from None
    return [(weights.max(), (weights / weights.max()).sum(), int(np.count_nonzero(weights)))]


def _run(
    start: int, shape: Any, dtype: type, exponent: int, task: Any, block: Any, weights: Any, beside: Any
) -> Any:
    if block.shape != shape:
        raise RuntimeError(
            f"A block of X had shape {shape}, and now has {block.shape}. X must be the same each time "
            "that it is computed; persist it, or write it to files."
        )
    X = frozen(check_array(block, dtype=dtype, ensure_all_finite=False))
    try:
        return copy.deepcopy(task)(Part(X, start, beside, weights, exponent))
    except ValueError as error:
        raise _renumbered(error, start) from None
