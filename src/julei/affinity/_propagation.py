"""The message passing of Frey and Dueck (2007), in one pass over the matrices for each iteration."""

from typing import NamedTuple

import numpy as np
from numpy.random import RandomState

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads, split
from julei._compile.jit import kernel
from julei._messages.progress import Advance
from julei._simd.vector import maximum, minimum

_BLOCK_ENTRIES, _MIN_BLOCK_ROWS = 2**17, 64


class Propagated(NamedTuple):
    exemplars: Array
    n_iter: int
    has_converged: bool


class _Exchange(NamedTuple):
    """Entry [i, k] is about row k as the exemplar of row i."""

    similarities: Floats
    responsibilities: Floats
    availabilities: Floats


def break_ties(S: Floats, random: RandomState) -> None:
    """Move each similarity in its last digit, by scikit-learn's draws, since ties make the messages oscillate."""
    limits = np.finfo(np.float64)
    for block in _blocks(len(S)):
        rows = S[slice(*block)]
        rows += (limits.eps * rows + 100 * limits.tiny) * random.standard_normal(rows.shape)


def propagate(
    S: Floats, damping: float, max_iter: int, patience: int, threads: Threads, advance: Advance
) -> Propagated:
    """Pass messages until some exemplars have stayed for `patience` iterations. S's diagonal holds the preferences."""
    n_rows, blocks = len(S), _blocks(len(S))
    exchange = _Exchange(S, np.zeros(S.shape), np.zeros(S.shape))
    supports, is_exemplar, n_steady = np.zeros(n_rows), np.zeros(n_rows, bool), 0

    def update(block: Block) -> Floats:
        new_supports = np.zeros(n_rows)
        _update(exchange, block, damping, supports, new_supports)
        return new_supports

    for n_iter in range(1, max_iter + 1):
        supports = np.sum(threads.map(update, blocks), axis=0)
        # The kernel makes this iteration's availabilities only in its next pass.
        own = exchange.responsibilities.diagonal()
        available = damping * exchange.availabilities.diagonal() + (1 - damping) * (supports - own)
        previous, is_exemplar = is_exemplar, available + own > 0
        n_steady = n_steady + 1 if np.array_equal(previous, is_exemplar) else 1
        advance(1)
        if n_iter > patience and n_steady >= patience and is_exemplar.any():
            return Propagated(np.flatnonzero(is_exemplar), n_iter, True)
    return Propagated(np.flatnonzero(is_exemplar), max_iter, False)


def assign(S: Floats, exemplars: Array) -> Array:
    """Give each row its most similar exemplar, and each exemplar itself."""
    labels = np.concatenate([S[slice(*block), exemplars].argmax(axis=1) for block in _blocks(len(S))])
    labels[exemplars] = np.arange(len(exemplars))
    return labels.astype(np.int32)


def central_rows(S: Floats, exemplars: Array) -> Array:
    """Replace each exemplar by the row that its cluster is most similar to, and return those in ascending order."""
    labels = assign(S, exemplars)
    clusters = (np.flatnonzero(labels == label) for label in range(len(exemplars)))
    return np.sort([rows[S[np.ix_(rows, rows)].sum(axis=0).argmax()] for rows in clusters])


def _blocks(n_rows: int) -> list[Block]:
    return split(n_rows, max(_BLOCK_ENTRIES // n_rows, _MIN_BLOCK_ROWS))


@kernel
def _update(
    exchange: _Exchange, block: Block, damping: float, supports: Floats, new_supports: Floats
) -> None:
    """Update some rows' availabilities, and then their responsibilities.

    A column's support is the sum of its own responsibility and the positive ones of the other rows.
    """
    step, n_rows = 1 - damping, len(supports)
    for i in range(block.start, block.stop):
        s, r, a = exchange.similarities[i], exchange.responsibilities[i], exchange.availabilities[i]
        own = damping * a[i] + step * (supports[i] - r[i])
        for k in range(n_rows):
            a[k] = damping * a[k] + step * minimum(supports[k] - maximum(r[k], 0.0), 0.0)
        a[i] = own
        favourite, best, second = 0, -np.inf, -np.inf
        for k in range(n_rows):
            value = a[k] + s[k]
            if value > second:
                favourite = k if value > best else favourite
                best, second = maximum(value, best), minimum(value, best)
        to_favourite = damping * r[favourite] + step * (s[favourite] - second)
        for k in range(n_rows):
            r[k] = damping * r[k] + step * (s[k] - best)
        r[favourite] = to_favourite
        own = new_supports[i] + r[i]
        for k in range(n_rows):
            new_supports[k] += maximum(r[k], 0.0)
        new_supports[i] = own
