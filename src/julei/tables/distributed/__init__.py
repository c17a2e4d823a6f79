"""A table in many files or chunks, read by Dask's workers."""
