"""k-means on a Dask cluster of two one-thread workers."""

import os
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import data
from benchmarks.model import Limits, Reading
from benchmarks.rows.kmeans_fits import ITERATIONS
from benchmarks.rows.memory import status
from benchmarks.timing import alone

D, K = 16, 64
HELD_ROWS, HELD_BLOCK = 20_000_000, 1_000_000
WORKER_BYTES, PART_ROWS = 1e9, 250_000
PACKAGES = ("dask", "distributed", "pandas", "pyarrow")


@contextmanager
def cluster(memory_limit=None):
    from distributed import Client, LocalCluster

    settings = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    settings["scheduler_kwargs"] = {"dashboard_address": "127.0.0.1:0"}  # else it takes every interface
    with LocalCluster(**settings, memory_limit=memory_limit) as workers, Client(workers) as client:
        yield client


def hold(client, X, block_rows):
    """Return the rows as a Dask array whose blocks the workers hold in turn."""
    import dask.array as da

    workers, blocks = list(client.nthreads()), []
    for number, start in enumerate(range(0, len(X), block_rows)):
        block = X[start : start + block_rows]
        future = client.scatter(block, workers=workers[number % 2], hash=False, direct=True)
        blocks.append(da.from_delayed(future, block.shape, block.dtype))
    return da.concatenate(blocks).map_blocks(np.copy).persist()  # as if made there: aligned in memory


def timed(model, X):
    start = time.perf_counter()
    model.fit(X)
    return time.perf_counter() - start


def _held_fit(place, kind, settings):
    """Return the seconds and the centres."""
    if place == "dask-ml":
        from dask_ml.cluster import KMeans
    else:
        from julei import KMeans
    X = data.points(kind, int(HELD_ROWS * settings.scale), D, K, np.float32)
    model = KMeans(n_clusters=K, init=X[:K].copy(), max_iter=ITERATIONS, tol=0)

    def best_time(rows):
        model.fit(rows[: 2 * HELD_BLOCK] if place != "dask-ml" else rows[:1000])  # compiles
        return min(timed(model, rows) for _ in range(1 if place == "dask-ml" else settings.repeats))

    if place == "memory":
        return best_time(X), model.cluster_centers_
    with cluster() as client:
        return best_time(hold(client, X, HELD_BLOCK)), model.cluster_centers_


def held(settings):
    for kind in settings.kinds:
        (ours, centers), (local, exact) = (alone(_held_fit, at, kind, settings) for at in ("dask", "memory"))
        yield Reading(f"{kind}: {ours:.3g} s on the workers, over {local:.3g} s in memory", ours / local, 2)
        yield Reading(f"{kind}: greatest difference of the centres", np.abs(centers - exact).max(), 1e-9)
        if kind == "blobs":
            peer, _ = alone(_held_fit, "dask-ml", kind, settings)
            what = f"{kind}: {ours:.3g} s, over dask-ml's {peer:.3g} s, which is {peer / ours:.1f}× as long"
            yield Reading(what, ours / peer, 1 / 3)


def _write_part(folder, number):
    import pyarrow as pa
    from pyarrow import parquet

    rng, centers = np.random.default_rng([1, number]), data.blob_centers(np.random.default_rng(0), D, K)
    X = centers.astype(np.float32)[rng.integers(K, size=PART_ROWS)]
    X += rng.standard_normal(X.shape, np.float32)
    table = pa.table({f"x{column}": X[:, column] for column in range(D)})
    parquet.write_table(table, Path(folder) / f"{number:05}.parquet", use_dictionary=False)


def _streamed_fit(scale):
    import dask.dataframe as dd

    from julei import KMeans

    n_parts = int(np.ceil(scale * 3 * 2 * WORKER_BYTES / (4 * D * PART_ROWS)))
    model = KMeans(K, refine=False, max_iter=3, tol=0, random_state=0)
    with TemporaryDirectory() as folder:
        for number in range(n_parts):
            _write_part(folder, number)
        n_bytes, parts = sum(file.stat().st_size for file in Path(folder).iterdir()), dd.read_parquet(folder)
        sample = parts.partitions[0].compute()
        in_memory = KMeans(**model.get_params()).fit(sample).inertia_ / len(sample)
        model.fit(parts.partitions[0])  # compiles, which the workers have no room for
        with cluster(int(WORKER_BYTES)) as client:
            before = set(client.run(os.getpid).values())
            seconds = timed(model, parts)
            peak = max(client.run(status, "VmHWM").values())
            n_lost = len(before - set(client.run(os.getpid).values()))
    n_rows = n_parts * PART_ROWS
    return [
        Reading("the workers' memory limits, over the size of the files", 2 * WORKER_BYTES / n_bytes, 1 / 3),
        Reading(f"{n_rows:,} rows in {n_bytes / 1e9:.1f} GB of Parquet: time", seconds, 400, "s"),
        Reading("a worker's peak memory", peak / 1e6, WORKER_BYTES / 1e6, "MB"),
        Reading("workers restarted", n_lost, 0),
        Reading("inertia a row, over that of one part in memory", model.inertia_ / n_rows / in_memory, 1.05),
    ]


def streamed(settings):
    yield from alone(_streamed_fit, settings.scale)


def _modelled_fits(scale):
    """Take a row's time in memory and a block's on tiny blocks, and foretell fits of other sizes from them."""
    from julei import KMeans

    X = data.points("blobs", int(8_000_000 * scale), D, K, np.float32)
    model = KMeans(K, init=X[:K].copy(), max_iter=ITERATIONS, tol=0, n_jobs=1)

    def a_pass(rows):
        return min(timed(model, rows) for _ in range(2)) / (model.n_iter_ + 2)

    row = a_pass(X[: len(X) // 4]) / (len(X) // 4)
    with cluster() as client:
        few, many = (a_pass(hold(client, X[:100_000], 100_000 // count)) for count in (2, 100))
        block = (many - few) / 98
        fixed = few - 2 * block - 100_000 * row / 2
        what = f"{1e9 * row:.0f} ns a row, {1e3 * block:.1f} ms a block and {1e3 * fixed:.0f} ms a pass"
        readings = []
        for n_rows, count in ((len(X) // 2, 4), (len(X), 8), (len(X), 200)):
            foretold = fixed + count * block + n_rows * row / 2
            measured = a_pass(hold(client, X[:n_rows], n_rows // count))
            times = f"{n_rows:,} rows in {count} blocks take {measured:.2f} s a pass, not {foretold:.2f} s"
            factor = max(measured / foretold, foretold / measured)
            readings.append(Reading(f"from {what}: {times}", factor, 1.5, "×"))
    return readings


def modelled(settings):
    yield from alone(_modelled_fits, settings.scale)


ROWS = [
    Limits("dask-held", "k-means on Dask, 20M × 16, k=64, float32", held, (*PACKAGES, "dask-ml")),
    Limits("dask-streamed", "k-means on Parquet, three times the workers' memory", streamed, PACKAGES),
    Limits("dask-model", "the cost model of dask-cost.md, against fits", modelled, PACKAGES),
]
