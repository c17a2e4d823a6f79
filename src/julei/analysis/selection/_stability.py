"""How well each cluster comes back when some of the rows are clustered anew (Hennig, 2007)."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from julei._backends.arrays import Array, Floats
from julei._catalog import METHODS
from julei.analysis.fitting._methods import fit, settings_of
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._sample import take
from julei.tables import NOISE

N_RESAMPLES = 8
FEW_RESAMPLES = 3  # for a candidate, or another level than the chosen one

_SHARE = 2 / 3  # about that of the distinct rows in a bootstrap sample
_MIN_ROWS = 10  # rows that a resample takes of a cluster, if its share has them, however large the table is
_MAX_CLUSTERS = 200


class Resampling:
    """Resamples of 2/3 of `n_sampled` rows, each clustered once however often it is asked for."""

    def __init__(self, points: TablePoints, labels: Array, options: Options, n_sampled: int) -> None:
        self._further, self._matches = _matches(points, labels, options, n_sampled), list[Floats]()

    def stability(self, n_resamples: int = N_RESAMPLES) -> list[float] | None:
        """Return each cluster's mean Jaccard index with its best match.

        It is None where there is little to compare, or where the settings mean something else on a sample.
        """
        self._matches += islice(self._further, max(n_resamples - len(self._matches), 0))
        return np.mean(self._matches, axis=0).tolist() if self._matches else None


def _matches(points: TablePoints, labels: Array, options: Options, n_sampled: int) -> Iterator[Floats]:
    k, share = int(labels.max()) + 1, _SHARE * n_sampled / len(labels)
    if n_sampled < _MIN_ROWS:
        return
    if not 1 < k <= min(_MAX_CLUSTERS, n_sampled / 3) or (resized := _resized(options, share, k)) is None:
        return
    sizes = np.bincount(labels - NOISE)
    groups = np.split(np.argsort(labels, kind="stable"), np.cumsum(sizes)[:-1])
    counts = np.ceil(np.maximum(share * sizes, np.minimum(_SHARE * sizes, _MIN_ROWS))).astype(np.intp)
    random = np.random.default_rng(options.seed)
    while True:
        drawn = [random.choice(*each, replace=False) for each in zip(groups, counts, strict=True)]
        positions = np.sort(np.concatenate(drawn))
        yield best_matches(labels[positions], fit(take(points, positions), resized, is_trial=True).labels)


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
