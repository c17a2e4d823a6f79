"""A loaded analysis reports and predicts as the saved one did."""

from dataclasses import replace

import numpy as np
import pytest

from julei import analyze
from tests.storage import samples
from tests.storage.compare import assert_same, reloaded
from tests.storage.samples import NEW_TABLE, SIZES, TABLE, Y, quietly

ROWS = TABLE.assign(kind=np.array(["a", "b", "c"])[Y], height=TABLE.height.mask(TABLE.index == 4))
PLACES = {"latitude": [None, *(50 * samples.X[1:, 0])], "longitude": 50 * samples.X[:, 1]}


@pytest.mark.parametrize(
    "options",
    [
        {"method": "kmeans", "ordinal": SIZES},
        {"method": "kmeans", "k": 3, "metric": "cosine", "random_state": np.random.RandomState(0)},
        {"method": "kmedoids", "k": 3, "metric": "gower"},
        {"method": "gmm", "k": 3, "scale": "robust"},
        {"method": "dbscan", "metric": "minkovdm"},
        {"method": "dbscan", "eps": 1e-9},
        {"method": "hdbscan", "metric": "mahalanobis", "columns": ["height", "重量"]},
        {"method": "agglomerative", "k": 1},
        {"method": "genie", "k": 3, "metric": "hamming", "columns": ["colour", "size"]},
        {"method": "threshold", "threshold": 1, "scale": "none"},
    ],
    ids=lambda options: "-".join(map(str, list(options.values())[:2])),
)
def test_every_method(options, tmp_path):
    analysis = analyze(ROWS, truth="kind", keep_rows=True, **options)
    loaded = reloaded(analysis, tmp_path)
    assert_same(loaded, replace(analysis, _origin=None, _probabilities=None))
    assert_same(loaded.to_dict(), analysis.to_dict())
    assert repr(loaded) == repr(analysis)
    assert_same(quietly(loaded.predict, NEW_TABLE.iloc[:, ::-1]), quietly(analysis.predict, NEW_TABLE))


@pytest.mark.parametrize(("method", "has_rows"), [("kmeans", False), ("agglomerative", True)])
def test_figures_of_single_rows_are_saved_only_with_a_model_that_holds_rows(method, has_rows, tmp_path):
    named = TABLE.assign(name=[f"person-{row}" for row in range(len(TABLE))])
    analysis = analyze(named, method=method, k=3, row_names="name")
    loaded = reloaded(analysis, tmp_path)
    for name in ("map", "heat_map"):
        assert (name in analysis.figure_names, name in loaded.figure_names) == (True, has_rows)
    assert "person-" not in loaded.to_html()


def test_the_report_and_the_rows_that_were_left_out(tmp_path):
    analysis = analyze(PLACES, method="agglomerative", k=3, metric="haversine")
    loaded = reloaded(analysis, tmp_path)
    assert loaded.labels[0] == -2
    assert_same(quietly(loaded.predict, PLACES), analysis.labels)
    assert loaded.to_html() == analysis.to_html()
