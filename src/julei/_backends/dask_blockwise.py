"""Apply a fitted estimator's method to each block of a Dask array or frame. Nothing is computed yet."""

import copy
from functools import partial
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.dask_blocks import Blocks, assembled, constant
from julei._backends.dask_input import is_dask


def map_blocks(method: Any, model: Any, X: Any, dtype: Any, width: Any) -> Any:
    """Return the method's results as a Dask array. `blockwise` explains `dtype` and `width`."""
    check_is_fitted(model)
    if method.__name__.endswith("transform"):
        _refuse_frames_as_output(model)
    blocks = Blocks.of(X, "X", 2)
    shape = (0,) if width is None else (0, width(model))
    empty = np.empty(shape, dtype if isinstance(dtype, type) else dtype(model, blocks.empty))
    models = [constant(_for_workers(model))] * len(blocks.delayed)
    return assembled(blocks.map(partial(_answer, method.__name__, empty), models), blocks.lengths, empty)


def _for_workers(model: Any) -> Any:
    """Return a copy that a later fit won't change. It takes one thread, as Dask runs a block on each."""
    model = copy.copy(model)
    for name in [name for name, value in vars(model).items() if is_dask(value)]:
        delattr(model, name)
    if hasattr(model, "n_jobs"):
        model.n_jobs = 1
    return model


def _answer(method: str, empty: Array, block: Any, model: Any) -> Array:
    return getattr(model, method)(block).astype(empty.dtype, copy=False) if block.shape[0] else empty


def _refuse_frames_as_output(model: Any) -> None:
    output = getattr(model, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
    if output != "default":
        raise ValueError(
            f"X is a Dask collection, and a {output} frame as output would gather it in memory. "
            "Call set_output(transform='default')."
        )
