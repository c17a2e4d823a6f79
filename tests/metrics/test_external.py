"""The values of the external indices."""

import inspect
import math
import tracemalloc

import numpy as np
import pytest
import sklearn.metrics
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from julei import metrics
from julei.metrics._contingency import contingency
from julei.metrics._matching import _match_sparse
from tests.reference import external as naive

SCORES = [
    "pair_jaccard_score",
    "fowlkes_mallows_score",
    "rand_score",
    "adjusted_rand_score",
    "normalized_mutual_info_score",
    "adjusted_mutual_info_score",
    "homogeneity_score",
    "completeness_score",
    "v_measure_score",
    "matched_accuracy_score",
]
IN_SKLEARN = [name for name in SCORES if hasattr(sklearn.metrics, name)]
AVERAGED = ["normalized_mutual_info_score", "adjusted_mutual_info_score"]


@st.composite
def labellings(draw, max_labels=6):
    n = draw(st.integers(1, 40))
    highest = [draw(st.integers(0, max_labels - 1)) for _ in range(2)]
    return [draw(st.lists(st.integers(-1, high - 1), min_size=n, max_size=n)) for high in highest]


def noisy_labels(n, n_classes, n_clusters, seed=0):
    rng = np.random.default_rng(seed)
    true = (n_classes * rng.random(n) ** 2).astype(int)
    return true, np.where(rng.random(n) < 0.6, true % n_clusters, rng.integers(n_clusters, size=n))


def assert_as_defined(name, true, pred, **options):
    expected = 1.0 if naive.identical(true, pred) else getattr(naive, name)(true, pred, **options)
    score = getattr(metrics, name)(true, pred, **options)
    assert type(score) is float
    assert score == pytest.approx(expected, abs=1e-12)


@given(labellings(max_labels=30))
def test_pair_counts_follow_the_definition(labels):
    counts = metrics.pair_counts(*labels)
    assert (counts.both, counts.pred_only, counts.true_only, counts.neither) == naive.pair_counts(*labels)
    assert all(type(count) is int for count in counts)


@pytest.mark.parametrize("name", SCORES)
@given(labellings())
def test_scores_follow_the_definition(name, labels):
    assert_as_defined(name, *labels)


@pytest.mark.parametrize("name", AVERAGED)
@given(labellings(max_labels=30), st.sampled_from(list(naive.MEANS)))
def test_each_average_follows_the_definition(name, labels, method):
    assert_as_defined(name, *labels, average_method=method)


@given(labellings(), st.sampled_from([0.25, 2, np.float32(4), True]))
def test_beta_weights_completeness(labels, beta):
    expected = naive.v_measure_score(*labels, beta=float(beta))
    assert metrics.v_measure_score(*labels, beta=beta) == pytest.approx(expected, abs=1e-12)
    assert metrics.v_measure_score(*labels, beta=0) == metrics.homogeneity_score(*labels)


@pytest.mark.parametrize("name", IN_SKLEARN)
@pytest.mark.parametrize("shape", [(50, 3, 4), (2000, 150, 90), (100_000, 2, 3), (30_000, 20, 20)])
def test_scores_agree_with_scikit_learn(name, shape):
    labels = noisy_labels(*shape)
    expected = getattr(sklearn.metrics, name)(*labels)
    assert getattr(metrics, name)(*labels) == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("name", IN_SKLEARN)
def test_arguments_are_those_of_scikit_learn(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, p.kind, p.default) for p in parameters if p.default != "deprecated"]

    assert arguments(metrics) == arguments(sklearn.metrics)


@pytest.mark.parametrize("name", SCORES)
@pytest.mark.parametrize(
    "labels", [np.arange(4), [7], [0, 0, 0], [0, 0, 1, 2, 2, 2], np.arange(1000) % 7], ids=len
)
def test_identical_partitions_score_exactly_one(name, labels):
    score = getattr(metrics, name)
    assert score(labels, labels) == 1
    assert score(labels, [f"group {-label}" for label in labels]) == 1


@pytest.mark.parametrize("method", naive.MEANS)
@pytest.mark.parametrize("trivial", [np.zeros(300), np.arange(300)], ids=["one cluster", "singletons"])
def test_a_trivial_partition_is_no_better_than_chance(trivial, method):
    other = np.arange(300) % 11
    assert metrics.adjusted_mutual_info_score(trivial, other, average_method=method) == 0
    assert metrics.adjusted_mutual_info_score(other, trivial, average_method=method) == 0
    assert metrics.adjusted_rand_score(other, trivial) == 0


def test_independent_labellings_share_exactly_nothing():
    true, pred = np.divmod(np.arange(7 * 13), 13)
    assert metrics.normalized_mutual_info_score(true, pred) == metrics.v_measure_score(true, pred) == 0


def test_adjusted_mutual_information_keeps_its_digits_on_very_fine_partitions():
    # Each labelling joins one pair. A shuffle makes them the same pair once in n(n − 1)/2 times.
    n = 100_000
    true, pred = np.arange(n), np.arange(n)
    true[0], pred[2] = 1, 3
    expected = -1 / (math.comb(n, 2) - 1)
    assert metrics.adjusted_mutual_info_score(true, pred) == pytest.approx(expected, rel=1e-4)


def test_adjusted_mutual_information_over_many_distinct_sizes():
    true = np.repeat(np.arange(100), np.arange(1, 101))
    pred = np.roll(true, 20)
    expected = sklearn.metrics.adjusted_mutual_info_score(true, pred)
    assert metrics.adjusted_mutual_info_score(true, pred) == pytest.approx(expected, abs=1e-11)


def test_products_of_pair_counts_do_not_overflow():
    n = 400_000
    true, pred = np.arange(n) % 2, np.arange(n) // (n // 2)
    assert metrics.pair_counts(true, pred) == (4 * math.comb(n // 4, 2), *[n * n // 8] * 3)
    assert metrics.adjusted_rand_score(true, pred) == -1 / (n - 2)


@given(st.integers(0, 10_000), st.integers(1, 30), st.integers(1, 30), st.sampled_from([1, 3, 200]))
def test_sparse_matching_is_the_heaviest(seed, height, width, heaviest):
    rng = np.random.default_rng(seed)
    dense = rng.integers(1, heaviest + 1, (height, width)) * (rng.random((height, width)) < rng.random() ** 2)
    dense[0, 0] = 1
    true, pred = np.divmod(np.repeat(np.arange(dense.size), dense.ravel()), width)
    assert _match_sparse(contingency(true, pred)) == dense[linear_sum_assignment(dense, maximize=True)].sum()


def test_matching_is_not_greedy_among_many_labels():
    # In each copy the largest cell, 3, blocks two cells of 2.
    offsets = 2 * np.arange(1000)[:, None]
    true, pred = offsets + np.array([0, 0, 0, 0, 0, 1, 1]), offsets + np.array([0, 0, 0, 1, 1, 0, 0])
    assert metrics.matched_accuracy_score(true.ravel(), pred.ravel()) == 4 / 7


@pytest.mark.parametrize("name", SCORES)
def test_memory_is_linear_with_about_as_many_labels_as_rows(name):
    n, score = 20_000, getattr(metrics, name)
    true, pred = np.random.default_rng(0).integers(n, size=(2, n))
    score(true[:1000], pred[:1000])  # imports are not counted
    tracemalloc.start()
    try:
        score(true, pred)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 500 * n
