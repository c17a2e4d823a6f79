"""Every fast path against the definition."""

from functools import partial

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from julei import KMeans
from julei._backends.arrays import round_up
from julei._backends.checks import check_rows
from julei._backends.threads import Threads
from julei._simd.host import HAS_CODE_PRODUCTS, LANES
from julei._simd.principal import PrincipalAxes
from julei.kmeans import _copies, _dense
from julei.kmeans._dense import tighten
from julei.kmeans._partition import Partition
from julei.kmeans._scaling import embed
from julei.kmeans._seeding import CandidatePool, greedy_kmeans_plus_plus
from julei.kmeans.searches._bounds import new_bounds
from julei.kmeans.searches._box_search import BoxedTiles, BoxSearch
from julei.kmeans.searches._groups import GroupSearch, group_shape
from julei.kmeans.searches._prefilters import PrefilteredRows, ProjectedRows, RowCodes, quantizing_pays
from julei.kmeans.searches._wide_search import CenterSearch
from tests.reference import kmeans as naive
from tests.samples import AWKWARD, awkward, blobs, col, tables

pytestmark = [pytest.mark.usefixtures("pruned"), pytest.mark.filterwarnings("ignore:X has only")]
needs_codes = pytest.mark.skipif(not HAS_CODE_PRODUCTS, reason="the processor has no integer dot product")
LAYOUTS = [np.asarray, sparse.csr_array]


def rows_of(X):
    return embed(check_rows(X, Threads(), accept_sparse=True), "euclidean", None).rows


def projection_of(X, n_axes):
    """Any orthonormal axes give true bounds."""
    axes = np.linalg.svd(X - X.mean(axis=0, dtype=float), full_matrices=len(X) < X.shape[1])[2][:n_axes]
    principal = PrincipalAxes(X[0].astype(float), np.ascontiguousarray(axes))
    return ProjectedRows.on(principal, X, Threads())


def assert_bounds_hold(bounds, X, centers, is_mover=False):
    distances = np.sqrt(naive.squared_distances(X, centers))
    own = np.arange(len(centers)) == bounds.labels[:, None]
    assert (bounds.upper >= distances[own]).all()
    assert (own | (distances >= np.where(is_mover, bounds.to_movers[:, None], bounds.to_rest[:, None]))).all()


def assert_group_bounds_hold(search, labels, X, centers, rows=slice(None)):
    distances = np.sqrt(naive.squared_distances(X, centers))
    distances[np.arange(len(X)), labels] = np.inf
    assert sorted(search.members[search.members >= 0]) == list(range(len(centers)))
    nearest = np.where(search.members < 0, np.inf, distances[:, search.members]).min(axis=2)
    assert (search.lower[rows, : len(search.members)] <= nearest[rows]).all()


def search_groups(X, origin, projection, *moves):
    """Return the last search's bounds and the rows that it decided, after checking them."""
    bounds, undecided, previous = new_bounds(len(X)), np.empty(len(X), np.uint32), moves[0][:0]
    search = GroupSearch(bounds)
    for centers in moves:
        left = np.concatenate(
            search.run(
                PrefilteredRows(X, origin, projection or RowCodes.of(X, origin)),
                previous,
                centers,
                undecided,
                Threads(),
            )
        )
        sure, previous = np.setdiff1d(np.arange(len(X)), left), centers
        np.testing.assert_array_equal(bounds.labels[sure], naive.nearest(X[sure], centers))
        assert_bounds_hold(bounds, X, centers)
        assert_group_bounds_hold(search, bounds.labels, X, centers)
    return bounds, sure


def count_searched(monkeypatch):
    """Return a list that gets the number of rows of each call of the wide search, and of those that it leaves."""
    counts, run = [], CenterSearch.run

    def counting(search, rows, *bounds):
        counts.append((len(rows), n_left := run(search, rows, *bounds)))
        return n_left

    monkeypatch.setattr(CenterSearch, "run", counting)
    return counts


