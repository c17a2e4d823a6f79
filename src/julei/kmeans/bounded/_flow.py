"""Kernels for the transportation problem: send each row's amount to centres, within their bounds, at the least cost.

Each cluster has a price, and a row is only ever where its squared distance plus the price is least. So every state is
optimal for the sizes that it has. Successive shortest paths then move rows from clusters that are above their quotas to
those below, and raise prices to match (Ahuja, Magnanti and Orlin, "Network Flows", 1993, section 9.7).

The paths run over the k clusters, and not over the rows: the edge from one cluster to another costs as much as its
cheapest row. One more node, numbered k, trades quota between the clusters within their bounds.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._compile.jit import inline, kernel
from julei._simd.host import SUM_LANES
from julei._simd.memory import load_lanes, store
from julei._simd.vector import broadcast, minimum
from julei.kmeans._sums import Sums, add_vector, add_weight


class Shares(NamedTuple):
    """The parts of rows in clusters. A share stays in its cluster, and only its amount changes."""

    rows: Array
    clusters: Array
    amounts: Array  # integers, so that flows are exact


class ShareLists(NamedTuple):
    """Lists of the shares of each cluster and of each row. They end in -1."""

    first_in_cluster: Array
    next_in_cluster: Array
    first_of_row: Array
    next_of_row: Array
    n_shares: Array  # one number


class ClusterEdges(NamedTuple):
    """What moving a row from one cluster to another adds to its squared distance: its regret."""

    costs: Floats  # k × k: at most the least regret, and equal to it after `_cheapest`
    # A few shares of the least regrets, with the very least last. Some may be empty by now.
    shares: Array
    regrets: Floats
    lengths: Array


class Nodes(NamedTuple):
    """The clusters, and last the node that trades quota."""

    prices: Floats
    excesses: Array  # of a cluster's size over its quota; of the quotas' sum over the rows'
    quotas: Array
    low: Array
    high: Array
    # For Dijkstra's algorithm:
    distances: Floats
    parents: Array
    is_settled: Array


@inline
def _measure(X: Floats, row: int, columns: Floats, squared: Floats) -> None:
    """Fill in a row's squared distances to the centres, which are the columns."""
    for start in range(0, columns.shape[1], SUM_LANES):
        total = broadcast(0.0, SUM_LANES)
        for feature in range(X.shape[1]):
            step = load_lanes(columns, (feature, start), SUM_LANES) - X[row, feature]
            total = total + step * step
        store(squared, (start,), total)


@inline
def _lower_costs(costs: Floats, cluster: int, squared: Floats) -> None:
    for other in range(0, len(squared), SUM_LANES):
        regrets = load_lanes(squared, (other,), SUM_LANES) - squared[cluster]
        store(costs, (cluster, other), minimum(load_lanes(costs, (cluster, other), SUM_LANES), regrets))


@kernel
def assign_by_price(
    X: Floats,
    start: int,
    stop: int,
    columns: Floats,
    prices: Floats,
    shares: Shares,
    costs: Floats,
    squared: Floats,
) -> None:
    """Put each row's first share where it is cheapest, and lower the edges' costs to its regrets."""
    for row in range(start, stop):
        _measure(X, row, columns, squared)
        best, lowest = 0, np.inf
        for cluster in range(len(costs)):
            cost = squared[cluster] + prices[cluster]
            best, lowest = cluster if cost < lowest else best, minimum(cost, lowest)
        shares.clusters[row] = best
        _lower_costs(costs, best, squared)


@inline
def _link(shares: Shares, links: ShareLists, share: int) -> None:
    cluster, row = shares.clusters[share], shares.rows[share]
    links.next_in_cluster[share], links.first_in_cluster[cluster] = links.first_in_cluster[cluster], share
    links.next_of_row[share], links.first_of_row[row] = links.first_of_row[row], share


@kernel
def link_shares(shares: Shares, links: ShareLists, sizes: Array) -> None:
    for share in range(links.n_shares[0]):
        _link(shares, links, share)
        sizes[shares.clusters[share]] += shares.amounts[share]


@inline
def _shortlist(edges: ClusterEdges, source: int, target: int, share: int, regret: float) -> None:
    """Insert a share in order. A full list drops its greatest regret, which must be above this one."""
    at = edges.lengths[source, target]
    if at < edges.shares.shape[2]:
        edges.lengths[source, target] += 1
        step, last = -1, 0
    else:
        at, step, last = 0, 1, at - 1
    while at != last and step * (edges.regrets[source, target, at + step] - regret) > 0:
        edges.regrets[source, target, at] = edges.regrets[source, target, at + step]
        edges.shares[source, target, at] = edges.shares[source, target, at + step]
        at += step
    edges.regrets[source, target, at], edges.shares[source, target, at] = regret, share


@inline
def _cheapest(
    X: Floats,
    columns: Floats,
    shares: Shares,
    links: ShareLists,
    edges: ClusterEdges,
    source: int,
    target: int,
) -> int:
    """Return the share of the least regret, or -1 if the cluster is empty, and make the edge's cost exact."""
    at, depth = (source, target), edges.shares.shape[2]
    while edges.lengths[at] and not shares.amounts[edges.shares[source, target, edges.lengths[at] - 1]]:
        edges.lengths[at] -= 1
    share = -1 if edges.lengths[at] else links.first_in_cluster[source]
    while share >= 0:
        row, here, there = shares.rows[share], 0.0, 0.0
        for feature in range(X.shape[1]):
            here += (columns[feature, source] - X[row, feature]) ** 2
            there += (columns[feature, target] - X[row, feature]) ** 2
        if (edges.lengths[at] < depth or there - here < edges.regrets[source, target, 0]) and shares.amounts[
            share
        ]:
            _shortlist(edges, source, target, share, there - here)
        share = links.next_in_cluster[share]
    last = edges.lengths[at] - 1
    edges.costs[at] = edges.regrets[source, target, last] if last >= 0 else np.inf
    return edges.shares[source, target, last] if last >= 0 else -1


