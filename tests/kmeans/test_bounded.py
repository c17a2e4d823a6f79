"""k-means with bounded sizes, against linear programming and against trying every labelling."""

from itertools import product

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from julei import KMeans, load, save
from julei.kmeans.bounded._transport import Transport


def skewed(n, d=2, seed=0):
    return np.random.default_rng(seed).exponential(size=(n, d))


def least_cost(costs, amounts, low, high):
    n, k = costs.shape
    by_row, by_cluster = (
        sparse.kron(sparse.eye(n), np.ones((1, k))),
        sparse.kron(np.ones((1, n)), sparse.eye(k)),
    )
    limits = np.concatenate([np.broadcast_to(high, k), -np.broadcast_to(low, k)])
    return linprog(costs.ravel(), sparse.vstack([by_cluster, -by_cluster]), limits, by_row, amounts).fun


@pytest.mark.parametrize("seed", range(40))
def test_the_assignment_is_the_optimum_of_the_linear_program_from_any_prices(seed):
    random = np.random.default_rng(seed)
    k, d = random.choice([1, 2, 3, 8, 9, 30]), random.choice([1, 2, 9])
    X, centers = skewed(random.integers(k, 200), d, seed), random.normal(size=(k, d))
    if seed % 2:  # ties and equal rows
        X, centers = X.round(), centers.round()
    amounts = random.integers(1, 50, len(X)) if seed % 3 == 0 else np.ones(len(X), int)
    slack = random.integers(0, 1 + seed % 5 * 3, (2, k))
    low, high = np.maximum(amounts.sum() // k - slack[0], 0), -(-amounts.sum() // k) + slack[1]
    prices = random.normal(size=k) * (seed % 4) * 3

    (rows, clusters, sent), _ = Transport(X, amounts, low, high).solve(centers, prices)

    sizes, costs = np.bincount(clusters, sent, k), cdist(X, centers, "sqeuclidean")
    assert sent.min() >= 0
    assert np.array_equal(np.bincount(rows, sent), amounts)
    assert (low <= sizes).all()
    assert (sizes <= high).all()
    assert costs[rows, clusters] @ sent == pytest.approx(least_cost(costs, amounts, low, high), rel=1e-9)


@pytest.mark.parametrize(
    ("n", "low", "high", "refine"),
    [(1100, 200, 240, True), (100, 20, 20, True), (100, 17.5, None, False), (100, None, 21, False)],
)
def test_a_fit_ends_with_the_best_labels_for_centres_that_are_their_means(n, low, high, refine):
    X = skewed(n)
    model = KMeans(5, size_min=low, size_max=high, refine=refine, tol=0, random_state=0).fit(X)
    costs = cdist(X, model.cluster_centers_, "sqeuclidean")
    sizes, low, high = np.bincount(model.labels_), np.ceil(low or 1), high or n
    assert low <= sizes.min()
    assert sizes.max() <= high
    assert model.inertia_ == pytest.approx(costs[np.arange(n), model.labels_].sum())
    assert model.inertia_ == pytest.approx(least_cost(costs, np.ones(n), low, high))
    np.testing.assert_allclose(model.cluster_centers_, [X[model.labels_ == j].mean(axis=0) for j in range(5)])
    assert np.array_equal(model.predict(X), costs.argmin(axis=1))


def test_bounds_that_the_free_fit_keeps_change_nothing():
    X = skewed(200)
    free, bounded = (KMeans(3, size_max=high, random_state=0).fit(X) for high in (None, 190))
    assert np.array_equal(free.cluster_centers_, bounded.cluster_centers_)


def test_the_origin_the_unit_and_the_threads_change_nothing():
    X = (skewed(1100) * 2**20).round()
    first, *others = (
        KMeans(4, size_max=290, random_state=0, n_jobs=n_jobs).fit_predict(rows)
        for rows, n_jobs in [(X, 1), (X + 2**30, 2), (X * 2.0**-300, 2)]
    )
    assert all(np.array_equal(first, other) for other in others)


def test_equal_rows_are_shared_out():
    model = KMeans(3, size_max=4, random_state=0).fit(np.ones((12, 2)))
    assert np.bincount(model.labels_).tolist() == [4, 4, 4]


def test_equal_weights_count_as_rows_and_a_weightless_row_gets_its_nearest_centre():
    X, weights = skewed(40), np.repeat([0.1, 0], [30, 10])
    start = {"init": X[:10], "n_clusters": 10}
    model = KMeans(**start, size_min=0.3, size_max=0.3).fit(X, sample_weight=weights)
    assert np.array_equal(model.labels_[:30], KMeans(**start, size_max=3).fit_predict(X[:30]))
    assert np.array_equal(model.labels_[30:], model.predict(X[30:]))


@pytest.mark.parametrize(("spread", "slack"), [(0.3, 0.05), (1.5, 0.05), (1.5, 0.001), (0.3, 0)])
def test_unequal_weights_keep_the_bounds_at_nearly_the_cost_of_split_rows(spread, slack):
    X, weights = skewed(600), np.random.default_rng(1).lognormal(2, spread, 600).round() + 1
    low, high = np.floor(weights.sum() / 6 * (1 - slack)), np.ceil(weights.sum() / 6 * (1 + slack))
    model = KMeans(6, size_min=low, size_max=high, random_state=0).fit(X, sample_weight=weights)
    sizes, costs = np.bincount(model.labels_, weights), cdist(X, model.cluster_centers_, "sqeuclidean")
    assert low <= sizes.min()
    assert sizes.max() <= high
    assert model.inertia_ == pytest.approx(costs[np.arange(600), model.labels_] @ weights)
    assert model.inertia_ <= 1.03 * least_cost(costs, weights, low, high)
    means = [np.average(X, 0, weights * (model.labels_ == j)) for j in range(6)]
    np.testing.assert_allclose(model.cluster_centers_, means, rtol=1e-13)


@pytest.mark.parametrize("seed", range(20))
def test_a_few_heavy_rows_are_refused_only_if_no_labelling_keeps_the_bounds(seed):
    X, weights = skewed(8, seed=seed), np.random.default_rng(seed).integers(1, 20, 8)
    low, high = weights.sum() // 3 - seed % 2, weights.sum() // 3 + 1
    sizes = (np.array(list(product(range(3), repeat=8)))[:, None] == np.arange(3)[:, None]) @ weights
    model = KMeans(3, size_min=low, size_max=high, init=X[:3])
    if ((low <= sizes) & (sizes <= high)).all(axis=1).any():
        found = np.bincount(model.fit_predict(X, sample_weight=weights), weights)
        assert low <= found.min()
        assert found.max() <= high
    else:
        with pytest.raises(ValueError, match=r"widen|alone weighs"):
            model.fit(X, sample_weight=weights)


@pytest.mark.parametrize(
    ("bounds", "weights", "text"),
    [
        ({"size_min": 4}, None, "10 rows can't form 3 clusters with size_min=4; .* ask for 1-2 clusters"),
        (
            {"size_max": 3.9},
            None,
            "10 rows can't form 3 clusters with size_max=3.9; .* ask for 4-10 clusters",
        ),
        ({"size_min": 3.2, "size_max": 3.8}, None, "with size_min=3.2 and size_max=3.8; widen the bounds.$"),
        ({"size_min": 1e300}, None, "can't form"),
        ({"size_min": 3, "size_max": 2}, None, "size_min=3 is above size_max=2"),
        ({"size_max": 20}, [21] + [1] * 9, "One row alone weighs 21, which is above size_max=20"),
        ({"size_max": 10}, range(10), "Rows that weigh 45 can't form 3 clusters"),
        ({"size_min": -1}, None, "size_min must be"),
        ({"size_max": np.nan}, None, "size_max must be"),
    ],
)
def test_bounds_that_cannot_be_met_are_refused(bounds, weights, text):
    with pytest.raises(ValueError, match=text):
        KMeans(3, **bounds).fit(skewed(10), sample_weight=weights and list(weights))


def test_sparse_rows_are_refused():
    with pytest.raises(ValueError, match="size_min and size_max need dense rows"):
        KMeans(3, size_max=5).fit(sparse.csr_array(skewed(10)))


def test_a_saved_model_keeps_its_bounds_and_predicts(tmp_path):
    model = KMeans(3, size_max=20, metric="haversine", random_state=0).fit(skewed(60) / 10)
    save(model, tmp_path / "model.julei")
    again, new = load(tmp_path / "model.julei"), skewed(30, seed=1) / 10
    assert again.size_max == 20
    assert np.bincount(again.labels_).tolist() == [20, 20, 20]
    assert np.array_equal(again.predict(new), model.predict(new))
