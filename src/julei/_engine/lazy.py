"""Dask arrays and frames. Dask is optional, so it is imported only once a user has passed one."""

from typing import Any


def is_lazy(data: Any) -> bool:
    # xarray's arrays have the method even when they are in memory, and then no chunks.
    return hasattr(type(data), "__dask_graph__") and getattr(data, "chunks", ()) is not None


def refuse_lazy(data: Any, name: str, estimator: Any = None) -> None:
    """Call this before NumPy or scikit-learn sees users' data: they would gather it without a word."""
    if is_lazy(data):
        who = "this function" if estimator is None else f"this method of {type(estimator).__name__}"
        raise ValueError(
            f"{name} is a Dask collection, and {who} needs it in memory. Call its compute() if it fits, or take "
            "a sample. KMeans, GaussianMixture and DBSCAN fit on Dask, and every fitted estimator predicts on it."
        )


def row_blocks(X: Any) -> Any:
    """Return a Dask array whose blocks are whole rows. Those from a frame have unknown lengths."""
    if hasattr(X, "to_dask_array"):
        return X.to_dask_array()
    if not hasattr(X, "numblocks"):
        raise ValueError(f"Of Dask's collections, pass an array or a frame; got a {type(X).__name__}.")
    return X.rechunk(dict.fromkeys(range(1, X.ndim), -1)) if max(X.numblocks[1:], default=1) > 1 else X
