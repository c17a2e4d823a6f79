"""Nearest-neighbour descent (Dong, Charikar and Li, 2011): a neighbour's neighbour is likely to be a neighbour.

Every row reads the lists as they were before the iteration and writes only its own, so the result doesn't depend on
how the rows are shared among threads.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, aligned_empty
from julei._backends.threads import Block, Threads
from julei._compile.jit import inline, kernel
from julei._simd.byte_products import HAS_BYTE_PRODUCTS, multiply_add_signed
from julei._simd.host import LANES
from julei._simd.memory import load, prefetch
from julei._simd.padded import read
from julei._simd.quantized import BIAS_BITS, multiply_add_codes
from julei._simd.tiles import prefetch_row
from julei._simd.vector import Lanes, bits, broadcast, lane_of, like, total
from julei.neighbors.wide._cells import holds, last_estimate, offer
from julei.neighbors.wide._codes import OFFSET, SCALE, SQUARE, QuantizedRows

# The slots of a table of the candidates that a row has met. One that is displaced is only measured again.
_SEEN = 2**13
MAX_CELLS = 8  # of one row
_AHEAD = 8  # candidates between the fetching of one and its use


class Candidates(NamedTuple):
    """The state of an approximate search."""

    keys: Array
    is_new: Array  # for each key: whether the last step found it
    cells: Array  # of each row, with the last repeated up to `MAX_CELLS`; it has met all their other rows


class _DescentLinks(NamedTuple):
    """A row's k neighbours, and then up to k rows that have it as one, or -1."""

    rows: Array
    is_new: Array  # since the last iteration; two old links lead to a row that has been met


class _DescentScratch(NamedTuple):
    seen: Array
    candidates: Array
    codes: Array


def descend(rows: QuantizedRows, state: Candidates, order: Array, threads: Threads) -> None:
    """Improve every row's keys by one iteration, and mark which are new. In `order`, near rows follow each other."""
    n_rows, k = state.keys.shape
    links = _DescentLinks(np.full((n_rows, 2 * k), -1, np.int32), np.zeros((n_rows, 2 * k), bool))
    links.rows[:, :k], links.is_new[:, :k] = state.keys, state.is_new
    counts = np.zeros(n_rows, np.int32)
    for rank in range(k):
        _add_reverse(links, rank, counts)

    def improve(block: Block) -> None:
        listed = np.zeros(2 * k * (k + 1) + _AHEAD, np.int32)
        codes = aligned_empty((rows.n_groups,), np.int32)
        scratch = _DescentScratch(np.full(_SEEN, -1), listed, codes)
        _descend(rows, links, order[slice(*block)], state, scratch)

    threads.map(improve, threads.blocks(n_rows, k * k * (40 + rows.n_groups / 4)))


@kernel
def _add_reverse(links: _DescentLinks, rank: int, counts: Array) -> None:
    k = links.rows.shape[1] // 2
    for row in range(len(counts)):
        other = np.uint64(links.rows[row, rank])
        if counts[other] < k:
            slot = other, np.uint64(k + counts[other])
            links.rows[slot], links.is_new[slot] = row, links.is_new[row, rank]
            counts[other] += 1


@kernel
def _descend(
    rows: QuantizedRows,
    links: _DescentLinks,
    order: Array,
    state: Candidates,
    scratch: _DescentScratch,
) -> None:
    keys, k, candidates = state.keys, state.keys.shape[1], scratch.candidates
    for position in range(len(order)):
        row = np.uint64(order[position])
        count = _drop_searched(state, row, _list_candidates(links, row, scratch), scratch)
        for group in range(len(scratch.codes)):
            scratch.codes[group] = rows.codes[row, group] ^ BIAS_BITS
        for index in range(count):
            prefetch_row(rows.codes, candidates[index + _AHEAD])
            prefetch(rows.terms, (candidates[index + _AHEAD], 0))
            other, sums = np.uint64(candidates[index]), broadcast(np.int32(0), LANES)
            for group in range(0, len(scratch.codes), LANES):
                own, theirs = load(scratch.codes, group), load(rows.codes, (other, group))
                sums = _multiply_add(rows, sums, own, theirs)
            product = total(like(sums, broadcast(np.float32(0), LANES))) - rows.terms[other, OFFSET]
            dot = product * rows.terms[other, SCALE] * rows.terms[row, SCALE]
            estimate = rows.terms[other, SQUARE] - dot - dot + rows.terms[row, SQUARE]
            if estimate <= last_estimate(keys, row):
                offer(keys, row, estimate, candidates[index])
        for slot in range(k):
            state.is_new[row, slot] = not holds(links.rows, row, k, keys[row, slot])


def _add_either(rows: QuantizedRows, sums: Lanes, x: Lanes, y: Lanes) -> Lanes:
    are_bytes = rows.n_groups < rows.codes.shape[1]
    return multiply_add_signed(sums, x, y) if are_bytes else multiply_add_codes(sums, x, y)


def _add_codes(rows: QuantizedRows, sums: Lanes, x: Lanes, y: Lanes) -> Lanes:
    return multiply_add_codes(sums, x, y)


_multiply_add = inline(_add_either if HAS_BYTE_PRODUCTS else _add_codes)


@inline
def _list_candidates(links: _DescentLinks, row: np.uint64, scratch: _DescentScratch) -> int:
    """List the rows that link to a row, and the neighbours of all that it is linked with, and return how many."""
    k, count = links.rows.shape[1] // 2, 0
    for slot in range(2 * k):
        near = links.rows[row, slot]
        if near >= 0:
            prefetch_row(links.rows, near)
            prefetch(links.is_new, (near, 0))
            scratch.candidates[np.uint64(count)] = near
            count += _meets(scratch.seen, row, near) & (slot >= k) & links.is_new[row, slot]
    for slot in range(2 * k):
        near = links.rows[row, slot]
        if near >= 0:
            for rank in range(k):
                link = np.uint64(near), np.uint64(rank)
                scratch.candidates[np.uint64(count)] = links.rows[link]
                is_news = _meets(scratch.seen, row, links.rows[link])
                count += is_news & (links.is_new[row, slot] | links.is_new[link])
    return count


@inline
def _drop_searched(state: Candidates, row: np.uint64, count: int, scratch: _DescentScratch) -> int:
    """Keep the listed candidates that share no cell with the row, and return how many."""
    n_kept, own = 0, read(state.cells, (row, 0), MAX_CELLS)
    for index in range(count):
        other = scratch.candidates[index]
        prefetch(state.cells, (scratch.candidates[min(index + 2 * _AHEAD, count)], 0))
        theirs = read(state.cells, (other, 0), MAX_CELLS)
        is_shared = theirs == lane_of(own, 0)
        for rank in range(1, MAX_CELLS):
            is_shared = is_shared | (theirs == lane_of(own, rank))
        scratch.candidates[np.uint64(n_kept)] = other
        n_kept += bits(is_shared) == 0
    return n_kept


@inline
def _meets(seen: Array, row: np.uint64, other: int) -> bool:
    """Note that a row has met another, and return whether that is news."""
    slot, pair = np.uint64(other & (_SEEN - 1)), np.int64(row) << 32 | np.int64(other)
    is_new, seen[slot] = seen[slot] != pair, pair
    return bool(is_new)
