"""`--steps` and `--init`."""

import json
import zipfile

import numpy as np
import pytest
from numpy.testing import assert_allclose

import julei

SEEDLINGS = {"height": [1, 2, 1, 4, 5, 4, 8, 9], "width": [1, 1, 2, 3, 4, 5, 7, 8]}
BY_HAND = ("--steps", "--scale", "none")


def centers(state):
    return [list(center.values()) for center in state["centers"]]


@pytest.fixture
def book(shared_data):
    return json.loads((shared_data / "textbook/expected.json").read_text(encoding="utf-8"))


@pytest.fixture
def melons(shared_data, result):
    def run(method, *arguments, file="watermelon_4.0.csv", columns="密度,含糖率"):
        path = shared_data / "textbook" / file
        return result("cluster", path, "--method", method, "--columns", columns, *BY_HAND, *arguments)[
            "steps"
        ]

    return run


@pytest.mark.parametrize(
    ("name", "source"),
    [
        ("kmeans_x6_x12_x24", {}),
        ("kmeans_x6_x12_x27", {}),
        ("lihang_14_2", {"file": "lihang_14_2.csv", "columns": "f1,f2"}),
    ],
)
def test_kmeans_has_the_books_rounds(book, melons, name, source):
    steps = melons("kmeans", "--init", ",".join(map(str, book[name]["init_ids"])), **source)
    for found, expected in zip(steps["rounds"][1:], book[name]["rounds"], strict=True):
        assert found["clusters"] == expected["clusters"]
        assert_allclose(centers(found), expected["means"], atol=1e-12)
        assert found["sse"] == pytest.approx(expected["sse"])


def test_the_mixture_has_the_books_rounds(book, melons):
    steps = melons("gmm", "--init", "x6, x22, x27")
    assert_allclose(steps["first_probabilities"], book["gmm"]["initial_posteriors"])
    for number, expected in book["gmm"]["after_round"].items():
        found = steps["rounds"][int(number)]
        assert found["clusters"] == expected["clusters"]
        assert_allclose(centers(found), expected["means"], atol=1e-4)
        for key in ("weights", "covariances", "log_likelihood"):
            assert_allclose(found[key], expected[key], atol=1e-3 if key == "log_likelihood" else 1e-4)


def test_dbscan_has_the_books_clusters_from_its_seeds(book, melons):
    expected, rule = book["dbscan"], ("--eps", 0.11, "--min-samples", 5)
    steps = melons("dbscan", *rule, "--init", "8,3,29,24")
    assert (steps["core_rows"], steps["noise"]) == (expected["core_ids"], expected["noise"])
    assert [each["row"] for each in steps["rounds"]] == expected["seed_order"]
    assert steps["rounds"][-1]["clusters"] == expected["clusters"]
    in_order = melons("dbscan", *rule)["rounds"][-1]["clusters"]
    assert in_order == expected["clusters_seeds_in_id_order_same_as_sklearn"]


def test_the_merges_are_the_books(book, melons):
    rounds = melons("agglomerative", "--linkage", "complete", "-k", 7)["rounds"]
    for found, expected in zip(rounds, book["agnes_complete"]["merges"], strict=True):
        assert sorted(found["merged"]) == sorted([expected["a"], expected["b"]])
        assert found["height"] == pytest.approx(expected["height"])
    assert rounds[30 - 7 - 1]["clusters"] == book["agnes_complete"]["partitions"]["7"]


def test_lvq_makes_the_books_first_move(book, shared_data, result):
    path, expected = shared_data / "textbook/watermelon_4.0_labeled.csv", book["lvq"]
    first = result("lvq", path, "--target", "好瓜", *BY_HAND, "--init", "5,12,18,23,29")["steps"]["rounds"][1]
    assert (first["row"], first["nearest"], first["is_pulled"]) == (1, expected["winner"], True)
    assert_allclose(first["distances"], expected["distances"])
    assert_allclose(centers(first)[4], expected["updated_prototype"])


@pytest.mark.parametrize(
    "settings",
    [
        {"method": "kmeans", "k": 3},
        {"method": "gmm", "k": 2},
        {"method": "gmm", "init": [1, 8], "covariance": "spherical"},
        {"method": "gmm", "init": [1, 8], "covariance": "tied"},
        {"method": "dbscan", "eps": 0.6, "min_samples": 2, "init": [8]},
        {"method": "agglomerative", "k": 3},
    ],
    ids=str,
)
def test_the_steps_end_in_the_reported_clusters(settings):
    analysis = julei.analyze(SEEDLINGS, steps=True, **settings)
    steps = analysis.to_dict()["steps"]
    clusters = steps["rounds"][steps.get("cut", 0) - 1]["clusters"]
    reported = [
        (np.flatnonzero(analysis.labels == number) + 1).tolist() for number in steps["cluster_numbers"]
    ]
    assert sorted(clusters) == sorted(reported) if "cut" in steps else clusters == reported
    assert "Round 1" in repr(analysis) or "Merges" in repr(analysis)


