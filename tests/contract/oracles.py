"""What each estimator's attributes must be, from the naive versions in `tests/reference`; and explicit starts."""

from types import SimpleNamespace

import numpy as np
from scipy import sparse

from tests.reference import (
    birch,
    dbscan,
    distances,
    hdbscan,
    kmeans,
    kmedoids,
    kprototypes,
    latent,
    leiden,
    mean_shift,
    mixture,
    optics,
    spectral,
    trees,
)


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


def a_few_batches(model, X, y):
    return {"init": np.array(X[: model.n_clusters], float), "reassignment_ratio": 0, "max_iter": 5}


def mini_batches(model, X, y):
    """A batch is as long as these small tables, and the first draw is that of the rows that compare starts."""
    random = np.random.RandomState(model.random_state)
    random.randint(len(X), size=len(X))
    centers = kmeans.mini_batch(X.astype(float), model.init, len(X), model.max_iter, random)
    squared = kmeans.squared_distances(X, centers)
    return {
        "cluster_centers_": centers,
        "labels_": squared.argmin(axis=1),
        "inertia_": squared.min(axis=1).sum(),
    }


def first_prototypes(model, X, y):
    return {"init": np.array(X[: model.n_clusters], float)}


def modes(model, X, y):
    return kprototypes.fit(X, model.init, 0, 1)


def prototypes(model, X, y):
    return kprototypes.fit(X, model.init, X.shape[1], 1)


def nearest_direction(model, X, y):
    def unit(rows):
        return rows / np.sqrt(np.einsum("ij,ij->i", rows, rows))[:, None]

    directions = unit(X.astype(float))
    labels = kmeans.nearest(directions, model.cluster_centers_)
    sums = np.array([directions[labels == j].sum(axis=0) for j in range(model.n_clusters_)])
    return {"cluster_centers_": unit(sums), "labels_": labels}


def broad_gaussians(model, X, y):
    k, X = model.n_components, np.asarray(X, float)
    precisions = np.tile(1 / X.var(axis=0), (k, 1))
    if model.covariance_type == "full":
        precisions = np.array([np.diag(row) for row in precisions])
    return {
        "weights_init": np.full(k, 1 / k),
        "means_init": X[:k],
        "precisions_init": precisions,
        "max_iter": 1,
    }


def one_round_of_em(model, X, y):
    fitted = mixture.fit(X, model, model.reg_covar_)
    roots = mixture.as_matrices(model.precisions_cholesky_, model.covariance_type, *model.means_.shape)
    labels = mixture.log_joint(X, model.weights_, model.means_, roots).argmax(axis=1)
    return {name: fitted[name] for name in ("weights_", "means_", "lower_bounds_")} | {"labels_": labels}


def broad_classes(model, X, y):
    k, X = model.n_components, np.asarray(X, float)
    variances = np.tile(X.var(axis=0), (k, 1))
    return {"init": {"weights": np.full(k, 1 / k), "means": X[:k], "covariances": variances}, "max_iter": 1}


def one_round_of_latent_classes(model, X, y):
    X = np.asarray(X, float)
    fitted, likelihood = latent.iteration(X, model.init, prior=model.prior, reg_covar=model.reg_covar_)
    labels = latent.log_joint(X, {key: getattr(model, f"{key}_") for key in fitted}).argmax(axis=1)
    return {
        "weights_": fitted["weights"],
        "means_": fitted["means"],
        "lower_bound_": likelihood,
        "labels_": labels,
    }


def one_component(model, X, y):
    """No argument gives a Bayesian mixture its start, so tests/mixture compares several components by `warm_start`."""
    return {"n_components": 1}


def conjugate_posterior(model, X, y):
    n, d = X.shape
    _, means, own = mixture.maximize(X.astype(float), np.ones((n, 1)), "full", 0 * model.reg_covar_)
    scatter = own * n / (n - 1) + n * (own + np.diag(model.reg_covar_))
    return {"means_": means, "covariances_": scatter / (n + d), "mean_precision_": [n + 1.0]}


def swap_optimum(model, X, y):
    D, medoids = distances.pairwise(X, metric=model.metric), model.medoid_indices_
    return {
        "cluster_centers_": X[medoids],
        "labels_": D[:, medoids].argmin(axis=1),
        "inertia_": kmedoids.min_cost_within_a_swap(D, medoids),
    }


def dense_regions(model, X, y):
    labels, cores = dbscan.dbscan(distances.pairwise(X, metric=model.metric), model.eps, model.min_samples)
    return {"labels_": labels, "core_sample_indices_": cores, "components_": X[cores]}


