"""Dask arrays and frames. Dask is optional, so it is imported only once a user has passed one."""

from typing import Any


def is_dask(data: Any) -> bool:
    # xarray's arrays have the method even when they are in memory, and then no chunks.
    return hasattr(type(data), "__dask_graph__") and getattr(data, "chunks", ()) is not None


def refuse_dask(data: Any, name: str, estimator: Any = None) -> None:
    """Call this before NumPy or scikit-learn sees users' data: they would gather it without a word."""
    if is_dask(data):
        who = "this function" if estimator is None else f"this method of {type(estimator).__name__}"
        raise ValueError(
            f"{name} is a Dask collection, and {who} needs it in memory. Call its compute() if it fits, or take "
            "a sample. KMeans, the mixtures and DBSCAN fit on Dask, and every fitted estimator predicts on it."
        )


def columns_of(block: Any) -> list[Any]:
    """Return the names of a block's columns, or their numbers."""
    return list(getattr(block, "columns", range(block.shape[1])))


def check_columns(block: Any, expected: list[Any]) -> None:
    """Dask takes each file's columns as they come, whatever the frame says that they are."""
    if block.shape[0] and (found := columns_of(block)) != expected:
        raise ValueError(f"X has the columns {expected}, but a block of it has {found}. Align them.")
