"""The data of the report's figures, as plain values whose size doesn't grow with the table's."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from julei.report._results import CategoryProfile

if TYPE_CHECKING:  # the command imports this before it has a reason to wait for Numba
    from julei.plot._dendrogram import Dendrogram
    from julei.plot._k_distances import KDistances
    from julei.plot._map import Map
    from julei.plot._profiles import Profiles
    from julei.plot._silhouettes import Silhouettes


@dataclass(frozen=True, eq=False, kw_only=True)
class Figures:
    """A figure is None where it doesn't apply to the clustering."""

    named: list[int] = field(default_factory=list)  # the largest clusters, by their indices in the summary
    truth: CategoryProfile | None = None  # the commonest class of each of those
    map: "Map | None" = None
    profiles: "Profiles | None" = None
    silhouettes: "Silhouettes | None" = None
    tree: "Dendrogram | None" = None
    k_distances: "KDistances | None" = None