def stable_clusters(model, X, y):
    return hdbscan.fit(distances.pairwise(X, metric=model.metric), model)


def stable_clusters_by_other_rows(model, X, y):
    settings = model.get_params() | {
        "min_samples": min(model.min_cluster_size + 1, len(X)),
        "assign_noise": False,
    }
    expected = stable_clusters(SimpleNamespace(**settings), X, y)
    return {name: expected[name] for name in ("labels_", "n_clusters_", "probabilities_", "outlier_scores_")}


def reachability_order(model, X, y):
    """tests/density compares the clusters in that order with scikit-learn's."""
    return optics.optics(distances.pairwise(X), model.min_samples)


def modes_of_density(model, X, y):
    return mean_shift.fit(X.astype(float), X.astype(float), model.bandwidth)


def normalized_cut(model, X, y):
    """The labels are defined only where the graph's components and eigenvalues leave no choice."""
    affinities = spectral.neighbor_affinities(distances.pairwise(X), model.n_neighbors)
    values, vectors = spectral.eigenpairs(affinities, model.n_clusters + 1)
    is_defined = values[-1] - values[-2] > 1e-6 and len(np.unique(X, axis=0)) == len(X)
    labels = {"labels_": spectral.cluster_qr(vectors[:, :-1])} if is_defined else {}
    return {"affinity_matrix_": sparse.csr_matrix(affinities), **labels}


def closest_ward_merges(model, X, y):
    Z = model.linkage_matrix_
    least, made = trees.min_ward_distances(distances.pairwise(X), model.children_)
    np.testing.assert_allclose(made, least, rtol=1e-9, atol=1e-14 * least.max())
    return {"distances_": least, "labels_": trees.cut(Z, model.n_clusters)}


def genie(model, X, y):
    squared = kmeans.squared_distances(X.astype(float), X.astype(float))
    return {"labels_": trees.genie(squared, model.gini_threshold)[-model.n_clusters]}


def narrow_and_unmergeable(model, X, y):
    D = distances.pairwise(X)
    assert not trees.can_merge_by_diameter(D, model.labels_, model.threshold)
    is_narrow = trees.min_thresholds(D, model.labels_, "diameter") <= model.threshold
    return {"n_clusters_": is_narrow.sum()}


def connected_communities(model, X, y):
    """The search is random, so the labels are given. Equal rows share one, and clusters follow the graph."""
    _, firsts, kinds = np.unique(np.asarray(X, float) + 0.0, axis=0, return_index=True, return_inverse=True)
    rows, labels = np.asarray(X, float)[np.sort(firsts)], model.labels_[np.sort(firsts)]
    weights = leiden.rank_weights(distances.pairwise(rows, metric=model.metric), model.n_neighbors)
    n_components = leiden.n_pieces(weights, np.zeros(len(rows)))
    assert leiden.n_pieces(weights, labels) == max(model.n_clusters_, n_components)
    return {
        "labels_": model.labels_[firsts[kinds]],
        "modularity_": leiden.modularity(weights, labels, model.resolution_),
        "recall_": 1.0,
    }


def opposite_corners(model, X, y):
    return {"init": kmeans.corners, "tol": 0}


def bisections(model, X, y):
    by_size = model.bisecting_strategy == "largest_cluster"
    rows, centers = zip(*kmeans.bisect(X, model.n_clusters, model.max_iter, by_size), strict=True)
    labels = np.repeat(np.arange(len(rows)), list(map(len, rows)))[np.concatenate(rows).argsort()]
    centers = np.array(centers)
    return {"cluster_centers_": centers, "labels_": labels, "inertia_": np.square(X - centers[labels]).sum()}


def feature_tree(model, X, y):
    """The naive tree has its leaves in another order."""
    leaves = birch.subclusters(X, model.threshold, model.branching_factor)
    assert len(leaves) == len(model.subcluster_centers_)
    leaves = [leaves[each] for each in kmeans.nearest(model.subcluster_centers_, birch.centers(leaves))]
    return {
        "subcluster_centers_": birch.centers(leaves),
        "labels_": model.subcluster_labels_[kmeans.nearest(X, birch.centers(leaves))],
    }


def nearest_exemplar(model, X, y):
    """Noise decides ties, so the exemplars are given. tests/affinity compares the messages on rows without ties."""
    S, centers = -kmeans.squared_distances(X, X), X[model.cluster_centers_indices_]
    np.fill_diagonal(S, np.median(S))
    return {"affinity_matrix_": S, "cluster_centers_": centers, "labels_": kmeans.nearest(X, centers)}


def ward_merges_of_columns(model, X, y):
    return closest_ward_merges(model, X.T, y)
