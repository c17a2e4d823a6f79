"""A metric is an embedding of the rows, and a distance kernel that measures the embedded rows."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

from julei._backends.arrays import Floats
from julei.distances._embeddings import Embedding
from julei.distances.kernels._dispatch import DistanceKernel


@dataclass(frozen=True)
class Metric:
    """A metric, fitted to the data where it needs to be. It holds no rows."""

    name: str
    embedding: Embedding
    distance_kernel: DistanceKernel
    obeys_triangle: bool = True  # its own distances do, so a method may prune on them
    has_mean: bool = True  # the mean of coordinates is a point like any other, once normalised if on a sphere


class TableMetric(ABC):
    """A metric that reads frames of mixed columns."""

    @abstractmethod
    def _fitted_to(self, *tables: Any) -> Self:
        """Return a fitted copy for measuring these tables. If there is no fit, fit to them together, or refuse."""

    @abstractmethod
    def _encode(self, table: Any, name: str) -> Floats:
        """Check a table, and return its rows as numbers."""

    @abstractmethod
    def _metric(self, magnitude: float) -> Metric:
        """Return the metric of encoded rows whose greatest absolute value is given."""

    def _check_pairs(self, rows: Floats, others: Floats, names: tuple[str, str] = ("X", "X")) -> None:  # noqa: B027
        """Refuse encoded rows if some pair, one from each, has no distance. They may be the same array."""
