"""DBSCAN on Dask's rows, with the labels that one machine gives.

The rows are cut into spatial partitions, called boxes in the code. Each has a halo of twice `eps`, so it knows all
neighbours of its own rows' neighbours, and thus which of these are core rows. Local clusters are then merged where
they share a core row: a shared border row joins nothing. The client sees a sample of the rows, and an entry for each
local cluster.
"""

import copy
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar, cast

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
from julei._backends.dataset import backend_of
from julei._backends.threads import Threads
from julei._messages.progress import Advance
from julei.density import _dask_tasks
from julei.density._dask_partitions import HaloError, choose_cuts, max_differences, members
from julei.density._dask_tasks import BlockExtent, Layout, LocalClusters
from julei.density._searches import CoreRows, DensityRule
from julei.density._ties import rank_clusters
from julei.distances._dask_metrics import block_metric
from julei.distances._data import MetricData, dense
from julei.distances._metric import Metric

Model = TypeVar("Model")

_TINY, _SMALL = 1000, 2**21  # rows that needn't be cut at all, and rows that any worker can hold
_MAX_BLOCKS_IN_BOX, _MAX_COPIES = 4, 8


@dataclass(frozen=True)
class DaskCores:
    """Each partition's core rows, which stay on the workers, for `predict`."""

    layout: Layout
    cores: list[Any]
    ranks: Any

    @property
    def eps(self) -> float:
        return self.layout.rule.eps

    def predict(self, X: Any, threads: Threads, estimator: Any) -> Array:
        if backend_of(X) == "dask":
            blocks = Blocks.of(X, "X", 2)
            validate_data(estimator, blocks.empty, reset=False, skip_check_array=True)
            return cast("Array", self._labels(blocks))
        rows = dense(check_rows(X, threads, estimator=estimator, reset=False, accept_sparse=True)).X
        return np.asarray(self._labels(Blocks([constant(rows)], [len(rows)], rows[:0])).compute())

    def gather(self, model: Model) -> Model:
        """Return a copy of a model that was fitted on Dask, with its labels and core rows fetched."""
        fetched: Any = copy.copy(model)
        labels, rows, components = fetched.labels_, fetched.core_sample_indices_, fetched.components_
        n_cores = int((rows >= 0).sum().compute())  # the blocks' lengths are unknown
        n_bytes = labels.nbytes + n_cores * (rows.itemsize + components.itemsize * components.shape[1])
        purpose = f"Fetching {len(labels):,} labels and {n_cores:,} core rows from Dask's workers"
        require_memory(2 * n_bytes, purpose, "Write labels_ to files instead.")  # the blocks, and their union
        labels, rows, components, ranks = dask.compute(labels, rows, components, self.ranks)
        data = MetricData(self.layout.metric, frozen(components))
        fetched.labels_, fetched.core_sample_indices_, fetched.components_ = labels, rows, data.rows
        fetched._cores = CoreRows(data, labels[rows].astype(np.int32), self.eps, ranks)
        return cast("Model", fetched)

    def _labels(self, blocks: Blocks) -> Any:
        layout, numbers = constant(self.layout), range(len(blocks.delayed))
        sent = blocks.map(_dask_tasks.address, numbers, [layout] * len(numbers))
        labelled = [
            dask.delayed(_dask_tasks.label_new)(new, cores, layout, self.ranks)
            for new, cores in zip(exchange(sent, range(len(self.cores))), self.cores, strict=True)
        ]
        labels = _column(exchange(labelled, numbers), "label", np.intp)
        return assembled(labels, blocks.lengths, np.empty(0, np.intp))


