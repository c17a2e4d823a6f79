"""Complete, average, Ward and centroid linkage."""

from functools import partial

import numpy as np

from benchmarks import datasets
from benchmarks.data import points
from benchmarks.model import Contender, Limits, Race, Verdict, ours, relative_error
from benchmarks.rows.memory import large_runs

_MINUTE = 60


def rows(n, d, kind, scale):
    return points(kind, int(n * scale), d, 20)


def repeated_rows(n, d, kind, scale):
    """Return rows of which nine in ten are copies of the others."""
    X = rows(n, d, kind, scale)
    distinct = len(X) // 10
    X[distinct:] = X[np.random.default_rng(0).integers(distinct, size=len(X) - distinct)]
    return X


def julei(method, X):
    from julei.hierarchy import linkage

    return partial(linkage, X, method)


def fastcluster(function, method, X):
    import fastcluster

    return partial(getattr(fastcluster, function), X, method)


def same_merges(X, answers):
    own, other = answers["julei"], answers["fastcluster"]
    error = relative_error(own[:, 2], other[:, 2])
    differing = int((np.sort(own[:, :2]) != np.sort(other[:, :2])).any(axis=1).sum())
    return Verdict(error <= 1e-9 and differing == 0, f"{differing} merges differ; heights within {error:.0e}")


def patches(kind, scale):
    return datasets.patches()[: int(15_000 * scale)].astype(np.float64)


def closest_pairs(method, X, answers):
    """Whole numbers tie, and a tie's order changes later merges. So replay julei's merges on the matrix of distances.

    Under these two linkages a tree is right if its heights rise and each merge joins two mutually nearest clusters.
    """
    from sklearn.metrics import euclidean_distances

    Z, is_ward = answers["julei"], method == "ward"
    D, sizes, lines = euclidean_distances(X, squared=is_ward), np.ones(len(X)), list(range(len(X)))
    np.fill_diagonal(D, np.inf)
    merged, lowest = np.empty((2, len(Z)))
    for step, pair in enumerate(Z[:, :2].astype(int)):
        a, b = lines[pair[0]], lines[pair[1]]
        merged[step], lowest[step], extra = D[a, b], min(D[a].min(), D[b].min()), sizes * is_ward
        sums = (sizes[a] + extra) * D[a] + (sizes[b] + extra) * D[b] - extra * D[a, b]
        D[a] = D[:, a] = sums / (sizes[a] + sizes[b] + extra)
        D[:, b], sizes[a] = np.inf, sizes[a] + sizes[b]
        lines.append(a)
    error = max(relative_error(Z[:, 2] ** (1 + is_ward), values) for values in (merged, lowest))
    gap = abs(Z[:, 2].sum() / answers["fastcluster"][:, 2].sum() - 1)
    detail = f"each merge joins a closest pair, to {error:.0e}; the heights' sum is within {gap:.0e} of fastcluster's"
    return Verdict(error <= 1e-9 and (np.diff(Z[:, 2]) >= 0).all(), detail)


def race(name, method, n, d, floor, target, make=rows):
    """The peer works on the rows where it can and that is faster, and otherwise on a matrix."""
    function = "linkage_vector" if method in ("ward", "centroid") and d == 2 else "linkage"
    peer = Contender("fastcluster", "fastcluster", partial(fastcluster, function, method))
    work = f"{method.replace('ward', 'Ward')} linkage, {n // 1000}k × {d}".replace("1000k", "1M")
    return Race(
        name, work, floor, target, partial(make, n, d), ours(partial(julei, method)), (peer,), same_merges
    )


def on_patches(name, method):
    generated = race(name, method, 15_000, 192, 5, 12)
    work, check = generated.work.replace(",", ", patches,"), partial(closest_pairs, method)
    return generated._replace(work=work, make=patches, check=check, is_real=True)


RACES = [
    race("A2a", "ward", 100_000, 2, 30, 100),
    race("A2b", "centroid", 100_000, 2, 30, 100),
    race("A3a", "complete", 20_000, 2, 8, 30),
    race("A3b", "average", 20_000, 2, 8, 30),
    race("A4a", "ward", 20_000, 32, 3, 10),
    race("A4b", "centroid", 20_000, 32, 3, 10),
    race("A4c", "complete", 20_000, 32, 3, 10),
    race("A4d", "average", 20_000, 32, 3, 10),
    on_patches("RAa", "ward"),
    on_patches("RAb", "average"),
]
_LARGE = {"single": 1_000_000, "ward": 1_000_000, "complete": 200_000, "average": 200_000}


def at_scale(settings):
    for method, n in _LARGE.items():
        repeated = race(f"{method} with 90% duplicates", method, 200_000, 2, 1, 1, repeated_rows)
        yield from large_runs([race(method, method, n, 2, 1, 1), repeated], _MINUTE, settings)


ROWS = [*RACES, Limits("linkage-scale", "time and peak memory of large linkages in two dimensions", at_scale)]
