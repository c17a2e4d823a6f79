"""Names for array types, and the layouts that kernels are compiled for."""

import math
from ctypes import addressof, c_char
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def frozen(array: Array) -> Array:
    """Return a read-only, C-ordered view (a copy if need be).

    Numba compiles again for each layout and for read-only arrays, so users' data always takes this one form.
    """
    view = np.require(np.asarray(array), requirements=["C", "A"]).view()
    view.flags.writeable = False
    return view


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_empty(shape: tuple[int, ...], dtype: DTypeLike) -> Array:
    """Return an uninitialised array that starts on a cache line."""
    line = 64
    buffer = np.empty(math.prod(shape) * np.dtype(dtype).itemsize + line, np.uint8)
    return np.ndarray(shape, dtype, buffer, offset=-addressof(c_char.from_buffer(buffer.data)) % line)


def middle(points: Array) -> Array:
    """Return an origin amid some points, which a few far ones don't move."""
    return np.array(np.partition(points, len(points) // 2, axis=0)[len(points) // 2])
