"""k-means under the haversine metric."""

import numpy as np
import pytest
from sklearn.metrics.pairwise import haversine_distances

from julei import KMeans

PLACES = np.radians(np.random.default_rng(0).uniform([-90, -180], [90, 180], (300, 2)))


def test_centres_are_mean_directions_and_rows_go_to_the_nearest():
    model = KMeans(5, metric="haversine", tol=0, random_state=0).fit(PLACES)
    angles = haversine_distances(PLACES, model.cluster_centers_)
    assert np.array_equal(model.labels_, angles.argmin(axis=1))
    assert np.array_equal(model.labels_, model.predict(PLACES))
    np.testing.assert_allclose(model.transform(PLACES), angles)
    assert model.inertia_ == pytest.approx(np.square(2 * np.sin(angles.min(axis=1) / 2)).sum())
    assert model.score(PLACES) == pytest.approx(-model.inertia_)
    for cluster, center in enumerate(model.cluster_centers_):
        latitudes, longitudes = PLACES[model.labels_ == cluster].T
        across = (np.cos(latitudes) * np.exp(1j * longitudes)).sum()
        np.testing.assert_allclose(
            center, [np.arctan2(np.sin(latitudes).sum(), abs(across)), np.angle(across)]
        )


def test_a_cluster_spans_the_date_line_or_a_pole():
    places = np.radians([[0, 179], [0, -179], [89, 0], [89, 180]])
    model = KMeans(2, init=places[[0, 2]], metric="haversine").fit(places)
    assert model.labels_.tolist() == [0, 0, 1, 1]
    assert np.abs(np.degrees(model.cluster_centers_)).ravel()[:3] == pytest.approx([0, 180, 90])


def test_degrees_are_refused():
    with pytest.raises(ValueError, match="in radians"):
        KMeans(2, metric="haversine").fit(np.degrees(PLACES))
    with pytest.raises(ValueError, match="of init has the latitude"):
        KMeans(2, init=[[40, 0], [0, 0]], metric="haversine").fit(PLACES)
