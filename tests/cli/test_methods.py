import csv
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import julei
from julei._catalog import METHODS, METRICS, SETTINGS
from julei._messages import flag
from julei.analysis.diagnostics._scores import MAX_EXACT_ROWS

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
ROWS = np.random.default_rng(0).normal(size=(90, 3)) + 4 * np.eye(3).repeat([40, 30, 20], axis=0)
STANDARDISED = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)

RUNS = {
    "--method gmm -k 3 --covariance Tied": lambda: julei.GaussianMixture(
        3, covariance_type="tied", random_state=0
    ),
    "--method kmeans -k 5 --metric cosine": lambda: julei.KMeans(
        5, metric="cosine", n_init=10, random_state=0
    ),
    "--method kmedoids -k 5": lambda: julei.KMedoids(5, random_state=0),
    "--method KMedoids -k 5 --metric Chebyshev": lambda: julei.KMedoids(
        5, metric="chebyshev", random_state=0
    ),
    "--method dbscan": lambda: julei.DBSCAN("auto"),
    "--method dbscan --eps auto --min-samples 3 --metric cosine": lambda: julei.DBSCAN(
        "auto", min_samples=3, metric="cosine"
    ),
    "--method dbscan --eps 0.5 --min-samples 4": lambda: julei.DBSCAN(0.5, min_samples=4),
    "--method hdbscan": lambda: julei.HDBSCAN(),
    "--method hdbscan --min-cluster-size 3 --min-samples 1": lambda: julei.HDBSCAN(3, min_samples=1),
    "--method hdbscan --min-cluster-size 12 --assign-noise": lambda: julei.HDBSCAN(12, assign_noise=True),
    "--method leiden": lambda: julei.Leiden(random_state=0),
    "--method leiden -k 7 --n-neighbors 8": lambda: julei.Leiden(n_clusters=7, n_neighbors=8, random_state=0),
    "--method leiden --resolution 2 --exact": lambda: julei.Leiden(2, random_state=0),
    "--method agglomerative -k 7": lambda: AgglomerativeClustering(7),
    "--method agglomerative -k 7 --metric manhattan": lambda: AgglomerativeClustering(
        7, linkage="average", metric="manhattan"
    ),
    "--method agglomerative -k 7 --metric mahalanobis": lambda: julei.AgglomerativeClustering(
        7, metric="mahalanobis"
    ),
    "--method agglomerative --threshold 2 --linkage Complete": lambda: AgglomerativeClustering(
        None, linkage="complete", distance_threshold=2
    ),
    "--method genie -k 6": lambda: julei.Genie(6),
    "--method genie -k 6 --gini-threshold 0": lambda: julei.Genie(6, gini_threshold=0),
    "--method threshold --threshold 1.5": lambda: julei.ThresholdClustering(1.5),
    "--method threshold --threshold 1.5 --definition sample-mean": lambda: julei.ThresholdClustering(
        1.5, definition="sample_mean"
    ),
    "--method threshold --threshold 1 --definition pair_mean --max-diameter 1.6": lambda: (
        julei.ThresholdClustering(1, definition="pair_mean", max_diameter=1.6)
    ),
}


def about_the_fit(found):
    """Return the warnings, except those about the clusters themselves."""
    verdict = re.compile("unstable|tiny|restate|cluster structure|rows are dense")
    return [warning for warning in found["warnings"] if not verdict.search(warning)]


@pytest.mark.parametrize("options", RUNS)
def test_a_method_is_its_estimator_on_the_standardised_columns(result, table, tmp_path, options):
    path, out = table(**dict(zip("xyz", ROWS.T, strict=True))), tmp_path / "out.csv"
    found = result("cluster", path, *options.split(), "--out", out)
    labels = np.array([int(row["cluster"]) for row in csv.DictReader(out.read_text().splitlines())])
    expected = RUNS[options]().fit_predict(STANDARDISED)
    assert adjusted_rand_score(labels, expected) == 1
    assert np.array_equal(labels == -1, expected == -1)
    assert found["sizes"] == np.bincount(labels[labels >= 0]).tolist() == sorted(found["sizes"], reverse=True)
    assert (found["n_noise"], about_the_fit(found)) == (np.sum(labels == -1), [])
    assert found["internal"]["dunn"] == pytest.approx(
        julei.metrics.dunn_score(STANDARDISED, labels, metric=found["metric"], noise_label=-1)
    )


def test_noise_is_shown_and_scores_the_same_when_read_back(command, result, table, tmp_path):
    path, out = table(**dict(zip("xyz", ROWS.T, strict=True))), tmp_path / "out.csv"
    run = result("cluster", path, "--method", "dbscan", "--min-samples", 4, "--out", out)
    again = result("evaluate", out, "--labels", "cluster")
    for key in ("sizes", "n_noise", "profile", "statistics", "internal"):
        assert again[key] == run[key]
    eps = run["parameters"]["eps"]
    assert eps == pytest.approx(julei.DBSCAN("auto", min_samples=4).fit(STANDARDISED).eps_)
    _, output, _ = command("cluster", path, "--method", "dbscan", "--min-samples", 4, "--eps", eps)
    assert output.startswith(
        f"90 rows in {run['n_clusters']} clusters, by dbscan with eps {eps:g}, min-samples 4\n"
    )
    assert f"{run['n_noise']} rows ({run['n_noise'] / 90:.0%}) are noise, in no cluster." in output