@settings(max_examples=250)
@given(tables(), st.sampled_from([1, 2, 3, 7, 8, 9, 20]), st.sampled_from(LAYOUTS), st.booleans(), st.data())
def test_lloyd_is_the_definition_to_the_bit(X, k, layout, weighted, data):
    random = np.random.default_rng(data.draw(st.integers(0, 99)))
    start = X[random.integers(len(X), size=min(k, len(X)))].astype(float)
    weights = random.integers(1, 9, len(X)) / 4 if weighted else None
    max_iter = data.draw(st.sampled_from([1, 2, 12]))
    model = KMeans(len(start), init=start, max_iter=max_iter, tol=0).fit(layout(X), sample_weight=weights)
    centers, n_iter = naive.lloyd(X, start, max_iter, weights)
    np.testing.assert_array_equal(model.cluster_centers_, centers)
    np.testing.assert_array_equal(model.labels_, naive.nearest(X, centers))
    assert model.n_iter_ == n_iter
    errors = naive.squared_distances(X, centers).min(axis=1)
    assert model.inertia_ == pytest.approx(errors.sum() if weights is None else errors @ weights, 1e-11, 0)


@pytest.mark.parametrize("kind", AWKWARD)
@pytest.mark.parametrize(
    ("n_features", "k", "layout", "aid"),
    [
        (2, 90, np.asarray, None),
        (2, 90, np.asarray, "boxes"),
        (7, 40, np.float32, "boxes"),
        (19, 13, np.float32, None),
        (131, 250, np.float32, None),
        (300, 90, np.asarray, None),
        (40, 150, np.float32, "axes"),
        (70, 300, np.asarray, "axes"),
        (12, 600, np.float32, "axes"),  # whose groups have several tiles
        (9, 35, sparse.csr_array, None),
    ],
)
def test_bounds_follow_centres_that_creep_jump_come_and_go(kind, n_features, k, layout, aid, monkeypatch):
    random = np.random.default_rng(1)
    X = awkward(kind, 1101, n_features).astype(np.float32 if layout is np.float32 else float)
    partition = Partition(rows_of(layout(X)), np.ones(len(X)), Threads())
    if aid == "boxes":  # They give way to the bounds where they prune too little.
        monkeypatch.setattr(_dense, "_MIN_BOXED_ROWS", 0)
    elif aid == "axes":
        partition.rows._projection = projection_of(partition.rows._X, n_features // 2)
    centers = X[:k].astype(float)
    for step in range(8):
        partition.assign(centers)
        np.testing.assert_array_equal(partition.labels, naive.nearest(X, centers))
        if aid != "boxes":
            assert_bounds_hold(partition._bounds, X, centers, partition._is_mover)
        if partition._group_search:
            assert_group_bounds_hold(partition._group_search, partition.labels, X, centers)
        np.testing.assert_array_equal(
            partition.sums().counts, np.bincount(partition.labels, minlength=len(centers))
        )
        if step % 3 == 1:
            partition.keep(kept := random.random(len(centers)) < 0.7)
            centers = centers[kept]
        shares = random.choice([0, 1e-4, 1e-2, 1], size=(len(centers), 1), p=[0.5, 0.3, 0.15, 0.05])
        centers = centers + shares * (X[random.integers(len(X), size=len(centers))] - centers)
        if step % 3 == 2:
            centers = np.concatenate([centers, X[random.integers(len(X), size=k // 2)]])


@pytest.mark.parametrize("offset", [0, 1e7])
def test_fast_centres_far_away_leave_a_tight_cluster_its_bounds(offset, monkeypatch):
    random = np.random.default_rng(0)
    scales = np.repeat([0.01, 10], 15)[:, None]
    centers = (random.normal(size=(30, 3)) + 20) * scales + offset
    X = (centers + 0.05 * scales * random.normal(size=(40, 30, 3))).reshape(-1, 3)
    partition = Partition(rows_of(X), np.ones(len(X)), Threads())
    partition.rows._projection, counts = projection_of(X, 2), count_searched(monkeypatch)
    for step in range(6):
        partition.assign(centers)
        np.testing.assert_array_equal(partition.labels, naive.nearest(X, centers))
        assert_group_bounds_hold(partition._group_search, partition.labels, X, centers)
        assert step != 1 or np.sum(counts, axis=0)[0] < 1.6 * len(X)
        centers = centers + 0.01 * 3**step * scales * random.normal(size=centers.shape)
        if step == 3:
            centers, scales = np.concatenate([centers, X[:2]]), np.concatenate([scales, scales[:2]])


def test_a_row_that_refills_a_cluster_can_return_to_a_centre_that_was_a_mover(monkeypatch):
    X = col(0, 0, 0, 10, 1000, 1000)
    rows = rows_of(X)
    monkeypatch.setattr(rows, "shortcut", lambda centers: partial(tighten, rows._X, centers))
    partition = Partition(rows, np.ones(len(X)), Threads())
    partition.assign(col(1, -100, 1000))
    partition.assign(col(0, -100, 1000))
    assert partition._is_mover.tolist() == [True, False, False]
    assert partition.refill(np.array([1])) == 1
    partition.assign(col(0, 10, 1110))
    assert partition._is_mover.tolist() == [False, True, True]
    partition.assign(centers := col(0, 30, 1110))
    np.testing.assert_array_equal(partition.labels, naive.nearest(X, centers))


@given(tables(features=(1, 2, 3, 5, 8)), st.sampled_from([1, 8, 17, 60]), st.sampled_from([0, 1e-7, 1e-2]))
def test_the_search_of_boxes_is_right_wherever_it_is_sure(X, k, step):
    random, dense = np.random.default_rng(k), rows_of(X)
    X, labels = dense._X, np.empty(len(X), np.int32)  # tiny rows are rescaled
    search = BoxSearch(BoxedTiles.of(X, dense._origin, Threads()), labels)
    centers = X[np.arange(k) % len(X)] + random.choice([0, 1e-7, 0.3, 5], (k, 1))
    for moved in (centers, centers + step * random.normal(size=centers.shape)):
        undecided = np.concatenate(search.run(moved, np.empty(len(X), np.uint32), Threads()))
        sure = np.setdiff1d(np.arange(len(X)), undecided)
        np.testing.assert_array_equal(labels[sure], naive.nearest(X[sure], moved))


@pytest.mark.parametrize("n_jobs", [2, 3])
def test_threads_sort_rows_into_the_same_boxes(n_jobs, monkeypatch):
    monkeypatch.setattr("julei.kmeans.searches._box_search._MIN_SORTED_ROWS", 100)
    dense = rows_of(awkward("duplicates", 1001, 3))
    orders = (BoxedTiles.of(dense._X, dense._origin, Threads(count)).order for count in (1, n_jobs))
    np.testing.assert_array_equal(*orders)


@pytest.mark.parametrize(("n_features", "k"), [(3, 64), (8, 20)])
def test_large_fits_with_ties_follow_the_definition(n_features, k):
    random = np.random.default_rng(0)
    X = np.round(random.gamma(1, 4, (8000, 3)) @ random.random((3, n_features)))
    model = KMeans(k, init=X[:k], max_iter=3, tol=0).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_, naive.lloyd(X, X[:k], 3)[0])
    np.testing.assert_array_equal(model.labels_, naive.nearest(X, model.cluster_centers_))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_equal_rows_are_merged_and_give_the_result_of_all(dtype, monkeypatch):
    monkeypatch.setattr(_copies, "_BLOCK_ROWS", 25_000)
    random = np.random.default_rng(0)
    X = (random.integers(-6, 7, (40_000, 3)) * random.choice([-1.0, 1.0], (40_000, 1))).astype(dtype)
    firsts, numbers = _copies.find_copies(X, Threads())
    np.testing.assert_array_equal(X[firsts][numbers], X)
    halves = (np.unique(half.view(np.uint32), axis=0) for half in np.split(X, 2))
    assert len(firsts) == sum(map(len, halves))
    weights, start = random.integers(0, 9, len(X)) / 4, X[:12] + 0.25
    model = KMeans(12, init=start, max_iter=4, tol=0).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.cluster_centers_, naive.lloyd(X, start, 4, weights)[0])
    np.testing.assert_array_equal(model.labels_, naive.nearest(X, model.cluster_centers_))
    errors = naive.squared_distances(X, model.cluster_centers_).min(axis=1)
    assert model.inertia_ == pytest.approx(errors @ weights, 1e-12)


def test_a_quick_fit_stays_quick_however_few_rows_are_distinct(monkeypatch):
    monkeypatch.setattr("julei.kmeans._estimator.refine", None)
    X = blobs(1500, 8, 5)[np.arange(40_000) % 1500]
    model = KMeans(150, effort="quick", random_state=0).fit(X)
    np.testing.assert_array_equal(model.labels_, naive.nearest(X, model.cluster_centers_))


def test_rows_are_not_merged_where_few_are_equal_or_too_few_would_remain():
    X = np.random.default_rng(0).random((40_000, 2))
    assert _copies.find_copies(X, Threads()) is None
    X[:8000] = 0  # which the trial sees, although most rows differ
    assert _copies.find_copies(X, Threads()) is None
    model = KMeans(5, init="random", random_state=0).fit(np.round(X))
    assert (model.n_clusters_, model.inertia_) == (4, 0)


def test_rows_are_projected_only_where_that_pays(monkeypatch):
    random = np.random.default_rng(0)
    noise, counts = random.normal(size=(8000, 64)), count_searched(monkeypatch)
    for X, pays in [(noise, False), (noise[:, :5] @ random.normal(size=(5, 64)) + noise / 10, True)]:
        (rows := rows_of(X)).prepare(300, Threads())
        assert bool(rows._projection) == bool(rows.subset(np.arange(9), Threads())._projection) == pays
    Partition(rows, np.ones(len(X)), Threads()).assign(X[:100])
    assert np.sum(counts, axis=0)[1] < 20


def test_measuring_the_own_centre_settles_most_wide_rows():
    X = np.random.default_rng(0).random((2000, 300))
    rows, bounds, listed = rows_of(X), new_bounds(len(X)), np.arange(len(X), dtype=np.uint32)
    rows.exact_search(centers := X[:400].copy())(listed, bounds)
    bounds.upper[:] = np.inf
    assert rows.shortcut(centers)(listed, bounds) <= 20
    assert_bounds_hold(bounds, X, centers)


@pytest.mark.parametrize("projects", [pytest.param(False, marks=needs_codes), True])
@given(tables(features=(2, 5, 16, 67)), st.sampled_from([1, 7, 9, 40, 100]), st.sampled_from([0, 1e-7, 1e-2]))
def test_the_wide_search_is_right_wherever_it_is_sure(projects, X, k, step):
    random, dense = np.random.default_rng(k), rows_of(X)
    X = dense._X
    centers = X[np.arange(k) % len(X)] + random.choice([0, 1e-7, 0.3], (k, 1))
    projection = projection_of(X, X.shape[1] // 2) if projects else None
    search_groups(X, dense._origin, projection, centers, centers + step * random.normal(size=centers.shape))


@pytest.mark.parametrize(("k", "n_features"), [(1, 2), (100, 32), (1024, 384), (10**6, 128), (10**5, 2**16)])
def test_the_groups_bounds_are_smaller_than_the_rows(k, n_features):
    n_groups, size = group_shape(k, n_features)
    assert n_groups <= n_features / 4 + LANES
    assert size % LANES == 0
    assert (n_groups - 1) * size < k <= n_groups * size


@needs_codes
def test_one_fast_centre_reopens_only_its_own_group():
    X = awkward("plain", 1000, 200)
    centers, partition = X[:128].copy(), Partition(rows_of(X), np.ones(len(X)), Threads())
    before, members = partition.assign(centers)._group_search.lower.copy(), partition._group_search.members
    stays = before[:, : len(members)] > 1.01 * partition._bounds.upper[:, None]
    stays[:, 0] = stays[partition.labels == members[0, 0]] = False
    centers = centers.copy()
    centers[members[0, 0]] *= 3
    after = partition.assign(centers)._group_search.lower
    assert stays.mean() > 0.3
    assert np.isclose(after[:, : len(members)], before[:, : len(members)], 1e-5)[stays].mean() > 0.99


@needs_codes
def test_a_few_fast_centres_in_all_groups_are_put_together():
    random = np.random.default_rng(0)
    centers = random.normal(size=(8 * LANES, 200))
    X = np.repeat(centers, 4, axis=0) + random.normal(0, 0.3, (32 * LANES, 200))
    partition = Partition(rows_of(X), np.ones(len(X)), Threads()).assign(centers)
    fast, centers = partition._group_search.members[:, 0], centers.copy()
    centers[fast] = random.normal(size=(8, 200))
    assert set(fast) <= set(partition.assign(centers)._group_search.members[-1])
    np.testing.assert_array_equal(partition.labels, naive.nearest(X, centers))
    assert_group_bounds_hold(partition._group_search, partition.labels, X, centers)


@needs_codes
@pytest.mark.parametrize("n_features", [2, 1000, 2**16])
def test_the_greatest_codes_do_not_overflow(n_features):
    X = check_rows(np.repeat(col(1, -1), n_features, axis=1), Threads()).X
    bounds, sure = search_groups(X, np.zeros(round_up(n_features, LANES)), None, X * [[-1], [-2]])
    assert bounds.labels[sure].tolist() == [1, 0]


@needs_codes
@pytest.mark.parametrize("n_features", [5, 128, 300])
def test_quantized_bounds_hold_where_few_features_carry_parallel_rows(n_features):
    """Sums of bytes are nearest to overflow for a row and a centre that are parallel in one half of each lane."""
    random, features = np.random.default_rng(0), np.arange(n_features)
    masks = [(features % 4 // 2 == half) & (features < stop) for half in (0, 1) for stop in (4, 16, 64, 300)]
    X = np.concatenate([masks, masks * random.normal(size=(8, n_features))])
    X = check_rows(np.concatenate([X, -X]), Threads()).X
    assert len(search_groups(X, np.zeros(round_up(n_features, LANES)), None, 1.5 * X)[1]) > 0


@pytest.mark.parametrize("n_features", [2, 16, 131])
@pytest.mark.parametrize("offset", [0, 1.7e9])
def test_filters_leave_few_rows_undecided_even_beside_an_outlying_centre(n_features, offset, monkeypatch):
    X = offset + awkward("plain", 2000, n_features)
    centers = np.concatenate([X[:150], np.full((1, n_features), 1e11)])
    assert quantizing_pays(*centers.shape) == (HAS_CODE_PRODUCTS and n_features == 131)
    assert rows_of(X).search(centers)(np.arange(len(X), dtype=np.uint32), new_bounds(len(X))) < 20
    counts = count_searched(monkeypatch)
    Partition(rows_of(X), np.ones(len(X)), Threads()).assign(centers)
    assert sum(n_left for _, n_left in counts) < 20


@pytest.mark.parametrize("layout", LAYOUTS)
def test_rows_a_hair_from_the_boundary(layout):
    random = np.random.default_rng(0)
    centers = random.normal(size=(2, 12)) + 100
    along = 0.5 + random.choice([-1, 1], (3000, 1)) * 10.0 ** random.uniform(-17, -5, (3000, 1))
    X = centers[0] + along * (centers[1] - centers[0])
    model = KMeans(2, init=centers).fit(centers)
    np.testing.assert_array_equal(model.predict(layout(X)), naive.nearest(X, centers))


def test_one_iteration_from_a_random_start_is_not_refined():
    X = blobs(300, 4, 12)
    auto, plain = (KMeans(12, max_iter=1, random_state=0, refine=refine).fit(X) for refine in ("auto", False))
    np.testing.assert_array_equal(auto.cluster_centers_, plain.cluster_centers_)


def test_rows_too_wide_for_the_filter():
    X = awkward("ties", 5, 2**18 + 1).astype(np.float32)
    model = KMeans(2, init=X[:2], max_iter=2).fit(X)
    expected = ((X[:, None] - model.cluster_centers_) ** 2).sum(axis=2).argmin(axis=1)
    np.testing.assert_array_equal(model.labels_, expected)


def test_a_sum_recovers_from_huge_rows_passing_through():
    X = np.concatenate([col(0.1, 0.2, 0.4), 9.9e36 * col(1, 1.1, 1.3), 3e37 * col(1)])
    model = KMeans(2, init=col(0, 3e37), tol=0).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_, naive.lloyd(X, col(0, 3e37), 300)[0])
    partition = Partition(rows_of(X / 2**80), np.ones(len(X)), Threads())
    for second in (3e37, 1e37):
        partition.assign(col(0, second) / 2**80)
        sums = partition.sums()
    assert (sums.high + sums.low)[0, 0] * 2**80 == pytest.approx(0.7, 1e-15)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(("n_rows", "n_features"), [(33, 1), (513, 9), (20_000, 3)])
def test_seeding_is_greedy_kmeans_plus_plus(n_rows, n_features, layout):
    X, weights = blobs(n_rows, n_features, 6), np.random.default_rng(0).choice([0, 0.5, 3], n_rows)
    rows, random = rows_of(layout(X)), np.random.RandomState(3)
    seeds = greedy_kmeans_plus_plus(rows, weights, 9, random, Threads(), lambda steps: None)
    np.testing.assert_array_equal(
        seeds, naive.greedy_kmeans_plus_plus(X, weights, 9, np.random.RandomState(3))
    )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_seeding_of_wide_rows_draws_ahead(layout):
    X, weights = blobs(17_000, 64, 6), np.random.default_rng(0).choice([0, 0.5, 3], 17_000)
    seeds = greedy_kmeans_plus_plus(
        rows_of(layout(X)), weights, 12, np.random.RandomState(3), Threads(), lambda steps: None
    )
    expected = naive.greedy_kmeans_plus_plus(X, weights, 12, np.random.RandomState(3), pool_size=12)
    np.testing.assert_array_equal(seeds, expected)


def test_candidates_that_wait_are_as_if_drawn_now():
    closest, random = np.array([4.0, 3, 2, 1]), np.random.RandomState(0)
    pool = CandidatePool(random.choice(4, 100_000, p=closest / 10), closest, 0, random)
    for nearer in ([2.0, 3, 1, 1], [0.0, 1, 0.5, 1]):
        pool.thin(np.array(nearer))
        counts = np.bincount(pool.rows[pool.take(15_000)], minlength=4)
        assert counts / 15_000 == pytest.approx(np.divide(nearer, sum(nearer)), abs=0.015)


@given(tables(), st.sampled_from([1, 3, 9, 17]), st.sampled_from(LAYOUTS))
def test_transform_and_score(X, k, layout):
    model = KMeans(min(k, len(X)), random_state=0, refine=False).fit(layout(X))
    squared = naive.squared_distances(X, model.cluster_centers_)
    distances = model.transform(layout(X))
    assert distances.dtype == X.dtype
    np.testing.assert_allclose(distances, np.sqrt(squared), rtol=1e-11 if X.dtype == float else 1e-7)
    weights = np.arange(1.0, 1 + len(X))
    assert model.score(layout(X), sample_weight=weights) == pytest.approx(
        -squared.min(axis=1) @ weights, 1e-11, 0
    )
