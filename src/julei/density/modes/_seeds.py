"""What mean shift starts from: a bandwidth, and seeds on a grid."""

from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from julei._backends.arrays import Array, Floats
from julei._backends.checks import check_count, check_non_negative, check_rows
from julei._backends.threads import Block, Threads, split
from julei._messages import warn
from julei._messages.numerals import as_float
from julei._simd.packed import WIDTH
from julei.distances._data import MetricData
from julei.distances._embeddings import Embedding
from julei.distances._metric import Metric
from julei.distances._open import named_data
from julei.distances.kernels._dispatch import fill_distances
from julei.distances.kernels._euclidean import Euclidean
from julei.neighbors._index import build_index
from julei.neighbors._nearest import core_distances
from julei.neighbors._repeats import first_copies

_NEIGHBOR_COST = 50  # a neighbour in a search's heap costs about so many distances in a scan
_BLOCK_DISTANCES = 2**17


def estimate_bandwidth(
    X: Any,
    *,
    quantile: float = 0.3,
    n_samples: int | None = None,
    random_state: Any = 0,
    n_jobs: int | None = None,
) -> float:
    """Return the mean radius that takes in a given share of the rows, as a bandwidth for `MeanShift`.

    Parameters
    ----------
    X : array or frame of shape (n_rows, n_features)
        The rows.
    quantile : float, default=0.3
        The share, from 0 to 1. Lower it for more clusters.
    n_samples : int or None, default=None
        Use only so many random rows. All of them take quadratic time.
    random_state : int, RandomState or None, default=0
        Draws those rows.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Returns
    -------
    float
        The bandwidth.

    See Also
    --------
    MeanShift : Takes this bandwidth by default.

    Examples
    --------
    >>> from julei.cluster import estimate_bandwidth
    >>> float(estimate_bandwidth([[0], [1], [5], [7]], quantile=0.5))
    1.5
    """
    if not 0 <= as_float(quantile) <= 1:
        raise ValueError(f"quantile must be a number from 0 to 1; got {quantile!r}.")
    threads, random = Threads(n_jobs), check_random_state(random_state)
    data = named_data(check_rows(X, threads), "euclidean", {})
    if n_samples is not None:
        data = data.part(random.permutation(len(data))[: check_count("n_samples", n_samples)])
    k = max(1, int(len(data) * quantile))
    if k * _NEIGHBOR_COST < len(data):
        radii = core_distances(build_index(data, threads), k, threads)
    else:
        radii = _scanned_radii(data, k, threads)
    return radii.mean()  # type: ignore[no-any-return]


def _scanned_radii(data: MetricData, k: int, threads: Threads) -> Floats:
    packed = data.packed(threads)

    def radii(block: Block) -> Floats:
        rows = data.part(slice(*block)).coordinates(Threads(1))
        distances = np.empty((len(rows), len(data)))
        fill_distances(data.distance_kernel, packed, rows, 0, len(rows), distances)
        distances.partition(k - 1, axis=1)
        return distances[:, k - 1].copy()

    size = min(WIDTH, 1 + 64 * _BLOCK_DISTANCES // len(data))  # so that a packed row is read for several
    return np.concatenate(threads.map(radii, split(len(data), max(size, _BLOCK_DISTANCES // len(data)))))


def get_bin_seeds(X: Any, bin_size: float, min_bin_freq: int = 1) -> Any:
    """Round the rows to a grid, and return the points that enough of them fall on, as seeds for `MeanShift`.

    Parameters
    ----------
    X : array or frame of shape (n_samples, n_features)
        The rows.
    bin_size : float
        The grid's step, usually the bandwidth.
    min_bin_freq : int, default=1
        The fewest rows of a seed.

    Returns
    -------
    array of shape (n_seeds, n_features)
        The seeds, in order of their first rows; X itself if the step is 0, or so small that no two rows share one.

    See Also
    --------
    MeanShift : Uses these seeds with ``bin_seeding=True``.

    Examples
    --------
    >>> from julei.cluster import get_bin_seeds
    >>> get_bin_seeds([[0.1], [-0.2], [3.9], [4.4], [9]], 2, min_bin_freq=2).tolist()
    [[0.0], [4.0]]
    """
    threads = Threads(None)
    rows, min_count = check_rows(X, threads).X, check_count("min_bin_freq", min_bin_freq)
    seeds = bin_seeds(rows, check_non_negative("bin_size", bin_size), min_count, threads)
    return X if seeds is rows else seeds


def bin_seeds(rows: Array, size: float, min_count: int, threads: Threads) -> Array:
    if size == 0:
        return rows
    with np.errstate(over="ignore"):
        bins = np.round(np.divide(rows, size, dtype=np.float64))
    seeds = bins[np.bincount(first_equals(bins, threads), minlength=len(bins)) >= min_count] * size
    if len(seeds) == len(rows) or np.isinf(seeds).any():
        warn(UserWarning(f"Bins of size {size:g} are too small to group the rows, so every row is a seed."))
        return rows
    return seeds


def first_equals(points: Array, threads: Threads) -> Array:
    """Return, for each point, the first that is equal to it."""
    return first_copies(MetricData(Metric("euclidean", Embedding(), Euclidean()), points), threads)
