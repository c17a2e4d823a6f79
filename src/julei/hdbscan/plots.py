"""The trees of a fitted `HDBSCAN`, as tables, graphs and figures."""

from collections.abc import Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

import numpy as np

from julei._backends.arrays import Array, Floats
from julei.density._condensed import ROOT, CondensedClusters
from julei.density._hdbscan import dense_groups
from julei.plot import dendrogram

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_EDGE = [("parent", np.intp), ("child", np.intp), ("lambda_val", np.float64), ("child_size", np.intp)]


class CondensedTree:
    """The clusters at every density, lambda. A model's `condensed_tree_` gives it.

    Rows are numbered from 0, and clusters from the number of rows. A split may have more than two parts.

    See Also
    --------
    SingleLinkageTree : Every merge, before small groups are condensed.

    Examples
    --------
    >>> from julei import hdbscan
    >>> tree = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [6], [7], [8]]).condensed_tree_
    >>> tree.to_numpy()[:3].tolist()
    [(6, 7, 0.25, 3), (6, 8, 0.25, 3), (7, 0, 1.0, 1)]
    """

    def __init__(self, clusters: CondensedClusters, homes: Array, exits: Floats, selected: Array) -> None:
        n_rows = len(homes)
        tree = np.empty(n_rows + len(clusters.parents) - 1, _EDGE)
        tree["parent"] = n_rows + np.concatenate([homes, clusters.parents[1:]], dtype=np.intp)
        tree["child"] = np.delete(np.arange(len(tree) + 1), n_rows)
        with np.errstate(divide="ignore"):
            tree["lambda_val"] = 1 / np.concatenate([exits, clusters.births[1:]])
        tree["child_size"] = np.concatenate([np.ones(n_rows), clusters.sizes[1:]])
        self._raw_tree = tree[np.lexsort([tree["lambda_val"], tree["parent"]])]
        self._clusters, self._selected, self._n_rows = clusters, selected, n_rows

    def to_numpy(self) -> Array:
        """Return a record for each row or cluster that leaves a parent: parent, child, lambda_val, child_size."""
        return self._raw_tree.copy()

    def to_pandas(self) -> Any:
        """Return those records as a pandas frame."""
        return import_module("pandas").DataFrame(self._raw_tree)

    def to_networkx(self) -> Any:
        """Return a directed NetworkX graph, with lambda as each edge's `weight` and a `size` for each node."""
        edges = self._raw_tree[["parent", "child", "lambda_val"]].tolist()
        sizes = dict(self._raw_tree[["child", "child_size"]].tolist()) | {self._n_rows: self._n_rows}
        return _graph("DiGraph", edges, "size", sizes)

    def plot(
        self,
        leaf_separation: float = 1,
        cmap: Any = "viridis",
        select_clusters: bool = False,
        label_clusters: bool = False,
        selection_palette: Sequence[Any] | None = None,
        axis: "Axes | None" = None,
        colorbar: bool = True,
        log_size: bool = False,
        max_rectangles_per_icicle: int = 20,
    ) -> "Axes":
        """Draw each cluster as an icicle that narrows as its rows leave. Infinite density is drawn at the bottom.

        Parameters
        ----------
        leaf_separation : float, default=1
            Scales the space between icicles.
        cmap : str or colormap, default="viridis"
            Colours them by size; "none" is black.
        select_clusters, label_clusters : bool, default=False
            Whether to frame the selected clusters, and to write their labels on the frames.
        selection_palette : sequence of colours, optional
            The frames' colours, by label.
        axis : Matplotlib axes, optional
            By default, the current ones.
        colorbar, log_size : bool
            Whether to draw a colour bar, and whether widths and colours follow the logarithm of the size.
        max_rectangles_per_icicle : int, default=20
            The most steps in which an icicle narrows.

        Returns
        -------
        Matplotlib axes
        """
        from matplotlib.collections import PolyCollection
        from matplotlib.patches import Rectangle

        def scaled(sizes: Any) -> Any:
            return np.log1p(sizes) if log_size else sizes

        tree, parents = self._raw_tree, self._clusters.parents
        finite = tree["lambda_val"][np.isfinite(tree["lambda_val"])]
        bottom = 1.1 * finite.max(initial=0) or 1.0
        with np.errstate(divide="ignore"):
            tops = np.minimum(1 / self._clusters.births, bottom)
        bounds = np.searchsorted(tree["parent"], self._n_rows + np.arange(len(parents) + 1))
        lambdas, widths = np.minimum(tree["lambda_val"], bottom), scaled(self._clusters.sizes)
        gap = leaf_separation * widths[ROOT] / 10
        centers = _centers(parents, widths + gap)
        boxes, sizes = [], []
        for cluster, x in enumerate(centers):
            own = slice(*bounds[cluster : cluster + 2])
            staying = np.cumsum(tree["child_size"][own][::-1])[::-1]
            steps = np.unique(np.linspace(0, len(staying), max_rectangles_per_icicle, False, dtype=int))
            levels = np.append(tops[cluster], lambdas[own])[[*steps, -1]]
            for size, y0, y1 in zip(scaled(staying[steps]), levels, levels[1:], strict=False):
                boxes.append([(x - size / 2, y0), (x + size / 2, y0), (x + size / 2, y1), (x - size / 2, y1)])
                sizes.append(size)

        axis = _axes(axis)
        colors: Any = {"color": "black"} if cmap == "none" else {"array": sizes, "cmap": cmap}
        icicles = PolyCollection(boxes, linewidths=0, antialiaseds=False, **colors)
        axis.add_collection(icicles)
        axis.hlines(tops[1:], centers[parents[1:]], centers[1:], "black", linewidth=1)
        for label, cluster in enumerate(self._selected if select_clusters else ()):
            color = "red" if selection_palette is None else selection_palette[label % len(selection_palette)]
            width, end = widths[cluster] + gap / 2, lambdas[bounds[cluster + 1] - 1]
            corner = centers[cluster] - width / 2, tops[cluster]
            axis.add_patch(
                Rectangle(corner, width, end - tops[cluster], fill=False, color=color, linewidth=2)
            )
            if label_clusters:
                axis.annotate(str(label), (corner[0], end), (0, -3), textcoords="offset points", va="top")
        if colorbar and cmap != "none":
            axis.figure.colorbar(icicles, ax=axis, label="log(1 + rows)" if log_size else "Rows")
        axis.autoscale_view()
        axis.yaxis.set_inverted(True)
        axis.set(xticks=[], ylabel="Density, λ")
        axis.spines[["top", "right", "bottom"]].set_visible(False)
        return axis


