"""The dataset of the backend "dask": tasks are mapped over a collection's blocks, and combined in a fixed tree.

The first pass checks the rows and weights. An error counts its row from the top of the table, not of its block.

Every pass is a graph of its own on top of the user's, so rows that weren't persisted are read again and let go,
and Dask can repeat any task. Whichever scheduler is in force runs it. Tasks and results are copied on arrival:
arrays that have travelled may be read-only or misaligned, for which kernels would be compiled again.
"""

import copy
import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial, reduce
from itertools import compress
from operator import add
from typing import Any, NamedTuple

import dask.array as da
import numpy as np
from dask.base import get_scheduler
from sklearn.utils.validation import check_array

from julei._backends.arrays import Array, frozen
from julei._backends.budget import available_memory
from julei._backends.checks import Checked, check_rows, check_weights, unpack_sparse_columns
from julei._backends.dask_blocks import Blocks
from julei._backends.dask_cache import BlockCache
from julei._backends.dask_graphs import Graph, Keyed, add_tasks, add_tree, futures_of, new_name
from julei._backends.dask_input import check_columns, columns_of
from julei._backends.dataset import Chunk, Combine, Result, Task
from julei._backends.threads import Threads
from julei._messages import InputError

# Where there are no workers, the blocks' caches may take this share of the machine's free memory.
_CACHE_SHARE = 0.25


class DaskDataset:
    """Implements `Dataset`. The rows stay where Dask has them."""

    backend = "dask"

    def __init__(self, X: Any, sample_weight: Any, threads: Threads, **rules: Any) -> None:
        blocks = Blocks.of(X, "X", 2, is_fused=True)
        self.X, self._rows, self._get = X, Keyed.of(blocks.delayed, X), get_scheduler(collections=[X])
        scan_one = partial(
            scan_block, columns_of(blocks.empty), allow_missing=rules.get("allow_missing", False)
        )
        scan = self._sum(self._rows.graph, [(scan_one, key) for key in self._rows.items], RowScan.plus)
        if scan.fault:
            raise scan.fault
        if scan.head is None:
            raise ValueError("X has no rows: every block is empty.")
        self._lengths, self.n_rows = scan.lengths, sum(scan.lengths)
        self._starts = np.cumsum([0, *self._lengths[:-1]]).tolist()
        self._dtype = np.float32 if scan.is_single else np.float64
        head = check_rows(scan.head, threads, **rules).X
        self.checked = Checked(head.astype(self._dtype), scan.magnitude)  # one row stands for all
        self._weights, self.exponent = Keyed({}, [1.0] * len(self._lengths)), 0
        self.n_present, self.total_weight = self.n_rows, float(self.n_rows)
        if sample_weight is not None:
            weights = replace(blocks, lengths=self._lengths).weights(sample_weight)
            self._weigh(Keyed.of(weights, sample_weight))

    def reduce(self, task: Task[Result], combine: Combine[Result], beside: Keyed | None = None) -> Result:
        """Skip the empty blocks. Each chunk gets its item of `beside`."""
        graph, calls = self._calls(task, beside)
        result: Result = self._sum(graph, list(compress(calls, self._lengths)), combine)
        return copy.deepcopy(result)

    def map(self, task: Task[Array]) -> Any:
        """Return a task's labels as a Dask array with the rows' blocks. Nothing is computed."""
        (graph, calls), name = self._calls(task, None), new_name("labels")
        for number, (call, length) in enumerate(zip(calls, self._lengths, strict=True)):
            graph[name, number] = call if length else (partial(np.empty, 0, np.int32),)
        return da.Array(graph, name, (tuple(self._lengths),), meta=np.empty(0, np.int32))

    def caches(self, row_bytes: int) -> Keyed | None:
        """Return a cache for each block, or None where it wouldn't pay.

        On a cluster it pays if the rows were persisted; other blocks go to any worker, and take longer to read
        than to work on.
        """
        sizes = [n * row_bytes for n in self._lengths]
        client = getattr(self._get, "__self__", None)
        if client is None:
            fits = sum(sizes) <= _CACHE_SHARE * available_memory()
            return Keyed({}, list(map(BlockCache, sizes))) if fits else None
        if not futures_of(self.X):
            return None
        calls = [(partial(BlockCache, size), key) for size, key in zip(sizes, self._rows.items, strict=True)]
        graph = dict(self._rows.graph)
        keys = add_tasks(graph, "cache", calls)
        return Keyed({}, client.get(graph, keys, sync=False))

    def _weigh(self, weights: Keyed) -> None:
        calls = [
            (partial(tally_weights, start, length), key)
            for start, length, key in zip(self._starts, self._lengths, weights.items, strict=True)
        ]
        peaks, totals, counts = np.transpose(self._sum(weights.graph, calls, add))
        check_weights(peaks, len(peaks))  # which refuses zeros throughout
        self._weights, self.exponent = weights, math.frexp(peaks.max())[1]
        self.n_present = int(counts.sum())
        self.total_weight = float(np.ldexp(peaks, -self.exponent) @ totals)

    def _calls(self, task: Task[Any], beside: Keyed | None) -> tuple[Graph, list[Any]]:
        """Return a graph and a call for each block. The task is a key of its own, which travels once to a worker."""
        beside, name = beside or Keyed({}, [None] * len(self._lengths)), new_name("task")
        width, calls = self.checked.X.shape[1], []
        for start, length, *keys in zip(
            self._starts, self._lengths, self._rows.items, self._weights.items, beside.items, strict=True
        ):
            calls.append((partial(_run, start, (length, width), self._dtype, self.exponent), name, *keys))
        return beside.graph | self._weights.graph | self._rows.graph | {name: task}, calls

    def _sum(self, graph: Graph, calls: list[Any], plus: Callable[[Any, Any], Any]) -> Any:
        graph = dict(graph)
        total = add_tree(graph, add_tasks(graph, "block", calls), partial(reduce, plus))
        return self._get(graph, [total])[0]


def _run(
    start: int, shape: Any, dtype: type, exponent: int, task: Any, block: Any, weights: Any, beside: Any
) -> Any:
    if block.shape != shape:
        raise RuntimeError(
            f"A block of X had shape {shape}, and now has {block.shape}. X must be the same each time "
            "that it is computed; persist it, or write it to files."
        )
    X = frozen(check_array(unpack_sparse_columns(block), dtype=dtype, ensure_all_finite=False))
    try:
        return copy.deepcopy(task)(Chunk(X, start, beside, weights, exponent))
    except InputError as error:
        raise renumbered(error, start) from None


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


def scan_block(columns: list[Any], block: Any, *, allow_missing: bool = False) -> RowScan:
    """Check a block. An error is returned, not raised, as its row's number depends on the blocks before."""
    if not block.shape[0]:
        return RowScan([0])
    try:
        check_columns(block, columns)
        X, magnitude = check_rows(block, Threads(1), allow_missing=allow_missing)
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
