"""The check of `random_state`."""

from typing import Any, cast

from numpy.random import RandomState
from sklearn.utils import check_random_state


def check_seed(seed: Any) -> RandomState:
    try:
        return cast(RandomState, check_random_state(seed))
    except ValueError:
        raise ValueError(
            f"random_state must be a whole number from 0 to 2**32 - 1, a RandomState or None; got {seed!r}."
        ) from None
