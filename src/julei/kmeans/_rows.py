"""What k-means asks of a matrix of rows, dense or sparse."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Threads
from julei.kmeans._copies import Copies
from julei.kmeans._sums import Sums
from julei.kmeans.searches._bounds import Bounds
from julei.kmeans.searches._box_search import BoxedTiles
from julei.kmeans.searches._prefilters import PrefilteredRows

# Brings the bounds of the listed rows up to date. It moves the rows that it leaves undecided to the front of
# the list, and returns how many they are.
Search = Callable[[Array, Bounds], int]


def row_work(row_size: float, k: int) -> float:
    """Return roughly the cycles that comparing a row with k centres takes."""
    return 10 + (row_size + 4) * (k + 8) / 16


class RowMatrix(Protocol):
    shape: tuple[int, int]
    precision: np.dtype[Any]  # that the rows came in, and that suffices for drawing seeds
    row_size: float  # the numbers stored for an average row

    def take(self, indices: Array) -> Floats:
        """Return some rows as a dense float64 array."""

    def subset(self, indices: Array, threads: Threads) -> "RowMatrix":
        """Return some rows in the same layout."""

    def copies(self, threads: Threads) -> Copies | None:
        """Return which rows are equal, if so many are that merging them pays."""

    def prepare(self, k: int, threads: Threads) -> None:
        """Take note of a coming search of k centres. Once enough have come, make them faster, in later subsets too."""

    def boxed(self, k: int, threads: Threads) -> BoxedTiles | None:
        """Return the rows in boxes, if searching those for about k centres is faster than keeping bounds."""

    def wide(self, k: int) -> PrefilteredRows | None:
        """Return the rows for a search of k centres through a prefilter, if that pays."""

    def search(self, centers: Floats, movers: Array | None = None) -> Search:
        """Return a fast search that labels rows, or that only checks their labels against the movers.

        Its bounds are the same on every host.
        """

    def shortcut(self, centers: Floats) -> Search | None:
        """Return a cheap search of rows that have a centre, if one pays.

        The bounds of the rows that it leaves undecided still hold.
        """

    def exact_search(self, centers: Floats) -> Callable[[Array, Bounds], None]:
        """Return a search that labels rows by the float64 definition, the lowest centre on a tie."""

    def distances_to(self, points: Floats, dtype: np.dtype[Any]) -> Callable[[int, int, Array, int], None]:
        """Return `fill(start, stop, out, base)`, which puts squared distances in `out[point, row - base]`."""

    def errors(self, centers: Floats, labels: Array, threads: Threads) -> Floats:
        """Return each row's squared distance to its centre."""

    def transfer(self, start: int, stop: int, weights: Floats, old: Array, new: Array, sums: Sums) -> None:
        """Move a block's rows from the sums of their `old` clusters (-1: none) to the `new`; update `old`."""
