"""Each index's name and meaning, as the summary and the report show them."""

from typing import NamedTuple


class IndexInfo(NamedTuple):
    name: str
    better: str
    meaning: str


class Agreement(NamedTuple):
    name: str
    meaning: str


INTERNAL = {
    "silhouette": IndexInfo(
        "silhouette",
        "higher",
        "How much nearer a row is to its own cluster than to the next, on average. From −1 to 1.",
    ),
    "davies_bouldin": IndexInfo(
        "Davies-Bouldin, centroid form",
        "lower",
        "The widths of a cluster and of the one most like it, divided by the distance between their means. A width "
        "is the rows' average distance to their mean, as in scikit-learn.",
    ),
    "davies_bouldin_pairwise": IndexInfo(
        "Davies-Bouldin, pairwise form",
        "lower",
        "The same, where a width is the average distance between two rows, as in some textbooks. For round "
        "clusters it is about 1.4 times the centroid form.",
    ),
    "calinski_harabasz": IndexInfo(
        "Calinski-Harabasz",
        "higher",
        "The variance between the clusters, divided by the variance within them. It grows with the row count.",
    ),
    "dunn": IndexInfo(
        "Dunn",
        "higher",
        "The narrowest gap between two clusters, divided by the largest diameter. One outlier can decide it.",
    ),
}

EVIDENCE = {
    "silhouette": "how much nearer rows are to their own cluster than to the next, as the search measures them",
    "cohesion": "how often a row's nearest rows are in its cluster, from 0 for chance to 1 for always",
    "gain": "how much better the classes explain a row than a single class does",
    "stability": "how well the clusters come back on resampled rows",
    "separation": "how much of the ground between neighbouring clusters is nearly empty of rows",
    "compactness": "a silhouette that is lowered where the clusters are many or their sizes uneven",
}

EXTERNAL = {
    "adjusted_rand": Agreement(
        "adjusted Rand index",
        "How well the two agree on which pairs of rows belong together. Chance gives 0.",
    ),
    "rand": Agreement(
        "Rand index", "The share of pairs on which they agree. With many clusters, even chance scores high."
    ),
    "pair_jaccard": Agreement(
        "Jaccard index of pairs", "Of the pairs that either puts together, the share that both do."
    ),
    "fowlkes_mallows": Agreement(
        "Fowlkes-Mallows index", "The geometric mean of precision and recall, over pairs."
    ),
    "adjusted_mutual_info": Agreement(
        "adjusted mutual information", "How much each reveals about the other. Chance gives 0."
    ),
    "normalized_mutual_info": Agreement(
        "normalised mutual information", "The same, with no correction for chance."
    ),
    "homogeneity": Agreement("homogeneity", "How nearly each cluster holds a single class."),
    "completeness": Agreement("completeness", "How nearly each class lies in a single cluster."),
    "v_measure": Agreement("V-measure", "The harmonic mean of homogeneity and completeness."),
    "matched_accuracy": Agreement(
        "matched accuracy",
        "The share of rows that are right when each cluster is paired with a class of its own.",
    ),
}
