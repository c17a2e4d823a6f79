"""Let a fitted estimator predict on any backend, block by block."""

from collections.abc import Callable
from functools import wraps
from typing import Any, cast

import numpy as np

from julei._backends.dataset import Implementations, backend_of
from julei._backends.fitting import Method

_MAPS = Implementations[Any](
    threads=lambda method, model, X, *_: method(model, X), dask="julei._backends.dask_blockwise:map_blocks"
)


def blockwise(dtype: Any, width: Callable[[Any], int] | None = None) -> Callable[[Method], Method]:
    """Let a method `(self, X)` whose answer for a row depends on that row alone take rows on any backend.

    Dask needs the answer's type beforehand: `dtype` is a NumPy type or `dtype(model, no_rows)`, and `width(model)`
    is the number of its columns, if it has any.
    """

    def decorate(method: Method) -> Method:
        @wraps(method)
        def mapped(self: Any, X: Any) -> Any:
            return _MAPS[backend_of(X)](method, self, X, dtype, width)

        return cast("Method", mapped)

    return decorate


def float_type(_: Any, X: Any) -> Any:
    """Return the type that `check_rows` gives these rows."""
    types = list(X.dtypes) if hasattr(X, "dtypes") else [X.dtype]
    is_plain = all(isinstance(each, np.dtype) and each.kind in "biuf" for each in types)
    return np.float32 if is_plain and np.result_type(*types) == np.float32 else np.float64
