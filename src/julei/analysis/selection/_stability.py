"""How well each cluster comes back when some of the rows are clustered anew (Hennig, 2007)."""

from dataclasses import replace

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._catalog import METHODS
from julei.analysis.fitting._methods import fit, settings_of
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._sample import take
from julei.tables import NOISE

_SHARE = 2 / 3  # about that of the distinct rows in a bootstrap sample
_MIN_ROWS = 10  # rows that a resample takes of a cluster, if its share has them, however large the table is
_MAX_CLUSTERS = 200


def measure_stability(
    points: TablePoints, labels: Array, options: Options, n_sampled: int, n_resamples: int = 8
) -> list[float] | None:
    """Return each cluster's mean Jaccard index with its best match, over resamples of 2/3 of `n_sampled` rows.

    It is None where there is little to compare, or where the settings mean something else on a sample.
    """
    k, share = int(labels.max()) + 1, _SHARE * n_sampled / len(labels)
    if n_sampled < _MIN_ROWS:
        return None
    if not 1 < k <= min(_MAX_CLUSTERS, n_sampled / 3) or (resized := _resized(options, share, k)) is None:
        return None
    sizes = np.bincount(labels - NOISE)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    counts = np.ceil(np.maximum(share * sizes, np.minimum(_SHARE * sizes, _MIN_ROWS))).astype(np.intp)
    random, matches = np.random.default_rng(options.seed), []
    for _ in range(n_resamples):
        drawn = [random.choice(*each, replace=False) for each in zip(groups, counts, strict=True)]
        positions = np.sort(np.concatenate(drawn))
        found = fit(take(points, positions), resized, is_trial=True)
        matches.append(best_matches(labels[positions], found.labels))
    return [float(mean) for mean in np.mean(matches, axis=0)]


def best_matches(labels: Array, others: Array) -> Floats:
    """Return each cluster's greatest Jaccard index with a cluster of the others. Noise is no cluster."""
    table = np.zeros((labels.max() + 2, others.max() + 2))
    np.add.at(table, (labels - NOISE, others - NOISE), 1)
    unions = table.sum(axis=1, keepdims=True) + table.sum(axis=0) - table
    return np.asarray((table[1:, 1:] / unions[1:, 1:]).max(axis=1, initial=0))


def _resized(options: Options, share: float, k: int) -> Options | None:
    """Return the options that ask the same of a share of the rows."""
    if options.k is not None:
        return options if options.k <= 2 * k else None  # or most of those clusters were empty
    settings = METHODS[options.method].resample(settings_of(options), share, share >= _SHARE / 2)
    return None if settings is None else replace(options, settings={**options.settings, **settings})