@pytest.mark.parametrize("method", ["threshold", "agglomerative"])
def test_a_distance_at_the_threshold_is_within_it(result, table, method):
    path = table(a="xxyy", b="xxyy", c="xxyy", d="xyxy")
    options = ["--method", method, "--metric", "hamming", "--columns", "a,b,c,d"]
    assert result("cluster", path, *options, "--threshold", 0.25)["sizes"] == [2, 2]


@pytest.mark.parametrize(
    ("options", "advice"),
    [
        ("--method dbscan --eps 50", "one cluster at --eps 50 (in standard deviations); try a smaller"),
        ("--method dbscan --eps 0.001", "No two rows share a cluster at --eps 0.001"),
        ("--method threshold --threshold 0", "try a larger"),
        ("--method hdbscan --min-cluster-size 60", "Every row is noise"),
    ],
)
def test_a_setting_that_leaves_nothing_to_see(command, table, options, advice):
    status, _, (message,) = command(
        "cluster", table(**dict(zip("xyz", ROWS.T, strict=True))), *options.split()
    )
    assert (status, advice in message) == (0, True)


def test_running_out_of_memory_is_no_traceback(refusal, monkeypatch):
    monkeypatch.setattr(julei.KMeans, "fit", lambda *_: np.empty(2**58))
    assert "Too little memory" in refusal("cluster", PENGUINS, "-k", 2)


def test_one_row_has_no_knee(refusal, table):
    options = ["--method", "dbscan", "--min-samples", 1, "--metric", "haversine"]
    assert "--eps auto needs two rows" in refusal("cluster", table(lat=[1], lon=[2]), *options)


@pytest.mark.parametrize("metric", ["euclidean", "jaccard"])
def test_a_matrix_of_distances_gets_one_warning(result, table, metric):
    path = table(a=[0, 1.5, 4], b=[1.5, 0, 2.5], c=[4, 2.5, 0])
    (warning,) = about_the_fit(result("cluster", path, "--method", "kmedoids", "-k", 2, "--metric", metric))
    assert "looks like a matrix of distances" in warning


def test_an_estimators_warning_is_passed_on(result, table, monkeypatch):
    monkeypatch.setitem(julei.KMedoids.__init__.__kwdefaults__, "max_iter", 1)
    path = table(**dict(zip("xyz", ROWS.T, strict=True)))
    (warning,) = about_the_fit(result("cluster", path, "--method", "kmedoids", "-k", 20))
    assert "A swap may still lower the cost" in warning


def test_kmedoids_with_too_few_distinct_rows(result, table):
    found = result("cluster", table(x=[1.5, 1.5, 2.5]), "--method", "kmedoids", "-k", 3)
    assert about_the_fit(found) == ["There are too few distinct rows, so there are 2 clusters and not 3."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (
            "--method kmeans --metric manhattan",
            "takes --metric euclidean, cosine, minkovdm or haversine, not manhattan",
        ),
        ("--method gmm -k 2 --covariance round", "--covariance takes auto, full"),
        ("-k 3 --method kmedoids --metric precomputed", "a column of distances for each row"),
        (
            "--method dbscan -k 3",
            "-k doesn't apply to --method dbscan; it is for kmeans, kmedoids, gmm, genie, ",
        ),
        ("-k 3 --eps auto", "--eps doesn't apply to --method auto; it is for dbscan."),
        ("--method dbscan --assign-noise", "--assign-noise doesn't apply"),
        ("--method leiden -k 3 --resolution 1", "-k or --resolution, but not both"),
        ("--method hdbscan --threshold 0", "--threshold doesn't apply"),
        ("--method threshold", "needs --threshold."),
        ("--method agglomerative -k 2 --threshold 1", "but not both"),
        ("--method agglomerative -k 2 --linkage wart", "--linkage takes ward"),
        ("--method agglomerative -k 2 --linkage ward --metric cosine", "--linkage ward needs Euclidean"),
        ("--method threshold --threshold 1 --definition tight", "--definition takes diameter"),
        ("--method threshold --threshold 1 --max-diameter 2", "it is for pair_mean"),
        *((f"--method dbscan --eps {eps}", "--eps") for eps in ("0", "-1", "nan", "inf", "50km")),
        *(
            (f"--method threshold --threshold {limit}", "--threshold")
            for limit in ("-1", "nan", "inf", "0,5")
        ),
        ("--method genie -k 2 --gini-threshold 1.5", "from 0 to 1"),
        ("--method dbscan --min-samples 345", "--min-samples 345 is more than the table's 344"),
        ("--method hdbscan --min-cluster-size 345", "--min-cluster-size 345 is more"),
        ("--method hdbscan --min-cluster-size 1", "--min-cluster-size"),
    ],
)
def test_options_that_do_not_go_together(refusal, options, cause):
    assert cause in refusal("cluster", PENGUINS, *options.split())


def test_the_help_and_the_manual_name_every_choice(command):
    settings = list(map(flag, SETTINGS))
    manual = (PENGUINS.parents[1] / "docs" / "command-line.md").read_text(encoding="utf-8")
    for text in (command("cluster", "--help")[1], manual):
        assert [
            name
            for name in [
                *METHODS,
                *METRICS,
                *(choice for each in SETTINGS.values() for choice in each.choices),
                *settings,
                f"{MAX_EXACT_ROWS:,}",
            ]
            if name not in text
        ] == []
