import threading
import weakref

import numpy as np
import pytest

from julei._backends.threads import Threads


def test_tasks_run_at_once_and_return_in_order():
    barrier = threading.Barrier(3, timeout=60)
    assert Threads(3).map(lambda item: (barrier.wait(), item)[1], range(9)) == list(range(9))


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_reaches_the_caller_and_the_pool_lives_on(on_caller):
    barrier, caller = threading.Barrier(2, timeout=60), threading.get_ident()

    def task(item):
        barrier.wait()
        if (threading.get_ident() == caller) == on_caller:
            raise KeyError(item)

    with pytest.raises(KeyError):
        Threads(2).map(task, range(2))
    assert Threads(2).map(abs, [-1, -2]) == [1, 2]


def test_maps_nest():
    threads = Threads(2)
    assert threads.map(lambda a: sum(threads.map(abs, [a, -a])), range(20)) == list(range(0, 40, 2))


def test_idle_threads_hold_no_data():
    data = np.zeros(3)
    freed = threading.Event()
    weakref.finalize(data, freed.set)
    Threads(2).map(data.item, range(3))
    del data
    assert freed.wait(60)


@pytest.mark.parametrize("n_rows", [0, 1, 31, 1000, 10**6 + 1])
@pytest.mark.parametrize("row_work", [1, 1e4])
def test_blocks_cover_the_rows_once(n_rows, row_work):
    blocks = Threads(3).blocks(n_rows, row_work, 32)
    assert [0, *(block.stop for block in blocks)] == [*(block.start for block in blocks), n_rows]
    assert all(block.start % 32 == 0 and block.stop > block.start for block in blocks)


def test_the_default_respects_omp_num_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert [Threads(n_jobs).count for n_jobs in (None, -1, -9, 5)] == [1, 1, 1, 5]
