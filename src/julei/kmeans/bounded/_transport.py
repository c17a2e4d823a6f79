"""The assignment step: the exact optimum for the centres, where a row's amount may be split between clusters."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, round_up
from julei._backends.threads import split
from julei._simd.host import SUM_LANES
from julei.kmeans.bounded._flow import (
    ClusterEdges,
    Nodes,
    ShareLists,
    Shares,
    assign_by_price,
    balance,
    link_shares,
)

_CALL_WORK = 2**26  # operations in one call of a kernel, so that Ctrl-C takes effect
_MIN_LISTED = 2**16  # shares that the edges may list, however few the rows


class Flow(NamedTuple):
    shares: Shares  # Some may be empty.
    prices: Floats  # Each row is where its squared distance plus the price is least.


@dataclass(frozen=True)
class Transport:
    """Rows with whole amounts, and each cluster's bounds on their sum, which have room for them all.

    A row of amount 1 is never split.
    """

    X: Floats
    amounts: Array
    low: Array
    high: Array

    def solve(self, centers: Floats, prices: Floats) -> Flow:
        """Return the flow of the least error. Any prices lead to it, but those of nearby centres do so sooner."""
        (n_rows, n_features), k = self.X.shape, len(centers)
        columns, squared = np.zeros((n_features, round_up(k, SUM_LANES))), np.empty(round_up(k, SUM_LANES))
        columns[:, :k] = centers.T
        depth = max(min(math.isqrt(n_rows // k), max(n_rows, _MIN_LISTED) // k**2), 1)
        listed = np.empty((k, k, depth), np.int32), np.empty((k, k, depth))
        edges = ClusterEdges(np.full((k, len(squared)), np.inf), *listed, np.zeros((k, k), np.int32))

        shares = Shares(np.arange(n_rows, dtype=np.int32), np.empty(n_rows, np.int32), self.amounts)
        for start, stop in split(n_rows, 1 + _CALL_WORK // columns.size):
            assign_by_price(self.X, start, stop, columns, prices, shares, edges.costs, squared)
        shares, links, sizes = self._with_room(shares)
        nodes, movers = self._nodes(sizes, prices), np.empty(k, np.int32)
        max_paths = 1 + _CALL_WORK // (k * k + columns.size + n_rows * n_features // depth)
        while nodes.excesses.any():
            if links.n_shares[0] + k > len(shares.rows):
                shares, links, _ = self._with_room(Shares(*(each[shares.amounts > 0] for each in shares)))
                edges.lengths[:] = 0
            balance(self.X, columns, shares, links, edges, nodes, max_paths, movers, squared)
        is_bound = (nodes.quotas == self.low) | (nodes.quotas == self.high)
        prices = np.where(is_bound, nodes.prices[:k] - nodes.prices[k], 0)
        return Flow(Shares(*(each[: links.n_shares[0]] for each in shares)), prices)

    def _with_room(self, shares: Shares) -> tuple[Shares, ShareLists, Array]:
        """Return the shares in longer arrays, with their lists and the clusters' sizes."""
        count, k = len(shares.rows), len(self.low)
        shares = Shares(*(np.concatenate([each, np.zeros(count // 2 + k, each.dtype)]) for each in shares))
        in_cluster, of_row = np.empty((2, len(shares.rows)), np.int32)
        firsts = np.full(k + len(self.X), -1, np.int32)
        links, sizes = (
            ShareLists(firsts[:k], in_cluster, firsts[k:], of_row, np.array([count])),
            np.zeros(k, np.int64),
        )
        link_shares(shares, links, sizes)
        return shares, links, sizes

    def _nodes(self, sizes: Array, prices: Floats) -> Nodes:
        """At the optimum, only a cluster at its upper bound has a positive price, and one at its lower a negative."""
        quotas = np.minimum(
            np.maximum(sizes, np.where(prices > 0, self.high, self.low)),
            np.where(prices < 0, self.low, self.high),
        )
        excesses, n_nodes = np.concatenate([sizes - quotas, [(quotas - sizes).sum()]]), len(sizes) + 1
        scratch = np.empty(n_nodes), np.empty(n_nodes, np.int64), np.empty(n_nodes, bool)
        return Nodes(np.concatenate([prices, [0]]), excesses, quotas, self.low, self.high, *scratch)
