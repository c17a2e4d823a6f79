"""What workers do for DBSCAN on Dask: each function is one task, on one block or one partition.

A row's *id* is its block's number and then its own, so that ids are in the order of the rows. A *local cluster* is a
connected set of the core rows of one partition, and is named by the least of their ids.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from julei._backends.arrays import Array, Floats, frozen
from julei._backends.checks import check_rows, check_weights
from julei._backends.dask_blocks import n_rows_of
from julei._backends.dask_exchange import Parcel, taken
from julei._backends.threads import Threads
from julei._messages.progress import unreported
from julei.density._borders import NOISE
from julei.density._cores import summable
from julei.density._dask_partitions import Cut, members, owners
from julei.density._searches import CoreRows, DensityRule, dbscan
from julei.density._ties import min_rows
from julei.distances._dask_metrics import block_data
from julei.distances._data import MetricData
from julei.distances._metric import Metric
from julei.neighbors._index import build_index

_ROW_BITS = 32
_MIN_SAMPLE = 256


class BlockExtent(NamedTuple):
    n_rows: int
    magnitude: float
    sample: Array


class Layout(NamedTuple):
    """The metric, the rule and the spatial partitions, which every task is given."""

    metric: Metric
    rule: DensityRule
    cuts: Cut | None
    halos: Floats
    n_boxes: int
    n_columns: int


class LocalClusters(NamedTuple):
    """The local clusters of one partition, as the client learns of them."""

    names: Array
    min_rows: Array  # of each local cluster, for the ties of the nearest rule
    links: Array  # pairs of names, of local clusters that share a core row


def scan(metric: Metric, block: Any) -> BlockExtent:
    if n_rows_of(block) == 0:
        return BlockExtent(0, 0.0, np.empty((0, block.shape[1])))
    X, magnitude = checked = check_rows(block, Threads(1))
    metric.embedding.check(checked._replace(magnitude=0.0), "X")  # the scale is judged once all are known
    size = min(len(X), max(_MIN_SAMPLE, math.isqrt(len(X))))
    return BlockExtent(len(X), magnitude, X[np.random.default_rng(0).choice(len(X), size, replace=False)])


def weights_of(column: Any, n_rows: int) -> Floats:
    return check_weights(column, n_rows, may_be_zeros=True)


def address(block: Any, number: int, layout: Layout) -> Parcel:
    """Address each row to the partition that owns it."""
    return _addressed(block, number, layout)[0]


def spread(block: Any, number: int, layout: Layout, weights: Floats | None = None) -> Parcel:
    """Address each row to the partition that owns it, and a copy to each that has it in its halo."""
    parcel, points = _addressed(block, number, layout)
    parcel["owner"] = parcel.pop("to")
    if weights is not None:
        parcel["weight"] = weights
    boxes = list(members(layout.cuts, points, layout.halos))
    destinations = np.repeat(np.arange(len(boxes), dtype=np.int32), list(map(len, boxes)))
    return taken(parcel, np.concatenate(boxes)) | {"to": destinations}


def _addressed(block: Any, number: int, layout: Layout) -> tuple[Parcel, Floats]:
    if n_rows_of(block):
        data = block_data(block, layout.metric)
        rows, points = data.rows, data.coordinates(Threads(1))
    else:  # the narrower type, which widens no other block's
        rows, points = np.empty((0, layout.n_columns), np.float32), np.empty((0, len(layout.halos)))
    ids = (number << _ROW_BITS) + np.arange(len(rows))
    return {"to": owners(layout.cuts, points), "id": ids, "x": rows}, points


def cluster(box: Parcel, layout: Layout) -> Parcel:
    """Run DBSCAN on a partition alone. Far out in the halo it may miss a core row, but it never makes one up."""
    threads, rule = Threads(1), layout.rule._replace(to_nearest=False)
    index = build_index(MetricData(layout.metric, frozen(box["x"])), threads)
    found = dbscan(index, summable(box.get("weight"), rule.min_samples), rule, threads, unreported)
    is_core = np.zeros(len(index), bool)
    is_core[found.core_rows] = True
    rows = {"id": box["id"], "x": box["x"], "owner": box["owner"], "is_own": box["owner"] == box["to"]}
    return rows | {"local": found.labels, "is_core": is_core}


def _names(box: Parcel) -> Array:
    """Return the local clusters' names. They are numbered by first core row, so each begins with a new maximum."""
    cores = np.flatnonzero(box["is_core"])
    is_first = np.diff(np.maximum.accumulate(box["local"][cores]), prepend=-1) > 0
    return np.asarray(box["id"][cores[is_first]])


def report(box: Parcel) -> Parcel:
    """Tell the owners of the core rows in the halo which local clusters these are in here."""
    rows = np.flatnonzero(box["is_core"] & ~box["is_own"])
    return {"to": box["owner"][rows], "id": box["id"][rows], "name": _names(box)[box["local"][rows]]}


def local_clusters(box: Parcel, reports: Parcel) -> LocalClusters:
    names, cores = _names(box), np.flatnonzero(box["is_core"])
    ours = names[box["local"][np.searchsorted(box["id"], reports["id"])]]
    links = np.unique(np.column_stack([ours, reports["name"]]), axis=0)
    return LocalClusters(names, min_rows(box["x"], cores, box["local"][cores]), links)


def core_rows(box: Parcel, clusters: Array) -> Parcel:
    """Return a partition's core rows and their labels. `clusters` has the cluster of each local cluster."""
    rows = np.flatnonzero(box["is_core"])
    return {"x": box["x"][rows], "label": clusters[box["local"][rows]]}


def label_own(box: Parcel, clusters: Array, cores: Parcel, layout: Layout, ranks: Array | None) -> Parcel:
    """Label a partition's own rows. Border rows are labelled only now, as both rules need the merged clusters."""
    own = taken(box, np.flatnonzero(box["is_own"]))
    labels = np.append(clusters, np.int32(NOISE))[own["local"]]
    is_border = (labels != NOISE) & ~own["is_core"]
    labels[is_border] = _attach(own["x"][is_border], cores, layout, ranks)
    return _homeward(own["id"], labels) | {"is_core": own["is_core"]}


def label_new(new: Parcel, cores: Parcel, layout: Layout, ranks: Array | None) -> Parcel:
    return _homeward(new["id"], _attach(new["x"], cores, layout, ranks))


def _attach(rows: Array, cores: Parcel, layout: Layout, ranks: Array | None) -> Array:
    if len(rows) == 0:
        return np.empty(0, np.int32)
    model = CoreRows(MetricData(layout.metric, cores["x"]), cores["label"], layout.rule.eps, ranks)
    return model.predict(rows, Threads(1), None).astype(np.int32)


def _homeward(ids: Array, labels: Array) -> Parcel:
    return {"to": (ids >> _ROW_BITS).astype(np.int32), "row": ids.astype(np.uint32), "label": labels}


def in_order(parcel: Parcel, name: str, dtype: type) -> Array:
    """Return a column of the rows that came back to a block."""
    column: Array = np.empty(len(parcel["row"]), dtype)
    column[parcel["row"]] = parcel[name]
    return column


def masked(block: Any, mask: Array, dtype: Any) -> Array:
    return np.asarray(np.asarray(block, dtype)[mask])
