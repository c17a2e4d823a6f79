"""How well, and how fast, the method and k are chosen, and how often the warning of no structure is wrong.

A limit is the most that a value may be, so an adjusted Rand index is given as its shortfall from 1.
"""

import itertools
import time

import numpy as np

from benchmarks import data, quality
from benchmarks.model import Limits, Reading, SkipError
from benchmarks.timing import alone

TABLES = data.SETS.parent / "tables"
_SHORTFALL = "1 - adjusted Rand index"


def _analyze(X):
    from julei import analyze

    return analyze(X, scale="none")


def _agreement(labels, truths):
    """The best over the labellings, with their noise left out."""
    from julei.metrics import adjusted_rand_score

    return max(adjusted_rand_score(truth[truth > 0], labels[truth > 0]) for truth in truths)


def _is_warned(analysis):
    return any("no cluster structure" in warning for warning in analysis.warnings)


def _published_scores():
    scores = []
    for path in sorted(data.SETS.glob("*/*.data.gz")):
        if len(X := np.loadtxt(path)) <= 10_000:
            files = path.parent.glob(path.name.replace("data", "labels*"))
            scores.append(_agreement(_analyze(X).labels, [np.loadtxt(file, int) for file in files]))
    return scores


def _table_score(name, truth, k):
    from julei import analyze

    return analyze(TABLES / name, truth=truth, k=k).to_dict()["external"]["adjusted_rand"]


def published(settings):
    if not data.SETS.is_dir():
        raise SkipError("the published sets are not in ../shared/data/bench")
    scores = alone(_published_scores)
    yield Reading(
        f"{len(scores)} published sets, nothing given: mean {_SHORTFALL}", 1 - np.mean(scores), 0.23
    )
    for name, truth, k, limit in [
        ("penguins_raw.csv", "Species", "auto", 0.1),
        ("penguins_raw.csv", "Species", 3, 0.1),
        ("mushrooms.csv", "type", 2, 0.42),
        ("wholesale_customers.csv", "Channel", 2, 0.55),
    ]:
        yield Reading(f"{name}, -k {k}: {_SHORTFALL}", 1 - alone(_table_score, name, truth, k), limit)


def held_out(settings):
    from benchmarks.quality import build, scores

    folder = build.built("held-out")
    peers, own = alone(scores.of_peers, folder), alone(scores.of_julei, folder)
    best = peers.groupby("method")[["ami", "ari"]].mean().max()
    for column, index in [("ami", "1 - adjusted mutual information"), ("ari", _SHORTFALL)]:
        what = f"{len(own)} held-out real sets, against the best peer: mean {index}"
        yield Reading(what, 1 - own[column].mean(), float(round(1 - best[column], 3)))


def _groups(rng, kind, d, k):
    """Return 50 to 200 rows for each group. The two nearest centres are 5 to 7 standard deviations apart."""
    labels = rng.choice(
        k, k * rng.integers(50, 200), p=rng.dirichlet(np.full(k, 3 if kind == "uneven" else 30))
    )
    layouts = rng.standard_normal((20, k, d))
    nearest = (np.linalg.norm(layouts[:, :, None] - layouts[:, None], axis=3) + 1e9 * np.eye(k)).min(
        axis=(1, 2)
    )
    centers = layouts[nearest.argmax()] * rng.uniform(5, 7) / nearest.max()
    noise = rng.standard_normal((len(labels), d))
    if kind == "oblong":
        noise = np.einsum("nij,nj->ni", rng.standard_normal((k, d, d))[labels], noise) / np.sqrt(d)
    elif kind == "heavy-tailed":
        noise = rng.standard_t(4, noise.shape) / np.sqrt(2)
    elif kind == "uneven":
        noise *= rng.uniform(0.4, 1.3, k)[labels, None]
    return centers[labels] + noise, labels + 1


def _clustered_sets(rng):
    from sklearn.datasets import make_circles, make_moons

    for kind, d, k in itertools.product(
        ["round", "oblong", "heavy-tailed", "uneven"], [2, 6, 20], [2, 5, 12]
    ):
        yield _groups(rng, kind, d, k)
    for make, n, noise in itertools.product([make_moons, make_circles], [300, 1500], [0.05, 0.08]):
        shape = {"factor": 0.4} if make is make_circles else {}
        X, labels = make(n, noise=noise, random_state=rng.integers(2**31), **shape)
        yield X, labels + 1


def _plain_sets(rng):
    for n, d in itertools.product([60, 200, 600, 2000], [1, 2, 3, 8, 30]):
        yield rng.random((n, d))
        yield rng.standard_normal((n, d))
        yield rng.standard_normal((n, d)) @ rng.standard_normal((d, d))


def _generated_results():
    rng = np.random.default_rng(2024)
    found = [(_analyze(X), truth) for X, truth in _clustered_sets(rng)]
    scores = [_agreement(analysis.labels, [truth]) for analysis, truth in found]
    return (
        scores,
        [_is_warned(each) for each, _ in found],
        [not _is_warned(_analyze(X)) for X in _plain_sets(rng)],
    )


def generated(settings):
    scores, false_alarms, misses = alone(_generated_results)
    yield Reading(
        f"{len(scores)} generated sets, nothing given: mean {_SHORTFALL}", 1 - np.mean(scores), 0.23
    )
    yield Reading("generated sets wrongly said to have no structure", 100 * np.mean(false_alarms), 5, "%")
    yield Reading(
        f"{len(misses)} uniform or Gaussian sets: no warning of that", 100 * np.mean(misses), 5, "%"
    )


def _times(kind, n):
    from julei.analysis.diagnostics._trust import examine
    from julei.analysis.fitting._files import table_of
    from julei.analysis.fitting._methods import fit
    from julei.analysis.fitting._options import Options
    from julei.analysis.fitting._points import encode_rows
    from julei.analysis.selection._search import search

    X, levels = data.points(kind, n, 20, 8), np.array(list("abcde"))
    columns = {f"number {j}": X[:, j] for j in range(14)}
    for j in range(14, 20):
        columns[f"category {j}"] = levels[np.digitize(X[:, j], np.quantile(X[:, j], [0.2, 0.4, 0.6, 0.8]))]
    for rows in (slice(5000), slice(None)):  # the first compiles
        points = encode_rows(table_of({name: cells[rows] for name, cells in columns.items()}, []), Options())
        start = time.perf_counter()
        options = search(points, Options(), lambda steps: None).options
        chosen = time.perf_counter()
        labels = fit(points, options).labels
        fitted = time.perf_counter()
        examine(points, labels, options)
    return chosen - start + time.perf_counter() - fitted, fitted - chosen


def at_scale(settings):
    n = int(1_000_000 * settings.scale)
    for kind in settings.kinds:
        judging, fitting = alone(_times, kind, n)
        what = f"{n:,} rows of 14 numbers and 6 categories, {kind}"
        yield Reading(f"{what}: search and warnings", judging, 12, "s")
        yield Reading(f"{what}: the chosen fit", fitting, 15, "s")


ROWS = [
    Limits("choice-published", "the automatic choice against published labels", published),
    Limits("choice-held-out", "the automatic choice and its peers on real sets", held_out, quality.PACKAGES),
    Limits("choice-generated", "the automatic choice and its warning, on generated sets", generated),
    Limits("choice-scale", "the automatic choice on a large table", at_scale),
]
