"""Give each row of unequal weights one cluster, within the bounds.

That is as hard as bin packing. The optimal flow splits only a few rows, so it is rounded and then mended.
"""

from dataclasses import dataclass, replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._messages import InputError
from julei.kmeans.bounded._flow import Shares
from julei.kmeans.bounded._sizes import SizeBounds
from julei.kmeans.bounded._transport import Transport

_MAX_ROUNDS = 60
_HEAVY = 0.02  # of the mean size: a margin for a heavier row would shift borders too far
_MAX_CANDIDATES = 100  # rows on each side of an exchange
_MAX_EXCHANGES = 20  # for each cluster
_MIN_PROGRESS = 0.25  # of an exchange, as a share of the most that one could make
_MAX_VARIABLES, _MAX_NODES = 300, 500  # of an integer program


@dataclass(frozen=True)
class Rounding:
    transport: Transport
    centers: Floats
    weights: Floats
    bounds: SizeBounds

    def labels(self, prices: Floats) -> Array:
        """Return labels that keep the bounds, or refuse the bounds."""
        labels = self._round(prices)
        for _ in range(_MAX_EXCHANGES * len(self.centers)):
            violations = self.bounds.violations(self._sizes(labels))
            if not violations.any():
                return labels
            worst_first = np.argsort(-violations, kind="stable")[: np.count_nonzero(violations)]
            if not any(self._exchange(labels, cluster) for cluster in worst_first):
                break
        if (found := self._integer_program()) is None:
            raise InputError(
                "No way was found to keep the bounds on the sizes without splitting a row's weight; widen them."
            )
        return found

    def _integer_program(self) -> Array | None:
        """Return labels by branch and bound, if the rows are few. Exchanges stall where each row weighs much."""
        from scipy.optimize import LinearConstraint, milp

        n_rows, k, total = len(self.weights), len(self.centers), self.weights.sum()
        if n_rows * k > _MAX_VARIABLES:
            return None
        costs = np.square(self.transport.X[:, None] - self.centers).sum(axis=2) * self.weights[:, None]
        constraints = [
            LinearConstraint(np.kron(np.eye(n_rows), np.ones(k)), 1, 1),
            LinearConstraint(np.kron(self.weights / total, np.eye(k)), *self.bounds.times(1 / total)),
        ]
        options = {"node_limit": _MAX_NODES, "mip_rel_gap": 0.01}
        chosen = milp(
            costs.ravel() / (costs.max() or 1), integrality=1, constraints=constraints, options=options
        ).x
        if chosen is None:
            return None
        labels = chosen.reshape(n_rows, k).argmax(axis=1).astype(np.int32)
        return None if self.bounds.violations(self._sizes(labels)).any() else labels

    def _sizes(self, labels: Array) -> Array:
        return np.bincount(labels, self.weights, len(self.centers))

    def _round(self, prices: Floats) -> Array:
        """Return the rounded flow that is nearest to the bounds.

        Each split row joins the cluster that has most of it. Where that breaks a bound, the flow is solved again with
        a margin there, which shifts whole borders and so keeps the clusters compact. Heavy rows are fixed instead.
        """
        transport, k = self.transport, len(self.centers)
        amounts, low, high, total = transport.amounts, transport.low, transport.high, transport.amounts.sum()
        max_margin = min(high[0] - total // k, total // k - low[0]) // 2
        labels, is_free, taken = np.zeros(len(amounts), np.int32), amounts > 0, np.zeros(k, np.int64)
        closest, least = labels, np.inf
        for _ in range(_MAX_ROUNDS):
            rest = replace(
                transport, amounts=amounts * is_free, low=np.maximum(low - taken, 0), high=high - taken
            )
            if (rest.low > rest.high).any() or not rest.low.sum() <= rest.amounts.sum() <= rest.high.sum():
                break
            shares, prices = rest.solve(self.centers, prices)
            split = _label_by_largest(shares, labels)
            sizes = self._sizes(labels)
            if (violations := self.bounds.violations(sizes)).sum() < least:
                closest, least = labels.copy(), violations.sum()
            if least == 0 or not len(split):
                break
            margins = np.ceil(2 * violations * (total / sizes.sum())).astype(np.int64)
            new_low = np.minimum(low + margins * (sizes < self.bounds.low), transport.low + max_margin)
            new_high = np.maximum(high - margins * (sizes > self.bounds.high), transport.high - max_margin)
            heavy = split[amounts[split] > min(max_margin, _HEAVY * total / k)]
            if not len(heavy) and (new_high - new_low < high - low).any():
                low, high = new_low, new_high
                continue
            fixed = heavy if len(heavy) else split
            for row in fixed[np.argsort(-amounts[fixed], kind="stable")]:
                if (is_full := taken + amounts[row] > high)[labels[row]]:
                    costs = np.square(self.centers - transport.X[row]).sum(axis=1) + prices
                    labels[row] = np.where(is_full, np.inf, costs).argmin()
                taken[labels[row]] += amounts[row]
                is_free[row] = False
        return closest

    def _exchange(self, labels: Array, cluster: int) -> bool:
        """Move a row to or from a cluster, or swap two, at the least cost for the progress. Say whether any helps."""
        sizes, violations = self._sizes(labels), self.bounds.violations
        needed, offers = violations(sizes), []
        for other in np.flatnonzero(np.arange(len(sizes)) != cluster).tolist():
            leaving, out, out_costs = self._candidates(labels, cluster, other)
            coming, back, back_costs = self._candidates(labels, other, cluster)
            net = out[:, None] - back
            left = violations(sizes[cluster] - net) + violations(sizes[other] + net)
            progress = needed[cluster] + needed[other] - left
            if (most := progress.max()) > 1e-9 * needed[cluster]:
                rates = (out_costs[:, None] + back_costs) / np.maximum(progress, _MIN_PROGRESS * most)
                rates[progress < _MIN_PROGRESS * most] = np.inf
                first, second = divmod(rates.argmin(), len(back))
                offers.append(
                    (most, rates.min(), other, leaving[first : first + 1], coming[second : second + 1])
                )
        if not offers:
            return False
        enough = _MIN_PROGRESS * max(offer[0] for offer in offers)
        *_, other, leaving, coming = min(
            (each for each in offers if each[0] >= enough), key=lambda each: each[1]
        )
        labels[leaving], labels[coming] = other, cluster
        return True

    def _candidates(self, labels: Array, source: int, target: int) -> tuple[Array, Floats, Floats]:
        """Return the rows that are cheapest to move, their weights and their costs. The last two end with no row's."""
        rows = np.flatnonzero(labels == source)
        here, there = (
            np.square(self.transport.X[rows] - self.centers[each]).sum(axis=1) for each in (source, target)
        )
        cheapest = np.argsort(there - here, kind="stable")[:_MAX_CANDIDATES]
        weights = self.weights[rows[cheapest]]
        return rows[cheapest], np.append(weights, 0), np.append(weights * (there - here)[cheapest], 0)


def _label_by_largest(shares: Shares, labels: Array) -> Array:
    """Give each row that has shares the cluster of its largest, and return the rows that are split."""
    rows, clusters, amounts = (each[shares.amounts > 0] for each in shares)
    largest = np.zeros(len(labels), np.int64)
    np.maximum.at(largest, rows, amounts)
    is_largest = amounts == largest[rows]
    labels[rows[is_largest]] = clusters[is_largest]
    return np.flatnonzero(np.bincount(rows) > 1)
