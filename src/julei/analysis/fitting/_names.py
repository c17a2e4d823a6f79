"""The names that a user gives to clusters."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from julei._messages import InputError

NOISE_NAME = "noise"


def checked_names(names: Sequence[str], n_clusters: int) -> list[str] | None:
    """Return a name for each cluster, or None if none is given."""
    if not names:
        return None
    for name in names:
        if not isinstance(name, str) or not name.strip():
            raise InputError("A cluster's name must be text that isn't blank; got {name}.", name=repr(name))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError("Two clusters can't both be named {name!r}.", name=repeated[0])
    if len(names) != n_clusters:
        text = "{--cluster-names} has {n_names} name(s) for {n_clusters} cluster(s); give one for each, or change {-k}."
        raise InputError(text, n_names=len(names), n_clusters=n_clusters)
    return list(map(str, names))


def name_rows(labels: NDArray[np.intp], names: Sequence[str]) -> NDArray[Any]:
    """Return the name of each row's cluster, and None for a row that was left out.

    A new row may fall to a mixture's component that no fitted row did, and which so goes by its number.
    """
    unnamed = map(str, range(len(names), labels.max(initial=0) + 1))
    return np.array([*names, *unnamed, None, NOISE_NAME], object)[labels]
