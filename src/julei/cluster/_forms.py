"""scikit-learn's function forms of k-means and spectral clustering."""

from typing import Any

import numpy as np
from scipy import sparse

from julei._backends.arrays import Array
from julei._backends.checks import check_count, check_enough_rows, check_numbers
from julei._backends.dataset import MemoryDataset
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages.progress import unreported
from julei.graph import SpectralClustering
from julei.kmeans import KMeans
from julei.kmeans._scaling import embed
from julei.kmeans._seeding import seed_indices


def k_means(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    verbose: int | bool = False,
    tol: float = 1e-4,
    random_state: int | np.random.RandomState | None = None,
    copy_x: bool = True,
    algorithm: str = "lloyd",
    return_n_iter: bool = False,
) -> tuple[Any, ...]:
    """Fit `KMeans`, and return its centres, labels and inertia; with `return_n_iter`, also its iterations.

    See Also
    --------
    julei.KMeans : The parameters.
    """
    model = KMeans(
        n_clusters,
        init=init,
        n_init=n_init,
        max_iter=max_iter,
        verbose=verbose,
        tol=tol,
        random_state=random_state,
        copy_x=copy_x,
        algorithm=algorithm,
    ).fit(X, sample_weight=sample_weight)
    found = model.cluster_centers_, model.labels_, model.inertia_
    return (*found, model.n_iter_) if return_n_iter else found


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: int | np.random.RandomState | None = None,
    n_local_trials: int | None = None,
) -> tuple[Array, Array]:
    """Choose starting centres among the rows by greedy k-means++, and return them and their indices.

    Parameters
    ----------
    X, n_clusters, sample_weight, random_state
        As for `KMeans`.
    x_squared_norms : array of shape (n_samples,), optional
        Has no effect, since distances come from differences.
    n_local_trials : int, optional
        The candidates that each step draws, of which it keeps the best; by default 2 + log(n_clusters).

    See Also
    --------
    julei.KMeans : Starts from such centres.

    Examples
    --------
    >>> from julei.cluster import kmeans_plusplus
    >>> centers, indices = kmeans_plusplus([[0], [0], [9], [9]], 2, random_state=0)
    >>> sorted(centers.tolist())
    [[0.0], [9.0]]
    """
    k, threads, random = check_count("n_clusters", n_clusters), Threads(), check_seed(random_state)
    n_candidates = None if n_local_trials is None else check_count("n_local_trials", n_local_trials)
    data = MemoryDataset(X, sample_weight, threads, accept_sparse=True)
    check_enough_rows("n_clusters", k, data.n_present)
    if x_squared_norms is not None:
        check_numbers("x_squared_norms", x_squared_norms, data.weights.shape)
    rows = embed(data.checked, "euclidean", None).rows
    indices = seed_indices(rows, data.weights, k, random, threads, unreported, n_candidates=n_candidates)
    centers = data.X[indices]
    return centers.toarray() if sparse.issparse(centers) else centers, indices


def spectral_clustering(
    affinity: Any,
    *,
    n_clusters: int = 8,
    n_components: int | None = None,
    eigen_solver: str | None = None,
    random_state: int | np.random.RandomState | None = None,
    n_init: int = 10,
    eigen_tol: float | str = "auto",
    assign_labels: str = "kmeans",
    verbose: int | bool = False,
) -> Array:
    """Fit `SpectralClustering` to a dense or sparse matrix of affinities, and return its labels.

    See Also
    --------
    julei.SpectralClustering : The parameters.
    """
    model = SpectralClustering(
        n_clusters,
        affinity="precomputed",
        n_components=n_components,
        eigen_solver=eigen_solver,
        random_state=random_state,
        n_init=n_init,
        eigen_tol=eigen_tol,
        assign_labels=assign_labels,
        verbose=verbose,
    )
    return model.fit(affinity).labels_
