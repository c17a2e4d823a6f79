"""The k-means races."""

from functools import partial
from itertools import count, islice

import numpy as np

from benchmarks import data
from benchmarks.model import Race, Verdict
from benchmarks.rows import kmeans_fits as fits
from benchmarks.rows.kmeans_fits import Problem

ROUNDING = 1e-9
FIRST_SEEDS, MAX_SEEDS, ROWS_TIMES_SEEDS = 6, 192, 2_400_000
CONFIDENCE = 0.99  # one-sided, at each of at most six looks


def synthetic(n, d, k, dtype, kind, scale):
    return Problem(data.points(kind, max(k, int(n * scale)), d, k, dtype), k)


def only(make, kind, scale):
    return [make(kind, scale)]


def reference_sets(kind, scale):
    problems = []
    for seed, (X, line) in enumerate(data.published("kmeans_reference_sse.csv")):
        k = int(line["k"])
        rows = X[np.linspace(0, len(X) - 1, max(5 * k, int(len(X) * scale))).round().astype(int)]
        problems.append(Problem(rows if kind == "blobs" else data.points(kind, *rows.shape, k, seed=seed), k))
    return problems


def inertia(X, centers):
    """Return the objective of these centres in float64, whatever their library reports."""
    from sklearn.metrics import pairwise_distances_argmin

    X, centers = np.asarray(X, np.float64), np.asarray(centers, np.float64)
    return float(np.square(X - centers[pairwise_distances_argmin(X, centers)]).sum())


def same_fit(problem, answers):
    """Demand scikit-learn's float64 labels on every row, and say how far each peer ends from that fit."""
    X = problem.X.astype(np.float64)
    exact = answers["scikit-learn"] if problem.X.dtype == X.dtype else fits.sklearn_lloyd((X, problem.k))()
    return _compared(X, answers, exact, "scikit-learn's")


