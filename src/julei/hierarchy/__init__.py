"""Trees of merges, and the clusterings that are cut from them."""

from julei.hierarchy._agglomerative import AgglomerativeClustering
from julei.hierarchy._cut import cut
from julei.hierarchy._genie import Genie
from julei.hierarchy._linkage import linkage
from julei.hierarchy._threshold import ThresholdClustering

__all__ = ["AgglomerativeClustering", "Genie", "ThresholdClustering", "cut", "linkage"]