class SingleLinkageTree:
    """Single linkage under mutual reachability. A model's `single_linkage_tree_` gives it.

    See Also
    --------
    CondensedTree : Only the splits into clusters.

    Examples
    --------
    >>> from julei import hdbscan
    >>> tree = hdbscan.HDBSCAN(3, min_samples=1).fit([[0], [1], [2], [6], [7], [8]]).single_linkage_tree_
    >>> tree.get_clusters(2, 3).tolist()
    [0, 0, 0, 1, 1, 1]
    """

    def __init__(self, linkage: Floats) -> None:
        self._linkage = linkage

    def get_clusters(self, cut_distance: float, min_cluster_size: int = 5) -> Array:
        """Return the labels of the groups that are joined below a distance. Smaller groups are noise."""
        return dense_groups(self._linkage, cut_distance, min_cluster_size)

    def to_numpy(self) -> Floats:
        """Return SciPy's linkage matrix."""
        return self._linkage.copy()

    def to_pandas(self) -> Any:
        """Return a pandas frame of the merges: parent, left_child, right_child, distance and size."""
        columns = dict(zip(("left_child", "right_child", "distance", "size"), self._linkage.T, strict=True))
        return import_module("pandas").DataFrame(
            {"parent": len(self._linkage) + 1 + np.arange(len(self._linkage))} | columns
        )

    def to_networkx(self) -> Any:
        """Return a directed NetworkX graph, with distances as `weight` and a `size` for each merge."""
        merges = dict(enumerate(self._linkage.tolist(), len(self._linkage) + 1))
        edges = [(parent, int(child), merge[2]) for parent, merge in merges.items() for child in merge[:2]]
        return _graph("DiGraph", edges, "size", {parent: merge[3] for parent, merge in merges.items()})

    def plot(
        self,
        axis: "Axes | None" = None,
        truncate_mode: str | None = None,
        p: int = 0,
        vary_line_width: bool = True,
        cmap: Any = "viridis",
        colorbar: bool = True,
    ) -> "Axes":
        """Draw `julei.plot.dendrogram`, with `p` leaves for "lastp" and 2 ** (p + 1) for "level".

        `vary_line_width`, `cmap` and `colorbar` have no effect.
        """
        max_leaves = (
            {"lastp": max(p, 2), "level": 2 ** (min(p, 30) + 1)}.get(truncate_mode or "") if p else None
        )
        return dendrogram(self._linkage, max_leaves=max_leaves, ax=_axes(axis))


