"""The indices as readers know them."""

from typing import NamedTuple


class Index(NamedTuple):
    name: str
    better: str
    when_estimated: str = "estimated"


INTERNAL = {
    "silhouette": Index("silhouette", "higher"),
    "davies_bouldin": Index("Davies-Bouldin, centroid form", "lower"),
    "davies_bouldin_pairwise": Index("Davies-Bouldin, pairwise form", "lower"),
    "calinski_harabasz": Index("Calinski-Harabasz", "higher"),
    "dunn": Index("Dunn", "higher", "estimated, and at most this"),
}

_EXTERNAL_NAMES = {
    "adjusted_rand": "adjusted Rand index",
    "rand": "Rand index",
    "pair_jaccard": "Jaccard index of pairs",
    "fowlkes_mallows": "Fowlkes-Mallows index",
    "normalized_mutual_info": "normalised mutual information",
    "adjusted_mutual_info": "adjusted mutual information",
    "v_measure": "V-measure",
}


def external_name(key: str) -> str:
    return _EXTERNAL_NAMES.get(key, key.replace("_", " "))
