"""The public figures of labelled rows."""

from collections.abc import Hashable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from julei._backends.checks import check_count, column_names
from julei._backends.labels import Labels
from julei._backends.seeds import check_seed
from julei._backends.threads import Threads
from julei.distances._open import open_data
from julei.plot._axes import draw_on
from julei.plot._groups import PlotGroups, check_row_names
from julei.plot._map import draw_map, drawn_rows, map_data, with_clusters_shown
from julei.plot._profiles import draw_profiles, measure_profiles
from julei.plot._silhouettes import draw_silhouettes, measure_silhouettes
from julei.tables import as_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def clusters(
    X: Any,
    labels: Labels,
    *,
    names: Labels | None = None,
    layout: Literal["auto", "axes"] = "auto",
    metric: Any = "euclidean",
    noise_label: Hashable = -1,
    sample_size: int | None = 5000,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    ax: "Axes | None" = None,
    **kwds: Any,
) -> "Axes":
    """Draw a map of the rows, each in the colour of its cluster.

    One or two columns are drawn as they are, and more by their first two principal components. Under haversine the
    map is of longitude and latitude. A metric with no coordinates, such as Gower's, is laid out by classical scaling.
    Where such a flat map would mix clusters that are apart, the rows are laid out to keep neighbours together.

    Parameters
    ----------
    X : array, frame or sparse matrix of shape (n_samples, n_features)
        The rows as they were clustered; or, with `metric="precomputed"`, their distances.
    labels : sequence, array or series of shape (n_samples,)
        Each row's cluster. Labels are hashable values, and none is missing.
    names : sequence, array or series of shape (n_samples,), optional
        Each row's name. Up to 80 are written beside their dots, the outermost first, where there is room.
    layout : {"auto", "axes"}, default="auto"
        "axes" keeps the flat map, whatever it hides.
    metric : str, callable, Gower or MinkovDM, default="euclidean"
        Any metric that `julei.distances.pairwise` takes, or "precomputed".
    noise_label : hashable or None, default=-1
        The rows with this label are in no cluster, and are drawn as grey crosses.
    sample_size : int or None, default=5000
        Draw this many rows, and a few more of each small cluster. The figure says so. None is all.
    random_state : int, RandomState or None, default=0
        The seed of that draw.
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
    profiles : Draw how the clusters differ, column by column.
    silhouettes : Draw how well the rows fit their clusters.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from julei import plot
    >>> ax = plot.clusters([[0, 0], [1, 0], [8, 9], [9, 9], [5, 0]], [0, 0, 1, 1, -1], ax=Figure().subplots())
    >>> ax.get_legend_handles_labels()[1]
    ['noise', '0', '1']
    """
    threads, random = Threads(n_jobs), check_seed(random_state)
    data = open_data(X, metric, kwds, threads)
    groups = PlotGroups.of_labels(labels, len(data), noise_label)
    rows = drawn_rows(groups, _sample_size(sample_size, groups), random)
    if layout not in ("auto", "axes"):
        raise ValueError(f"layout must be 'auto' or 'axes'; got {layout!r}.")
    texts = None if names is None else check_row_names(names, len(data), "X")
    columns = column_names(X) or [f"Column {column}" for column in range(data.rows.shape[1])]
    found = map_data(drawn := data.part(rows), columns, groups, rows, threads)
    found = with_clusters_shown(found, drawn, threads) if layout == "auto" else found
    return draw_on(ax, draw_map, replace(found, row_names=texts and [texts[row] for row in rows]))


def profiles(
    X: Any, labels: Labels, *, max_traits: int = 14, noise_label: Hashable = -1, ax: "Axes | None" = None
) -> "Axes":
    """Draw what sets the clusters apart: a row for each feature, the most distinctive first, in the table's units.

    A feature is the mean of a column of numbers, the median of a skewed one, or the share of rows that have one value
    of a category. A cell's colour is its difference from all rows together, in standard deviations.

    Parameters
    ----------
    X : frame, array, dict of columns or Table of shape (n_samples, n_features)
        The rows, best before any scaling. Columns may hold text and have missing cells.
    labels : sequence, array or series of shape (n_samples,)
        Each row's cluster.
    max_traits : int, default=14
        The maximum number of features to draw.
    noise_label : hashable or None, default=-1
        The rows with this label count only towards the values of all rows together.
    ax : Axes, optional
        Where to draw; by default on a new pyplot figure.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    clusters : Draw a map of the rows.
    julei.describe : The clusters' statistics as numbers.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from julei import plot
    >>> table = {"age": [30, 50, 32, 52], "plan": ["free", "free", "paid", "paid"]}
    >>> ax = plot.profiles(table, [0, 0, 1, 1], ax=Figure().subplots())
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['plan: free', 'age']
    """
    n_features, table = check_count("max_traits", max_traits), as_table(X)
    groups = PlotGroups.of_labels(labels, len(table), noise_label)
    if not groups.n_clusters:
        raise ValueError(f"Every row has the noise_label {noise_label!r}, so there is no cluster to draw.")
    if not (columns := [column for column in table._columns if not column.missing.all()]):
        raise ValueError("Every cell of X is missing, so there is nothing to draw.")
    return draw_on(ax, draw_profiles, measure_profiles(columns, groups, n_features))


def silhouettes(
    X: Any,
    labels: Labels,
    *,
    metric: Any = "euclidean",
    noise_label: Hashable = -1,
    sample_size: int | None = 5000,
    random_state: int | np.random.RandomState | None = 0,
    n_jobs: int | None = None,
    ax: "Axes | None" = None,
    **kwds: Any,
) -> "Axes":
    """Draw the rows' silhouettes: a band for each cluster, from its best row to its worst, and a line at the mean.

    Parameters
    ----------
    X, labels, metric, random_state, n_jobs, ax, **kwds
        As for `clusters`. There must be two clusters or more.
    noise_label : hashable or None, default=-1
        The rows with this label are left out.
    sample_size : int or None, default=5000
        Measure this many rows, and a few more of each small cluster. Each is compared with this many rows or 50,000,
        whichever is more, and the figure says so. None measures every pair.

    Returns
    -------
    Axes
        The axes that were drawn on.

    See Also
    --------
    julei.metrics.silhouette_samples : The silhouettes as numbers.

    References
    ----------
    Rousseeuw, P. J. (1987). Silhouettes: a graphical aid to the interpretation and validation of cluster analysis.
    Journal of Computational and Applied Mathematics 20, 53–65.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from julei import plot
    >>> ax = plot.silhouettes([[0], [1], [2], [10], [11], [12]], list("aaabbb"), ax=Figure().subplots())
    >>> ax.get_xlabel()
    'Silhouette (the dashed line is the mean, 0.87)'
    """
    threads, random = Threads(n_jobs), check_seed(random_state)
    data = open_data(X, metric, kwds, threads, directed=True)
    groups = PlotGroups.of_labels(labels, len(data), noise_label)
    if groups.n_clusters < 2:
        raise ValueError(f"Silhouettes need at least 2 clusters besides noise; got {groups.n_clusters}.")
    found = measure_silhouettes(data, groups, _sample_size(sample_size, groups), random, threads)
    return draw_on(ax, draw_silhouettes, found)


def _sample_size(wanted: int | None, groups: PlotGroups) -> int:
    return len(groups.labels) if wanted is None else check_count("sample_size", wanted)