def fit_dbscan(estimator: Any, X: Any, sample_weight: Any, advance: Advance) -> None:
    """Fit a DBSCAN estimator. Its attributes with an entry for each row, or core row, become Dask arrays."""
    if isinstance(estimator.eps, str):
        raise ValueError(
            "X is a Dask collection, and eps='auto' needs it in memory. Give eps, or fit to X.compute()."
        )
    rule = DensityRule(float(estimator.eps), int(estimator.min_samples), estimator.border == "nearest")
    blocks = Blocks.of(X, "X", 2)
    metric_for = partial(block_metric, estimator.metric, estimator._metric_params(), blocks.empty.shape[1])
    scans = dask.compute(*blocks.map(partial(_dask_tasks.scan, metric_for())))
    blocks = Blocks(blocks.delayed, [scan.n_rows for scan in scans], blocks.empty)
    plan = _lay_out(scans, metric_for(max(scan.magnitude for scan in scans)), rule)
    weights = [] if sample_weight is None else [_weights(blocks, sample_weight)]
    advance(1)

    layout, homes, numbers = constant(plan), range(len(blocks.delayed)), range(plan.n_boxes)
    sent = blocks.map(_dask_tasks.spread, homes, [layout] * len(homes), *weights)
    boxes = dask.persist(*(dask.delayed(_dask_tasks.cluster)(box, layout) for box in exchange(sent, numbers)))
    reports = exchange(list(map(dask.delayed(_dask_tasks.report), boxes)), numbers)
    local = dask.compute(*map(dask.delayed(_dask_tasks.local_clusters), boxes, reports))
    advance(2)

    by_box, ranking = _merge(local)
    clusters, ranks = list(map(constant, by_box)), constant(ranking) if rule.to_nearest else None
    cores = list(map(dask.delayed(_dask_tasks.core_rows), boxes, clusters))
    labelled = [
        dask.delayed(_dask_tasks.label_own)(*each, layout, ranks)
        for each in zip(boxes, clusters, cores, strict=True)
    ]
    back = exchange(labelled, homes)
    labels, is_core, cores = dask.persist(
        _column(back, "label", np.intp), _column(back, "is_core", np.bool_), cores
    )
    advance(1)

    validate_data(estimator, blocks.empty, skip_check_array=True)
    estimator.labels_ = assembled(labels, blocks.lengths, np.empty(0, np.intp))
    estimator.core_sample_indices_, estimator.components_ = _core_arrays(blocks, is_core)
    estimator.n_clusters_, estimator._cores = len(ranking), DaskCores(plan, cores, ranks)


def _lay_out(scans: list[BlockExtent], metric: Metric, rule: DensityRule) -> Layout:
    """Choose the partitions, aiming at one for each block that has rows."""
    scans = [scan for scan in scans if scan.n_rows]
    if not scans:
        raise ValueError("X has no rows; pass at least one.")
    sample = MetricData(metric, np.concatenate([scan.sample for scan in scans]))
    masses = np.concatenate([np.full(len(each.sample), each.n_rows / len(each.sample)) for each in scans])
    points, halos = sample.coordinates(Threads(1)), 2 * max_differences(sample, rule.eps)
    cuts = choose_cuts(points, masses, halos, len(scans))
    loads = np.array([masses[rows].sum() for rows in members(cuts, points, halos)])
    _refuse_swallowed(loads, [scan.n_rows for scan in scans], rule.eps, sample.rows.shape[1])
    return Layout(metric, rule, cuts, halos, len(loads), sample.rows.shape[1])


def _refuse_swallowed(loads: Floats, lengths: list[int], eps: float, n_columns: int) -> None:
    n_rows, longest = sum(lengths), max(lengths)
    if len(loads) == 1 and n_rows > max(1.5 * longest, _TINY):
        fault = f"no cut divides the {n_rows:,} rows, and one worker would get them all"
    elif loads.max() > max(_MAX_BLOCKS_IN_BOX * longest, _SMALL):
        fault = f"one worker would get about {loads.max():,.0f} rows, where the longest block has {longest:,}"
    elif loads.sum() > max(_MAX_COPIES * n_rows, _SMALL):
        fault = f"each row would be copied about {loads.sum() / n_rows:.0f} times"
    else:
        return
    raise HaloError(
        f"DBSCAN on Dask cuts space into boxes with halos of twice eps, and with eps={eps:g} and n_features="
        f"{n_columns} the halos swallow the data: {fault}. Use a smaller eps, fewer columns or longer blocks; "
        "or fit to X.compute(), if that fits in memory."
    )


def _weights(blocks: Blocks, sample_weight: Any) -> list[Any]:
    columns = Blocks(blocks.weights(sample_weight), blocks.lengths, np.empty(0))
    weights = columns.map(_dask_tasks.weights_of, blocks.lengths)
    if not any(dask.compute(*map(dask.delayed(np.any), weights))):
        raise ValueError("sample_weight is zero in every row; give at least one row a positive weight.")
    return weights


def _merge(boxes: list[LocalClusters]) -> tuple[list[Array], Array]:
    """Return the cluster of each local cluster of each partition, and the clusters' ranks."""
    names, indices = np.unique(np.concatenate([box.names for box in boxes]), return_inverse=True)
    ends = np.searchsorted(names, np.concatenate([box.links for box in boxes]))
    graph = sparse.coo_array((np.ones(len(ends), bool), tuple(ends.T)), shape=(len(names), len(names)))
    components = connected_components(graph, directed=False)[1]
    firsts = np.unique(components, return_index=True)[1]  # names ascend, so these are the first core rows
    clusters = np.argsort(np.argsort(firsts)).astype(np.int32)[components[indices]]
    keys = np.concatenate([box.min_rows for box in boxes])
    stops = np.cumsum([len(box.names) for box in boxes])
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
