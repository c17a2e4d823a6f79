"""Mean shift against its definition and against scikit-learn."""

import numpy as np
import pytest
from sklearn import cluster
from sklearn.datasets import load_iris, make_blobs

from julei import MeanShift
from julei.cluster import estimate_bandwidth, get_bin_seeds, mean_shift
from tests.contract.compare import assert_agree, attributes
from tests.reference import mean_shift as reference

X, _ = make_blobs(300, centers=5, cluster_std=[0.2, 0.4, 0.6, 1, 1.5], random_state=1)


@pytest.mark.parametrize(
    ("n_rows", "n_features"), [(1, 2), (16, 1), (17, 2), (257, 3), (600, 2), (4200, 2), (90, 12)]
)
@pytest.mark.parametrize("bandwidth", [1, 5, 13, 200])
def test_the_definition_on_whole_numbers(n_rows, n_features, bandwidth):
    """Their sums are exact, and many rows lie at exactly the bandwidth."""
    rows = np.random.default_rng(0).normal(0, 8, (n_rows, n_features)).round()
    model = MeanShift(bandwidth, seeds=rows[:60], cluster_all=False).fit(rows)
    expected = reference.fit(rows, rows[:60], bandwidth, cluster_all=False)
    np.testing.assert_equal({name: getattr(model, name) for name in expected}, expected)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"bandwidth": 1, "bin_seeding": True, "cluster_all": False},
        {"bandwidth": 0.7, "bin_seeding": True, "min_bin_freq": 3, "max_iter": 2},
        {"bandwidth": 2, "seeds": [[99, 99], *X[:9].tolist()], "max_iter": 0},
    ],
)
def test_the_result_is_scikit_learns(options):
    theirs = cluster.MeanShift(**options).fit(X[:120])
    assert_agree(attributes(MeanShift(**options).fit(X[:120])), attributes(theirs))
    np.testing.assert_array_equal(mean_shift(X[:120], **options)[1], theirs.labels_)


@pytest.mark.parametrize(
    "options", [{}, {"quantile": 0}, {"quantile": 0.015}, {"quantile": 1}, {"n_samples": 50}]
)
def test_the_bandwidth_is_scikit_learns(options):
    assert estimate_bandwidth(X, **options) == pytest.approx(cluster.estimate_bandwidth(X, **options), 1e-12)


def test_the_seeds_are_scikit_learns():
    rows = load_iris().data - 3
    for min_count in (1, 4):
        np.testing.assert_array_equal(
            *(f(rows, 0.5, min_count) for f in (get_bin_seeds, cluster.get_bin_seeds))
        )
    for size in (1e-9, 1e-320):
        with pytest.warns(UserWarning, match="every row is a seed"):
            assert get_bin_seeds(X, size) is X


def test_seeds_far_from_zero_keep_their_digits():
    model = MeanShift(1, bin_seeding=True)
    np.testing.assert_array_equal(model.fit_predict(X + 2**31), model.fit_predict(X))


def test_an_estimated_bandwidth_of_zero_groups_equal_rows():
    model = MeanShift(bin_seeding=True).fit([[0.1]] * 3 + [[0.7]] * 3 + [[0.3]] * 2)
    assert (model.bandwidth_, model.cluster_centers_.ravel().tolist()) == (0, [0.7, 0.1, 0.3])


def test_predict_leaves_noise_as_the_fit_does():
    model = MeanShift(1, cluster_all=False).fit(X)
    assert -1 in model.labels_
    np.testing.assert_array_equal(model.predict(X), model.labels_)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bandwidth": 0}, "bandwidth must be above 0"),
        ({"bandwidth": 1, "seeds": [[99, 99]]}, "within bandwidth=1 of any seed"),
        ({"seeds": [[1, 2, 3]]}, "seeds has shape"),
        ({"seeds": []}, "seeds has shape"),
        ({"seeds": [[1, 2], [3]]}, "seeds must be"),
        ({"bin_seeding": True, "min_bin_freq": 999}, "No bin has"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ValueError, match=message):
        MeanShift(**options).fit(X)
