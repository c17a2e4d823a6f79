"""`--scheduler`: an analysis on Dask's workers."""
