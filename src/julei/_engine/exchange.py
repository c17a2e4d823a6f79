"""Send rows from Dask's blocks to other blocks, from worker to worker."""

from typing import Any

import dask
import numpy as np

from julei._engine.arrays import Array
from julei._engine.blocks import FAN

# Columns of equal length, of which "to" is each row's destination. Dask can weigh a dict, and so spill it.
Parcel = dict[str, Array]


def exchange(parcels: list[Any], destinations: range) -> list[Any]:
    """Return a delayed parcel for each destination, whose rows are in the order that they had.

    A round narrows the destinations by a factor of `FAN`, so n blocks take about n log n tasks, and not n².
    """
    if len(destinations) == 1:
        return [dask.delayed(_join)(parcels)]
    step = -(-len(destinations) // FAN)
    groups = [destinations[first : first + step] for first in range(0, len(destinations), step)]
    splits = [dask.delayed(_split)(parcel, destinations.start, step, len(groups)) for parcel in parcels]
    arrived = []
    for number, group in enumerate(groups):
        pieces = [split[number] for split in splits]
        if len(group) > 1:
            pieces = [
                dask.delayed(_join)(pieces[i : i + len(groups)]) for i in range(0, len(pieces), len(groups))
            ]
        arrived += exchange(pieces, group)
    return arrived


def taken(parcel: Parcel, rows: Array) -> Parcel:
    return {name: column.take(rows, axis=0) for name, column in parcel.items()}


def _split(parcel: Parcel, start: int, step: int, count: int) -> list[Parcel]:
    groups = ((parcel["to"] - start) // step).astype(np.uint8)
    return [taken(parcel, np.flatnonzero(groups == group)) for group in range(count)]


def _join(parcels: list[Parcel]) -> Parcel:
    return {name: np.concatenate([parcel[name] for parcel in parcels]) for name in parcels[0]}
