"""What each estimator's attributes must be, from the naive versions in `tests/reference`; and explicit starts."""

import numpy as np

from tests.reference import distances, kmeans, kmedoids


def first_rows(model, X, y):
    return {"init": np.array(X[: model.n_clusters], float), "tol": 0}


def lloyd(model, X, y):
    centers, n_iter = kmeans.lloyd(X, model.init, model.max_iter)
    squared = kmeans.squared_distances(X, centers)
    return {
        "cluster_centers_": centers,
        "labels_": squared.argmin(axis=1),
        "inertia_": squared.min(axis=1).sum(),
        "n_iter_": n_iter,
    }


def nearest_direction(model, X, y):
    def unit(rows):
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]

    directions = unit(X.astype(float))
    labels = kmeans.nearest(directions, model.cluster_centers_)
    sums = np.array([directions[labels == j].sum(axis=0) for j in range(model.n_clusters_)])
    return {"cluster_centers_": unit(sums), "labels_": labels}


def swap_optimum(model, X, y):
    D, medoids = distances.pairwise(X, metric=model.metric), model.medoid_indices_
    return {
        "cluster_centers_": X[medoids],
        "labels_": D[:, medoids].argmin(axis=1),
        "inertia_": kmedoids.least_cost_within_a_swap(D, medoids),
    }
