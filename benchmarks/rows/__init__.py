"""Every row, one file a family. A file imports julei and the peers only inside its functions."""

from benchmarks.rows import (
    choice,
    dask,
    dbscan,
    external,
    files,
    hdbscan,
    internal,
    kmeans,
    kmeans_quality,
    kmedoids,
    latency,
    linkage,
    lvq,
    memory,
    mixture,
    single,
)

ROWS = [
    *kmeans.ROWS,
    *kmedoids.ROWS,
    *mixture.ROWS,
    *lvq.ROWS,
    *dbscan.ROWS,
    *hdbscan.ROWS,
    *single.ROWS,
    *linkage.ROWS,
    *internal.ROWS,
    *external.ROWS,
    *files.ROWS,
    *dask.ROWS,
    *latency.ROWS,
    *memory.ROWS,
    *kmeans_quality.ROWS,
    *choice.ROWS,
]
