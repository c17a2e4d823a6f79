"""Where rows are, and how work on them is shared out: threads or Dask. The checks of input are here too."""
