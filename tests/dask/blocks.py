"""Dask arrays with awkward blocks, and a scheduler for what must not compute."""

import dask
import dask.array as da
import numpy as np


def uneven(X, shares=(0, 0.05, 0, 0.5, 0.2, 0.25, 0)):
    """Some blocks are empty, the first and the last among them."""
    X = np.asarray(X)
    stops = np.rint(np.cumsum(shares) * len(X)).astype(int)
    return da.from_array(X, chunks=(tuple(np.diff(stops, prepend=0).tolist()), *X.shape[1:]))


def of_unknown_lengths(X):
    lazy = uneven(X)
    return lazy.map_blocks(np.copy, chunks=((np.nan,) * lazy.numblocks[0], *lazy.chunks[1:]), meta=lazy._meta)


def nothing_computed():
    def fail(*_, **__):
        raise AssertionError("A Dask collection was computed.")

    return dask.config.set(scheduler=fail)


def in_this_process():
    return dask.config.set(scheduler="synchronous")
