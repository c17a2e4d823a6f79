"""What workers do for DBSCAN on Dask: each function is one task, on one block or one part.

A row's *id* is its block's number and then its own, so that ids are in the order of the rows. A *piece* is a
connected set of the core rows of one part, and is named by the least of their ids.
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
from julei.neighbors import build_index

_ROW_BITS = 32
_MIN_SAMPLE = 256


class BlockExtent(NamedTuple):
    n_rows: int
    magnitude: float
    sample: Array


class Layout(NamedTuple):
    """What every task knows."""

    metric: Metric
    rule: DensityRule
    cuts: Cut | None
    halos: Floats
    n_parts: int
    n_columns: int


class BlockShares(NamedTuple):
    """What the client learns of a part."""

    names: Array
    min_rows: Array  # of each piece, for the ties of the nearest rule
    links: Array  # pairs of names, of pieces that share a core row


def survey(metric: Metric, block: Any) -> BlockExtent:
    if n_rows_of(block) == 0:
        return BlockExtent(0, 0.0, np.empty((0, block.shape[1])))
    X, magnitude = checked = check_rows(block, Threads(1))
    metric.embedding.check(checked._replace(magnitude=0.0), "X")  # the scale is judged once all are known
    size = min(len(X), max(_MIN_SAMPLE, math.isqrt(len(X))))
    return BlockExtent(len(X), magnitude, X[np.random.default_rng(0).choice(len(X), size, replace=False)])


def weights_of(column: Any, n_rows: int) -> Floats:
    return check_weights(column, n_rows, may_be_zeros=True)


def address(block: Any, number: int, layout: Layout) -> Parcel:
    """Address each row to the part that owns it."""
    return _addressed(block, number, layout)[0]


def spread(block: Any, number: int, layout: Layout, weights: Floats | None = None) -> Parcel:
    """Address each row to the part that owns it, and a copy to each that has it in its halo."""
    parcel, points = _addressed(block, number, layout)
    parcel["owner"] = parcel.pop("to")
    if weights is not None:
        parcel["weight"] = weights
    parts = list(members(layout.cuts, points, layout.halos))
    destinations = np.repeat(np.arange(len(parts), dtype=np.int32), list(map(len, parts)))
    return taken(parcel, np.concatenate(parts)) | {"to": destinations}


def _addressed(block: Any, number: int, layout: Layout) -> tuple[Parcel, Floats]:
    if n_rows_of(block):
        data = block_data(block, layout.metric)
        rows, points = data.rows, data.coordinates(Threads(1))
    else:  # the narrower type, which widens no other block's
        rows, points = np.empty((0, layout.n_columns), np.float32), np.empty((0, len(layout.halos)))
    ids = (number << _ROW_BITS) + np.arange(len(rows))
    return {"to": owners(layout.cuts, points), "id": ids, "x": rows}, points


def cluster(part: Parcel, layout: Layout) -> Parcel:
    """Run DBSCAN on a part alone. Far out in the halo it may miss a core row, but it never makes one up."""
    threads, rule = Threads(1), layout.rule._replace(to_nearest=False)
    index = build_index(MetricData(layout.metric, frozen(part["x"])), threads)
    found = dbscan(index, summable(part.get("weight"), rule.min_samples), rule, threads, unreported)
    is_core = np.zeros(len(index), bool)
    is_core[found.core_rows] = True
    rows = {"id": part["id"], "x": part["x"], "owner": part["owner"], "is_own": part["owner"] == part["to"]}
    return rows | {"piece": found.labels, "is_core": is_core}


def _names(part: Parcel) -> Array:
    """Pieces are numbered in the order of their first core rows, so each begins with a new maximum."""
    cores = np.flatnonzero(part["is_core"])
    is_first = np.diff(np.maximum.accumulate(part["piece"][cores]), prepend=-1) > 0
    return np.asarray(part["id"][cores[is_first]])


def report(part: Parcel) -> Parcel:
    """Tell the owners of the core rows in the halo which pieces these are in here."""
    rows = np.flatnonzero(part["is_core"] & ~part["is_own"])
    return {"to": part["owner"][rows], "id": part["id"][rows], "name": _names(part)[part["piece"][rows]]}


def pieces(part: Parcel, reports: Parcel) -> BlockShares:
    names, cores = _names(part), np.flatnonzero(part["is_core"])
    ours = names[part["piece"][np.searchsorted(part["id"], reports["id"])]]
    links = np.unique(np.column_stack([ours, reports["name"]]), axis=0)
    return BlockShares(names, min_rows(part["x"], cores, part["piece"][cores]), links)


def core_rows(part: Parcel, clusters: Array) -> Parcel:
    """`clusters` has the cluster of each piece."""
    rows = np.flatnonzero(part["is_core"])
    return {"x": part["x"][rows], "label": clusters[part["piece"][rows]]}


def label_own(part: Parcel, clusters: Array, cores: Parcel, layout: Layout, ranks: Array | None) -> Parcel:
    """Border rows choose only now, since both rules depend on the clusters as a whole."""
    own = taken(part, np.flatnonzero(part["is_own"]))
    labels = np.append(clusters, np.int32(NOISE))[own["piece"]]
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
