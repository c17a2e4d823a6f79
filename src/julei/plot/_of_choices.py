"""The public figures that help to choose a number of clusters or a radius."""

from collections.abc import Hashable
from typing import TYPE_CHECKING, Any

from julei._backends.checks import check_count, check_non_negative
from julei._backends.labels import Labels
from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.plot._axes import draw_on
from julei.plot._dendrogram import LEAVES, MAX_NAMED_LEAVES, draw_tree, measure_tree, with_row_names
from julei.plot._groups import PlotGroups, check_row_names
from julei.plot._k_distances import draw_k_distances, measure_k_distances
from julei.plot._scores import ScoresByK, draw_scores
from julei.plot._style import PALETTE

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LEAF_INCHES = 0.16


def k_scores(selection: Any, index: str | None = None, *, ax: "Axes | None" = None) -> "Axes":
    """Draw an index against the number of clusters, with a dashed line at the number that was chosen.

    Parameters
    ----------
    selection : Selection
        What `select_k` returned.
    index : str, optional
        A key of `selection.scores`; by default the first, which made the choice.
    ax : Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    julei.select_k : Computes the scores.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from sklearn.datasets import make_blobs
    >>> from julei import KMeans, plot, select_k
    >>> X, _ = make_blobs(90, centers=[[0, 0], [9, 0], [0, 9]], random_state=0)
    >>> selection = select_k(KMeans(random_state=0), X, range(2, 7))
    >>> plot.k_scores(selection, "silhouette", ax=Figure().subplots()).get_xlabel()
    'Number of clusters (the dashed line is the choice, 3)'
    """
    if not (hasattr(selection, "scores") and hasattr(selection, "best_k")):
        raise ValueError(f"selection must be what select_k returns; got {type(selection).__name__}.")
    indices = [*selection.scores]
    if (name := indices[0] if index is None else index) not in indices:
        raise ValueError(f"index must be one of {', '.join(map(repr, indices))}; got {index!r}.")
    return draw_on(ax, draw_scores, ScoresByK({name: selection.scores[name]}, selection.best_k, name))


def dendrogram(
    Z: Any,
    labels: Labels | None = None,
    *,
    names: Labels | None = None,
    max_leaves: int | None = None,
    noise_label: Hashable = -1,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw the top of a tree of merges, however deep it is.

    Parameters
    ----------
    Z : array of shape (n_samples - 1, 4)
        A linkage matrix, from `hierarchy.linkage`, an estimator's `linkage_matrix_`, or SciPy.
    labels : sequence, array or series of shape (n_samples,), optional
        Each row's cluster. A branch whose rows are all of one cluster takes its colour, and if the clusters are a cut
        at one height, a dashed line shows it. Labels that name rows, as SciPy's do, are taken as `names`: texts of
        which most differ, or numbers that all differ.
    names : sequence, array or series of shape (n_samples,), optional
        Each row's name, for the leaves.
    max_leaves : int, optional
        The maximum number of leaves: by default 30, or every row of up to 200 that have names. A leaf shows its row's
        name or index or, in brackets, its number of rows.
    noise_label : hashable or None, default=-1
        The rows with this label are in no cluster.
    ax : Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    julei.hierarchy.linkage : Builds the tree.
    julei.hierarchy.cut : Cuts it into clusters.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from julei import hierarchy, plot
    >>> Z = hierarchy.linkage([[0], [1], [5], [7], [20]])
    >>> ax = plot.dendrogram(Z, hierarchy.cut(Z, n_clusters=2), max_leaves=3, ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['4', '(2)', '(2)']
    >>> ax = plot.dendrogram(Z, names=["Ada", "Bo", "Cy", "Di", "Ed"], ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_xticklabels()]
    ['Ed', 'Ada', 'Bo', 'Cy', 'Di']
    """
    from julei.hierarchy._cut import _check_linkage

    n_rows = len(Z := _check_linkage(Z)) + 1
    groups = None if labels is None else PlotGroups.of_labels(labels, n_rows, noise_label, "The tree")
    if names is None and groups is not None and _are_names(labels, groups.n_clusters):
        names, groups = labels, groups if groups.n_clusters < min(n_rows, len(PALETTE) + 1) else None
    texts = None if names is None else check_row_names(names, n_rows, "The tree")
    if max_leaves is None:
        max_leaves = MAX_NAMED_LEAVES if texts and n_rows <= MAX_NAMED_LEAVES else LEAVES
    found = measure_tree(Z, groups, check_count("max_leaves", max_leaves, minimum=2))
    found = with_row_names(found, texts.__getitem__) if texts else found
    return draw_on(ax, draw_tree, found, width=_LEAF_INCHES * min(len(found.sizes), MAX_NAMED_LEAVES))


def _are_names(labels: Any, n_distinct: int) -> bool:
    """Return whether labels name rows. A cut that leaves each row alone numbers them from 0."""
    if 2 * n_distinct <= len(labels):
        return False
    if all(isinstance(label, str) for label in labels):
        return True
    return n_distinct == len(labels) and set(labels) != set(range(n_distinct))


def k_distances(
    X: Any,
    min_samples: int = 5,
    *,
    eps: float | None = None,
    metric: Any = "euclidean",
    n_jobs: int | None = None,
    ax: "Axes | None" = None,
    **kwds: Any,
) -> "Axes":
    """Draw the sorted distances at which the rows become core rows of DBSCAN. A good `eps` lies at the knee.

    Past 10,000 rows the curve is that of a sample, each measured against all rows, and the figure says so.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows; or, with `metric="precomputed"`, their distances.
    min_samples : int, default=5
        As for `DBSCAN`: the number of rows that must lie within the distance, the row itself included.
    eps : float, optional
        A radius to mark, with the share of rows that are core rows at it.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric that `julei.distances.pairwise` takes, or "precomputed".
    n_jobs : int or None, default=None
        The number of threads. None is every usable core.
    ax : Axes, optional
        Where to draw; by default on a new pyplot figure.
    **kwds
        The metric's parameters.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    julei.DBSCAN : The method whose `eps` this helps to choose.

    References
    ----------
    Ester, M., Kriegel, H.-P., Sander, J. and Xu, X. (1996). A density-based algorithm for discovering clusters in
    large spatial databases with noise. Proceedings of KDD, 226–231.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from julei import plot
    >>> ax = plot.k_distances([[0], [1], [2], [9]], 2, eps=1.5, ax=Figure().subplots())
    >>> ax.lines[0].get_ydata().tolist(), ax.texts[0].get_text()
    ([1.0, 1.0, 1.0, 7.0], 'eps = 1.5: 75% are core rows')
    """
    k, threads = check_count("min_samples", min_samples), Threads(n_jobs)
    radius = None if eps is None else check_non_negative("eps", eps)
    data = open_data(X, metric, kwds, threads)
    if k > len(data):
        raise ValueError(f"min_samples={k} exceeds the number of rows, {len(data)}. Ask for fewer.")
    return draw_on(ax, draw_k_distances, measure_k_distances(data, k, radius, threads))
