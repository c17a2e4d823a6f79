"""The automatic answer: its coordinates, verdict, segments and levels, and what it saves."""

import zipfile

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_digits, load_wine, make_moons

import julei
from julei import analyze
from julei.metrics import adjusted_mutual_info_score, adjusted_rand_score
from tests.analysis import shapes


def five_groups(seed):
    random, group = np.random.default_rng(seed), np.repeat(range(5), [80, 30, 30, 30, 30])
    centers = 3.2 * np.array([[0, 0], [1, 1], [1, -1], [-1, 1], [-1, -1]])
    return centers[group] + random.normal(size=(200, 2)) * np.where(group, 1, 0.7)[:, None], group


def cloud(seed=0):
    random = np.random.default_rng(seed)
    return np.exp(0.4 * random.normal(size=(400, 5)) @ random.normal(size=(5, 5)) / 2)


def nested():
    return shapes.groups([[at + x, at + y] for at in (0, 50) for x in (0, 8) for y in (0, 8)], 30)


def answers():
    random, group = np.random.default_rng(0), np.arange(240) % 3
    cells = np.where(random.random((240, 8)) < 0.8, group[:, None], random.integers(3, size=(240, 8)))
    return pd.DataFrame(np.array(list("abc"))[cells]).add_prefix("q"), group


@pytest.mark.parametrize(
    ("load", "floor"), [(load_wine, 0.8), (load_breast_cancer, 0.6), (load_digits, 0.85)]
)
def test_real_classes_are_found(load, floor):
    X, classes = load(return_X_y=True)
    analysis = analyze(X)
    assert adjusted_mutual_info_score(classes, analysis.labels) > floor
    assert analysis.structure != "none"


@pytest.mark.parametrize("seed", [1, 6])
def test_five_groups_beat_the_one_widest_gap(seed):
    X, truth = five_groups(seed)
    assert adjusted_rand_score(truth, analyze(X).labels) > 0.9
    assert julei.select_k(julei.KMeans(random_state=0), X, range(2, 8)).best_k == 5


@pytest.mark.parametrize("n_noisy", [0, 2])
def test_shapes_are_found_beside_noise_and_a_category(n_noisy):
    random, (X, truth) = np.random.default_rng(0), make_moons(600, noise=0.05, random_state=0)
    table = pd.DataFrame(np.hstack([X, random.normal(size=(600, n_noisy))])).add_prefix("x")
    analysis = analyze(table if n_noisy else table.assign(kind=random.choice(list("abc"), 600)))
    assert (adjusted_rand_score(truth, analysis.labels) > 0.97, analysis.structure) == (True, "separate")


@pytest.mark.parametrize("factor", [100, -1e6])
def test_a_far_row_is_no_cluster_and_hides_none(factor):
    X, truth = shapes.triangle()
    X += 20
    X[5, 0] *= factor
    assert adjusted_rand_score(truth, analyze(X).labels) > 0.95


def test_the_values_of_a_count_are_no_groups():
    random = np.random.default_rng(0)
    visits = random.geometric(0.5, 900)
    table = {
        "visits": visits,
        "spend": visits * random.lognormal(3, 0.7, 900),
        "age": random.normal(40, 9, 900),
    }
    assert analyze(table).structure == "none"


def test_categories_get_latent_classes():
    table, truth = answers()
    analysis = analyze(table)
    assert (analysis.to_dict()["method"], adjusted_rand_score(truth, analysis.labels) > 0.95) == (
        "latent",
        True,
    )


def test_one_cloud_gets_stable_segments_of_useful_size():
    analysis = analyze(cloud())
    result = analysis.to_dict()
    assert (analysis.structure, result["structure"]) == ("none", "none")
    assert 3 <= result["n_clusters"] <= 8
    assert min(result["sizes"]) >= 0.03 * 400
    assert min(result["stability"]) >= 0.75
    assert f"{result['n_clusters']} segments" in repr(analysis).splitlines()[0]
    assert analyze(cloud(), k=result["n_clusters"]).labels.tolist() == analysis.labels.tolist()


@pytest.mark.parametrize("method", ["auto", "kmeans", "gmm", "leiden"])
def test_k_is_chosen_within_a_range(method):
    X, _ = shapes.triangle()
    assert analyze(X, k=(2, 6), method=method).labels.max() + 1 == 3
    assert analyze(X, k=(4, 5), method=method).labels.max() + 1 in (4, 5)


