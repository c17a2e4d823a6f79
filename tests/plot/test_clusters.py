"""The figures of labelled rows, read back from their axes."""

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn.decomposition import PCA
from sklearn.metrics import silhouette_samples

from julei import plot
from julei.plot._style import PALETTE


def blobs(n_rows=90, n_columns=4, k=3):
    random, labels = np.random.default_rng(0), np.arange(n_rows) % k
    return 4 * random.normal(size=(k, n_columns))[labels] + random.normal(size=(n_rows, n_columns)), labels


def dots(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_two_columns_are_drawn_as_they_are(ax):
    X, labels = blobs(n_columns=2)
    names = np.array(["a", "b", "junk"])[labels]
    assert plot.clusters(X, names, noise_label="junk", ax=ax) is ax
    for name, label in [("a", 0), ("b", 1), ("noise", 2)]:
        assert sorted(dots(ax)[name].tolist()) == sorted(X[labels == label].tolist())
    assert texts(ax.texts) == ["a", "b"]


@pytest.mark.parametrize(("shift", "unit"), [(0, 1), (1.7e9, 1), (0, 1e-150), (0, 1e150)])
def test_more_columns_are_drawn_by_their_principal_components(ax, shift, unit):
    X, _ = blobs(n_rows=20)
    pca = PCA(2).fit(X)
    points = dots(plot.clusters(X * unit + shift, range(20), ax=ax))
    found = np.concatenate([points[str(row)] for row in range(20)])
    found, expected = (pdist(each / np.ptp(each[:, 0])) for each in (found, pca.transform(X)))
    np.testing.assert_allclose(found, expected, atol=1e-6)
    assert f"({pca.explained_variance_ratio_[0]:.0%} of the variance)" in ax.get_xlabel()


def test_clusters_that_two_axes_hide_are_laid_out_by_their_neighbours(ax):
    labels = np.arange(360) % 12
    X = 9 * np.eye(12)[labels] + np.random.default_rng(1).normal(size=(360, 12))

    def agreement(layout):
        ax.clear()
        drawn = dots(plot.clusters(X, labels, layout=layout, ax=ax))
        points = np.concatenate([drawn[str(label)] for label in range(12)])
        nearest = squareform(pdist(points)).argsort(axis=1)[:, 1]
        return np.mean(nearest // 30 == np.arange(360) // 30)

    assert agreement("axes") < 0.75
    assert agreement("auto") > 0.98
    assert ax.get_xlabel() == ""


def test_two_clusters_on_each_other_are_not_excused_by_many_clear_ones(ax):
    labels, angles = np.arange(420) % 14, np.minimum(np.arange(14), 12) * 2 * np.pi / 13
    centers = np.column_stack([40 * np.cos(angles), 40 * np.sin(angles), 12 * (np.arange(14) == 13)])
    X = centers[labels] + np.random.default_rng(0).normal(size=(420, 3))
    assert plot.clusters(X, labels, ax=ax).get_xlabel() == ""


def test_names_stand_beside_their_own_dots_and_clear_of_each_other(ax):
    X, labels = blobs(n_rows=45, n_columns=2)
    plot.clusters(X, labels, names=[f"row {row}" for row in range(45)], ax=ax)
    names = [text for text in ax.texts if text.get_text().startswith("row")]
    assert len(names) > 30
    assert all(text.xy == tuple(X[int(text.get_text()[4:])]) for text in names)
    boxes = [text.get_window_extent().shrunk(0.9, 0.9) for text in names]
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
    with pytest.raises(ValueError, match="X has 45 rows and names has 1"):
        plot.clusters(X, labels, names=["one"], ax=ax)


def test_distances_in_a_plane_are_laid_out_exactly(ax):
    X, _ = blobs(n_rows=20, n_columns=2)
    points = dots(plot.clusters(squareform(pdist(X)), range(20), metric="precomputed", ax=ax))
    np.testing.assert_allclose(pdist(np.concatenate([points[str(row)] for row in range(20)])), pdist(X))


def test_locations_on_both_sides_of_the_date_line_stay_together(ax):
    locations = np.radians([[10, 179], [11, -179], [12, 178]])
    points = dots(plot.clusters(locations, [0, 0, 0], metric="haversine", ax=ax))["0"]
    np.testing.assert_allclose(sorted(points.tolist()), [[178, 12], [179, 10], [181, 11]])
    assert ax.xaxis.get_major_formatter()(181, 0) == "179°W"


def test_a_sample_keeps_small_clusters_and_says_that_it_is_one(ax):
    X, labels = blobs(5000, 2, 1)
    labels[:3] = 1
    points = dots(plot.clusters(X, labels, sample_size=100, ax=ax))
    assert len(points["1"]) == 3
    assert f"{len(points['0']) + 3} of 5,000 rows" in texts(ax.texts)


def test_every_row_of_very_many_clusters_is_drawn_by_few_artists(ax):
    points = dots(plot.clusters(*blobs(1000, 2, 500), ax=ax))
    assert len(points) == 2 * len(PALETTE)
    assert all(len(points[str(label)]) == 2 for label in range(len(PALETTE)))  # a named cluster's are its own
    assert sum(map(len, points.values())) == 1000


@pytest.mark.parametrize("X", [np.zeros((4, 3)), np.zeros((4, 1)), np.ones((1, 5)), np.arange(4.0)[:, None]])
@pytest.mark.parametrize("label", [0, -1])
def test_rows_without_spread_are_drawn(ax, X, label):
    (points,) = dots(plot.clusters(X, [label] * len(X), ax=ax)).values()
    ax.figure.draw_without_rendering()
    assert points.shape == (len(X), 2)
    assert np.isfinite(points).all()


def test_profiles_are_means_and_shares_with_the_most_distinctive_first(ax):
    table = {
        "age": [30, 50, 32, 52, None, 41],
        "plan": ["free", "free", "paid", "paid", "paid", "free"],
        "price": np.array([0, 2, 20, 22, 24, 4]) + 1.7e9,
    }
    plot.profiles(table, ["a", "a", "b", "b", "b", -1], ax=ax)
    assert texts(ax.get_yticklabels()) == ["price", "plan: free", "age"]
    assert texts(ax.get_xticklabels()) == ["a", "b", "all"]
    assert texts(ax.texts) == [
        *("1,700,000,001.0", "1,700,000,022.0", "1,700,000,012.0"),
        *("100%", "0%", "50%"),
        *("40.00", "42.00", "41.00"),
    ]


@pytest.mark.parametrize("sign", [1, -1])
def test_a_skewed_column_has_its_medians(ax, sign):
    spend = sign * np.array([*np.arange(1, 10) / 100, np.nan, *range(11, 20), 1e6])
    plot.profiles({"spend": spend}, np.arange(20) // 10, ax=ax)
    assert texts(ax.get_yticklabels()) == ["spend (median)"]
    assert texts(ax.texts) == ["-" * (sign < 0) + median for median in ("0.0500", "15.5", "11")]
    assert np.sign(ax.collections[0].get_array()).ravel().tolist() == [-sign, sign, 0]


def test_a_mean_of_a_few_cells_does_not_set_a_cluster_apart(ax):
    table = {"rare": [99, *[None] * 19, *[0, 1] * 10], "full": np.arange(40) // 20 + np.arange(40) % 2}
    plot.profiles(table, np.arange(40) // 20, ax=ax)
    assert texts(ax.get_yticklabels()) == ["full", "rare (median)"]


def test_the_telling_columns_of_a_wide_table_are_found(ax):
    X, labels = np.random.default_rng(0).normal(size=(200, 200)), np.arange(200) % 2
    X[:, [17, 150]] += labels[:, None] * [3, 9]
    assert texts(plot.profiles(X, labels, max_traits=2, ax=ax).get_yticklabels()) == ["column151", "column18"]


def test_silhouettes_are_those_of_the_rows_that_are_not_noise(ax):
    X, labels = blobs(k=4)
    plot.silhouettes(X, labels - 1, ax=ax)
    expected, kept = silhouette_samples(X[labels > 0], labels[labels > 0]), labels[labels > 0]
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(expected.mean())
    for label, band in zip([1, 2, 3], ax.collections, strict=True):
        widths = np.unique(band.get_paths()[0].vertices[:, 0])
        np.testing.assert_allclose(widths[widths != 0], np.sort(expected[kept == label]))


def test_sampled_silhouettes_say_so_and_are_not_biased_by_small_clusters(ax):
    X, labels = blobs(3000, k=2)
    labels[:100] = 2  # scattered, so that their silhouettes are poor
    plot.silhouettes(X, labels, sample_size=300, ax=ax)
    assert ax.lines[-1].get_xdata()[0] == pytest.approx(silhouette_samples(X, labels).mean(), abs=0.03)
    assert ax.texts[0].get_text().startswith("Estimated from")


@pytest.mark.parametrize(
    ("draw", "X", "labels", "options", "message"),
    [
        (plot.clusters, [[0], [1]], [0], {}, "X has 2 rows and labels has 1"),
        (plot.clusters, [[0], [np.nan]], [0, 1], {}, "NaN"),
        (plot.clusters, [[0], [1]], [0, 1], {"sample_size": 0}, "sample_size"),
        (plot.clusters, [[0], [1]], [0, 1], {"colour": "red"}, "colour"),
        (plot.clusters, [[0], [1]], [0, 1], {"noise_label": [0]}, "noise_label"),
        (plot.profiles, [[0], [1]], [-1, -1], {}, "no cluster"),
        (plot.profiles, [[0], [np.inf]], [0, 1], {}, "infinity"),
        (plot.profiles, [[None], [None]], [0, 1], {}, "missing"),
        (plot.silhouettes, [[0], [1]], [0, -1], {}, "at least 2 clusters"),
    ],
)
def test_bad_input_is_refused_before_anything_is_drawn(ax, draw, X, labels, options, message):
    with pytest.raises(ValueError, match=message):
        draw(X, labels, **options, ax=ax)
    assert not ax.has_data()
