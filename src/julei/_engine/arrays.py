"""Names for array types, and the layouts that kernels are compiled for."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]


def frozen(array: Array) -> Array:
    """Return a read-only, C-ordered view (a copy if need be).

    Numba compiles again for each layout and for read-only arrays, so users' data always takes this one form.
    """
    view = np.require(array, requirements="CAE").view()
    view.flags.writeable = False
    return view


def round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple
