"""Single linkage."""

from functools import partial

from benchmarks.data import points
from benchmarks.model import Contender, Race, Verdict, ours, relative_error


def rows(n, d, kind, scale):
    return points(kind, int(n * scale), d, 20)


def julei(X):
    from julei.hierarchy import linkage

    return lambda: linkage(X, "single")[:, 2]


def quitefastmst(X):
    from quitefastmst import mst_euclid

    return lambda: mst_euclid(X)[0]


def same_heights(X, heights):
    error = relative_error(heights["julei"], heights["quitefastmst"])
    return Verdict(error <= 1e-12, f"heights within {error:.1g} of quitefastmst's")


PEERS = (Contender("quitefastmst", "quitefastmst", quitefastmst),)
ROWS = [
    Race(
        name,
        f"single linkage, {n // 1000}k × {d}",
        1,
        2,
        partial(rows, n, d),
        ours(julei),
        PEERS,
        same_heights,
    )
    for name, n, d in [("A1a", 500_000, 2), ("A1b", 100_000, 5)]
]
