"""Which clusters a figure names, and which rows it draws."""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from typing import Self

import numpy as np

from julei._backends.arrays import Array
from julei._backends.labels import Labels, group_rows
from julei._messages import Text, fragment
from julei.plot._style import PALETTE
from julei.tables import NOISE


def check_row_names(names: Labels, n_rows: int, owner: str) -> list[str]:
    texts = [] if isinstance(names, str) or not isinstance(names, Iterable) else [*map(str, names)]
    if len(texts) != n_rows:
        raise ValueError(f"{owner} has {n_rows} rows and names has {len(texts)}; give one name a row.")
    return texts


@dataclass(frozen=True, eq=False)
class PlotGroups:
    """Each row's cluster, renumbered so that the largest clusters, which figures name, come first in their order."""

    labels: Array  # or NOISE
    names: list[str]
    sizes: Array  # of the named clusters
    named: Array  # their indices among all clusters
    n_clusters: int

    @classmethod
    def of_numbers(cls, numbers: Array, name_of: Callable[[int], str]) -> Self:
        """Take labels that are `NOISE` or run from 0."""
        sizes = np.bincount(numbers[numbers != NOISE])
        by_size = np.argsort(-sizes, kind="stable")
        named = np.sort(by_size[: len(PALETTE)])
        labels = np.append(np.argsort(np.concatenate([named, by_size[len(named) :]])), NOISE)
        return cls(labels[numbers], [*map(name_of, named)], sizes[named], named, len(sizes))

    @classmethod
    def of_labels(cls, labels: Labels, n_rows: int, noise_label: Hashable, owner: str = "X") -> Self:
        """Check a user's labels."""
        ids, sizes, order = group_rows(labels, "labels")
        if len(order) != n_rows:
            raise ValueError(f"{owner} has {n_rows} rows and labels has {len(order)}; give one label a row.")
        if not isinstance(noise_label, Hashable):
            raise ValueError(f"noise_label must be one label, such as -1, or None; got {noise_label!r}.")
        is_cluster = np.array([noise_label is None or label != noise_label for label in ids.tolist()])
        numbers, cluster_ids = np.empty(n_rows, np.intp), ids[is_cluster]
        numbers[order] = np.repeat(np.where(is_cluster, is_cluster.cumsum() - 1, NOISE), sizes)
        return cls.of_numbers(numbers, lambda cluster: str(cluster_ids[cluster]))

    @property
    def note(self) -> Text:
        note = fragment("The {n} largest of {total} clusters", n=len(self.names), total=self.n_clusters)
        return note if len(self.names) < self.n_clusters else ""

    def sample(self, shuffled: Array, size: int, minimum: int) -> Array:
        """Return the first `size` of some shuffled rows, plus enough to give each named cluster `minimum` rows."""
        labels = self.labels[shuffled]
        is_drawn = np.arange(len(shuffled)) < size
        for label in range(len(self.names)):
            is_drawn[np.flatnonzero(labels == label)[:minimum]] = True
        return np.asarray(shuffled[is_drawn])
