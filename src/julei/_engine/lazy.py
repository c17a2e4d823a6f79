"""Dask arrays and frames. Dask is optional, so it is imported only once a user has passed one."""

from typing import Any


def is_lazy(data: Any) -> bool:
    return hasattr(type(data), "__dask_graph__")


def row_blocks(X: Any) -> Any:
    """Return a Dask array whose blocks are whole rows. Those from a frame have unknown lengths."""
    if hasattr(X, "to_dask_array"):
        return X.to_dask_array()
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if max(X.numblocks[1:], default=1) > 1 else X
