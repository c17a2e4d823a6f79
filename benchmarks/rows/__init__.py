"""Every row, one file a family. A file imports julei and the peers only inside its functions."""

from benchmarks.rows import external, hdbscan, internal, kmeans, kmeans_quality, kmedoids, latency, memory

ROWS = [
    *kmeans.ROWS,
    *kmedoids.ROWS,
    *hdbscan.ROWS,
    *internal.ROWS,
    *external.ROWS,
    *latency.ROWS,
    *memory.ROWS,
    *kmeans_quality.ROWS,
]
