"""The data of the report's figures, as plain values whose size doesn't grow with the table's."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from julei.report._results import CategoryProfile

if TYPE_CHECKING:  # the command imports this before it has a reason to wait for Numba
    from julei.plot._dendrogram import Dendrogram
    from julei.plot._heat_map import HeatMap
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
    heat_map: "HeatMap | None" = None

    def without_rows(self) -> "Figures":
        """Return the figures that show no single row."""
        return replace(self, map=None, heat_map=None, tree=None)

    def without_row_names(self) -> "Figures":
        return self._with(("map", "tree", "heat_map"), row_names=None)

    def with_cluster_names(self, names: list[str]) -> "Figures":
        """Return the figures with these names, of all the summary's clusters."""
        named = [names[cluster] for cluster in self.named]
        return self._with(("map", "tree", "profiles", "silhouettes"), names=named)

    def _with(self, figures: tuple[str, ...], **fields: Any) -> "Figures":
        found = {name: getattr(self, name) for name in figures}
        return replace(self, **{name: replace(each, **fields) for name, each in found.items() if each})
