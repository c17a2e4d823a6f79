"""The backends, which hold rows and share out the work on them, and the checks of input.

`dataset.py` is the interface. The backend "threads" has the rows in this process, and the backend "dask" is in the
files whose names say so, here and in each family. Those are imported only once a user has passed a Dask collection,
except for `dask_input.py`, which recognises one.

Adding a backend
----------------
1. Implement `Dataset` in `_backends/dataset.py`: checked and weighted rows that stay where they are, and a `reduce`
   over their chunks in a fixed order.
2. Teach `backend_of` in `_backends/dataset.py` to recognise its arrays, and make its library an extra in
   `pyproject.toml`.
3. Each job, such as k-means' assignment or `predict`, has an `Implementations` table with a function for each backend.
   Add yours as `"module:name"`, so that it is imported only when used. For k-means, implement `PointSet` in
   `kmeans/_points.py` and `Partitioning` in `kmeans/_partition.py`; for mixtures, `Sampling` in `mixture/_sample.py`.
   Refuse its arrays elsewhere, as `refuse_dask` in `_backends/dask_input.py` does, and tell `storage/_estimator.py`
   what to do with its `labels_`.
4. Test it against the fit in memory from the same start, as `tests/dask/` does.
"""
