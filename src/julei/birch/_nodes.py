"""A fitted tree as objects with scikit-learn's names, for those who walk it. Changing them doesn't change the model."""

from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from julei._backends.arrays import Floats
from julei.birch._tree import FeatureTree


@dataclass(eq=False, repr=False)
class CFSubcluster:
    """An entry of a node: a subcluster if the node is a leaf, and otherwise the sum of its child's entries."""

    n_samples_: int
    linear_sum_: Floats
    child_: "CFNode | None"
    _scatter: float

    @property
    def centroid_(self) -> Floats:
        return self.linear_sum_ / self.n_samples_

    @property
    def radius(self) -> float:
        """The root of the rows' mean squared distance from their mean."""
        if self.child_ is None:
            return float(np.sqrt(self._scatter / self.n_samples_))
        entries = self.child_.subclusters_
        squares = np.square(self.child_.centroids_ - self.centroid_).sum(axis=1)
        squares += [entry.radius**2 for entry in entries]
        return float(np.sqrt(np.average(squares, weights=[entry.n_samples_ for entry in entries])))


@dataclass(eq=False, repr=False)
class CFNode:
    subclusters_: list[CFSubcluster] = field(default_factory=list)
    prev_leaf_: "CFNode | None" = None
    next_leaf_: "CFNode | None" = None

    @property
    def centroids_(self) -> Floats:
        return np.array([entry.centroid_ for entry in self.subclusters_])

    @property
    def is_leaf(self) -> bool:
        return all(entry.child_ is None for entry in self.subclusters_)


def link_nodes(tree: FeatureTree) -> tuple[CFNode, CFNode]:
    """Return the root, and a node without entries that comes before the first leaf."""
    nodes, start = [CFNode() for _ in tree.lengths], CFNode()
    owners = np.arange(len(nodes)).repeat(tree.lengths)
    for owner, child, count, sums, scatter in zip(owners, *tree[1:], strict=True):
        entry = CFSubcluster(int(count), sums.copy(), nodes[child] if child >= 0 else None, scatter)
        nodes[owner].subclusters_.append(entry)
    for leaf, following in pairwise([start, *(node for node in nodes if node.is_leaf)]):
        leaf.next_leaf_, following.prev_leaf_ = following, leaf
    return nodes[0], start