def _nearest(X, centers):
    """Return each row's nearest centre in float64. Dot products decide all but the rows that are near a tie."""
    from scipy.spatial.distance import cdist

    labels, norms = [], np.square(centers).sum(axis=1)
    for block in np.array_split(X, 1 + len(X) * len(centers) // 2**21):
        scores = norms - 2 * block @ centers.T
        margins = ROUNDING * (np.square(block).sum(axis=1) + norms.max())
        is_close = (scores <= (scores.min(axis=1) + margins)[:, None]).sum(axis=1) > 1
        scores[is_close] = cdist(block[is_close], centers, "sqeuclidean")
        labels.append(scores.argmin(axis=1))
    return np.concatenate(labels)


def _refilled(X, centers, labels):
    """Give each empty cluster the farthest row with its copies, unless they are all that their cluster has."""
    empty = np.setdiff1d(np.arange(len(centers)), labels).tolist()
    errors = np.square(X - centers[labels]).sum(axis=1) if empty else None
    while empty:
        copies = (X[farthest := errors.argmax()] == X).all(axis=1)
        errors[copies] = -1
        if copies.sum() < (labels == labels[farthest]).sum():
            labels[copies] = empty.pop(0)
    return labels


def same_fit_with_ties(problem, answers):
    """Demand the definition's fit, where a tie goes to the first centre. scikit-learn leaves ties to rounding."""
    X = problem.X.astype(np.float64)
    centers, previous, n_iter = X[: problem.k], None, 0
    while n_iter < fits.ITERATIONS and not np.array_equal(centers, previous):
        labels, previous, n_iter = _refilled(X, centers, _nearest(X, centers)), centers, n_iter + 1
        centers = np.array([X[labels == cluster].mean(axis=0) for cluster in range(problem.k)])
    return _compared(X, answers, fits.Fit(centers, _nearest(X, centers), n_iter), "the definition's")


def _compared(X, answers, exact, whose):
    ours, least = answers["julei"], inertia(X, exact.centers)
    n_different = int((ours.labels != exact.labels).sum())
    drift = np.abs(ours.centers - exact.centers).max() / X.std()
    notes = [
        f"{n_different} labels differ from {whose} in float64, centres by {drift:.0e} of the spread",
        f"{ours.n_iter} iterations against its {exact.n_iter}",
    ]
    for name, fit in answers.items():
        if fit is not ours and fit is not exact:
            steps = f" in {fit.n_iter} iterations" if fit.n_iter else ""
            notes.append(f"{name}: inertia {inertia(X, fit.centers) / least - 1:+.4%}{steps}")
    return Verdict(n_different == 0 and drift <= ROUNDING and ours.n_iter == exact.n_iter, "; ".join(notes))


def _within(margin, what, peer, problems, excess, uncertainties):
    worst = np.argmax(excess + uncertainties)
    uncertainty = f" ± {uncertainties[worst]:.3%}" if uncertainties.any() else ""
    detail = f"{what} {excess[worst]:+.3%}{uncertainty} against {peer.name}"
    if len(problems) > 1:
        X, k = problems[worst]
        detail += f" at worst ({len(X):,} rows, k={k}), {excess.mean():+.3%} on average"
    return Verdict(excess[worst] + uncertainties[worst] <= margin, detail)


def inertia_within(margin, peer, problems, answers):
    timed = zip(problems, answers["julei"], answers[peer.name], strict=True)
    excess = np.array(
        [inertia(X, own.centers) / inertia(X, other.centers) - 1 for (X, _), own, other in timed]
    )
    return _within(margin, "inertia", peer, problems, excess, np.zeros_like(excess))


def mean_excess(pairs, margin, max_seeds):
    """Return how far the first inertia of the pairs is above the second on average, and the uncertainty either way.

    Seeds are doubled until the margin lies outside the uncertainty, or they would pass `max_seeds`.
    """
    from scipy.stats import t

    found = list(islice(pairs, FIRST_SEEDS))
    while True:
        own, other = np.transpose(found)
        gaps, n = (own - other) / other.mean(), len(found)
        uncertainty = t.ppf(CONFIDENCE, n - 1) * gaps.std(ddof=1) / np.sqrt(n)
        if abs(gaps.mean() - margin) > uncertainty or 2 * n > max_seeds:
            return gaps.mean(), uncertainty
        found += islice(pairs, n)


def _inertias_by_seed(peer, problem, timed):
    """Yield julei's inertia and the peer's for seed 0, which was timed, and then for every other."""
    yield [inertia(problem.X, fit.centers) for fit in timed]
    for seed in count(1):
        found = (side.prepare([problem], seed)()[0] for side in (fits.JULEI_DEFAULT, peer))
        yield [inertia(problem.X, fit.centers) for fit in found]


def mean_inertia_within(margin, peer, problems, answers):
    """Uniform sets have many optima, further apart than the margin, so one seed says little. Uncertainty fails."""
    means = []
    for problem, *timed in zip(problems, answers["julei"], answers[peer.name], strict=True):
        max_seeds = min(MAX_SEEDS, ROWS_TIMES_SEEDS // len(problem.X))
        means.append(mean_excess(_inertias_by_seed(peer, problem, timed), margin, max_seeds))
    return _within(margin, "mean inertia over seeds", peer, problems, *np.transpose(means))


def lloyd(name, shape, floor, target, make, *peers):
    return Race(name, f"k-means, 20 iterations, {shape}", floor, target, make, fits.JULEI, peers, same_fit)


def default(name, shape, floor, target, make, peer, margin, on_uniform=inertia_within):
    check, uniform = (partial(judge, margin, peer) for judge in (inertia_within, on_uniform))
    work = f"k-means, default fit, {shape}"
    return Race(name, work, floor, target, make, fits.JULEI_DEFAULT, (peer,), check, uniform_check=uniform)


K1 = partial(synthetic, 1_000_000, 2, 100, np.float64)
K2 = partial(synthetic, 1_000_000, 16, 64, np.float32)
K3 = partial(synthetic, 500_000, 32, 16, np.float64)
K4 = partial(synthetic, 200_000, 128, 256, np.float32)
K5 = partial(synthetic, 100_000, 768, 1000, np.float32)

ROWS = [
    lloyd("K1", "1M × 2, k=100", 5, 10, K1, fits.MLPACK, fits.SKLEARN),
    lloyd("K2", "1M × 16, k=64, float32", 4, 8, K2, fits.SKLEARN, fits.FAISS),
    lloyd("K3", "500k × 32, k=16", 1.5, 3, K3, fits.SKLEARN),
    lloyd("K4", "200k × 128, k=256, float32", 2, 5, K4, fits.SUPERKMEANS, fits.SKLEARN),
    lloyd("K5", "100k × 768, k=1000, float32", 1.4, 4, K5, fits.SKLEARN),
    default("K6a", "K2's data", 2, 5, partial(only, K2), fits.SKLEARN_DEFAULT, ROUNDING),
    default("K6b", "K4's data", 2, 5, partial(only, K4), fits.SKLEARN_DEFAULT, ROUNDING),
    default(
        "K7", "12 published sets, summed", 4, 15, reference_sets, fits.BKMEANS, 0.005, mean_inertia_within
    ),
]
