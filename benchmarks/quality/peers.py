"""What an analyst would run without julei. Each peer takes `points(table)`, and is not told the number of classes."""

import random
from collections.abc import Iterable

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, ward
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.decomposition import PCA
from sklearn.metrics import pairwise_distances, silhouette_score
from sklearn.neighbors import kneighbors_graph
from sklearn.preprocessing import scale

N_AXES = 50
N_NEIGHBORS = 15
MAX_K = 30


def points(table: pd.DataFrame | np.ndarray) -> np.ndarray:
    """Return a wide array's principal axes, or a table's z-scores and one-hot columns. A gap takes the median."""
    if isinstance(table, np.ndarray):
        return PCA(min(N_AXES, *table.shape), random_state=0).fit_transform(table)
    numbers = table.select_dtypes("number")
    numbers = numbers.fillna(numbers.median())
    table = table.assign(**{name: scale(numbers[name]) for name in numbers})
    return pd.get_dummies(table).to_numpy(float)


def _counts(X: np.ndarray) -> range:
    return range(2, min(MAX_K, len(X) // 3) + 1)


def _best_silhouette(X: np.ndarray, candidates: Iterable[np.ndarray]) -> np.ndarray:
    distances = pairwise_distances(X)
    return max(candidates, key=lambda labels: silhouette_score(distances, labels, metric="precomputed"))


def kmeans_silhouette(X: np.ndarray) -> np.ndarray:
    return _best_silhouette(X, (KMeans(k, n_init=3, random_state=0).fit_predict(X) for k in _counts(X)))


def ward_silhouette(X: np.ndarray) -> np.ndarray:
    tree = ward(X)
    return _best_silhouette(X, (fcluster(tree, k, "maxclust") for k in _counts(X)))


def umap_hdbscan(X: np.ndarray) -> np.ndarray:
    from umap import UMAP

    umap = UMAP(N_NEIGHBORS, n_components=5, min_dist=0, random_state=0, n_jobs=1, compatibility_layout=True)
    return HDBSCAN(max(5, len(X) // 100), copy=True).fit_predict(umap.fit_transform(X))


def leiden(X: np.ndarray) -> np.ndarray:
    import igraph

    edges = np.column_stack(kneighbors_graph(X, N_NEIGHBORS).nonzero())
    random.seed(0)  # igraph draws from Python's generator
    graph = igraph.Graph(len(X), edges).simplify()
    return np.array(graph.community_leiden("modularity", resolution=1, n_iterations=-1).membership)


PEERS = {peer.__name__: peer for peer in (kmeans_silhouette, ward_silhouette, umap_hdbscan, leiden)}