def test_centres_are_their_members_means_in_the_files_units_and_rows_keep_their_numbers(result, table):
    path = table("x,y\n10,100\n20,300\n,\n30,200\n80,900\n90,700\n")
    steps = result("cluster", path, "--method", "kmeans", "--scale", "standard", "--steps", "--init", "1,4")[
        "steps"
    ]
    assert_allclose(centers(steps["rounds"][0]), [[10, 100], [30, 200]])
    assert steps["rounds"][-1]["clusters"] == [[1, 2, 4], [5, 6]]
    assert_allclose(centers(steps["rounds"][-1]), [[20, 200], [85, 800]])


def test_a_cluster_that_falls_empty_shows_the_row_that_it_takes():
    X = np.array([0, 4.9, 4.9, 4.9, 10, 20.1, 21, 21, 21, 32.0])[:, None]
    steps = julei.analyze(X, method="kmeans", init=[1, 5, 10], scale="none", steps=True).to_dict()["steps"]
    for state in steps["rounds"][1:]:
        assert_allclose(centers(state), [X[np.array(rows) - 1].mean(axis=0) for rows in state["clusters"]])


def test_dbscan_lists_which_core_row_adds_which_rows():
    found = julei.analyze(
        {"x": [0.5, 1.5, 2.5, 3.5, 9]}, method="dbscan", eps=1, min_samples=3, scale="none", steps=True
    )
    steps = found.to_dict()["steps"]
    assert (steps["core_rows"], steps["noise"]) == ([2, 3], [5])
    assert steps["rounds"][0]["expansions"] == [{"core_row": 2, "adds": [1, 3]}, {"core_row": 3, "adds": [4]}]


def test_lvq_ends_in_the_reported_prototypes_and_draws_them(result, table, tmp_path):
    path = table(**SEEDLINGS, kind=["<a>"] * 4 + ["b"] * 4)
    outputs = ("--report", tmp_path / "r.html", "--save", tmp_path / "m.julei")
    found = result("lvq", path, "--target", "kind", *BY_HAND, "--init", "1,5", *outputs)
    rounds = found["steps"]["rounds"]
    assert (rounds[4]["nearest"], rounds[4]["is_pulled"], centers(rounds[4])[1]) == (2, False, [5.1, 4.1])
    assert rounds[-1]["centers"] == [each["values"] for each in found["prototypes"]]
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (page.count("<svg"), "<a>" in page) == (5, False)
    assert julei.load(tmp_path / "m.julei").summary.steps is None


def test_the_report_draws_each_round_and_the_saved_file_has_none(tmp_path):
    wide = SEEDLINGS | {"<b>": list("aaabbbbb")}
    analysis = julei.analyze(wide, method="kmeans", init=[1, 2], steps=True)
    page = analysis.to_html()
    assert (page.count('<div class="step">\n<svg'), "<th><b>" in page) == (
        len(analysis.to_dict()["steps"]["rounds"]),
        False,
    )
    julei.save(analysis, path := tmp_path / "m.julei")
    with zipfile.ZipFile(path) as archive:
        assert not any(b"start_rows" in archive.read(name) for name in archive.namelist())
    assert julei.load(path).predict(wide).tolist() == analysis.labels.tolist()


def test_init_alone_gives_the_same_clusters_and_takes_a_long_table():
    short, stepped = (
        julei.analyze(SEEDLINGS, method="kmeans", init=[1, 2, 3], steps=each) for each in (False, True)
    )
    assert (short.labels.tolist(), short.to_dict()["steps"]) == (stepped.labels.tolist(), None)
    long = {"x": np.r_[np.linspace(0, 1, 200), np.linspace(5, 6, 100)]}
    assert julei.analyze(long, method="kmeans", init=[1, 300]).to_dict()["sizes"] == [200, 100]
    with pytest.raises(ValueError, match="up to 200 rows, and the table has 300"):
        julei.analyze(long, method="kmeans", steps=True)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("--steps", "--steps needs --method kmeans"),
        ("--steps --method hdbscan", "--steps needs --method kmeans"),
        ("--method agglomerative --init 1,2", "--init needs --method"),
        ("--method kmeans --init 0,2", "run from 1 to 4"),
        ("--method kmeans --init 1,5", "run from 1 to 4"),
        ("--method kmeans --init 1,4", "row 4 equals an earlier one"),
        ("--method kmeans --init 1,2 -k 3", "leave -k out"),
        ("--method kmeans --init 1.5", "not a list of row numbers"),
        ("--method kmeans --steps -k 2 --metric cosine", "they have none"),
        ("--method kmeans --steps --scheduler local", "in memory"),
    ],
)
def test_what_has_no_steps_is_refused(refusal, table, arguments, cause):
    assert cause in refusal("cluster", table(x=[1.5, 2, 7, 1.5], y=[3, 5, 4, 3]), *arguments.split())
