"""The conditional entropy that two labellings have by chance, when one of them is shuffled."""

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._backends.threads import Block, Threads, split

_PAIRS_PER_BLOCK = 8192
_NEGLIGIBLE = 1e-18  # a probability, relative to the mode's, beyond which a tail is lost in rounding


def entropy_terms(counts: Floats, sizes: Floats) -> Floats:
    """Return count · log(size / count), which is 0 where the count is 0 or the whole size."""
    return counts * np.log1p((sizes - counts) / np.maximum(counts, 1))


def expected_conditional_entropy(sizes: Array, *, given: Array) -> float:
    """Return the mean of H(U | V), in nats, over all labellings U and V with groups of these sizes.

    A cell's expectation depends only on its two sizes, so each distinct pair of sizes is summed once. There
    are at most 2n of those, however many groups there are.
    """
    n_rows = int(sizes.sum())
    (a, a_repeats), (b, b_repeats) = (np.unique(side, return_counts=True) for side in (sizes, given))

    def total(block: Block) -> float:
        i, j = np.divmod(np.arange(*block), len(b))
        return float((_expected_terms(a[i], b[j], n_rows) * a_repeats[i] * b_repeats[j]).sum())

    blocks = split(len(a) * len(b), _PAIRS_PER_BLOCK)
    return sum(Threads(None if len(blocks) > 1 else 1).map(total, blocks)) / n_rows


def _expected_terms(a: Array, b: Array, n_rows: int) -> Floats:
    """Return the mean of count · log(b / count), for the hypergeometric overlap of a and b rows of n.

    Probabilities are taken relative to the mode's and normalised by their sum. Each follows from its
    neighbour by a ratio of small products, so no large log-factorials have to cancel.
    """
    a, b = a.astype(np.float64), b.astype(np.float64)  # a product of billions overflows an integer
    mode = ((a + 1) * (b + 1) // (n_rows + 2)).clip(a + b - n_rows, np.minimum(a, b))
    mass, total = np.ones(len(a)), entropy_terms(mode, b)
    for direction in (1, -1):
        pairs, count, last = np.arange(len(a)), mode, np.ones(len(a))
        n_steps = 4
        while len(pairs):
            x, y = a[pairs], b[pairs]
            counts = count + direction * np.arange(1.0, n_steps + 1)[:, None]  # steps × pairs
            upper = counts if direction > 0 else counts + 1
            # P(upper) / P(upper − 1) is rise / fall. One of them is 0 at each end of the support.
            rise, fall = (x + 1 - upper) * (y + 1 - upper), upper * (n_rows - x - y + upper)
            weights = last * np.cumprod(rise / fall if direction > 0 else fall / rise, axis=0)
            mass[pairs] += weights.sum(axis=0)
            total[pairs] += (weights * entropy_terms(counts.clip(0, y), y)).sum(axis=0)
            going = weights[-1] > _NEGLIGIBLE
            pairs, count, last = pairs[going], counts[-1, going], weights[-1, going]
            n_steps += n_steps // 2
    return total / mass
