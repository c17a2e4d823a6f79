"""Rows in uneven and empty blocks, for fits."""

import os
from contextlib import contextmanager, suppress

import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np

LENGTHS = (0, 1500, 1, 0, 2499, 2000, 0)
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(6000, 5)) + 4 * RANDOM.normal(size=(12, 5))[RANDOM.integers(12, size=6000)]
WEIGHTS = RANDOM.integers(4, size=6000) * (np.arange(6000) < 4000)  # a whole block is absent


def lazy(rows, lengths=LENGTHS):
    return da.from_array(rows, (lengths, *rows.shape[1:]))


def frame(table, lengths=LENGTHS):
    ends = np.cumsum(lengths)
    parts = [dask.delayed(table.iloc[end - n : end]) for end, n in zip(ends, lengths, strict=True)]
    return dd.from_delayed(parts, meta=table.iloc[:0])


@contextmanager
def killing_a_worker(client, rows, folder):
    """Yield the rows, such that the 20th reading of a block ends its worker's process."""

    def read(block):
        with (folder / "readings").open("ab") as readings:
            readings.write(b".")
            readings.flush()
            if readings.tell() == 20:
                os._exit(1)
        return block

    before = set(client.run(os.getpid).values())
    yield rows.map_blocks(read, meta=X[:0])
    with suppress(TimeoutError):  # Dask now and then fails to replace the worker, and one is enough
        client.wait_for_workers(2, timeout=20)
    assert len(before - set(client.run(os.getpid).values())) == 1
