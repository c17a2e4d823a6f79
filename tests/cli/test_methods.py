import csv
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score

import julei
from julei.analysis._methods import METHODS
from julei.analysis._options import flag
from julei.analysis._points import UNITS
from julei.analysis._scores import MOST_EXACT_ROWS

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
ROWS = np.random.default_rng(0).normal(size=(90, 3)) + 4 * np.eye(3).repeat([40, 30, 20], axis=0)
STANDARDISED = (ROWS - ROWS.mean(axis=0)) / ROWS.std(axis=0)

RUNS = {
    "-k 5 --metric cosine": lambda: julei.KMeans(5, metric="cosine", n_init=10, random_state=0),
    "--method kmedoids -k 5": lambda: julei.KMedoids(5, random_state=0),
    "--method KMedoids -k 5 --metric Chebyshev": lambda: julei.KMedoids(
        5, metric="chebyshev", random_state=0
    ),
}


@pytest.mark.parametrize("options", RUNS)
def test_a_method_is_its_estimator_on_the_standardised_columns(result, table, tmp_path, options):
    path, out = table(**dict(zip("xyz", ROWS.T, strict=True))), tmp_path / "out.csv"
    found = result("cluster", path, *options.split(), "--out", out)
    labels = np.array([int(row["cluster"]) for row in csv.DictReader(out.read_text().splitlines())])
    expected = RUNS[options]().fit_predict(STANDARDISED)
    assert adjusted_rand_score(labels, expected) == 1
    assert np.array_equal(labels == -1, expected == -1)
    assert found["sizes"] == np.bincount(labels[labels >= 0]).tolist() == sorted(found["sizes"], reverse=True)
    assert (found["n_noise"], found["warnings"]) == (np.sum(labels == -1), [])
    assert found["internal"]["dunn"] == pytest.approx(
        julei.metrics.dunn_score(STANDARDISED, labels, metric=found["metric"], noise_label=-1)
    )


def test_kmedoids_with_too_few_distinct_rows(result, table):
    found = result("cluster", table(x=[1.5, 1.5, 2.5]), "--method", "kmedoids", "-k", 3)
    assert found["warnings"] == ["There are too few distinct rows for 3 clusters, so there are 2."]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--method kmedoids", "--method kmedoids needs -k."),
        ("-k 3 --metric manhattan", "--method kmeans takes --metric euclidean or cosine, not manhattan"),
        ("-k 3 --method kmedoids --metric gower", "--metric gower"),
        ("-k 3 --method kmedoids --metric precomputed", "no matrix"),
    ],
)
def test_options_that_do_not_go_together(refusal, options, cause):
    assert cause in refusal("cluster", PENGUINS, *options.split())


def test_the_help_and_the_manual_name_every_choice(command):
    settings = [flag(name) for method in METHODS.values() for name in method.settings]
    manual = (PENGUINS.parents[1] / "docs" / "command-line.md").read_text(encoding="utf-8")
    for text in (command("cluster", "--help")[1], manual):
        assert [
            name for name in [*METHODS, *UNITS, *settings, f"{MOST_EXACT_ROWS:,}"] if name not in text
        ] == []
