"""Send rows from Dask's blocks to other blocks, from worker to worker."""

from collections.abc import Hashable, Sequence
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np

from julei._backends.arrays import Array
from julei._backends.dask_graphs import FAN, Graph, Keyed, add_tasks, as_delayed

# Columns of equal length, of which "to" is each row's destination. Dask can weigh a dict, and so spill it.
Parcel = dict[str, Array]


def exchange(parcels: list[Any], destinations: range) -> list[Any]:
    """Return a delayed parcel for each destination, whose rows are in the order that they had.

    Each stage narrows the destinations by a factor of `FAN`, so n blocks take about n log n tasks, and not n².
    """
    graph, keys = Keyed.of(parcels)
    arrived = _send(graph, keys, destinations)
    return as_delayed(graph, arrived)


def _send(graph: Graph, parcels: Sequence[Hashable], destinations: range) -> list[Hashable]:
    if len(destinations) == 1:
        return add_tasks(graph, "join", [(_join, *parcels)])
    step = -(-len(destinations) // FAN)
    groups = [destinations[first : first + step] for first in range(0, len(destinations), step)]
    split = partial(_split, destinations.start, step, len(groups))
    splits, arrived = add_tasks(graph, "split", [(split, parcel) for parcel in parcels]), []
    for number, group in enumerate(groups):
        portions = add_tasks(graph, "portion", [(itemgetter(number), each) for each in splits])
        if len(group) > 1:  # to about the size that they had
            joins = [(_join, *portions[i : i + len(groups)]) for i in range(0, len(portions), len(groups))]
            portions = add_tasks(graph, "join", joins)
        arrived += _send(graph, portions, group)
    return arrived


def taken(parcel: Parcel, rows: Array) -> Parcel:
    return {name: column.take(rows, axis=0) for name, column in parcel.items()}


def _split(start: int, step: int, count: int, parcel: Parcel) -> list[Parcel]:
    groups = ((parcel["to"] - start) // step).astype(np.uint8)
    return [taken(parcel, np.flatnonzero(groups == group)) for group in range(count)]


def _join(*parcels: Parcel) -> Parcel:
    return {name: np.concatenate([parcel[name] for parcel in parcels]) for name in parcels[0]}
