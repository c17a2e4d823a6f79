"""An analysis's figures from Python, read back from their axes."""

import io

import numpy as np
import pytest
from scipy.cluster import hierarchy
from scipy.stats import zscore

from julei import analyze
from tests.report.pages import Page, blobs, row_names


def axes(analysis, name):
    return analysis.figure(name).axes[0]


@pytest.fixture(scope="module")
def tree():
    X, _ = blobs(24)
    table = {"name": [*row_names(24)[:4], *map(str, range(20))], "a": X[:, 0], "b": X[:, 1], "c": X[:, 2]}
    return (
        X,
        table["name"],
        analyze(table, k=(2, 5), method="agglomerative", linkage="ward", row_names="name"),
    )


def test_every_figure_can_be_saved(tree):
    found = tree[2]
    assert found.figure_names[:7] == ["map", "profiles", "heat_map", "silhouettes", "tree", "elbow", "search"]
    for name in found.figure_names:
        found.figure(name).savefig(file := io.BytesIO(), format="png", dpi=20)
        assert file.getvalue().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"name must be one of 'map', .*; got 'pie'"):
        found.figure("pie")


def test_the_heat_map_has_each_rows_standard_scores_beside_its_leaf(tree):
    X, names, found = tree
    ax = axes(found, "heat_map")
    order = [names.index(text.get_text()) for text in ax.texts]
    np.testing.assert_allclose(ax.images[0].get_array(), zscore(X)[order])
    assert order == hierarchy.leaves_list(hierarchy.linkage(zscore(X), "ward")).tolist()


def test_the_elbow_is_the_share_of_the_variance_within_the_clusters(tree):
    X, _, found = tree
    gains = np.square(hierarchy.linkage(zscore(X), "ward")[:, 2])
    ks, shares = axes(found, "elbow").lines[0].get_data()
    assert list(ks) == [1, 2, 3, 4, 5]
    np.testing.assert_allclose(shares, (gains.cumsum() / gains.sum())[::-1][:5], atol=1e-6)


def test_two_columns_that_show_the_clusters_are_the_map_with_north_up():
    X, labels = blobs(150, n_columns=2)
    noise = np.random.default_rng(1).normal(size=(2, 150))
    table = {"a": noise[0], "lat": X[:, 0], "b": noise[1], "lon": X[:, 1]}
    found = analyze(table, k=3, method="kmeans", scale="none")
    ax = axes(found, "map")
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("lon", "lat")
    drawn = ax.lines[found.labels[0]].get_xydata()
    assert sorted(drawn.tolist()) == sorted(X[labels == 0, ::-1].tolist())


def test_a_map_keeps_neighbours_together_where_no_two_axes_show_the_clusters():
    found = analyze(blobs(300, n_columns=12, k=12)[0], k=12, method="kmeans")
    assert "keeps each row beside the rows that are most like it" in Page(found.to_html()).text


def test_columns_that_count_up_are_drawn_as_curves():
    X, _ = blobs(60, n_columns=8, k=2)
    X = np.cumsum(X, axis=1)
    found = analyze({f"week {week + 1}": each for week, each in enumerate(X.T)}, k=2, method="kmeans")
    for label, line in enumerate(axes(found, "curves").lines):
        np.testing.assert_allclose(line.get_ydata(), X[found.labels == label].mean(axis=0))
    assert "curves" not in analyze(dict(zip("abcdefgh", X.T, strict=True)), k=2, method="kmeans").figure_names
