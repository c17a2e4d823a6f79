"""DBCV under the hdbscan package's name."""

from typing import Any

from julei.hierarchy._cut import NOISE
from julei.metrics import dbcv_score


def validity_index(
    X: Any, labels: Any, metric: Any = "euclidean", d: int | None = None, **kwds: Any
) -> float:
    """Return `julei.metrics.dbcv_score`, with -1 as noise.

    Parameters
    ----------
    X, labels, metric, **kwds
        As for `dbcv_score`.
    d : int, optional
        Its `dimension`.

    Returns
    -------
    float

    See Also
    --------
    julei.metrics.dbcv_score : The definition.

    Examples
    --------
    >>> from julei.hdbscan import validity_index
    >>> validity_index([[0], [1], [2], [8], [9], [10]], [0, 0, 0, 1, 1, 1]) > 0.5
    True
    """
    return dbcv_score(X, labels, metric=metric, dimension=d, noise_label=NOISE, **kwds)
