"""A dataset's projections on its principal axes, which stand in for it where only lower bounds are needed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array
from julei._backends.threads import Block, Threads, split
from julei._simd.principal import PrincipalAxes, find_axes
from julei.distances._data import MetricData
from julei.distances._embeddings import Embedding

_SAMPLE = 1024
_MAX_REMOTENESS = 128  # of the farthest row over the median one; its rounding would blur every projection
_MIN_LENGTH, _MAX_LENGTH = 2.0**-60, 2.0**60  # of the longest projection, for float32


class Projected(NamedTuple):
    data: MetricData  # in float32
    principal: PrincipalAxes
    max_shift: float  # of any of these projections, by rounding


def project_data(data: MetricData, survivor_cost: float, threads: Threads) -> Projected | None:
    """Return the projections of Euclidean rows, or None if they wouldn't speed up a search for near rows."""
    drawn = np.random.default_rng(0).choice(len(data), min(_SAMPLE, len(data)), replace=False)
    if (principal := find_axes(data.coordinates(threads, drawn), len(data), survivor_cost)) is None:
        return None
    projected = project_on(principal, data, threads)
    squares = np.einsum("ij,ij->i", projected.rows, projected.rows, dtype=np.float64)
    longest = float(np.sqrt(squares.max()))
    if not _MIN_LENGTH < longest < min(_MAX_LENGTH, _MAX_REMOTENESS * np.sqrt(np.median(squares))):
        return None
    return Projected(projected, principal, principal.error * longest)


def project_on(principal: PrincipalAxes, data: MetricData, threads: Threads) -> MetricData:
    """Return some rows' projections. Clipping a far row's only brings it nearer to those that are in range."""
    rows: Array = np.empty((len(data), len(principal.axes) + 1), np.float32)

    def fill(block: Block) -> None:
        projections = principal.project(data.metric.embedding(data.rows[slice(*block)]), Threads(1))
        rows[slice(*block)] = projections.clip(-_MAX_LENGTH, _MAX_LENGTH)

    threads.map(fill, split(len(data), 1 + 2**17 // len(principal.origin)))
    return MetricData(replace(data.metric, embedding=Embedding()), rows)
