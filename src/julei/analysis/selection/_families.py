"""The methods that suit a table, each as a way to get a sample's labels for any number of clusters."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._catalog import METHODS, with_role
from julei.analysis.fitting._methods import fit
from julei.analysis.fitting._options import Options
from julei.analysis.fitting._points import TablePoints
from julei.analysis.selection._density import CORE
from julei.analysis.selection._sample import take
from julei.analysis.selection._stability import Resampling

_MIN_SHARE = 50  # HDBSCAN's clusters have at least one row in so many
_N_NEIGHBORS = (15, 30)  # of Leiden's graphs
_MAX_RESOLUTION = 16.0

# The trees that can be built on all rows within some seconds.
_TREE_WORK = 5e10  # rows² × (columns + 16)
_NARROW, _MAX_NARROW_ROWS = 3, 1_000_000  # columns in which a spanning tree takes about linear time


@dataclass(frozen=True, eq=False)
class Trial:
    options: Options  # that fit it again
    parameters: dict[str, Any]
    labels: Array  # of the sample
    points: TablePoints  # the sample, as it was fitted
    model: Any = None  # where it was fitted for this trial alone

    @cached_property
    def resampling(self) -> Resampling:
        return Resampling(self.points, self.labels, self.options, len(self.labels))


Family = Callable[[int], Trial]


def central_method(options: Options) -> str:
    """Return the method that suits every table."""
    return with_role("central", options.metric)[0]


def has_shapes(points: TablePoints) -> bool:
    """Whether clusters can be told by their shapes. Categories break rows into islands, and flatten covariances."""
    kinds = ("number", "latitude", "longitude", "text", "vector")
    return not points.spec.counts_mismatches and all(
        encoder.kind in kinds for encoder in points.encoding.encoders
    )


def family(points: TablePoints, options: Options, positions: Array | None = None) -> Family:
    """Return the family of the options' method, on the points at some positions, or on all."""
    sample = points if positions is None else take(points, positions)
    if not METHODS[options.method].builds_tree:

        def refit(k: int) -> Trial:
            found = fit(sample, settled := options.with_k(k), is_trial=True)
            return Trial(settled, found.parameters, found.labels, sample, found.model)

        return refit

    from julei.hierarchy._cut import cut_into

    # A sample's tree can differ much from that of all rows, so it is the last resort.
    is_whole = positions is not None and _affords_tree(points)
    found = fit(points if is_whole else sample, options.with_k(1), is_trial=True)

    def cut(k: int) -> Trial:
        labels = cut_into(found.model.linkage_matrix_, k)
        return Trial(options.with_k(k), found.parameters, labels[positions] if is_whole else labels, sample)

    return cut


def dense_trials(points: TablePoints, options: Options) -> Iterator[Trial]:
    """Yield HDBSCAN's clusters, with no row left as noise."""
    size = max(len(points.matrix) // _MIN_SHARE, CORE)
    settings = {"min_cluster_size": size, "min_samples": CORE, "assign_noise": True}
    for method in with_role("dense", points.metric) if len(points.matrix) >= 2 * size else []:
        dense = replace(options.with_k(None), method=method, settings=settings)
        found = fit(points, dense, is_trial=True)
        if found.labels.min() == 0:
            yield Trial(dense, found.parameters, found.labels, points)


def graph_trials(points: TablePoints, options: Options, counts: range) -> Iterator[Trial]:
    """Yield Leiden's clusters at each level of two graphs, or with the one number of clusters that is wanted."""
    for method in with_role("graph", points.metric):
        for n_neighbors in (each for each in _N_NEIGHBORS if 3 * each <= len(points.matrix)):
            graph = replace(options, method=method, settings={"n_neighbors": n_neighbors})
            if len(counts) == 1:
                yield family(points, graph)(counts[0])
                continue
            model = METHODS[method].load()(
                n_neighbors=n_neighbors, metric=points.measure, random_state=options.seed
            )
            for resolution, labels in model._scan(points.matrix, _MAX_RESOLUTION, counts[-1]):
                parameters = {"resolution": resolution, "n_neighbors": n_neighbors, "seed": options.seed}
                yield Trial(graph.with_k(int(labels.max()) + 1), parameters, labels.astype(np.intp), points)


def _affords_tree(points: TablePoints) -> bool:
    n_rows, width = points.matrix.shape
    is_narrow = width <= _NARROW and not points.spec.skips_missing
    return bool(n_rows <= _MAX_NARROW_ROWS if is_narrow else n_rows**2 * (width + 16) <= _TREE_WORK)
