"""DBSCAN on Dask's rows, with the labels that one machine gives.

Each part has a halo of twice `eps`, so it knows all neighbours of its own rows' neighbours, and thus which of these
are core rows. Pieces of clusters are then merged where they share a core row: a shared border row joins nothing.
The client sees a sample of the rows, and an entry for each piece.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, cast

import dask
import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.utils.validation import validate_data

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.blockwise import float_type
from julei._backends.budget import require_memory
from julei._backends.checks import check_rows
from julei._backends.dask_blocks import Blocks, assembled, constant
from julei._backends.dask_exchange import exchange
from julei._backends.dask_input import is_dask
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.density import _dask_tasks
from julei.density._dask_partitions import choose_cuts, members, reach
from julei.density._dask_tasks import BlockExtent, BlockShares, Layout
from julei.density._searches import CoreRows, DensityRule
from julei.density._ties import rank_clusters
from julei.distances._dask_metrics import block_metric
from julei.distances._data import MetricData, dense
from julei.distances._metric import Metric

_TINY, _SMALL = 1000, 2**21  # rows that needn't be cut at all, and rows that any worker can hold
_MAX_BLOCKS_IN_PART, _MAX_COPIES = 4, 8


@dataclass(frozen=True)
class SpreadCores:
    """What `predict` needs: each part's core rows, which stay on the workers."""

    layout: Layout
    cores: list[Any]
    ranks: Any

    @property
    def eps(self) -> float:
        return self.layout.rule.eps

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        if is_dask(X):
            blocks = Blocks.of(X, "X", 2)
            validate_data(estimator, blocks.empty, reset=False, skip_check_array=True)
            return cast("Array", self._labels(blocks))
        rows = dense(check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True)).X
        return np.asarray(self._labels(Blocks([constant(rows)], [len(rows)], rows[:0])).compute())

    def gather(self, labels: Any, rows: Any, components: Any) -> tuple[Array, Array, Array, CoreRows]:
        """Fetch a fit's lazy labels, core rows' numbers and core rows, and return them with what `predict` needs."""
        n_cores = int((rows >= 0).sum().compute())  # the blocks' lengths are unknown
        n_bytes = labels.nbytes + n_cores * (rows.itemsize + components.itemsize * components.shape[1])
        purpose = f"Fetching {len(labels):,} labels and {n_cores:,} core rows from Dask's workers"
        require_memory(
            2 * n_bytes, purpose, "Write labels_ to files instead."
        )  # blocks, and then their union
        labels, rows, components, ranks = dask.compute(labels, rows, components, self.ranks)
        data = MetricData(self.layout.metric, frozen(components))
        return labels, rows, data.rows, CoreRows(data, labels[rows].astype(np.int32), self.eps, ranks)

    def _labels(self, blocks: Blocks) -> Any:
        layout, numbers = constant(self.layout), range(len(blocks.parts))
        sent = blocks.map(_dask_tasks.address, numbers, [layout] * len(numbers))
        labelled = [
            dask.delayed(_dask_tasks.label_new)(new, cores, layout, self.ranks)
            for new, cores in zip(exchange(sent, range(len(self.cores))), self.cores, strict=True)
        ]
        labels = _column(exchange(labelled, numbers), "label", np.intp)
        return assembled(labels, blocks.lengths, np.empty(0, np.intp))


class DaskDbscanResult(NamedTuple):
    """The first three are Dask arrays."""

    labels: Any
    core_rows: Any
    components: Any
    n_clusters: int
    cores: SpreadCores


def block_dbscan(
    X: Any, sample_weight: Any, estimator: Any, params: Mapping[str, Any], rule: DensityRule, advance: Advance
) -> DaskDbscanResult:
    blocks = Blocks.of(X, "X", 2)
    metric_for = partial(block_metric, estimator.metric, params, blocks.empty.shape[1])
    surveys = dask.compute(*blocks.map(partial(_dask_tasks.survey, metric_for())))
    blocks = Blocks(blocks.parts, [survey.n_rows for survey in surveys], blocks.empty)
    plan = _lay_out(surveys, metric_for(max(survey.magnitude for survey in surveys)), rule)
    weights = [] if sample_weight is None else [_weights(blocks, sample_weight)]
    advance(1)

    layout, homes, boxes = constant(plan), range(len(blocks.parts)), range(plan.n_parts)
    sent = blocks.map(_dask_tasks.spread, homes, [layout] * len(homes), *weights)
    parts = dask.persist(*(dask.delayed(_dask_tasks.cluster)(part, layout) for part in exchange(sent, boxes)))
    reports = exchange(list(map(dask.delayed(_dask_tasks.report), parts)), boxes)
    pieces = dask.compute(*map(dask.delayed(_dask_tasks.pieces), parts, reports))
    advance(2)

    by_part, ranking = _merge(pieces)
    clusters, ranks = list(map(constant, by_part)), constant(ranking) if rule.to_nearest else None
    cores = list(map(dask.delayed(_dask_tasks.core_rows), parts, clusters))
    labelled = [
        dask.delayed(_dask_tasks.label_own)(*each, layout, ranks)
        for each in zip(parts, clusters, cores, strict=True)
    ]
    back = exchange(labelled, homes)
    labels, is_core, cores = dask.persist(
        _column(back, "label", np.intp), _column(back, "is_core", np.bool_), cores
    )
    advance(1)

    validate_data(estimator, blocks.empty, skip_check_array=True)
    return DaskDbscanResult(
        assembled(labels, blocks.lengths, np.empty(0, np.intp)),
        *_core_arrays(blocks, is_core),
        len(ranking),
        SpreadCores(plan, cores, ranks),
    )


