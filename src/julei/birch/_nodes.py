"""A fitted tree as objects with scikit-learn's names, for those who walk it. They are views, and change nothing."""

from dataclasses import dataclass

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei.birch._tree import FeatureTree


class LinkedTree:
    """Finds the entries of a tree's nodes, and the leaves in their order."""

    def __init__(self, tree: FeatureTree) -> None:
        self.tree, self.starts = tree, np.append(0, tree.lengths.cumsum())
        self.leaves: Array = np.flatnonzero(tree.children[self.starts[:-1]] < 0)


@dataclass(frozen=True, repr=False)
class CFNode:
    """A node of the tree. Number -1 has no entries, and comes before the first leaf."""

    _linked: LinkedTree
    _number: int

    @property
    def subclusters_(self) -> list["CFSubcluster"]:
        entries = range(*self._linked.starts[self._number : self._number + 2]) if self._number >= 0 else []
        return [CFSubcluster(self._linked, entry) for entry in entries]

    @property
    def centroids_(self) -> Floats:
        return np.array([entry.centroid_ for entry in self.subclusters_])

    @property
    def is_leaf(self) -> bool:
        return self._number < 0 or self._number in self._linked.leaves

    @property
    def next_leaf_(self) -> "CFNode | None":
        later = self._linked.leaves[self._linked.leaves.searchsorted(self._number, "right") :]
        return CFNode(self._linked, int(later[0])) if self.is_leaf and len(later) else None


@dataclass(frozen=True, repr=False)
class CFSubcluster:
    """An entry of a node: a subcluster if the node is a leaf, and otherwise the sum of its child's entries."""

    _linked: LinkedTree
    _entry: int

    @property
    def n_samples_(self) -> int:
        return int(self._linked.tree.counts[self._entry])

    @property
    def linear_sum_(self) -> Floats:
        return frozen(self._linked.tree.sums[self._entry])

    @property
    def centroid_(self) -> Floats:
        return self.linear_sum_ / self.n_samples_

    @property
    def child_(self) -> CFNode | None:
        child = int(self._linked.tree.children[self._entry])
        return CFNode(self._linked, child) if child >= 0 else None

    @property
    def radius(self) -> float:
        """The root of the rows' mean squared distance from their mean."""
        if (child := self.child_) is None:
            return float(np.sqrt(self._linked.tree.scatters[self._entry] / self.n_samples_))
        entries = child.subclusters_
        squares = np.square(child.centroids_ - self.centroid_).sum(axis=1) + [e.radius**2 for e in entries]
        return float(np.sqrt(np.average(squares, weights=[entry.n_samples_ for entry in entries])))
