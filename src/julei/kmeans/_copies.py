"""Finding equal rows, as of pixels or ratings, so that a fit can take each once and weigh it by its copies.

Each block of rows has a hash table of its own, which stays in the cache. So a row may remain once for each block.
"""

from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._simd.padded import item

_MIN_ROWS, _MAX_FEATURES = 2**15, 64
_TRIAL_ROWS, _BLOCK_ROWS = 2**14, 2**18
# The shares of distinct rows, in the trial and in all, above which merging doesn't repay its time and memory.
_MAX_TRIAL_SHARE, _MAX_SHARE = 0.85, 0.6


class Copies(NamedTuple):
    firsts: Array  # the rows that remain, in their order
    numbers: Array  # for each row, the index in `firsts` of one that it equals


def find_copies(X: Array, threads: Threads) -> Copies | None:
    """Return the copies among many narrow rows, or None if they are few."""
    n_rows, n_features = X.shape
    if n_rows < _MIN_ROWS or n_features > _MAX_FEATURES:
        return None
    words, numbers = X.view(np.uint32), np.empty(n_rows, np.int32)

    def number(block: Block) -> Array:
        size = block.stop - block.start
        firsts, table = np.empty(size, np.uint32), np.zeros(1 << (size + size // 2).bit_length(), np.uint32)
        return firsts[: _number_rows(words[slice(*block)], table, firsts, numbers[slice(*block)])]

    if len(number(Block(0, _TRIAL_ROWS))) > _MAX_TRIAL_SHARE * _TRIAL_ROWS:
        return None
    blocks = split(n_rows, -(-n_rows // -(-n_rows // _BLOCK_ROWS)))
    firsts, count = threads.map(number, blocks), 0
    for block, own in zip(blocks, firsts, strict=True):
        numbers[slice(*block)] += count
        count += len(own)
    if count > _MAX_SHARE * n_rows:
        return None
    rows = [own.astype(np.intp) + block.start for block, own in zip(blocks, firsts, strict=True)]
    return Copies(np.concatenate(rows), numbers)


@kernel
def _number_rows(words: Array, table: Array, firsts: Array, numbers: Array) -> int:
    """Number the distinct rows, and return how many they are. The table holds 1 + a number, or 0 where it is empty."""
    count, mask = 0, np.uint64(len(table) - 1)
    for row in range(len(words)):
        mixed = np.uint64(0)
        for column in range(words.shape[1]):
            mixed = (mixed ^ mixed >> np.uint64(29) ^ item(words, (row, column))) * np.uint64(
                0x9E3779B97F4A7C15
            )
        slot = mixed >> np.uint64(40) & mask
        while table[slot]:
            first, column = item(firsts, table[slot] - 1), 0
            while column < words.shape[1] and item(words, (first, column)) == item(words, (row, column)):
                column += 1
            if column == words.shape[1]:
                break
            slot = slot + np.uint64(1) & mask
        if not table[slot]:
            firsts[np.uint64(count)], table[slot], count = row, count + 1, count + 1
        numbers[row] = table[slot] - 1
    return count
