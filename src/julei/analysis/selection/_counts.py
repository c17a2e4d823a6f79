"""Which numbers of clusters are tried."""

import math
from collections.abc import Callable, Iterable

EVERY_K = 8  # few clusters: each such number is tried


def max_clusters(n_rows: int) -> int:
    """Return the square root of the number of rows, or a few more in a small table."""
    return min(max(math.isqrt(n_rows), 10), (n_rows + 1) // 2)


def grid(counts: range) -> list[int]:
    """Return each small number of a range, and then a quarter more each time, up to its last."""
    found = list(counts[:1])
    while found and found[-1] < counts[-1]:
        found.append(min(found[-1] + 1 if found[-1] < EVERY_K else round(found[-1] * 1.25), counts[-1]))
    return found


def scan(score: Callable[[int], float], counts: Iterable[int]) -> None:
    """Score each count, and then halve the steps on both sides of the best until its neighbours have been scored."""
    scores: dict[int, float] = {}
    while counts:
        scores |= {k: score(k) for k in counts}
        tried = sorted(scores)
        best = max(tried, key=scores.__getitem__)
        around = tried[max(tried.index(best) - 1, 0) :][: 2 + (best > tried[0])]
        counts = [(k + best) // 2 for k in around if abs(k - best) > 1]


def while_gaining(score: Callable[[int], float], counts: list[int], min_k: int, patience: int) -> list[int]:
    """Return the first counts, up to `min_k` and to some after the best. Large mixtures are slow to fit."""
    scores: list[float] = []
    for k in counts:
        scores.append(score(k))
        if k >= min_k and len(scores) > scores.index(max(scores)) + patience:
            break
    return counts[: len(scores)]
