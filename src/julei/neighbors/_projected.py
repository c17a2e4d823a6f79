"""A dataset's projections on its principal axes, which stand in for it where only lower bounds are needed."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from julei._backends.arrays import Array, middle
from julei._backends.threads import Block, Threads, split
from julei._simd.principal import PrincipalAxes, find_axes
from julei.distances._data import MetricData
from julei.distances._embeddings import Embedding

_SAMPLE, _MAX_COPIES = 1024, 8  # rows, and those of them that equal another
_MAX_REMOTENESS = 128  # of the farthest row over the median one; its rounding would blur every projection
_MIN_LENGTH, _MAX_LENGTH = 2.0**-60, 2.0**60  # of the longest projection, for float32
_MAX_VOLUME = 0.5  # of the rows' box on principal axes over that on their own, for a rotation to pay
_THIN = 1e-3  # A direction with a smaller share of the variance hardly parts near rows.


class Projected(NamedTuple):
    data: MetricData  # in float32
    principal: PrincipalAxes
    max_shift: float  # of any of these projections, by rounding


def project_data(data: MetricData, survivor_cost: float, threads: Threads) -> Projected | None:
    """Return the projections of Euclidean rows, or None if they wouldn't speed up a search for near rows."""
    drawn = np.random.default_rng(0).choice(len(data), min(_SAMPLE, len(data)), replace=False)
    if (principal := find_axes(data.coordinates(threads, drawn), len(data), survivor_cost)) is None:
        return None
    return _in_range(principal, data, threads)


def rotate_data(data: MetricData, threads: Threads) -> Projected | None:
    """Return narrow Euclidean rows on all their principal axes, or on their own if boxes fit about as well there.

    Return None if the rows repeat, or don't suit float32.
    """
    drawn = np.random.default_rng(0).choice(len(data), min(_SAMPLE, len(data)), replace=False)
    sample = data.coordinates(threads, drawn)
    if len(np.unique(sample, axis=0)) < len(sample) - _MAX_COPIES:
        return None  # only exact boxes can skip rows that tie
    origin = middle(sample).astype(np.float64)
    if not _MIN_LENGTH < (spread := np.abs(sample - origin).max()) < _MAX_LENGTH:
        return None
    covariance = np.cov((sample - origin).T / spread)
    covariance += np.eye(len(origin)) * (_THIN * covariance.trace())
    variances, axes = np.linalg.eigh(covariance)
    pays = np.prod(variances / covariance.diagonal()) < _MAX_VOLUME**2
    axes = np.ascontiguousarray(axes.T[::-1]) if pays else np.eye(len(origin))
    return _in_range(PrincipalAxes(origin, axes), data, threads)


def _in_range(principal: PrincipalAxes, data: MetricData, threads: Threads) -> Projected | None:
    """Return the projections, or None if float32 can't tell them apart."""
    projected = project_on(principal, data, threads)
    squares = np.einsum("ij,ij->i", projected.rows, projected.rows, dtype=np.float64)
    longest = float(np.sqrt(squares.max()))
    if not _MIN_LENGTH < longest < min(_MAX_LENGTH, _MAX_REMOTENESS * np.sqrt(np.median(squares))):
        return None
    return Projected(projected, principal, principal.error * longest)


def project_on(principal: PrincipalAxes, data: MetricData, threads: Threads) -> MetricData:
    """Return some rows' projections. Clipping a far row's only brings it nearer to those that are in range."""
    width = min(len(principal.axes) + 1, len(principal.origin))  # all axes leave nothing of a row
    rows: Array = np.empty((len(data), width), np.float32)

    def fill(block: Block) -> None:
        projections = principal.project(data.metric.embedding(data.rows[slice(*block)]), Threads(1))
        rows[slice(*block)] = projections[:, :width].clip(-_MAX_LENGTH, _MAX_LENGTH)

    threads.map(fill, split(len(data), 1 + 2**17 // len(principal.origin)))
    return MetricData(replace(data.metric, embedding=Embedding()), rows)
