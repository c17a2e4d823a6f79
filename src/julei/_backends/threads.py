"""Run tasks on blocks of rows with this process's own pool of threads."""

import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from functools import cache
from numbers import Integral
from queue import SimpleQueue
from typing import Any, NamedTuple, TypeVar

from julei._backends.arrays import round_up

Item = TypeVar("Item")
Result = TypeVar("Result")

# Work is counted in rough processor cycles.
_MIN_WORK = 400_000  # A smaller block doesn't repay waking a thread.
_MAX_WORK = 100_000_000  # A larger block would delay Ctrl-C.
_BLOCKS_PER_THREAD = 4  # so that a thread with easy blocks can take on more


class Block(NamedTuple):
    """Rows `start` to `stop`, the latter excluded."""

    start: int
    stop: int


def split(n_rows: int, size: int) -> list[Block]:
    """Cut rows into blocks of a fixed size. Sums taken over these don't depend on the number of threads."""
    return [Block(start, min(start + size, n_rows)) for start in range(0, n_rows, size)]


@cache
def _cores() -> int:
    import joblib  # reads the affinity mask and the container's quota

    return int(joblib.cpu_count())


def _usable_cores() -> int:
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return min(_cores(), int(limit)) if limit.isdecimal() and int(limit) > 0 else _cores()


class _Pool:
    """Threads that are started when first needed and then wait for jobs."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._jobs: SimpleQueue[tuple[Future[None], Callable[[], None]]] = SimpleQueue()
        self._size = 0

    def submit(self, job: Callable[[], None], copies: int) -> list[Future[None]]:
        while self._size < copies:  # racing callers start a spare thread at worst
            threading.Thread(target=self._serve, name="julei", daemon=True).start()
            self._size += 1
        futures: list[Future[None]] = [Future() for _ in range(copies)]
        for future in futures:
            self._jobs.put((future, job))
        return futures

    def _serve(self) -> None:
        while True:
            self._run(*self._jobs.get())

    @staticmethod
    def _run(future: Future[None], job: Callable[[], None]) -> None:
        if future.set_running_or_notify_cancel():
            try:
                job()
            except BaseException as error:
                future.set_exception(error)
            else:
                future.set_result(None)


_pool = _Pool()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_pool.reset)


class Threads:
    """Runs tasks on up to `n_jobs` threads, the caller's among them.

    `None` and -1 mean every usable core, -2 all but one, and so on.
    """

    def __init__(self, n_jobs: int | None = None) -> None:
        if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
            raise ValueError(f"n_jobs must be a number of threads, or None for every core; got {n_jobs!r}.")
        wanted = -1 if n_jobs is None else int(n_jobs)
        self.count = wanted if wanted > 0 else max(1, _usable_cores() + 1 + wanted)

    def blocks(self, n_rows: int, row_work: float, multiple: int = 1) -> list[Block]:
        """Cut rows into blocks that keep the threads busy, given roughly the cycles that a row takes.

        The cuts depend on the number of threads, so a sum of floats over blocks must use `split` instead.
        """
        work = n_rows * row_work
        count = max(1, min(int(work / _MIN_WORK), _BLOCKS_PER_THREAD * self.count), int(work / _MAX_WORK))
        if count > self.count:
            count = round_up(count, self.count)
        return split(n_rows, round_up(max(1, -(-n_rows // count)), multiple))

    def even_blocks(self, n_rows: int, row_work: float, multiple: int = 1) -> list[Block]:
        """Cut rows as `blocks` does, but give each thread one block of a task that is too short to repay more calls."""
        blocks = self.blocks(n_rows, row_work, multiple)
        if len(blocks) <= self.count or n_rows * row_work > _MAX_WORK:
            return blocks
        return split(n_rows, round_up(-(-n_rows // self.count), multiple))

    def map(self, task: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
        """Return `task(item)` for each item, in order. An exception or Ctrl-C stops the tasks not begun."""
        n_helpers = min(self.count, len(items)) - 1
        if n_helpers <= 0:
            return [task(item) for item in items]
        results: list[Any] = [None] * len(items)
        waiting = list(range(len(items)))[::-1]

        def work() -> None:
            try:
                while True:
                    try:
                        position = waiting.pop()
                    except IndexError:
                        return
                    results[position] = task(items[position])
            finally:
                waiting.clear()

        helpers = _pool.submit(work, n_helpers)
        try:
            work()
        finally:
            # A helper still queued, behind another caller's work perhaps, is not waited for.
            started = [helper for helper in helpers if not helper.cancel()]
        for helper in started:
            helper.result()
        return results
