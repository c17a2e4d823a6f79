"""Places, and clusters of bounded size, in an analysis."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from julei import analyze, load, save

RANDOM = np.random.default_rng(0)
STOPS = {
    "lat": 40 + RANDOM.exponential(size=90),
    "lon": RANDOM.exponential(size=90) - 80,
    "calls": RANDOM.integers(100, 900, 90),
}


def test_bounds_imply_k_means_and_a_saved_model_gives_the_nearest_centre(tmp_path):
    found = analyze(STOPS, k=3, metric="haversine", min_size=28, max_size=32)
    summary = found.to_dict()
    assert (summary["method"], summary["parameters"]["max_size"]) == ("kmeans", 32)
    assert set(np.bincount(found.labels)) <= set(range(28, 33))
    assert min(summary["stability"]) > 0.5

    save(found, tmp_path / "model.julei")
    new = np.column_stack([STOPS["lat"][:20], STOPS["lon"][20:40]])
    centers = np.column_stack([found.profile["lat"], found.profile["lon"]])
    nearest = haversine_distances(np.radians(new), np.radians(centers)).argmin(axis=1)
    assert np.array_equal(
        load(tmp_path / "model.julei").predict({"lat": new[:, 0], "lon": new[:, 1]}), nearest
    )


def test_bounds_are_in_the_unit_of_the_weights_and_limit_the_choice_of_k():
    total = STOPS["calls"].sum()
    found = analyze(STOPS, metric="haversine", weight="calls", min_size=total / 5.2, max_size=total / 3.8)
    shares = np.bincount(found.labels, STOPS["calls"]) / total
    assert 1 / 5.2 <= shares.min() <= shares.max() <= 1 / 3.8


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (
            {"k": 3, "max_size": 20},
            "90 rows can't form 3 clusters with max_size=20; .* ask for 5-90 clusters",
        ),
        ({"k": (4, 6), "min_size": 30}, "can't form 4-6 clusters with min_size=30"),
        ({"k": 3, "max_size": 500, "weight": "calls"}, r"weighs 8\d\d, which is above max_size=500"),
        ({"k": 3, "max_size": 40, "method": "gmm"}, "it is for kmeans"),
        ({"k": 3, "max_size": 40, "steps": True}, "shows plain k-means"),
    ],
)
def test_bounds_are_refused_in_the_terms_of_the_table(options, text):
    with pytest.raises(ValueError, match=text):
        analyze(STOPS, **options)


def test_places_are_named_by_the_compass_even_across_the_date_line():
    corners = np.repeat([[-15, 177], [-15, -177], [-20, 177], [-20, -177]], [40, 39, 38, 37], axis=0)
    latitudes, longitudes = (corners + np.random.default_rng(0).normal(0, 0.3, corners.shape)).T
    table = {"y": latitudes, "x": longitudes}
    found = analyze(table, k=4, method="kmeans", metric="haversine", columns=["y", "x"])
    assert found.cluster_names == ["north, west", "north, east", "south, west", "south, east"]


@pytest.mark.parametrize(
    ("table", "metric", "is_hinted"),
    [
        (STOPS, "euclidean", True),
        (STOPS, "haversine", False),
        (STOPS | {"lon": STOPS["lon"] * 100}, "euclidean", False),
    ],
)
def test_plain_numbers_that_are_places_get_a_hint(table, metric, is_hinted):
    found = analyze(table, k=2, method="kmeans", metric=metric)
    assert any("metric='haversine'" in warning for warning in found.warnings) == is_hinted


def test_ohio_has_eight_territories(shared_data):
    found = analyze(
        shared_data / "jobs/ohio_zip_codes.csv", k=8, metric="haversine", min_size=170, max_size=200
    )
    assert set(np.bincount(found.labels, minlength=8)) <= set(range(170, 201))
    assert found.to_dict()["internal"]["silhouette"] > 0.35
