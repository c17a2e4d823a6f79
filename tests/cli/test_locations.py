import numpy as np
import pandas as pd
import pytest
from sklearn.cluster import DBSCAN

DEGREE = 111.19508  # km of a great circle
LATITUDES = [0, 0, 0, 60.5, 61.5, 62.5]
LONGITUDES = [179, -180, -179, 10.5, 10.5, 10.5]
KMEDOIDS = ["--method", "kmedoids", "-k", 2, "--metric", "haversine"]


@pytest.mark.parametrize(
    ("latitude", "longitude", "options"),
    [
        ("latitude", "longitude", []),
        ("Lat", "LNG", []),
        ("decimalLatitude", "Longitude (deg)", []),
        ("纬度", "经度", []),
        ("y", "x", ["--columns", "y,x"]),
        ("lat", "x", ["--columns", "x,lat"]),
        ("lat", "lon", ["--ignore", "how_long"]),
    ],
)
def test_locations_are_in_degrees_and_distances_in_kilometres(result, table, latitude, longitude, options):
    other = "mass" if longitude == "LNG" else "how_long"
    path = table(**{longitude: LONGITUDES, other: [1.5, 9, 2, 8, 3, 7], latitude: LATITUDES})
    found = result("cluster", path, *KMEDOIDS, *options)
    assert (found["sizes"], found["unit"]) == ([3, 3], "in kilometres")
    assert found["statistics"]["diameters"] == pytest.approx([2 * DEGREE] * 2)
    assert found["columns"][latitude] == {"role": "number", "reason": "latitude, in degrees"}
    assert found["profile"].keys() == {latitude, longitude}
    for key in ("means", "medians"):
        assert np.abs(found["profile"][longitude][key]) == pytest.approx([180, 10.5])


@pytest.mark.parametrize(
    "options",
    [
        "--method dbscan --min-samples 2 --eps",
        "--method threshold --definition nearest --threshold",
        "--method agglomerative --linkage single --threshold",
    ],
)
def test_limits_are_in_kilometres(result, table, options):
    arguments = ["cluster", table(lat=LATITUDES, lon=LONGITUDES), "--metric", "haversine", *options.split()]
    assert result(*arguments, DEGREE + 0.01)["sizes"] == [3, 3]
    assert max(result(*arguments, DEGREE - 0.01)["sizes"], default=1) == 1


def test_the_chosen_eps_is_in_kilometres(result, table):
    path = table(lat=LATITUDES, lon=LONGITUDES)
    found = result("cluster", path, "--method", "dbscan", "--metric", "haversine", "--min-samples", 2)
    assert found["parameters"]["eps"] == pytest.approx(DEGREE)


def test_the_hot_spots_of_airports(result, shared_data):
    path = shared_data / "tables" / "airports.csv"
    found = result(
        "cluster", path, "--method", "dbscan", "--metric", "haversine", "--eps", 50, "--min-samples", 10
    )
    places = np.radians(pd.read_csv(path)[["latitude", "longitude"]].to_numpy())
    labels = DBSCAN(50 / 6371.0088, min_samples=10, metric="haversine").fit_predict(places)
    n_noise, *sizes = np.bincount(labels + 1)
    assert (found["n_clusters"], found["n_noise"], found["sizes"]) == (
        19,
        n_noise,
        sorted(sizes, reverse=True),
    )


def test_a_constant_coordinate_is_still_used(result, table):
    found = result("cluster", table(lat=[0] * 4, lon=[1, 2, 358, 359]), *KMEDOIDS)
    assert found["statistics"]["diameters"] == pytest.approx([DEGREE] * 2)


def test_a_row_without_a_location_is_in_no_cluster(result, table, tmp_path):
    path, out = table(lat=[5, *LATITUDES], lon=["", *LONGITUDES]), tmp_path / "out.csv"
    run = result("cluster", path, *KMEDOIDS, "--out", out)
    assert (run["n_rows"], run["sizes"], run["n_left_out"]) == (7, [3, 3], 1)
    assert run["warnings"][0] == "1 row has no 'lon', so it is left out."
    assert out.read_text().splitlines()[1:3] == ["5,,", "0,179,0"]
    again = result("evaluate", out, "--labels", "cluster", "--metric", "haversine")
    assert (again["internal"], again["statistics"]) == (run["internal"], run["statistics"])


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("y,x\n1,2\n3,4\n", [], "no column named like latitude"),
        ("from_lat,to_lat,lon\n1,2,3\n3,4,5\n", [], "'from_lat', 'to_lat'"),
        ("lat_lon,x\n1,2\n3,4\n", [], "holds both"),
        ("lat,lon,z\n1,2,3\n3,4,5\n", ["--columns", "lat,lon,z"], "two columns, not 3"),
        ("y,x\n1,2\n3,120\n", ["--columns", "x,y"], "'x' is taken as the latitude, but is 120 in data row 2"),
        ("lat,lon\n1,2\n3,-inf\n", [], "from -180 to 360"),
        ("lat,lon\n31°57'N,2\n32°N,4\n", [], "decimal degrees"),
        ("lat,lon\n1,\n,4\n", [], "No row has a value in 'lat' and 'lon'"),
        ("lat,lon\n1,2\n3,4\n", ["--truth", "lat"], "another option holds it out"),
    ],
)
def test_coordinates_that_cannot_be_used(refusal, table, text, options, cause):
    assert cause in refusal("cluster", table(text), *KMEDOIDS, *options)


def test_coordinates_have_no_share_of_a_total(result, table):
    path = table(lat=[40.1, 40.2, 40.3, 50.1, 50.2], lon=[10.1, 10.3, 10.2, 20.1, 20.2])
    profile = result("cluster", path, "--metric", "haversine", "--method", "kmeans", "-k", 2)["profile"]
    assert [each["total_shares"] for each in profile.values()] == [None, None]
