"""The AffinityPropagation estimator, and its form as a function."""

from typing import Any, Self

import numpy as np
from numpy.random import RandomState
from scipy import sparse
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from julei._backends.arrays import Array, Floats
from julei._backends.blockwise import blockwise
from julei._backends.budget import require_memory
from julei._backends.checks import check_choice, check_count, check_non_negative, check_numbers, check_verbose
from julei._backends.dataset import MemoryDataset
from julei._backends.fitting import MaxIterWarning, atomic
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei._messages import warn
from julei._messages.progress import progress
from julei._saved import expect
from julei.affinity._propagation import assign, break_ties, central_rows, propagate
from julei.distances import pairwise
from julei.kmeans._base import nearest_centers

_MAX_VALUE = 1e140  # Its square, and that of its inverse, are normal floats with room for sums.


class AffinityPropagation(ClusterMixin, BaseEstimator):  # type: ignore[misc]
    """Choose some rows as exemplars, by passing messages between all pairs, and give each row the most similar.

    Use it on up to some thousands of rows, where the number of clusters is unknown or the similarities are not
    symmetric. It holds three n × n matrices.

    Parameters
    ----------
    damping : float, default=0.5
        The share of its old value that a message keeps, from 0.5 to below 1. Raise it if the fit doesn't converge.
    max_iter : int, default=200
        The most iterations.
    convergence_iter : int, default=15
        The fit stops when the exemplars have been the same in this many iterations.
    copy : bool, default=True
        It has no effect, since X is never changed.
    preference : float, array of shape (n_samples,) or None, default=None
        What each row gains as an exemplar, so a higher one gives more clusters. None is the median similarity.
    affinity : {"euclidean", "precomputed"}, default="euclidean"
        Whether the similarities are minus the squared distances, or are X itself.
    verbose : int or bool, default=False
        Whether to show progress on standard error.
    random_state : int, RandomState or None, default=None
        The seed of the noise that breaks ties. One seed gives the same bits at any number of threads.
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.

    Attributes
    ----------
    cluster_centers_indices_ : int array of shape (n_clusters_,)
        The exemplars' rows, in ascending order.
    cluster_centers_ : float64 array of shape (n_clusters_, n_features)
        The exemplars, unless the affinity is "precomputed".
    labels_ : int32 array of shape (n_samples,)
        Each row's cluster. All are -1, with a warning, if no exemplar was found.
    n_clusters_ : int
        The number of exemplars.
    affinity_matrix_ : float64 array of shape (n_samples, n_samples)
        The similarities that were used, with the preferences on the diagonal.
    n_iter_ : int
        The number of iterations.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : array of shape (n_features_in_,)
        The columns' names, if X had any.

    See Also
    --------
    KMedoids : Chooses a given number of rows as centres, in linear memory.

    References
    ----------
    .. [1] B. J. Frey and D. Dueck, "Clustering by passing messages between data points", Science 315(5814), 2007.

    Examples
    --------
    >>> from julei import AffinityPropagation
    >>> model = AffinityPropagation(random_state=0).fit([[0], [1], [3], [20], [22], [23]])
    >>> model.cluster_centers_.ravel().tolist(), model.labels_.tolist()
    ([1.0, 22.0], [0, 0, 0, 1, 1, 1])
    """

    _saved = expect.Saved(
        {
            **expect.CLUSTERS,
            "cluster_centers_indices_": expect.indices("k", "n"),
            "cluster_centers_": expect.Absentable(expect.floats("kd")),
            "affinity_matrix_": expect.floats("nn"),
            "n_iter_": expect.count(),
        }
    )

    def __init__(
        self,
        damping: float = 0.5,
        *,
        max_iter: int = 200,
        convergence_iter: int = 15,
        copy: bool = True,
        preference: Any = None,
        affinity: str = "euclidean",
        verbose: int | bool = False,
        random_state: int | RandomState | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.damping = damping
        self.max_iter = max_iter
        self.convergence_iter = convergence_iter
        self.copy = copy
        self.preference = preference
        self.affinity = affinity
        self.verbose = verbose
        self.random_state = random_state
        self.n_jobs = n_jobs

    @atomic
    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the exemplars.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_samples, n_features)
            The rows; if the affinity is "precomputed", a dense square matrix of how well each column suits each row
            as its exemplar.
        y : ignored

        Returns
        -------
        self
        """
        self._check_parameters()
        threads, random = Threads(self.n_jobs), check_seed(self.random_state)
        has_rows = self.affinity == "euclidean"
        data = MemoryDataset(X, None, threads, estimator=self, accept_sparse=has_rows)
        self.affinity_matrix_ = S = self._similarities(data)
        exemplars, self.n_iter_ = self._find_exemplars(S, threads, random)
        self.__dict__.pop("cluster_centers_", None)
        if has_rows:
            self.cluster_centers_ = _dense(data.X[exemplars])
        if not len(exemplars):
            self.labels_ = np.full(len(S), -1, np.int32)
        elif has_rows:
            # Ties are broken as by `predict`, so of equal exemplars only the first keeps any rows.
            used, labels = np.unique(
                nearest_centers(data, self.cluster_centers_, threads), return_inverse=True
            )
            exemplars, self.cluster_centers_ = exemplars[used], self.cluster_centers_[used]
            self.labels_ = labels.astype(np.int32)
        else:
            self.labels_ = assign(S, exemplars)
        self.cluster_centers_indices_, self.n_clusters_ = exemplars, len(exemplars)
        return self

    @blockwise(np.int32)
    def predict(self, X: Any) -> Any:
        """Return each row's most similar exemplar, the first on a tie.

        Parameters
        ----------
        X : array, frame or sparse matrix of shape (n_new, n_features)
            The new rows; if the affinity was "precomputed", their similarities to all the fitted rows.

        Returns
        -------
        int array of shape (n_new,)
            Each row's cluster, or -1 if there are no exemplars.
        """
        check_is_fitted(self)
        threads, has_rows = Threads(self.n_jobs), hasattr(self, "cluster_centers_")
        data = MemoryDataset(X, None, threads, estimator=self, reset=False, accept_sparse=has_rows)
        if not self.n_clusters_:
            warn(ConvergenceWarning("The fit found no exemplar, so every row gets the label -1."))
            return np.full(data.n_present, -1, np.int32)
        if has_rows:
            return nearest_centers(data, _dense(self.cluster_centers_), threads)
        return data.X[:, self.cluster_centers_indices_].argmax(axis=1).astype(np.int32)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.affinity == "precomputed"
        tags.input_tags.sparse = not tags.input_tags.pairwise
        return tags

    def _check_parameters(self) -> None:
        if not 0.5 <= check_non_negative("damping", self.damping) < 1:
            raise ValueError(f"damping must be at least 0.5 and below 1; got {self.damping!r}.")
        check_count("max_iter", self.max_iter)
        check_count("convergence_iter", self.convergence_iter)
        check_choice("copy", self.copy, (True, False))
        check_choice("affinity", self.affinity, ("euclidean", "precomputed"))
        check_verbose(self.verbose)

    def _similarities(self, data: MemoryDataset) -> Floats:
        """Return a matrix of our own, with the preferences on its diagonal."""
        X, n_rows, is_given = data.X, data.n_present, self.affinity == "precomputed"
        if is_given and X.shape[1] != n_rows:
            raise ValueError(f"The matrix of similarities must be a square array; its shape is {X.shape}.")
        limit, magnitude = _MAX_VALUE**2 if is_given else _MAX_VALUE, data.checked.magnitude
        if magnitude and not 1 / limit <= magnitude <= limit:
            raise ValueError(f"The greatest value of X must be from {1 / limit:g} to {limit:g}. Rescale it.")
        preference = self.preference
        if preference is not None:
            shape = () if np.ndim(preference) == 0 else (1 if np.size(preference) == 1 else n_rows,)
            preference = check_numbers("preference", preference, shape)
            if np.abs(preference).max() > _MAX_VALUE**2:
                raise ValueError(f"preference must be within ±{_MAX_VALUE**2:g}. Rescale it.")
        purpose = f"Affinity propagation between {n_rows:,} rows"
        require_memory(24 * n_rows**2, purpose, "Use a sample, or KMedoids.")
        S = X.astype(np.float64) if is_given else 0 - pairwise(X, metric="sqeuclidean", n_jobs=self.n_jobs)
        np.fill_diagonal(S, np.median(S) if preference is None else preference)
        return np.asarray(S)

    def _find_exemplars(self, S: Floats, threads: Threads, random: RandomState) -> tuple[Array, int]:
        n_rows = len(S)
        off_diagonal = S.reshape(-1)[1:].reshape(n_rows - 1, n_rows + 1)[:, :-1]
        if (S.diagonal() == S[0, 0]).all() and (off_diagonal == S[0, -1]).all():
            warn(UserWarning("All rows have mutually equal similarities, so the exemplars are arbitrary."))
            return np.arange(n_rows if S[0, 0] > S[0, -1] else 1), 0
        break_ties(S, random)
        with progress("Iterating", None, show=self.verbose) as advance:
            exemplars, n_iter, has_converged = propagate(
                S, float(self.damping), int(self.max_iter), int(self.convergence_iter), threads, advance
            )
        if not has_converged:
            outcome = "its clusters may be poor" if len(exemplars) else "every row has the label -1"
            message = f"Affinity propagation did not converge in max_iter={n_iter} iterations, so {outcome}."
            warn(MaxIterWarning(f"{message} Raise damping and max_iter."))
        return central_rows(S, exemplars) if len(exemplars) else exemplars, n_iter


def _dense(rows: Any) -> Floats:
    return np.asarray(rows.toarray() if sparse.issparse(rows) else rows, np.float64)


def affinity_propagation(
    S: Any,
    *,
    preference: Any = None,
    convergence_iter: int = 15,
    max_iter: int = 200,
    damping: float = 0.5,
    copy: bool = True,
    verbose: int | bool = False,
    return_n_iter: bool = False,
    random_state: int | RandomState | None = None,
) -> tuple[Any, ...]:
    """Run `AffinityPropagation` on a matrix of similarities.

    Parameters
    ----------
    S : array of shape (n_samples, n_samples)
        How well each column suits each row as its exemplar.
    preference, convergence_iter, max_iter, damping, copy, verbose, random_state
        As for `AffinityPropagation`.
    return_n_iter : bool, default=False
        Whether to return the number of iterations too.

    Returns
    -------
    tuple
        The exemplars' rows, each row's cluster and, if asked for, the number of iterations.

    See Also
    --------
    AffinityPropagation : The estimator, which also takes rows and predicts.

    Examples
    --------
    >>> from julei.cluster import affinity_propagation
    >>> S = [[-abs(a - b) for a in (0, 1, 3, 20, 22, 23)] for b in (0, 1, 3, 20, 22, 23)]
    >>> [each.tolist() for each in affinity_propagation(S, random_state=0)]
    [[1, 4], [0, 0, 0, 1, 1, 1]]
    """
    check_choice("return_n_iter", return_n_iter, (True, False))
    model = AffinityPropagation(
        damping,
        max_iter=max_iter,
        convergence_iter=convergence_iter,
        copy=copy,
        preference=preference,
        affinity="precomputed",
        verbose=verbose,
        random_state=random_state,
    ).fit(S)
    return (model.cluster_centers_indices_, model.labels_, model.n_iter_)[: 3 if return_n_iter else 2]
