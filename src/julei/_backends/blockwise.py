"""A fitted estimator's answers for the rows of a Dask array or frame: lazy, and block by block."""

import copy
from collections.abc import Callable
from functools import partial, wraps
from typing import Any, TypeVar, cast

import numpy as np
from sklearn import get_config
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array
from julei._backends.dask_input import is_dask

Method = TypeVar("Method", bound=Callable[..., Any])


def blockwise(dtype: Any, width: Callable[[Any], int] | None = None) -> Callable[[Method], Method]:
    """Let a method `(self, X)` whose answer for a row depends on that row alone take Dask's rows.

    Dask needs the answer's type beforehand: `dtype` is a NumPy type or `dtype(model, no_rows)`, and `width(model)`
    is the number of its columns, if it has any.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def mapped(self: Any, X: Any) -> Any:
            if not is_dask(X):
                return method(self, X)
            from julei._backends.dask_blocks import Blocks, assembled, constant

            check_is_fitted(self)
            if method.__name__.endswith("transform"):
                _refuse_frames_as_output(self)
            blocks = Blocks.of(X, "X", 2)
            empty = np.empty(
                (0,) if width is None else (0, width(self)),
                dtype if isinstance(dtype, type) else dtype(self, blocks.empty),
            )
            models = [constant(_for_workers(self))] * len(blocks.parts)
            answers = blocks.map(partial(_answer, method.__name__, empty), models)
            return assembled(answers, blocks.lengths, empty)

        return cast("Method", mapped)

    return decorate


def float_type(_: Any, X: Any) -> Any:
    """Return the type that `check_rows` gives these rows."""
    types = list(X.dtypes) if hasattr(X, "dtypes") else [X.dtype]
    is_plain = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types)
    return np.float32 if is_plain and np.result_type(*types) == np.float32 else np.float64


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
