"""The names that a user gives to clusters."""

from collections import Counter
from collections.abc import Mapping, Sequence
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
        text = (
            "{--cluster-names} has {n_names} {n_names:name|names} for {n_clusters} {n_clusters:cluster|clusters}; "
            "give one for each, or change {-k}."
        )
        raise InputError(text, n_names=len(names), n_clusters=n_clusters)
    return list(map(str, names))


def renamed(names: Sequence[str], new: Mapping[int, str] | Sequence[str]) -> list[str]:
    """Return the names with some or all replaced."""
    if not isinstance(new, Mapping):
        if isinstance(new, str) or not np.iterable(new) or len(new) != len(names):
            text = "rename takes a list of {n} {n:name|names}, or a dict from a cluster's number to its name."
            raise InputError(text, n=len(names))
        return list(new)
    for number in new:
        if number not in range(len(names)):
            text = (
                "There is no cluster {number} to rename; the {n} {n:cluster is|clusters are} numbered from 0."
            )
            raise InputError(text, number=repr(number), n=len(names))
    return [new.get(number, name) for number, name in enumerate(names)]


def name_rows(labels: NDArray[np.intp], names: Sequence[str]) -> NDArray[Any]:
    """Return the name of each row's cluster, and None for a row that was left out.

    A new row may fall to a mixture's component that no fitted row did, and which so goes by its number.
    """
    unnamed = map(str, range(len(names), labels.max(initial=0) + 1))
    return np.array([*names, *unnamed, None, NOISE_NAME], object)[labels]
