"""Every row, one file a family. A file imports julei and the peers only inside its functions."""

from benchmarks.rows import external, kmeans, kmeans_quality, latency, memory

ROWS = [*kmeans.ROWS, *external.ROWS, *latency.ROWS, *memory.ROWS, *kmeans_quality.ROWS]