def _lay_out(surveys: list[BlockExtent], metric: Metric, rule: DensityRule) -> Layout:
    """Aim at a part for each block that has rows."""
    surveys = [survey for survey in surveys if survey.n_rows]
    if not surveys:
        raise ValueError("X has no rows; pass at least one.")
    sample = MetricData(metric, np.concatenate([survey.sample for survey in surveys]))
    masses = np.concatenate([np.full(len(each.sample), each.n_rows / len(each.sample)) for each in surveys])
    points, halos = sample.coordinates(Threads(1)), 2 * reach(sample, rule.eps)
    cuts = choose_cuts(points, masses, halos, len(surveys))
    loads = np.array([masses[rows].sum() for rows in members(cuts, points, halos)])
    _refuse_swallowed(loads, [survey.n_rows for survey in surveys], rule.eps, sample.rows.shape[1])
    return Layout(metric, rule, cuts, halos, len(loads), sample.rows.shape[1])


def _refuse_swallowed(loads: Floats, lengths: list[int], eps: float, n_columns: int) -> None:
    n_rows, longest = sum(lengths), max(lengths)
    if len(loads) == 1 and n_rows > max(1.5 * longest, _TINY):
        fault = f"no cut divides the {n_rows:,} rows, and one worker would get them all"
    elif loads.max() > max(_MAX_BLOCKS_IN_PART * longest, _SMALL):
        fault = f"one worker would get about {loads.max():,.0f} rows, where the longest block has {longest:,}"
    elif loads.sum() > max(_MAX_COPIES * n_rows, _SMALL):
        fault = f"each row would be copied about {loads.sum() / n_rows:.0f} times"
    else:
        return
    raise ValueError(
        f"DBSCAN on Dask cuts space into parts with halos of twice eps, and with eps={eps:g} and n_features="
        f"{n_columns} the halos swallow the data: {fault}. Use a smaller eps, fewer columns or longer blocks; "
        "or fit to X.compute(), if that fits in memory."
    )


def _weights(blocks: Blocks, sample_weight: Any) -> list[Any]:
    columns = Blocks(blocks.weights(sample_weight), blocks.lengths, np.empty(0))
    weights = columns.map(_dask_tasks.weights_of, blocks.lengths)
    if not any(dask.compute(*map(dask.delayed(np.any), weights))):
        raise ValueError("sample_weight is zero in every row; give at least one row a positive weight.")
    return weights


def _merge(parts: list[BlockShares]) -> tuple[list[Array], Array]:
    """Return the cluster of each piece of each part, and the clusters' ranks."""
    names, places = np.unique(np.concatenate([part.names for part in parts]), return_inverse=True)
    ends = np.searchsorted(names, np.concatenate([part.links for part in parts]))
    graph = sparse.coo_array((np.ones(len(ends), bool), tuple(ends.T)), shape=(len(names), len(names)))
    components = connected_components(graph, directed=False)[1]
    firsts = np.unique(components, return_index=True)[1]  # names ascend, so these are the first core rows
    clusters = np.argsort(np.argsort(firsts)).astype(np.int32)[components[places]]
    keys = np.concatenate([part.min_rows for part in parts])
    stops = np.cumsum([len(part.names) for part in parts])
    return np.split(clusters, stops[:-1]), rank_clusters(keys, np.arange(len(keys)), clusters)


def _column(parcels: list[Any], name: str, dtype: type) -> list[Any]:
    return list(map(dask.delayed(partial(_dask_tasks.in_order, name=name, dtype=dtype)), parcels))


def _core_arrays(blocks: Blocks, is_core: list[Any]) -> tuple[Any, Any]:
    """Return the core rows' numbers and the rows themselves, in blocks of unknown length."""
    starts, unknown = np.cumsum(blocks.lengths) - blocks.lengths, [np.nan] * len(is_core)
    empty = np.empty((0, blocks.empty.shape[1]), float_type(None, blocks.empty))
    numbers = [
        dask.delayed(np.flatnonzero)(mask) + start for mask, start in zip(is_core, starts, strict=True)
    ]
    rows = blocks.map(partial(_dask_tasks.masked, dtype=empty.dtype), is_core)
    return assembled(numbers, unknown, np.empty(0, np.intp)), assembled(rows, unknown, empty)
