"""`julei predict`."""

import csv

import numpy as np
import pandas as pd
import pytest

from julei import DBSCAN, GLVQ, GaussianMixture, KMeans, KMedoids, TableEncoder, load, save
from julei.distances import MinkovDM, pairwise
from tests.storage.samples import NEW, NEW_TABLE, SIZES, TABLE, X, Y

ROWS = TABLE.assign(kind=np.array(["007", "=1+1", "猫"])[Y])
NAMED = pd.DataFrame(X, columns=["a", "b", "c"])


@pytest.fixture
def model(tmp_path):
    return tmp_path / "model.julei"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out.csv"


@pytest.fixture
def file(tmp_path):
    def write(frame, **options):
        pd.DataFrame(frame).to_csv(tmp_path / "rows.csv", index=False, encoding="utf-8-sig", **options)
        return tmp_path / "rows.csv"

    return write


@pytest.fixture
def predict(result, model, file, out):
    """Return a function from rows to the columns that are written, as text, and the warnings."""

    def run(frame, **options):
        found = result("predict", model, file(frame, **options), "--out", out)
        return columns_of(out), found["warnings"]

    return run


@pytest.fixture
def clustered(result, model, file, out):
    """Save an analysis, and return the clusters that it wrote."""
    result(
        "cluster", file(ROWS), "-k", 3, "--method", "kmeans", "--truth", "kind", "--save", model, "--out", out
    )
    return columns_of(out)["cluster"]


def columns_of(path):
    header, *rows = csv.reader(path.read_text(encoding="utf-8-sig").splitlines())
    return {name: [row[place] for row in rows] for place, name in enumerate(header)}


def texts(values):
    return list(map(str, np.asarray(values).tolist()))


@pytest.mark.parametrize(
    "options",
    [
        "--method gmm -k 3",
        "--method kmedoids -k 3 --metric gower",
        "--method hdbscan --metric minkovdm",
        "--method dbscan --eps 0.2",
        "--method genie -k 3 --ordinal size=S,M,L",
    ],
)
def test_the_fitted_rows_get_the_file_that_cluster_wrote(options, result, predict, model, file, out):
    result("cluster", file(ROWS), *options.split(), "--truth", "kind", "--save", model, "--out", out)
    wanted = out.read_bytes()
    out.unlink()
    assert predict(ROWS)[1] == []
    assert out.read_bytes() == wanted


def test_columns_in_another_order_or_spelling(clustered, predict):
    rows = TABLE.iloc[:, ::-1].rename(columns={"height": "Height"}).assign(colour=TABLE.colour.str.upper())
    columns, warnings = predict(rows.assign(note="new"))
    assert columns["cluster"] == clustered
    assert list(columns) == ["size", "colour", "重量", "Height", "note", "cluster"]
    assert warnings == ["The model wasn't fitted with 'note', which it passes over."]


def test_unseen_categories_and_missing_cells_are_placed_and_reported(clustered, predict):
    columns, warnings = predict(NEW_TABLE[:6])
    assert columns["cluster"] == clustered[:6]
    assert warnings == [
        "In 'colour', 1 cell is missing.",
        "In 'colour', 1 cell has a new value, taken as none of the known ones: 'pink'.",
    ]


@pytest.mark.parametrize("row", range(3))
def test_one_row_is_scaled_as_the_fitted_ones_were(row, clustered, predict):
    assert predict(TABLE[row : row + 1])[0]["cluster"] == [clustered[row]]


def test_a_file_without_a_header_goes_by_position(clustered, result, model, file, out):
    found = result("predict", model, file(TABLE, header=False), "--out", out)
    assert found["counts"] == {"0": 12, "1": 12, "2": 12}
    assert [line.rpartition(",")[2] for line in out.read_text().splitlines()[-len(TABLE) :]] == clustered


def test_what_is_printed(command, model, file, out):
    save(DBSCAN(0.2).fit(NAMED), model)
    rows = pd.DataFrame([*NEW, [1, None, 1]], columns=NAMED.columns)
    status, output, messages = command("predict", model, file(rows), "--out", out)
    assert (status, messages[-1]) == (
        0,
        "julei: warning: The model can't measure 1 row, so it is left out.",
    )
    counts = ["  2  cluster 0", "  2  cluster 1", "  2  cluster 2", "  2  noise", "  1  left out"]
    assert output.splitlines() == [f"Wrote 9 rows to {out}.", *counts]
    assert columns_of(out)["cluster"] == [*"012012", "-1", "-1", ""]


