"""The methods that suit a table, each as a way to get a sample's labels for any number of clusters."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from julei._backends.arrays import Array
from julei._catalog import METHODS, with_role
from julei._messages import InputError
from julei.analysis.fitting._methods import fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import CORE
from julei.analysis.selection._sample import take

EVERY_K = 10  # few clusters: each such number is tried

_MIN_SHARE = 50  # HDBSCAN's clusters have at least one row in so many

# What can be fitted to all rows within some seconds.
_MIXTURE_WORK = 3e9  # rows × components × columns × (columns + 8)
_TREE_WORK = 5e10  # rows² × (columns + 16)
_NARROW, _MAX_NARROW_ROWS = 3, 1_000_000  # columns in which a spanning tree takes about linear time


class Trial(NamedTuple):
    options: Options  # that fit it to all rows
    parameters: dict[str, Any]
    labels: Array  # of the sample


Family = Callable[[int], Trial]


def central_method(options: Options) -> str:
    """Return the method that suits every table."""
    return with_role("central", options.metric)[0]


def has_shapes(points: TablePoints) -> bool:
    """Whether clusters can be told by their shapes. Categories break rows into islands, and flatten covariances."""
    kinds = ("number", "latitude", "longitude")
    return not points.spec.counts_mismatches and all(
        encoder.kind in kinds for encoder in points.encoding.encoders
    )


def affords_tree(points: TablePoints) -> bool:
    n_rows, width = points.matrix.shape
    is_narrow = width <= _NARROW and not points.spec.skips_missing
    return bool(n_rows <= _MAX_NARROW_ROWS if is_narrow else n_rows**2 * (width + 16) <= _TREE_WORK)


def max_components(points: TablePoints, n_sampled: int) -> int:
    """Return how many covariances the sample has rows for, and the table time for."""
    from julei.analysis.fitting._mixture import beyond_range

    n_rows, width = points.matrix.shape
    if points.encoding.scale == "none" and beyond_range(points).any():
        return 0
    return min(n_sampled // (3 * width), int(_MIXTURE_WORK / (n_rows * width * (width + 8))))


def check_wait(points: TablePoints, method: str) -> None:
    """Refuse to start a long fit that the user hasn't named."""
    automatic = METHODS[method].automatic
    if automatic is None or automatic.max_rows is None or len(points.matrix) <= automatic.max_rows:
        return
    distinct: set[bytes] = set()
    for row in points.matrix:
        distinct.add(row.tobytes())
        if len(distinct) > automatic.max_rows:
            text = (
                "Under {--metric:{metric}} the choice is {title}, which compares every pair of rows, and can take "
                "from minutes to hours on {n_rows}. To wait for it, give {--method:{method}}; or leave {--metric} "
                "out, for {usual}."
            )
            titles = {"title": METHODS[method].title, "usual": METHODS[central_method(Options())].title}
            raise InputError(text, metric=points.metric, n_rows=len(points.matrix), method=method, **titles)


def family(points: TablePoints, positions: Array, options: Options) -> Family:
    """Return the family of the options' method, on the points at some positions."""
    if not METHODS[options.method].builds_tree:
        sample = take(points, positions)

        def refit(k: int) -> Trial:
            found = fit(sample, replace(options, k=k), is_trial=True)
            return Trial(replace(options, k=k), found.parameters, found.labels)

        return refit

    from julei.hierarchy._cut import cut_into

    # A sample's tree can differ much from that of all rows, so it is the last resort.
    is_whole = affords_tree(points)
    found = fit(points if is_whole else take(points, positions), replace(options, k=1), is_trial=True)

    def cut(k: int) -> Trial:
        labels = cut_into(found.model.linkage_matrix_, k)
        return Trial(replace(options, k=k), found.parameters, labels[positions] if is_whole else labels)

    return cut


def dense_trials(points: TablePoints, positions: Array, options: Options) -> Iterator[Trial]:
    """Yield HDBSCAN's clusters, with no row left as noise, if it finds as many as the options ask for."""
    size = max(len(points.matrix) // _MIN_SHARE, CORE)
    settings = {"min_cluster_size": size, "min_samples": CORE, "assign_noise": True}
    for method in with_role("dense", options.metric) if len(points.matrix) >= 2 * size else []:
        dense = replace(options, method=method, k=None, settings=settings)
        found = fit(points, dense, is_trial=True)
        if (count := found.labels.max() + 1) > 1 and options.k in (None, count):
            yield Trial(dense, found.parameters, found.labels[positions])
