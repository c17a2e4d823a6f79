"""Seeding, and the swaps of FasterPAM (Schubert and Rousseeuw, 2021) with the best candidates first.

Without a matrix, an iteration over all candidates measures every pair of rows again. So between iterations, only a
shortlist of the best candidates is tried, until none of them helps. Most fits then need only one or two iterations.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._messages.progress import Advance, unreported
from julei.kmedoids._medoids import Medoids
from julei.kmedoids._prefilter import estimate_swaps
from julei.kmedoids._rows import MedoidRows
from julei.kmedoids._terms import Float32Frame, float32_frame

Progress = Callable[[str, int], AbstractContextManager[Advance]]

_SHORTLIST_RATIO = 16  # one row in this many is on the shortlist, and in the sample that picks the first one
_MIN_SAMPLE = 8  # rows for each medoid


class PamRun(NamedTuple):
    cost: float
    medoids: Array
    n_iter: int
    has_converged: bool


def seed(rows: MedoidRows, given: Array, k: int, random: np.random.RandomState) -> Array:
    """Extend the given rows to k, drawing each in proportion to its weight × its distance from the earlier ones.

    Fewer than k are returned if every row is already at distance 0 from a chosen one.
    """
    chosen, closest = given.tolist(), np.full(len(rows), np.inf)
    measured = 0
    while len(chosen) < k:
        for row in chosen[measured:]:
            np.minimum(closest, rows.distances_from(row), out=closest)
        measured = len(chosen)
        shares = np.cumsum(rows.weights * closest if chosen else rows.weights)
        if shares[-1] == 0:
            break
        chosen.append(int(shares.searchsorted((1 - random.random_sample()) * shares[-1])))
    return np.array(chosen, np.int64)


def faster_pam(rows: MedoidRows, start: Array, max_iter: int, progress: Progress) -> PamRun:
    """Swap until an iteration over all rows finds nothing better."""
    medoids, all_rows, frame = Medoids(rows, start), np.arange(len(rows)), float32_frame(rows)
    is_sampling = len(all_rows) >= _SHORTLIST_RATIO * _MIN_SAMPLE * max(len(medoids), 8)
    while is_sampling:
        with progress("Sampling", len(all_rows)) as advance:
            changes = estimate_swaps(medoids, all_rows, frame, advance, _SHORTLIST_RATIO)
        is_sampling = _swap_among(medoids, _shortlist(medoids, changes), frame)
    for n_iter in range(1, max_iter + 1):
        with progress(f"Iteration {n_iter}", len(all_rows)) as advance:
            changes = estimate_swaps(medoids, all_rows, frame, advance)
        shortlist = _shortlist(medoids, changes)
        if not _swap_best(medoids, all_rows, changes):
            return PamRun(medoids.cost, medoids.indices, n_iter, has_converged=True)
        _swap_among(medoids, shortlist, frame)
    return PamRun(medoids.cost, medoids.indices, max_iter, has_converged=False)


def _swap_among(medoids: Medoids, candidates: Array, frame: Float32Frame | None) -> bool:
    """Swap until none of the candidates helps. Return whether any did."""
    has_swapped = False
    while _swap_best(medoids, candidates, estimate_swaps(medoids, candidates, frame, unreported)):
        has_swapped = True
    return has_swapped


def _swap_best(medoids: Medoids, candidates: Array, changes: Floats) -> bool:
    """Try each cluster's best candidate, and the next best only while none is taken. Return whether any was."""
    is_hopeful = (changes < 0) & ~np.isin(candidates, medoids.indices)
    candidates, changes = candidates[is_hopeful], changes[is_hopeful]
    ranks = _ranks_in_clusters(medoids, candidates, changes)
    has_swapped = False
    for position in np.lexsort((changes, ranks)):
        if has_swapped and ranks[position] > 0:
            break
        has_swapped |= medoids.try_swap(candidates[position])
    return has_swapped


def _shortlist(medoids: Medoids, changes: Floats) -> Array:
    """Return the best candidates of each cluster."""
    labels = medoids.nearest.labels
    ranks = _ranks_in_clusters(medoids, np.arange(len(changes)), changes)
    return np.flatnonzero(ranks < 2 + np.bincount(labels)[labels] // _SHORTLIST_RATIO)


def _ranks_in_clusters(medoids: Medoids, candidates: Array, changes: Floats) -> Array:
    labels = medoids.nearest.labels[candidates]
    order = np.lexsort((changes, labels))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - labels[order].searchsorted(labels[order])
    return ranks