@inline
def _receive(
    X: Floats,
    columns: Floats,
    shares: Shares,
    links: ShareLists,
    edges: ClusterEdges,
    row: int,
    cluster: int,
    squared: Floats,
) -> int:
    """Return a row's share in a cluster. If it had no amount there, enter it in the cluster's edges."""
    share = links.first_of_row[row]
    while share >= 0 and shares.clusters[share] != cluster:
        share = links.next_of_row[share]
    if share < 0:
        share = links.n_shares[0]
        links.n_shares[0] += 1
        shares.rows[share], shares.clusters[share], shares.amounts[share] = row, cluster, 0
        _link(shares, links, share)
    if not shares.amounts[share]:
        _measure(X, row, columns, squared)
        _lower_costs(edges.costs, cluster, squared)
        for other in range(len(edges.costs)):
            regret = squared[other] - squared[cluster]
            if edges.lengths[cluster, other] and regret < edges.regrets[cluster, other, 0]:
                _shortlist(edges, cluster, other, share, regret)
    return share  # type: ignore[no-any-return]


@inline
def _renew_costs(
    X: Floats,
    columns: Floats,
    shares: Shares,
    links: ShareLists,
    costs: Floats,
    cluster: int,
    squared: Floats,
) -> None:
    """Make the costs of all a cluster's edges exact."""
    for other in range(len(squared)):
        costs[cluster, other] = np.inf
    share = links.first_in_cluster[cluster]
    while share >= 0:
        if shares.amounts[share]:
            _measure(X, shares.rows[share], columns, squared)
            _lower_costs(costs, cluster, squared)
        share = links.next_in_cluster[share]


@inline
def _shortest_path(nodes: Nodes, costs: Floats, node: int) -> int:
    """Return the nearest node that is below its quota, and raise prices so that the path to it costs nothing."""
    k, distances = len(costs), nodes.distances
    for other in range(k + 1):
        distances[other], nodes.is_settled[other] = np.inf, False
    distances[node] = 0
    while nodes.excesses[node] >= 0:
        nodes.is_settled[node] = True
        nearest, lowest = node, np.inf
        for other in range(k + 1):
            if nodes.is_settled[other]:
                continue
            if node == k:
                cost = 0.0 if nodes.quotas[other] > nodes.low[other] else np.inf
            elif other == k:
                cost = 0.0 if nodes.quotas[node] < nodes.high[node] else np.inf
            else:
                cost = costs[node, other]
            distance = distances[node] + max(cost + nodes.prices[other] - nodes.prices[node], 0.0)
            if distance < distances[other]:
                distances[other], nodes.parents[other] = distance, node
            if distances[other] < lowest:
                nearest, lowest = other, distances[other]
        node = nearest
    for other in range(k + 1):
        nodes.prices[other] += max(distances[node] - distances[other], 0.0)
    return node


@kernel
def balance(
    X: Floats,
    columns: Floats,
    shares: Shares,
    links: ShareLists,
    edges: ClusterEdges,
    nodes: Nodes,
    max_paths: int,
    movers: Array,
    squared: Floats,
) -> None:
    """Send excesses along shortest paths, until none is left, `max_paths` are done or the shares' arrays are full.

    The bounds must have room for the rows' total, so that a path always exists.
    """
    k, first = len(edges.costs), 0
    for _ in range(max_paths):
        while first <= k and nodes.excesses[first] <= 0:
            first += 1
        if first > k or links.n_shares[0] + k > len(shares.rows):
            return
        last = target = _shortest_path(nodes, edges.costs, first)
        amount = min(nodes.excesses[first], -nodes.excesses[last])
        while target != first:
            source = nodes.parents[target]
            if source == k:
                amount = min(amount, nodes.quotas[target] - nodes.low[target])
            elif target == k:
                amount = min(amount, nodes.high[source] - nodes.quotas[source])
            else:
                assumed = edges.costs[source, target]
                movers[source] = _cheapest(X, columns, shares, links, edges, source, target)
                is_shortest = edges.costs[source, target] <= assumed
                amount = min(amount, shares.amounts[movers[source]]) if is_shortest else 0
            target = source
        nodes.excesses[first] -= amount
        nodes.excesses[last] += amount
        target = last
        while amount and target != first:
            source = nodes.parents[target]
            if source == k:
                nodes.quotas[target] -= amount
            elif target == k:
                nodes.quotas[source] += amount
            else:
                row = shares.rows[movers[source]]
                shares.amounts[_receive(X, columns, shares, links, edges, row, target, squared)] += amount
                shares.amounts[movers[source]] -= amount
                if X.size < k * k:  # It is cheaper than the searches that outdated costs would waste.
                    _renew_costs(X, columns, shares, links, edges.costs, source, squared)
            target = source


@kernel
def add_shares(X: Floats, centers: Floats, shares: Shares, sums: Sums) -> float:
    """Add the shares to their clusters' sums, and return their weighted sum of squared distances to the centres."""
    error = 0.0
    for share in range(len(shares.rows)):
        row, cluster, amount = shares.rows[share], shares.clusters[share], float(shares.amounts[share])
        if amount:
            add_weight(sums, cluster, amount)
            for feature in range(0, X.shape[1], SUM_LANES):
                add_vector(sums, cluster, feature, amount, load_lanes(X, (row, feature), SUM_LANES))
            for feature in range(X.shape[1]):
                error += amount * (X[row, feature] - centers[cluster, feature]) ** 2
    return error
