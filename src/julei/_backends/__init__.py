"""The backends, which hold rows and share out the work on them, and the checks of input.

`dataset.py` is the interface. The backend "threads" has the rows in this process, and the backend "dask" is in the
files whose names say so, here and in each family. Those are imported only once a user has passed a Dask collection,
except for `dask_input.py`, which recognises one.
"""
