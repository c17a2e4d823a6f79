"""scikit-learn's function forms of agglomerative clustering."""

from typing import Any

import numpy as np

from julei._messages import warn
from julei.hierarchy import AgglomerativeClustering


def linkage_tree(
    X: Any,
    connectivity: Any = None,
    n_clusters: int | None = None,
    linkage: str = "complete",
    affinity: Any = "euclidean",
    return_distance: bool = False,
) -> tuple[Any, ...]:
    """Return the tree of `AgglomerativeClustering`, whose `metric` is here called `affinity`.

    With `connectivity`, the merges stop at `n_clusters`. A one-dimensional X is one column.

    Returns
    -------
    children, n_connected_components, n_leaves
        As the estimator's attributes.
    parents : int array or None
        With `connectivity`, each node's parent, or the node itself if it has none.
    distances : array
        The height of each merge, if `return_distance` is true.

    See Also
    --------
    julei.hierarchy.linkage : The tree as SciPy's linkage matrix.
    """
    if connectivity is None and n_clusters is not None:
        warn(UserWarning("Without connectivity the whole tree is returned, whatever n_clusters is."))
    k = 1 if connectivity is None or n_clusters is None else n_clusters
    model = AgglomerativeClustering(k, metric=affinity, connectivity=connectivity, linkage=linkage)
    model.fit(np.asarray(X)[:, None] if np.ndim(X) == 1 else X)
    n_rows = model.n_leaves_
    children, parents = model.children_[: n_rows - k], None
    if connectivity is not None:
        parents = np.arange(2 * n_rows - k)
        parents[children] = np.arange(n_rows, len(parents))[:, None]
    tree = children, model.n_connected_components_, n_rows, parents
    return (*tree, model.distances_[: len(children)]) if return_distance else tree


def ward_tree(
    X: Any, *, connectivity: Any = None, n_clusters: int | None = None, return_distance: bool = False
) -> tuple[Any, ...]:
    """Return the tree of Ward's linkage.

    See Also
    --------
    linkage_tree : The parameters and the result.
    """
    return linkage_tree(X, connectivity, n_clusters, "ward", return_distance=return_distance)
