import numpy as np
import pytest

from julei import analyze
from julei.analysis.selection import _sample
from tests.analysis import shapes

NO_STRUCTURE = "no cluster structure"


def run(X, **options):
    return analyze(X, **{"scale": "none"} | options)


def said(analysis):
    return " ".join(analysis.warnings)


@pytest.mark.parametrize("shape", [(30, 2), (300, 1), (300, 2), (200, 30)])
@pytest.mark.parametrize("draw", ["uniform", "normal"])
def test_one_cloud_has_no_structure(draw, shape):
    X = getattr(np.random.default_rng(0), draw)(size=shape)
    words = said(run(X))
    assert NO_STRUCTURE in words
    assert ("too few" in words) == (len(X) == 30)


@pytest.mark.parametrize(
    "options", [{"method": "kmeans", "k": 6}, {"method": "hdbscan"}, {"method": "dbscan", "eps": 0.06}]
)
def test_one_cloud_has_no_structure_however_it_is_cut(options):
    analysis = run(np.random.default_rng(0).random((300, 2)), **options)
    assert analysis.labels.max() > 0
    assert NO_STRUCTURE in said(analysis)


@pytest.mark.parametrize("options", [{}, {"method": "hdbscan"}, {"method": "dbscan", "eps": 1.2}])
def test_real_clusters_are_stable_and_get_no_warning(options):
    analysis = run(shapes.triangle()[0], **options)
    assert analysis.warnings == []
    assert analysis.to_dict()["stability"] == pytest.approx([1, 1, 1], abs=0.1)


def test_a_cut_across_real_groups_is_neither_one_cloud_nor_argued_with():
    analysis = run(shapes.rings()[0], method="kmeans", k=4)
    assert (analysis.structure, analysis.warnings) == ("overlapping", [])
    assert run(shapes.groups([[0], [9]], 100)[0], method="kmeans", k=1).structure == "overlapping"


def test_the_halves_of_a_round_cluster_are_unstable():
    X = np.vstack([shapes.groups([[0] * 8], 200)[0], 0.3 * shapes.groups([[40] * 8], 40)[0]])
    analysis = run(X, method="kmeans", k=3)
    stability = analysis.to_dict()["stability"]
    assert max(stability[:2]) < 0.75
    assert stability[2] == 1
    assert "Clusters 0 and 1 are unstable" in said(analysis)


@pytest.mark.parametrize("n_sampled", [60, 1000])
def test_a_tiny_cluster_is_named_and_resampled_even_if_the_sample_lacks_it(monkeypatch, n_sampled):
    monkeypatch.setattr(_sample, "_MAX_ROWS", n_sampled)
    analysis = run(np.vstack([shapes.triangle(200)[0], [[90, 90], [90, 91]]]), method="kmeans", k=4)
    assert analysis.warnings == ["Cluster 3 is tiny, with 2 rows, and may be only outliers."]
    assert analysis.to_dict()["stability"][3] == 1


def test_a_radius_has_no_stability_on_a_sample(monkeypatch):
    monkeypatch.setattr(_sample, "_MAX_ROWS", 60)
    assert run(shapes.triangle()[0], method="dbscan", eps=1.2).to_dict()["stability"] is None


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_clusters_that_restate_a_column_say_so(metric):
    random = np.random.default_rng(0)
    table = {
        "sex": np.array(["f", "m"])[random.integers(2, size=200)],
        "height": random.normal(1.7, 0.05, 200),
    }
    assert "only restate 'sex'" in said(run(table, k=2, metric=metric))


def test_a_column_that_dominates_is_named_unless_it_is_the_only_one():
    X = shapes.triangle()[0]
    assert "only restate 'income'" in said(
        run({"age": X[:, 0], "income": 1000 * X[:, 1]}, k=3, method="kmeans")
    )
    assert "restate" not in said(run({"income": X[:, 1]}, k=3, method="kmeans"))


def test_resampled_rows_keep_the_whole_tables_mahalanobis_distance():
    X, _ = shapes.triangle()
    rare = np.where(np.arange(len(X)), 0, 0.5)  # constant on the rows of some rounds
    result = run(np.column_stack([X, rare]), method="genie", k=3, metric="mahalanobis").to_dict()
    assert len(result["stability"]) == 3


@pytest.mark.parametrize("options", [{"method": "kmeans", "k": 60}, {"method": "dbscan", "eps": 0.005}])
def test_many_tight_groups_are_structure(options):
    random = np.random.default_rng(0)
    groups = np.repeat(random.random((60, 2)), 8, axis=0) + random.normal(0, 0.001, (480, 2))
    assert NO_STRUCTURE not in said(run(np.vstack([groups, [[1.2, 0.5]]]), **options))


def test_clusters_within_a_threshold_claim_to_be_no_more():
    analysis = run(np.random.default_rng(0).random((300, 2)), method="threshold", threshold=0.3)
    assert (analysis.warnings, analysis.to_dict()["stability"]) == ([], None)


@pytest.mark.parametrize("metric", ["euclidean", "gower"])
def test_a_few_categories_are_not_called_a_cloud(metric):
    table = {"a": list("xyz") * 20, "b": list("uvv") * 20}
    assert "a few combinations" in said(run(table, metric=metric))
    numbers = run(np.tile([[0.1, 9], [8.3, 0], [0.4, 1]], (20, 1)), metric=metric, k=(5, 8))
    assert (numbers.structure != "none", "3 clusters and not 5" in said(numbers)) == (True, True)
    assert run(table, columns=["a"], k=3, metric=metric).warnings == [
        "The clusters only restate 'a', the one column that is used."
    ]


@pytest.mark.parametrize(("size", "has_category"), [(8, True), (6, False)])
def test_a_few_rows_in_tight_groups_are_not_said_to_overlap(size, has_category):
    random, group = np.random.default_rng(0), np.arange(3 * size) % 3
    table = {
        name: np.take([0, 1, 2], group - at) + random.normal(0, 0.1, 3 * size)
        for at, name in enumerate("xyz")
    }
    table |= {"plan": np.take(list("abc"), group)} if has_category else {}
    assert run(table, k=3, method="kmeans").structure == "separate"


def test_segments_are_called_so_in_warnings():
    analysis = run(np.random.default_rng(0).normal(size=(200, 4)), k=4, method="kmeans")
    assert (analysis.structure, analysis.warnings[-1][:7]) == ("none", "Segment")


def test_real_groups_get_no_warning(shared_data):
    assert analyze(shared_data / "tables" / "old_faithful.csv", method="hdbscan").warnings == []
    places = analyze(
        shared_data / "tables" / "airports.csv", method="dbscan", metric="haversine", eps=50, min_samples=10
    )
    assert NO_STRUCTURE not in said(places)


def test_gaps_that_gower_outweighs_are_not_denied():
    random = np.random.default_rng(0)
    table = {name: random.choice(list("xyz"), 180) for name in "abc"} | {"x": shapes.triangle()[0][:, 0]}
    assert f"{NO_STRUCTURE} under metric='gower'" in said(run(table, metric="gower", k=2))


@pytest.mark.parametrize("seed", [0, 1, 5, 7, 8])
def test_chance_holes_in_one_column_are_no_structure(seed):
    assert NO_STRUCTURE in said(run(np.random.default_rng(seed).random((400, 1))))


def test_two_peaks_in_one_column_are():
    assert run(shapes.groups([[0], [5]], 100)[0]).warnings == []
