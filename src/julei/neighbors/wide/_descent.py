"""Nearest-neighbour descent (Dong, Charikar and Li, 2011): a neighbour's neighbour is likely to be a neighbour.

Every row reads the lists as they were before the iteration and writes only its own, so the result doesn't depend on
how the rows are shared among threads.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, aligned_empty
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.host import LANES
from julei._simd.memory import load, prefetch
from julei._simd.quantized import BIAS_BITS, multiply_add_codes
from julei._simd.tiles import prefetch_row
from julei._simd.vector import broadcast, like, total
from julei.neighbors.wide._cells import OFFSET, SCALE, SQUARE, QuantizedRows, last_estimate, offer

_SEEN = (
    2**13
)  # slots of a table of the candidates that a row has met; one that is displaced is only measured again
_AHEAD = 8  # candidates between the fetching of one and its use


class _DescentScratch(NamedTuple):
    seen: Array
    candidates: Array
    codes: Array


def descend(rows: QuantizedRows, keys: Array, order: Array, threads: Threads) -> None:
    """Improve every row's keys by one iteration. In `order`, near rows follow each other."""
    k = keys.shape[1]
    links = np.full(
        (len(keys), 2 * k), -1, np.int32
    )  # a row's neighbours, and then the rows that have it as one
    links[:, :k] = keys
    counts = np.zeros(len(keys), np.int32)
    for rank in range(k):
        _add_reverse(np.ascontiguousarray(links[:, rank]), links, counts)

    def improve(block: Block) -> None:
        codes = aligned_empty(rows.codes.shape[1:], np.int32)
        scratch = _DescentScratch(np.full(_SEEN, -1), np.zeros(2 * k * (k + 1) + _AHEAD, np.int32), codes)
        _descend(rows, links, order[slice(*block)], keys, scratch)

    threads.map(improve, threads.blocks(len(keys), k * k * (40 + rows.codes.shape[1] / 4)))


@kernel
def _add_reverse(neighbors: Array, links: Array, counts: Array) -> None:
    k = links.shape[1] // 2
    for row in range(len(neighbors)):
        other = np.uint64(neighbors[row])
        if counts[other] < k:
            links[other, k + counts[other]] = row
            counts[other] += 1


@kernel
def _descend(rows: QuantizedRows, links: Array, order: Array, keys: Array, scratch: _DescentScratch) -> None:
    k, candidates = keys.shape[1], scratch.candidates
    for position in range(len(order)):
        row = np.uint64(order[position])
        count = _list_candidates(links, row, scratch)
        for group in range(len(scratch.codes)):
            scratch.codes[group] = rows.codes[row, group] ^ BIAS_BITS
        for index in range(count):
            prefetch_row(rows.codes, candidates[index + _AHEAD])
            prefetch(rows.terms, (candidates[index + _AHEAD], 0))
            other, sums = np.uint64(candidates[index]), broadcast(np.int32(0), LANES)
            for group in range(0, len(scratch.codes), LANES):
                sums = multiply_add_codes(sums, load(scratch.codes, group), load(rows.codes, (other, group)))
            product = total(like(sums, broadcast(np.float32(0), LANES))) - rows.terms[other, OFFSET]
            dot = product * rows.terms[other, SCALE] * rows.terms[row, SCALE]
            estimate = rows.terms[other, SQUARE] - dot - dot + rows.terms[row, SQUARE]
            if estimate <= last_estimate(keys, row):
                n_equal = 0
                for slot in range(k):
                    n_equal += np.int32(keys[row, slot]) == candidates[index]
                if not n_equal:
                    offer(keys, row, estimate, candidates[index])


@inline
def _list_candidates(links: Array, row: np.uint64, scratch: _DescentScratch) -> int:
    """List the rows that link to a row, and the neighbours of all that it is linked with, and return how many."""
    k, count = links.shape[1] // 2, 0
    for slot in range(2 * k):
        if links[row, slot] >= 0:
            prefetch_row(links, links[row, slot])
            is_new = _meets(scratch.seen, row, links[row, slot])
            scratch.candidates[np.uint64(count)] = links[row, slot]
            count += is_new and slot >= k
    for slot in range(2 * k):
        if links[row, slot] >= 0:
            near = np.uint64(links[row, slot])
            for rank in range(k):
                scratch.candidates[np.uint64(count)] = links[near, rank]
                count += _meets(scratch.seen, row, links[near, rank])
    return count


@inline
def _meets(seen: Array, row: np.uint64, other: int) -> bool:
    """Note that a row has met another, and return whether that is news."""
    slot, pair = np.uint64(other & (_SEEN - 1)), np.int64(row) << 32 | np.int64(other)
    is_new, seen[slot] = seen[slot] != pair, pair
    return bool(is_new)