class MinimumSpanningTree:
    """The spanning tree under mutual reachability. A model's `minimum_spanning_tree_` gives it.

    See Also
    --------
    SingleLinkageTree : The merges that its edges make.

    Examples
    --------
    >>> from julei import hdbscan
    >>> hdbscan.HDBSCAN(2, min_samples=1).fit([[0], [1], [3]]).minimum_spanning_tree_.to_numpy().tolist()
    [[0.0, 1.0, 1.0], [1.0, 2.0, 2.0]]
    """

    def __init__(self, rows: Array, edges: Array, heights: Floats, data: Array | None) -> None:
        self._rows, self._edges, self._heights, self._data = rows, edges, heights, data

    def to_numpy(self) -> Floats:
        """Return each edge's two rows and its distance, the shortest first."""
        return np.column_stack([self._rows[self._edges], self._heights])

    def to_pandas(self) -> Any:
        """Return a pandas frame of the edges: from, to and distance."""
        first, second = self._rows[self._edges].T
        return import_module("pandas").DataFrame({"from": first, "to": second, "distance": self._heights})

    def to_networkx(self) -> Any:
        """Return a NetworkX graph, with distances as `weight` and each row's numbers as `data`."""
        edges = [(int(i), int(j), distance) for i, j, distance in self.to_numpy().tolist()]
        rows = () if self._data is None else map(tuple, self._data.tolist())
        return _graph("Graph", edges, "data", dict(zip(self._rows.tolist(), rows, strict=False)))

    def plot(
        self,
        axis: "Axes | None" = None,
        node_size: float = 40,
        node_color: Any = "k",
        node_alpha: float = 0.8,
        edge_alpha: float = 0.5,
        edge_cmap: Any = "viridis_r",
        edge_linewidth: float = 2,
        vary_line_width: bool = True,
        colorbar: bool = True,
    ) -> "Axes":
        """Draw the rows and their edges, on two principal axes if there are more columns. Short edges are thicker."""
        from matplotlib.collections import LineCollection
        from sklearn.decomposition import PCA

        if self._data is None:
            raise ValueError(
                "Drawing the spanning tree needs a model that was fitted to dense rows of numbers."
            )
        n_columns = self._data.shape[1]
        points = (
            PCA(2, random_state=0).fit_transform(self._data)
            if n_columns > 2
            else np.pad(self._data, [(0, 0), (0, 2 - n_columns)])
        )
        widths = edge_linewidth * (np.linspace(2, 0.5, len(self._heights)) if vary_line_width else 1)
        lines = LineCollection(
            list(points[self._edges]),
            array=self._heights,
            cmap=edge_cmap,
            linewidths=widths,
            alpha=edge_alpha,
        )
        axis = _axes(axis)
        axis.add_collection(lines)
        axis.scatter(points[:, 0], points[:, 1], s=node_size, c=node_color, alpha=node_alpha)
        axis.set(xticks=[], yticks=[])
        if colorbar:
            axis.figure.colorbar(lines, ax=axis, label="Mutual reachability distance")
        return axis


def _axes(axis: "Axes | None") -> "Axes":
    from matplotlib import pyplot

    return pyplot.gca() if axis is None else axis


def _graph(kind: str, edges: Sequence[Any], attribute: str, values: dict[int, Any]) -> Any:
    networkx = import_module("networkx")
    graph = getattr(networkx, kind)()
    graph.add_weighted_edges_from(edges)
    networkx.set_node_attributes(graph, values, attribute)
    return graph


def _centers(parents: Array, widths: Floats) -> Floats:
    """Give each cluster a span that is wide enough for itself and for its children, and return their middles."""
    spans, below = np.array(widths, np.float64), np.zeros(len(parents))
    for cluster in range(len(parents) - 1, ROOT, -1):
        spans[cluster] = max(spans[cluster], below[cluster])
        below[parents[cluster]] += spans[cluster]
    # `free` is where the next child starts, from the parent's middle.
    centers, free = np.zeros(len(parents)), -below / 2
    for cluster, parent in enumerate(parents[1:], 1):
        centers[cluster] = centers[parent] + free[parent] + spans[cluster] / 2
        free[parent] += spans[cluster]
    return centers