@pytest.mark.parametrize("k", [(5, 3), (0, 3), (2, 3, 4), ("auto", 3), range(2, 9, 2)])
def test_a_wrong_range_is_refused(k):
    with pytest.raises(ValueError, match=r"range for k|k must be"):
        analyze(shapes.triangle()[0], k=k)


def test_levels_run_from_coarse_to_fine_and_are_saved(tmp_path):
    X, _ = nested()
    analysis = analyze(X)
    counts = [level.labels.max() + 1 for level in analysis.levels]
    assert (counts[0], 8 in counts, counts == sorted(set(counts))) == (2, True, True)
    assert analysis in analysis.levels
    assert analysis.to_dict()["levels"] == counts
    julei.save(analysis, tmp_path / "model.julei")
    for level, loaded in zip(analysis.levels, julei.load(tmp_path / "model.julei").levels, strict=True):
        assert loaded.predict(X).tolist() == level.labels.tolist()
    assert len(analyze(X, k=8).levels) == len(analyze(X, method="kmeans").levels) == 1


def saved_numbers(analysis, path):
    julei.save(analysis, path)
    with zipfile.ZipFile(path) as archive:
        arrays = [np.load(archive.open(name)) for name in archive.namelist() if name.endswith(".npy")]
    return [array for array in arrays if array.ndim == 2]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "mahalanobis", "gower"])
def test_a_saved_analysis_holds_no_row_and_predicts_its_labels(tmp_path, metric):
    X, truth = shapes.rings()
    analysis = analyze(X, metric=metric)
    assert adjusted_rand_score(truth, analysis.labels) == 1
    arrays, loaded = saved_numbers(analysis, tmp_path / "model.julei"), julei.load(tmp_path / "model.julei")
    assert analysis.predict(X).tolist() == loaded.predict(X).tolist() == analysis.labels.tolist()
    assert max(map(len, arrays)) <= len(X) / 3
    model, encoded = analysis._assigner.model, analysis._assigner.encoding.apply(julei.tables.as_table(X))
    rows = encoded if model.projection is None else model.projection.apply(encoded)
    assert np.abs(rows[:, None] - model.centers).max(axis=2).min() > 1e-9
    assert "<svg" in loaded.to_html()


def test_the_map_is_saved_on_request(tmp_path):
    X, _ = shapes.rings()
    arrays = saved_numbers(analyze(X, keep_rows=True), tmp_path / "model.julei")
    assert any(np.array_equal(np.sort(array, axis=0), np.sort(X, axis=0)) for array in arrays)


def test_the_answer_has_no_unit_or_origin():
    X = load_wine().data
    assert analyze(X * 10.0 ** np.arange(-6, 7) + 5).labels.tolist() == analyze(X).labels.tolist()


@pytest.mark.parametrize("name", ["cdnow_rfm", "marketing_campaign", "bfi"])
def test_business_tables_get_a_few_stable_clusters(shared_data, name):
    analysis = analyze(shared_data / "jobs" / f"{name}.csv")
    result = analysis.to_dict()
    assert 3 <= result["n_clusters"] <= 8
    assert min(result["sizes"]) >= 0.03 * result["n_rows"]
    assert not any("unstable" in warning or "restate" in warning for warning in analysis.warnings)


def test_a_far_row_makes_no_groups_of_one_cloud():
    X = np.random.default_rng(0).normal(20, 1, size=(90, 3))
    X[7] = 9000, -800, 4000
    assert analyze(X).structure == "none"


def all_zero_but_one():
    X = np.zeros((120, 3))
    X[5] = 12.5, 77.25, 3.5
    return X


def heavy_tails():
    random = np.random.default_rng(18)
    return random.standard_t(1, size=(random.integers(7, 45), random.integers(1, 6))) + 50


@pytest.mark.parametrize(("make", "k"), [(all_zero_but_one, "auto"), (heavy_tails, (2, 6))])
def test_no_cluster_shrinks_to_a_row_or_two_when_it_is_summarised(make, k):
    analysis = analyze(make(), k=k)
    sizes = [level.to_dict()["sizes"] for level in analysis.levels]
    assert min(map(min, sizes)) >= 3
    assert analysis.to_dict()["levels"] == list(map(len, sizes))


def test_a_k_that_the_distinct_rows_allow_is_met():
    X = np.repeat(np.random.default_rng(0).normal(size=(6, 3)), [20] * 5 + [1], axis=0)
    assert analyze(X, k=6).to_dict()["sizes"] == [20] * 5 + [1]
