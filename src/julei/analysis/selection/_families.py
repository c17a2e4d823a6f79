"""The methods that suit a table, each as a way to get a sample's labels for any number of clusters."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from julei._backends.arrays import Array
from julei._messages import InputError
from julei.analysis.fitting import _fits
from julei.analysis.fitting._methods import METHODS, fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import CORE
from julei.analysis.selection._sample import take

EVERY_K = 10  # few clusters: each such number is tried

_STARTS = 3  # of k-means with few clusters, where it is fitted many times; with more it has one
_MIN_SHARE = 50  # HDBSCAN's clusters have at least one row in so many

# What can be fitted to all rows within some seconds.
_MIXTURE_WORK = 3e9  # rows × components × columns × (columns + 8)
_TREE_WORK = 5e10  # rows² × (columns + 16)
_NARROW, _MAX_NARROW_ROWS = 3, 1_000_000  # columns in which a spanning tree takes about linear time

_MAX_MEDOID_ROWS = 100_000  # distinct ones


class Trial(NamedTuple):
    options: Options  # that fit it to all rows
    parameters: dict[str, Any]
    labels: Array  # of the sample


Family = Callable[[int], Trial]


def central_method(options: Options) -> str:
    """Return the method that suits every table."""
    return "kmeans" if options.metric in METHODS["kmeans"].metrics else "kmedoids"


def has_shapes(points: TablePoints) -> bool:
    """Whether clusters can be told by their shapes. Categories break rows into islands, and flatten covariances."""
    kinds = ("number", "latitude", "longitude")
    return points.metric != "hamming" and all(encoder.kind in kinds for encoder in points.encoding.encoders)


def affords_tree(points: TablePoints) -> bool:
    n_rows, width = points.matrix.shape
    is_narrow = width <= _NARROW and points.metric != "gower"
    return bool(n_rows <= _MAX_NARROW_ROWS if is_narrow else n_rows**2 * (width + 16) <= _TREE_WORK)


def max_components(points: TablePoints, n_sampled: int) -> int:
    """Return how many covariances the sample has rows for, and the table time for."""
    from julei.analysis.fitting._mixture import beyond_range

    n_rows, width = points.matrix.shape
    if points.metric not in METHODS["gmm"].metrics or (
        points.encoding.scale == "none" and beyond_range(points).any()
    ):
        return 0
    return min(n_sampled // (3 * width), int(_MIXTURE_WORK / (n_rows * width * (width + 8))))


def check_wait(points: TablePoints, method: str) -> None:
    """Refuse to start a long fit that the user hasn't named."""
    if method != "kmedoids" or len(points.matrix) <= _MAX_MEDOID_ROWS:
        return
    distinct: set[bytes] = set()
    for row in points.matrix:
        distinct.add(row.tobytes())
        if len(distinct) > _MAX_MEDOID_ROWS:
            text = (
                "Under {--metric:{metric}} the choice is k-medoids, which compares every pair of rows, and can take "
                "from minutes to hours on {n_matrix}. To wait for it, give {--method:kmedoids}; or leave {--metric} "
                "out, for k-means."
            )
            raise InputError(text, metric=points.metric, n_matrix=len(points.matrix))


def fit_quickly(points: TablePoints, options: Options) -> _fits.Fit:
    options = replace(options, verbose=False)
    if options.method == "kmeans" and options.k is not None:
        return _fits.kmeans(points, options, _STARTS if options.k <= EVERY_K else 1)
    return fit(points, options)


def family(points: TablePoints, positions: Array, options: Options) -> Family:
    """Return the family of the options' method, on the points at some positions."""
    if options.method not in ("genie", "agglomerative"):
        sample = take(points, positions)

        def refit(k: int) -> Trial:
            found = fit_quickly(sample, replace(options, k=k))
            return Trial(replace(options, k=k), found.parameters, found.labels)

        return refit

    from julei.hierarchy._cut import cut_into

    # A sample's tree can differ much from that of all rows, so it is the last resort.
    is_whole = affords_tree(points)
    found = fit_quickly(points if is_whole else take(points, positions), replace(options, k=1))

    def cut(k: int) -> Trial:
        labels = cut_into(found.model.linkage_matrix_, k)
        return Trial(replace(options, k=k), found.parameters, labels[positions] if is_whole else labels)

    return cut


def dense_trials(points: TablePoints, positions: Array, options: Options) -> Iterator[Trial]:
    """Yield HDBSCAN's clusters, with no row left as noise, if it finds as many as the options ask for."""
    size = max(len(points.matrix) // _MIN_SHARE, CORE)
    if len(points.matrix) >= 2 * size:
        dense = replace(
            options, method="hdbscan", k=None, min_cluster_size=size, min_samples=CORE, assign_noise=True
        )
        found = fit_quickly(points, dense)
        if (count := found.labels.max() + 1) > 1 and options.k in (None, count):
            yield Trial(dense, found.parameters, found.labels[positions])
