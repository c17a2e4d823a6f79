import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import squareform

from julei import KMeans
from julei._backends.threads import Threads
from julei.distances import pairwise
from julei.distances._open import condensed_data, open_data
from julei.distances.kernels._dispatch import correct, fill_distances, reduced_limits
from tests.samples import blobs

THREADS = Threads(2)
X, NEW = blobs(37, 2, 3) / 20, blobs(5, 2, 3, seed=1) / 20
D = pairwise(X)


def by_kernel(first, second):
    """The distances as the methods' kernels find them."""
    out = np.empty((len(first), len(second)))
    fill_distances(first.distance_kernel, second.packed(THREADS), first.packed(THREADS), 0, len(first), out)
    return out


def squared_chords(data):
    return pairwise(data.coordinates(THREADS), metric="sqeuclidean")


def euclidean(x, y):
    return np.sqrt(((x - y) ** 2).sum())


@pytest.mark.parametrize("metric", ["cosine", "correlation", "haversine"])
def test_the_embedding_agrees_with_the_formula(metric):
    rows = (
        np.random.default_rng(0).uniform(-1.57, 1.57, (60, 2 if metric == "haversine" else 9))
        * 2 ** (np.arange(60) % 2 * -20.0)[:, None]
    )
    rows[:, 1] *= 2
    data, expected = open_data(rows, metric, None, THREADS), pairwise(rows, metric=metric)
    assert_allclose(by_kernel(data, data), expected, rtol=1e-13, atol=2e-15)
    for distance, reduced in zip(expected.flat[::29], squared_chords(data).flat[::29], strict=True):
        band = data.band(distance)
        assert band.sure <= reduced <= band.undecided < band.sure + 1e-12


@pytest.mark.parametrize("size", [1, 1e200, 1e-200])
def test_a_reduced_limit_is_the_last_that_is_within(size):
    distance_kernel = open_data(X * size, "euclidean", None, THREADS).distance_kernel
    for distances in np.split(D[0, 1:9] * size, [1, 2, 3]):
        limits = reduced_limits(distance_kernel, distances)
        assert (correct(distance_kernel, limits) <= distances).all()
        assert (distances < correct(distance_kernel, np.nextafter(limits, np.inf))).all()


@pytest.mark.parametrize(
    ("rows", "metric", "new"),
    [(X, "euclidean", NEW), (X, euclidean, NEW), (D, "precomputed", pairwise(NEW, X))],
)
def test_every_kind_of_data_gives_the_same_distances(rows, metric, new):
    data, reference = open_data(rows, metric, None, THREADS), np.array([30, 2, 17])
    assert_array_equal(by_kernel(data, data), D)
    model = pickle.loads(pickle.dumps(data.take(reference)))
    assert_array_equal(by_kernel(model.meet(new, THREADS), model), pairwise(NEW, X[reference]))


def test_a_condensed_matrix():
    data = condensed_data(squareform(D), THREADS)
    assert_array_equal(by_kernel(data, data), D)
    with pytest.raises(ValueError, match="no n gives 4"):
        condensed_data([1, 2, 3, 4], THREADS)


def test_a_matrix_that_is_symmetric_to_rounding_is_read_above_its_diagonal():
    data = open_data(D + np.tril(np.full_like(D, 1e-14)), "precomputed", None, THREADS)
    assert_array_equal(by_kernel(data, data), D)


def test_a_directed_matrix_is_read_by_rows():
    data = open_data(np.triu(D), "precomputed", None, THREADS, directed=True)
    assert not data.is_symmetric
    assert_array_equal(by_kernel(data, data), np.triu(D))


@pytest.mark.parametrize(
    ("matrix", "message"),
    [(D[:5], "square"), (np.triu(D), "not symmetric"), (-D, "Negative"), (D + 1, "diagonal")],
)
def test_matrices_that_hold_no_distances_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        open_data(matrix, "precomputed", None, THREADS)


@pytest.mark.parametrize("metric", ["euclidean", "gower", euclidean])
@pytest.mark.parametrize("matrix", [D, 1 - np.corrcoef(blobs(20, 5, 3))])
def test_a_matrix_passed_as_rows_is_warned_of(matrix, metric):
    with pytest.warns(UserWarning, match="precomputed"):
        open_data(matrix, metric, None, THREADS)


def test_a_function_sees_float64_rows():
    data = open_data(X.astype(np.float32), euclidean, None, THREADS)
    assert_array_equal(by_kernel(data, data), pairwise(X.astype(np.float32)))


def test_what_a_function_raises_comes_through_the_kernel():
    def interrupted(x, y):
        raise KeyboardInterrupt

    data = open_data(X, interrupted, None, THREADS)
    with pytest.raises(KeyboardInterrupt):
        by_kernel(data, data)


@pytest.mark.parametrize("result", [np.nan, -1, None, np.ones(2), "far"])
def test_a_function_must_give_one_distance(result):
    data = open_data(X, lambda x, y: result, None, THREADS)
    with pytest.raises(ValueError, match=r"The metric gave .* make it one number"):
        by_kernel(data, data)


def test_kmeans_advises_a_method_that_takes_a_matrix():
    with pytest.warns(UserWarning, match=r"KMedoids\(metric='precomputed'\)") as caught:
        KMeans(2, random_state=0).fit(D)
    assert caught[0].filename == __file__
