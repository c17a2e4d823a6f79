"""How well, and how fast, the method and k are chosen, and how often the verdict of no structure is wrong.

A limit is the most that a value may be, so an adjusted Rand index is given as its shortfall from 1.
"""

import itertools
import time

import numpy as np

from benchmarks import data, quality
from benchmarks.model import Limits, Reading, SkipError
from benchmarks.timing import alone

TABLES, REAL = data.SETS.parent / "tables", data.SETS.parent / "real"
_AMI_SHORTFALL = "1 - adjusted mutual information"
_SHORTFALL = "1 - adjusted Rand index"


def _analyze(X):
    from julei import analyze

    return analyze(X, scale="none")


def _agreement(labels, truths):
    """The best over the labellings, with their noise left out."""
    from julei.metrics import adjusted_rand_score

    return max(adjusted_rand_score(truth[truth > 0], labels[truth > 0]) for truth in truths)


def _is_one_cloud(analysis):
    return analysis.structure == "none"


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
    yield Reading(f"{len(scores)} published sets, nothing given: mean {_SHORTFALL}", 1 - np.mean(scores), 0.2)
    for name, truth, k, limit in [
        ("penguins_raw.csv", "Species", "auto", 0.1),
        ("penguins_raw.csv", "Species", 3, 0.1),
        ("mushrooms.csv", "type", 2, 0.42),
        ("wholesale_customers.csv", "Channel", 2, 0.55),
    ]:
        yield Reading(f"{name}, -k {k}: {_SHORTFALL}", 1 - alone(_table_score, name, truth, k), limit)


def _real_results():
    from benchmarks.quality import scores
    from julei import analyze

    verdicts = []

    def cluster(table):
        verdicts.append(_is_one_cloud(analysis := analyze(table)))
        return {"julei": analysis.labels}

    return scores.score(REAL, cluster), sum(verdicts)


def real(settings):
    if not REAL.is_dir():
        raise SkipError("the real sets are not in ../shared/data/real")
    own, n_clouds = alone(_real_results)
    yield Reading(f"{len(own)} real sets: mean {_AMI_SHORTFALL}", 1 - own["ami"].mean(), 0.36)
    yield Reading(f"{len(own)} real sets: mean {_SHORTFALL}", 1 - own["ari"].mean(), 0.45)
    for family, limit in [("numeric", 0.38), ("mixed", 0.44), ("wide", 0.28)]:
        found = own["ami"][own["family"] == family]
        yield Reading(f"the {len(found)} {family} ones: mean {_AMI_SHORTFALL}", 1 - found.mean(), limit)
    yield Reading("real sets said to have no structure", n_clouds, 2)


def held_out(settings):
    from benchmarks.quality import build, scores

    folder = build.built("held-out")
    peers, own = alone(scores.of_peers, folder), alone(scores.of_julei, folder)
    best = peers.groupby("method")[["ami", "ari"]].mean().max()
    for column, index in [("ami", _AMI_SHORTFALL), ("ari", _SHORTFALL)]:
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
        [_is_one_cloud(each) for each, _ in found],
        [not _is_one_cloud(_analyze(X)) for X in _plain_sets(rng)],
    )


def generated(settings):
    scores, false_alarms, misses = alone(_generated_results)
    yield Reading(
        f"{len(scores)} generated sets, nothing given: mean {_SHORTFALL}", 1 - np.mean(scores), 0.23
    )
    yield Reading("generated sets wrongly said to have no structure", 100 * np.mean(false_alarms), 5, "%")
    yield Reading(
        f"{len(misses)} uniform or Gaussian sets: said to have structure", 100 * np.mean(misses), 5, "%"
    )


def _categories(rng, n, d):
    shares = (rng.dirichlet(np.full(rng.integers(2, 7), 3)) for _ in range(d))
    return {f"kind {j}": rng.choice(list("abcdef")[: len(p)], n, p=p) for j, p in enumerate(shares)}


def _numbers(X):
    return {f"number {j}": column for j, column in enumerate(X.T)}


def _control_tables(rng):
    """Yield eight kinds of table that have no clusters."""
    from sklearn.datasets import load_breast_cancer

    def correlated(n, d):
        return rng.standard_normal((n, d)) @ rng.standard_normal((d, d)) / np.sqrt(d)

    yield from (rng.random((1000, 2)), rng.random((500, 10)), correlated(600, 6))
    yield np.exp((correlated(800, 8) + rng.standard_normal((800, 1))) / 2)
    rotation = np.linalg.qr(rng.standard_normal((200, 200)))[0]
    yield rng.standard_normal((1000, 200)) * np.arange(1, 201) ** -0.5 @ rotation
    yield _categories(rng, 800, 10)
    yield _numbers(correlated(600, 4)) | _categories(rng, 600, 4)
    yield rng.permuted(load_breast_cancer().data, axis=0)


def _control_misses():
    from julei import analyze

    tables = (table for seed in range(5) for table in _control_tables(np.random.default_rng(seed)))
    return [not _is_one_cloud(analyze(table)) for table in tables]


def controls(settings):
    misses = alone(_control_misses)
    yield Reading(f"{len(misses)} tables of eight kinds without clusters: said to have some", sum(misses), 0)


def _timed_table(kind, n):
    """Return ten groups that overlap."""
    rng, d = np.random.default_rng(0), {"numeric": 20, "mixed": 20, "wide": 384}[kind]
    X = rng.standard_normal((10, 20))[rng.integers(10, size=n)] + rng.standard_normal((n, 20))
    if kind == "wide":  # as embeddings are: of unit length, and with most of their variance on a few axes
        X = X @ rng.standard_normal((20, d)) + 3 * rng.standard_normal((n, d))
        return (X / np.linalg.norm(X, axis=1, keepdims=True)).astype(np.float32)
    table = _numbers(X)
    for name in list(table)[14:] if kind == "mixed" else []:
        table[name] = np.array(list("abcde"))[np.digitize(table[name], [-1.2, -0.4, 0.4, 1.2])]
    return table


def _seconds(kind, n):
    from julei import analyze

    table, times = _timed_table(kind, n), []
    for _ in range(2):  # the first may compile
        start = time.perf_counter()
        analyze(table)
        times.append(time.perf_counter() - start)
    return min(times)


def waits(settings):
    for kind, columns, n_rows, limit in [
        ("numeric", "20 numbers", 3000, 5),
        ("mixed", "14 numbers and 6 categories", 3000, 5),
        ("wide", "384-column embeddings", 3000, 5),
        ("wide", "384-column embeddings", 100_000, 40),
    ]:
        n = max(int(n_rows * settings.scale), 100)
        yield Reading(f"`analyze` on {n:,} rows of {columns}", alone(_seconds, kind, n), limit, "s")


ROWS = [
    Limits("choice-real", "the automatic choice on the real sets that it was tuned on", real),
    Limits("choice-held-out", "the automatic choice and its peers on real sets", held_out, quality.PACKAGES),
    Limits("choice-published", "the automatic choice against published labels", published),
    Limits("choice-generated", "the automatic choice and its verdict, on generated sets", generated),
    Limits("choice-controls", "the verdict on tables without clusters, on five seeds", controls),
    Limits("choice-scale", "the time of the automatic choice", waits),
]
