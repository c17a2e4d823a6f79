"""How each library is asked for a k-means fit.

For a fixed number of iterations, faiss and SuperKMeans are timed without the last assignment of rows, which the others'
fits include. Their default fits are timed with it.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.model import Contender, ours

ITERATIONS = 20


class Problem(NamedTuple):
    X: np.ndarray
    k: int


class Fit(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray | None = None
    n_iter: int | None = None


def _fit(estimator, X):
    estimator.fit(X)
    return Fit(estimator.cluster_centers_, estimator.labels_, estimator.n_iter_)


def _lloyd(cls, problem):
    X, k = problem
    return lambda: _fit(cls(n_clusters=k, init=X[:k], n_init=1, max_iter=ITERATIONS, tol=0), X)


def _defaults(cls, problems, seed):
    return lambda: [_fit(cls(n_clusters=k, random_state=seed), X) for X, k in problems]


def julei_lloyd(problem):
    from julei import KMeans

    return _lloyd(KMeans, problem)


def sklearn_lloyd(problem):
    from sklearn.cluster import KMeans

    return _lloyd(KMeans, problem)


def mlpack_lloyd(problem):
    import mlpack

    X, k = problem

    def run():
        # After an even number of iterations the centres returned lie in this array, so it must outlive them.
        start = X[:k].copy()
        output = mlpack.kmeans(
            input_=X,
            clusters=k,
            initial_centroids=start,
            algorithm="pelleg-moore",
            max_iterations=ITERATIONS,
            labels_only=True,
        )
        return Fit(output["centroid"].copy())

    return run


def faiss_lloyd(problem):
    import faiss

    X, k = problem

    def run():
        # By default it trains on a sample of 256 rows a cluster.
        model = faiss.Kmeans(X.shape[1], k, niter=ITERATIONS, max_points_per_centroid=len(X))
        model.train(X, init_centroids=X[:k])
        return Fit(model.centroids, n_iter=len(model.iteration_stats))

    return run


def superkmeans_lloyd(problem):
    from superkmeans import SuperKMeans

    X, k = problem

    def run():
        # It takes no start. By default it samples, stops early, and turns hierarchical above 100,000 rows.
        model = SuperKMeans(
            k,
            X.shape[1],
            hierarchical=False,
            iters=ITERATIONS,
            sampling_fraction=1.0,
            max_points_per_cluster=len(X),
            early_termination=False,
        )
        return Fit(model.train(X), n_iter=len(model.iteration_stats))

    return run


def julei_defaults(problems, seed=0):
    from julei import KMeans

    return _defaults(KMeans, problems, seed)


def sklearn_defaults(problems, seed=0):
    from sklearn.cluster import KMeans

    return _defaults(KMeans, problems, seed)


def julei_effort(effort, problems, seed=0):
    from julei import KMeans

    return _defaults(partial(KMeans, effort=effort), problems, seed)


def faiss_defaults(problems):
    import faiss

    def fit(X, k):
        model = faiss.Kmeans(X.shape[1], k)
        model.train(X)
        return Fit(model.centroids, model.assign(X)[1])

    return lambda: [fit(*problem) for problem in problems]


def superkmeans_defaults(is_hierarchical, problems):
    from superkmeans import SuperKMeans

    def fit(X, k):
        model = SuperKMeans(k, X.shape[1], hierarchical=is_hierarchical)
        centers = model.train(X)
        return Fit(centers, model.assign(X, centers))

    return lambda: [fit(*problem) for problem in problems]


def julei_minibatch(problems, seed=0):
    from julei import MiniBatchKMeans

    return _defaults(MiniBatchKMeans, problems, seed)


def sklearn_minibatch(problems, seed=0):
    from sklearn.cluster import MiniBatchKMeans

    return _defaults(MiniBatchKMeans, problems, seed)


def bkmeans_defaults(problems, seed=0):
    from bkmeans import BKMeans

    return _defaults(BKMeans, problems, seed)


JULEI = ours(julei_lloyd)
SKLEARN = Contender("scikit-learn", "scikit-learn", sklearn_lloyd)
MLPACK = Contender("mlpack", "mlpack", mlpack_lloyd)
FAISS = Contender("faiss", "faiss-cpu", faiss_lloyd)
SUPERKMEANS = Contender("SuperKMeans", "superkmeans", superkmeans_lloyd)
JULEI_DEFAULT = ours(julei_defaults)
SKLEARN_DEFAULT = Contender("scikit-learn", "scikit-learn", sklearn_defaults)
JULEI_QUICK = ours(partial(julei_effort, "quick"))
FAISS_DEFAULT = Contender("faiss", "faiss-cpu", faiss_defaults)
SUPERKMEANS_DEFAULTS = (
    Contender("SuperKMeans, flat", "superkmeans", partial(superkmeans_defaults, False)),
    Contender("SuperKMeans", "superkmeans", partial(superkmeans_defaults, True)),
)
JULEI_MINIBATCH = ours(julei_minibatch)
SKLEARN_MINIBATCH = Contender("scikit-learn", "scikit-learn", sklearn_minibatch)
BKMEANS = Contender("bkmeans", "bkmeans", bkmeans_defaults)