def test_many_clusters_are_summed_up(command, model, file, out):
    save(KMeans(36, random_state=0).fit(NAMED), model)
    assert command("predict", model, file(NAMED), "--out", out)[1].endswith("cluster 19\n  16  16 others\n")


def test_the_classes_of_julei_lvq_stay_text(result, predict, model, file):
    result("lvq", file(ROWS), "--target", "kind", "--save", model)
    assert predict(TABLE.iloc[:, ::-1])[0]["predicted"] == ["007", "'=1+1", "猫"] * 12
    assert load(model).predict(TABLE).tolist() == ROWS.kind.tolist()


def test_an_estimator_takes_the_columns_unscaled_and_by_name(predict, model):
    new = pd.DataFrame(NEW, columns=NAMED.columns)
    save(mixture := GaussianMixture(3, random_state=0).fit(NAMED), model)
    columns, warnings = predict(new[["c", "a", "b"]])
    assert (columns["cluster"], warnings) == (texts(mixture.predict(new)), [])
    assert list(map(float, columns["probability"])) == pytest.approx(
        mixture.predict_proba(new).max(1), abs=1e-6
    )
    save(classifier := GLVQ(tol=1e-2, random_state=0).fit(NAMED, Y - 2), model)
    assert predict(new[["c", "a", "b"]])[0]["predicted"] == texts(classifier.predict(new))


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_an_estimator_of_dummies_reads_true_and_false(suffix, result, model, out):
    dummies, rows = pd.get_dummies(TABLE[["height", "colour"]]), out.with_name(f"rows{suffix}")
    save(means := KMeans(4, random_state=0).fit(dummies), model)
    (dummies.to_csv if suffix == ".csv" else dummies.to_parquet)(rows, index=False)
    assert result("predict", model, rows, "--out", out)["warnings"] == []
    assert columns_of(out)["cluster"] == texts(means.labels_)


@pytest.mark.parametrize(
    ("metric", "rows", "new"), [("cosine", X, NEW), ("precomputed", pairwise(X), pairwise(NEW, X))]
)
def test_an_estimator_without_names_says_that_it_goes_by_position(metric, rows, new, predict, model):
    save(medoids := KMedoids(3, metric=metric, random_state=0).fit(rows), model)
    columns, warnings = predict(pd.DataFrame(new).add_prefix("v"))
    assert columns["cluster"] == texts(medoids.predict(new))
    assert warnings == ["The model has no names for its columns, so they are matched by position."]


@pytest.mark.parametrize(
    "metric", ["gower", MinkovDM(ordinal=SIZES, weights={"重量": 0}).fit(TABLE, Y)], ids=str
)
def test_an_estimator_under_a_metric_of_mixed_columns(metric, predict, model):
    save(medoids := KMedoids(6, metric=metric, random_state=0).fit(TABLE), model)
    columns, warnings = predict(NEW_TABLE.iloc[:, ::-1])
    assert columns["cluster"] == texts(medoids.predict(NEW_TABLE))
    assert [each for each in warnings if "fitted with" in each] == []
    assert any("'pink'" in each for each in warnings)


def test_mistakes_write_nothing(clustered, refusal, model, file, out):
    out.write_text("mine")
    saved, rows = model.read_bytes(), file(TABLE)
    assert "is not a model that julei saved" in refusal("predict", rows, model, "--out", out)
    assert "No such file" in refusal("predict", model.with_name("absent"), rows, "--out", out)
    assert "overwrite the input" in refusal("predict", model, rows, "--out", rows)
    assert "--out" in refusal("predict", model, rows)
    (plain := model.with_suffix("")).write_bytes(saved)
    assert "overwrite the input" in refusal("predict", plain, rows, "--out", plain)
    assert "lack 'height'" in refusal("predict", model, file(TABLE.iloc[:, 1:]), "--out", out)
    assert "must hold numbers" in refusal(
        "predict", model, file(TABLE.assign(height=TABLE.colour)), "--out", out
    )
    model.write_bytes(saved[:-100])
    assert "damaged or cut short" in refusal("predict", model, file(TABLE), "--out", out)
    save(TableEncoder().fit(TABLE), model)
    assert "predicts nothing" in refusal("predict", model, file(TABLE), "--out", out)
    save(DBSCAN(metric="haversine").fit(X[:, :2]), model)
    assert "radians" in refusal("predict", model, file({"lat": [51.5], "lon": [0.1]}), "--out", out)
    assert out.read_text() == "mine"
