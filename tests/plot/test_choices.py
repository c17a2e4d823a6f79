"""The figures that help to choose, read back from their axes."""

import numpy as np
import pytest
from matplotlib.colors import same_color
from scipy.cluster import hierarchy as scipy_hierarchy
from scipy.spatial.distance import pdist, squareform

from julei import KMeans, hierarchy, plot, select_k
from julei.plot._dendrogram import measure_branches
from julei.plot._groups import PlotGroups
from julei.plot._style import GREY, PALETTE

X = np.random.default_rng(0).normal(size=(60, 2))


def leaves(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def bars(ax):
    """Return the height and the two ends of each merge."""
    segments = np.concatenate([line.get_xydata().reshape(-1, 3, 2) for line in ax.lines])
    return sorted((y, left, right) for (left, y), (right, _), _ in segments if left != right)


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
@pytest.mark.parametrize("n_leaves", [2, 12, 100])
def test_the_dendrogram_is_scipys(ax, method, n_leaves):
    Z = scipy_hierarchy.linkage(X, method)
    expected = scipy_hierarchy.dendrogram(Z, n_leaves, "lastp", no_plot=True)
    assert plot.dendrogram(Z, max_leaves=n_leaves, ax=ax) is ax
    assert leaves(ax) == expected["ivl"]
    corners = zip(expected["icoord"], expected["dcoord"], strict=True)
    np.testing.assert_allclose(bars(ax), sorted((y[1], x[0] / 10 - 0.5, x[2] / 10 - 0.5) for x, y in corners))


@pytest.mark.parametrize("argument", ["names", "labels"])
def test_every_named_row_is_a_leaf_as_in_scipy(ax, argument):
    Z, names = scipy_hierarchy.linkage(X, "average"), [f"row {row}" for row in range(len(X))]
    plot.dendrogram(Z, **{argument: names}, ax=ax)
    assert leaves(ax) == scipy_hierarchy.dendrogram(Z, labels=names, no_plot=True)["ivl"]


def test_branches_have_their_clusters_colours_below_the_cut(ax):
    plot.dendrogram(scipy_hierarchy.linkage([[0], [1], [10], [12]]), list("aabb"), ax=ax)
    *branches, cut = ax.lines
    assert all(map(same_color, [line.get_color() for line in branches], [GREY, *PALETTE[:2]]))
    assert 2 < cut.get_ydata()[0] < 9


def test_a_tree_as_deep_as_it_has_rows_is_drawn(ax):
    Z = hierarchy.linkage(np.arange(100_000.0)[:, None] ** 2, "single")
    plot.dendrogram(Z, hierarchy.cut(Z, n_clusters=3), ax=ax).figure.draw_without_rendering()
    assert sorted(leaves(ax)) == ["(99,971)", *map(str, range(99_971, 100_000))]


@pytest.mark.parametrize("Z", [np.empty((0, 4)), [[0, 1, 0, 2]], [[0, 1, 1, 2], [2, 3, np.inf, 3]]])
def test_trees_without_a_finite_height_are_drawn(ax, Z):
    plot.dendrogram(Z, [0] * (len(Z) + 1), ax=ax).figure.draw_without_rendering()
    assert sorted(leaves(ax)) == [*map(str, range(len(Z) + 1))]


@pytest.mark.parametrize(("n_leaves", "min_size"), [(30, 2), (30, 5), (4, 2), (2, 2)])
def test_branches_are_the_merges_of_two_large_groups(n_leaves, min_size):
    Z = scipy_hierarchy.linkage(X, "single")
    nodes = scipy_hierarchy.to_tree(Z, rd=True)[1][len(X) :]
    lesser = [min(node.left.count, node.right.count) for node in nodes]
    greatest = sorted(range(len(Z)), key=lambda merge: -lesser[merge])[: n_leaves - 1]
    kept = sorted(merge for merge in greatest if lesser[merge] >= min_size)
    groups = PlotGroups.of_numbers(np.zeros(len(X), int), str)
    found = measure_branches(Z, groups, n_leaves, min_size)
    assert found.heights.tolist() == Z[kept, 2].tolist()
    below = [{row} for row in found.rows]
    for merge, pair in zip(kept, found.children, strict=True):
        for child, side in zip(pair, [nodes[merge].left, nodes[merge].right], strict=True):
            assert below[child] == set(side.pre_order()) & set(found.rows)
            assert child >= len(found.sizes) or found.sizes[child] == side.count
        below.append(below[pair[0]] | below[pair[1]])
    assert measure_branches(Z, groups, n_leaves, len(X) // 2 + 1) is None


def test_k_scores_draws_any_index_of_a_selection(ax):
    selection = select_k(KMeans(random_state=0), X, [4, 2, 3])
    with pytest.raises(ValueError, match=r"index must be one of .*'silhouette'.*; got 'elbow'"):
        plot.k_scores(selection, "elbow", ax=ax)
    assert plot.k_scores(selection, "silhouette", ax=ax) is ax
    curve, choice = ax.lines
    assert curve.get_xydata().tolist() == [[k, selection.scores["silhouette"][k]] for k in (2, 3, 4)]
    assert choice.get_xdata()[0] == selection.best_k


def test_k_distances_count_the_row_itself(ax):
    expected = np.sort(np.sort(squareform(pdist(X)))[:, 4])
    assert plot.k_distances(X, eps=expected[14:16].mean(), ax=ax) is ax
    np.testing.assert_allclose(ax.lines[0].get_ydata(), expected)
    assert "25% are core rows" in ax.texts[0].get_text()


def test_sampled_k_distances_are_measured_against_all_rows(ax):
    plot.k_distances(np.arange(30_000.0)[:, None] * [1, 0], 3, ax=ax)
    assert np.median(ax.lines[0].get_ydata()) == 1
    assert ax.texts[0].get_text() == "Estimated from 10,000 of 30,000 rows"


@pytest.mark.parametrize(
    ("draw", "arguments", "options", "message"),
    [
        (plot.dendrogram, [X], {}, "linkage matrix"),
        (plot.dendrogram, [[[0, 1, 1, 2]], [0, 1, 2]], {}, "The tree has 2 rows and labels has 3"),
        (plot.dendrogram, [[[0, 1, 1, 2]]], {"max_leaves": 1}, "max_leaves"),
        (plot.k_distances, [X, 61], {}, "min_samples=61"),
        (plot.k_distances, [X], {"eps": "auto"}, "eps"),
        (plot.k_scores, [X], {}, "select_k"),
    ],
)
def test_bad_input_is_refused_before_anything_is_drawn(ax, draw, arguments, options, message):
    with pytest.raises(ValueError, match=message):
        draw(*arguments, **options, ax=ax)
    assert not ax.has_data()
