"""The k-prototypes algorithm, and its starts."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats
from julei._backends.fitting import first_lowest
from julei._messages.progress import Advance, unreported
from julei.kmeans._seeding import greedy_kmeans_plus_plus
from julei.kmeans.prototypes._rows import MixedCells, MixedRows


class PrototypesRun(NamedTuple):
    prototypes: Floats
    labels: Array
    costs: list[float]  # of the start, and after each iteration


def k_prototypes(rows: MixedRows, prototypes: Floats, max_iter: int, advance: Advance) -> PrototypesRun:
    """Assign each row to its nearest prototype, move each prototype to its rows' means and modes, and repeat."""
    costs, is_stale, counts = [], np.ones(len(prototypes), bool), rows.weights > 0
    labels, distances = rows.assign(prototypes)
    while True:
        while len(empty := np.flatnonzero(np.bincount(labels, counts, len(prototypes)) == 0)):
            prototypes = _fill_or_drop(rows, prototypes, empty, distances)
            labels, distances = rows.assign(prototypes)
            is_stale = np.ones(len(prototypes), bool)
        costs.append(float((rows.weights * distances).sum()))
        if len(costs) > max_iter or not is_stale.any():
            return PrototypesRun(prototypes, labels, costs)
        previous, prototypes = labels, rows.update(prototypes, labels, is_stale)
        labels, distances = rows.assign(prototypes)
        moved = np.flatnonzero((labels != previous) & counts)
        is_stale = np.bincount(np.append(previous[moved], labels[moved]), minlength=len(prototypes)) > 0
        advance(1)


def _fill_or_drop(rows: MixedRows, prototypes: Floats, empty: Array, distances: Floats) -> Floats:
    """Move the first empty cluster to the farthest row. If every row is at a prototype, drop the empty clusters."""
    distances = np.where(rows.weights > 0, distances, 0)
    if not distances.any():
        return np.delete(prototypes, empty, axis=0)
    prototypes = prototypes.copy()
    prototypes[empty[0]] = rows.take(distances.argmax(0, keepdims=True))[0]
    return prototypes


def spread_start(rows: MixedRows, k: int, random: RandomState) -> Floats:
    return greedy_kmeans_plus_plus(rows, rows.weights, k, random, rows.threads, unreported)


def random_start(rows: MixedRows, k: int, random: RandomState) -> Floats:
    repeats = k > int(np.count_nonzero(rows.weights))
    return rows.take(random.choice(len(rows.weights), k, repeats, rows.weights / rows.weights.sum()))


def cao_start(rows: MixedRows, k: int, random: RandomState) -> Floats:
    """Choose the densest row, and then each that has the greatest density × distance from those chosen.

    A row's density is how common its categories are (Cao, Liang and Bai, 2009).
    """
    density = np.zeros(len(rows.weights))
    for codes in rows.cells.codes.T:
        frequencies = np.bincount(codes, rows.weights)
        frequencies[0] = 0
        density += frequencies[codes]
    density = np.where(rows.weights > 0, density if density[rows.weights > 0].any() else 1, 0)
    chosen, closest = [_first_highest(density)], np.full(len(density), np.inf)
    while len(chosen) < k:
        closest = np.minimum(closest, rows.distances(rows.take(np.array(chosen[-1:]))[0]))
        chosen.append(_first_highest(density * closest))
    return rows.take(np.array(chosen))


def _first_highest(values: Floats) -> int:
    with np.errstate(divide="ignore", over="ignore"):
        return first_lowest(values.max() / values) if values.any() else 0


def huang_start(rows: MixedRows, k: int, random: RandomState) -> Floats:
    """Draw each cell from its column, and take the nearest row that isn't like a chosen one (Huang, 1998)."""
    shares = rows.weights / rows.weights.sum()
    drawn = (
        np.take_along_axis(cells, random.choice(len(shares), (k, cells.shape[1]), p=shares), 0)
        for cells in rows.cells
    )
    prototypes, is_free = rows.as_prototypes(MixedCells(*drawn)), rows.weights > 0
    for prototype in prototypes:
        prototype[:] = rows.take(
            np.where(is_free, rows.distances(prototype), np.inf).argmin(0, keepdims=True)
        )[0]
        is_free &= rows.distances(prototype) > 0
    return prototypes


STARTS = {"Cao": cao_start, "Huang": huang_start, "k-means++": spread_start, "random": random_start}
