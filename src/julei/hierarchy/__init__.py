"""Trees of merges, and the clusterings that are cut from them.

It has the names of `scipy.cluster.hierarchy`. Those that only read a tree are SciPy's own.
"""

from scipy.cluster.hierarchy import (
    ClusterNode,
    ClusterWarning,
    DisjointSet,
    cophenet,
    correspond,
    cut_tree,
    dendrogram,
    fcluster,
    from_mlab_linkage,
    inconsistent,
    is_isomorphic,
    is_monotonic,
    is_valid_im,
    is_valid_linkage,
    leaders,
    leaves_list,
    maxdists,
    maxinconsts,
    maxRstat,
    num_obs_linkage,
    optimal_leaf_ordering,
    set_link_color_palette,
    to_mlab_linkage,
    to_tree,
)

from julei.hierarchy._agglomerative import AgglomerativeClustering
from julei.hierarchy._cut import cut
from julei.hierarchy._features import FeatureAgglomeration
from julei.hierarchy._genie import Genie
from julei.hierarchy._linkage import linkage
from julei.hierarchy._shorthands import (
    average,
    centroid,
    complete,
    fclusterdata,
    median,
    single,
    ward,
    weighted,
)
from julei.hierarchy._threshold import ThresholdClustering

__all__ = [
    "AgglomerativeClustering",
    "ClusterNode",
    "ClusterWarning",
    "DisjointSet",
    "FeatureAgglomeration",
    "Genie",
    "ThresholdClustering",
    "average",
    "centroid",
    "complete",
    "cophenet",
    "correspond",
    "cut",
    "cut_tree",
    "dendrogram",
    "fcluster",
    "fclusterdata",
    "from_mlab_linkage",
    "inconsistent",
    "is_isomorphic",
    "is_monotonic",
    "is_valid_im",
    "is_valid_linkage",
    "leaders",
    "leaves_list",
    "linkage",
    "maxRstat",
    "maxdists",
    "maxinconsts",
    "median",
    "num_obs_linkage",
    "optimal_leaf_ordering",
    "set_link_color_palette",
    "single",
    "to_mlab_linkage",
    "to_tree",
    "ward",
    "weighted",
]
