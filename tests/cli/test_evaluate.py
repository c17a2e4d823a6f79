from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import pdist, squareform
from sklearn import metrics

from julei.analysis.diagnostics import _scores

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
X = [0.5, 1.5, 2.5, 10.5, 11.5, 12.5]
INDICES = {
    "silhouette": 0.8656566,
    "davies_bouldin": 2 / 15,
    "davies_bouldin_pairwise": 4 / 15,
    "calinski_harabasz": 150,
    "dunn": 4,
}


@pytest.fixture
def evaluate(result, table):
    return lambda *options, **columns: result("evaluate", table(**columns), "--labels", "group", *options)


def blobs(n_rows):
    random = np.random.default_rng(0)
    group = random.integers(3, size=n_rows)
    return random.normal(size=(n_rows, 5)) + 4 * np.eye(3, 5)[group], group


@pytest.mark.parametrize(
    "names",
    [
        ("0", "1"),
        ("2", "10"),
        ("1.1", "1.10"),
        ("group 9", "group 10"),
        ("乙", "甲"),
        ("-2", "None"),
        ("1", "x"),
    ],
)
def test_labels_of_any_spelling_are_in_order_and_never_a_feature(evaluate, names):
    found = evaluate(x=X, group=np.repeat(names[::-1], 3))
    assert found["internal"] == pytest.approx(INDICES)
    assert (found["cluster_ids"], found["sizes"], found["warnings"]) == ([*names], [3, 3], [])
    assert found["profile"].keys() == {"x"}
    assert found["profile"]["x"]["means"] == pytest.approx([11.5, 1.5])
    assert found["statistics"]["medoid_rows"] == [5, 2]
    assert (found["method"], found["labels"], found["columns"]["group"]["role"]) == (
        None,
        "group",
        "excluded",
    )


@pytest.mark.parametrize(
    ("label", "options"),
    [("-1", []), ("-1.0", []), ("−1", []), ("0", ["--noise", 0]), ("Odd", ["--noise", "odd"])],
)
def test_noise_is_counted_and_left_out_of_the_internal_indices(evaluate, label, options):
    found = evaluate(*options, x=[*X, -50, 60], group=[*"111222", label, label])
    assert (found["n_rows"], found["n_clusters"], found["n_noise"]) == (8, 2, 2)
    assert found["internal"] == pytest.approx(INDICES)
    assert found["profile"]["x"]["noise_mean"] == pytest.approx(5)


def test_the_summary_states_the_noise_and_which_way_is_better(command, table):
    path = table(x=[*X, -50, 60], group=[0, 0, 0, 1, 1, 1, -1, -1], kind="aaabbbab")
    _, output, _ = command("evaluate", path, "--labels", "group", "--truth", "kind")
    lines = [" ".join(line.split()) for line in output.splitlines()]
    assert {
        "8 rows in 2 clusters, as labelled by group",
        "2 rows (25%) are noise, in no cluster.",
        "cluster 0 1 noise all",
        "Agreement with kind",
        "a 3 0 1 4",
    } <= set(lines)
    agreement = metrics.adjusted_rand_score([*"aaabbbab"], [*"000111nn"])
    for words in (
        "Davies-Bouldin 0.133 (lower is better)",
        "Dunn 4.000 (higher is better)",
        "The indices leave the noise out.",
        f"The adjusted Rand index is {agreement:.3f}",
        "Noise counts as one more cluster.",
    ):
        assert words in " ".join(lines)


def test_a_noise_label_that_no_row_has(evaluate):
    found = evaluate("--noise", "none", x=X, group=[-1, -1, -1, 1, 1, 1])
    assert found["cluster_ids"] == ["-1", "1"]
    assert found["warnings"] == ["No row has 'none' in 'group', so none is noise."]


def test_rows_without_a_label_might_as_well_be_absent(evaluate):
    y, colour = [3.5, 1.5, 4.5, 1.5, 5.5, 9.5], [*"rrgggr"]
    clean = evaluate(x=X, y=y, colour=colour, group="aaabbb")
    gaps = evaluate(
        sample=range(1, 9),
        x=[X[0], "inf", -70, *X[1:]],
        y=[y[0], 0, 0, *y[1:]],
        colour=[colour[0], "b", "b", *colour[1:]],
        group=["a", "", "NA", *"aabbb"],
    )
    assert (gaps["internal"], gaps["profile"]) == (clean["internal"], clean["profile"])
    assert (gaps["n_rows"], gaps["n_noise"], gaps["n_left_out"]) == (8, 0, 2)
    assert gaps["warnings"] == ["2 rows have no 'group', so they are left out."]
    assert gaps["statistics"]["medoid_rows"][1] == clean["statistics"]["medoid_rows"][1] + 2


@pytest.mark.parametrize(
    ("group", "warning", "reason"),
    [
        ("aaaaaa", "only one cluster", "there is only one"),
        ([0, 0, 0, -1, -1, -1], "only one cluster", "there is only one"),
        ("abcdef", "is it an id", "each of these has one"),
        ([-1] * 6, "only noise", "Every row is noise"),
    ],
)
def test_clusters_that_have_no_indices(command, result, table, group, warning, reason):
    arguments = ["evaluate", table(x=X, group=group, kind="aaabbb"), "--labels", "group", "--truth", "kind"]
    status, output, (message,) = command(*arguments)
    assert (status, reason in output, warning in message) == (0, True, True)
    found = result(*arguments)
    assert (found["internal"], found["omitted"].keys(), len(found["external"])) == ({}, INDICES.keys(), 10)


def test_infinite_indices_are_valid_json(command, evaluate, table):
    assert evaluate(x=[-1, 1, -5, 5], group="aabb")["internal"]["davies_bouldin"] == "Infinity"
    apart = {"x": [0.5, 0.5, 1.5, 1.5], "group": "aabb"}
    assert float(evaluate(**apart)["internal"]["dunn"]) == np.inf
    assert "infinite" in command("evaluate", table(**apart), "--labels", "group")[1]


@pytest.mark.parametrize(
    "metric", ["euclidean", "sqeuclidean", "manhattan", "chebyshev", "cosine", "correlation", "mahalanobis"]
)
def test_metrics_measure_the_standardised_columns(evaluate, metric):
    rows, group = blobs(60)
    found = evaluate(
        "--metric", metric, **dict(zip("abcde", (rows * [1, 9, 1, 1, 1] + 7).T, strict=True)), group=group
    )
    D = squareform(
        pdist((rows - rows.mean(axis=0)) / rows.std(axis=0), metric.replace("manhattan", "cityblock"))
    )
    silhouettes = metrics.silhouette_samples(D, group, metric="precomputed")
    members = [np.flatnonzero(group == cluster) for cluster in range(3)]
    within = [D[np.ix_(own, own)] for own in members]
    assert found["internal"].keys() == INDICES.keys()
    assert found["internal"]["silhouette"] == pytest.approx(silhouettes.mean())
    assert found["statistics"] == {
        "medoid_rows": [1 + own[D[own][:, own].sum(axis=1).argmin()] for own in members],
        "diameters": pytest.approx([own.max() for own in within]),
        "average_distances": pytest.approx([squareform(own).mean() for own in within]),
        "silhouettes": pytest.approx([silhouettes[own].mean() for own in members]),
    }


@pytest.mark.parametrize("metric", ["hamming", "jaccard"])
def test_a_metric_without_means_leaves_indices_out_with_the_reason(command, result, table, metric):
    rows = np.random.default_rng(0).integers([2, 2, 2, 3, 9], size=(40, 5))
    path = table(**dict(zip("abcde", rows.T, strict=True)), group=np.arange(40) % 2)
    found = result("evaluate", path, "--labels", "group", "--metric", metric)
    D = squareform(pdist(rows if metric == "hamming" else rows > 0, metric))
    assert found["internal"].keys() == {"silhouette", "dunn"}
    assert found["internal"]["silhouette"] == pytest.approx(
        metrics.silhouette_score(D, np.arange(40) % 2, metric="precomputed")
    )
    assert found["omitted"].keys() == {"davies_bouldin", "davies_bouldin_pairwise", "calinski_harabasz"}
    output = command("evaluate", path, "--labels", "group", "--metric", metric)[1]
    assert f"the {metric} metric has none" in " ".join(output.split())


def test_directions_that_cancel_have_no_mean(evaluate):
    found = evaluate("--metric", "cosine", x=[1.5, -1.5, 0, 0], y=[0, 0, 1.5, -1.5], group="aabb")
    assert "cancel out" in found["omitted"]["davies_bouldin"]


@pytest.fixture
def low_limits(monkeypatch):
    monkeypatch.setattr(_scores, "MAX_EXACT_ROWS", 1000)
    monkeypatch.setattr(_scores, "SAMPLE_SIZE", 300)


@pytest.mark.usefixtures("low_limits")
def test_large_tables_are_estimated_and_say_so(command, result, table):
    rows, group = blobs(2000)
    group[:3] = 3
    arguments = [
        "evaluate",
        table(**dict(zip("abcde", rows.T, strict=True)), group=group),
        "--labels",
        "group",
    ]
    rough, exact = result(*arguments), result(*arguments, "--exact")
    assert (exact["estimated"], rough["estimated"]["sample_size"]) == (None, 300)
    both = [found["internal"] | found["statistics"] for found in (rough, exact)]
    differing = {key for key in both[0] if both[0][key] != both[1][key]}
    assert {"silhouette", "average_distances"} <= differing <= set(rough["estimated"]["keys"])
    for key in ("silhouette", "davies_bouldin_pairwise", "average_distances"):
        assert both[0][key] == pytest.approx(both[1][key], rel=0.1)
    assert both[0]["dunn"] >= both[1]["dunn"]
    ratios = np.divide(both[0]["diameters"], both[1]["diameters"])
    assert ((ratios > 0.8) & (ratios <= 1)).all()
    assert group[np.subtract(both[0]["medoid_rows"], 1)].tolist() == [0, 1, 2, 3]
    assert both[0]["average_distances"][3] == pytest.approx(both[1]["average_distances"][3])
    assert "estimated from a sample of 300 rows" in " ".join(command(*arguments)[1].split())
    assert "stimate" not in command(*arguments, "--exact")[1]


def test_very_many_clusters_are_scored_only_on_request(evaluate, monkeypatch):
    monkeypatch.setattr(_scores, "MAX_CLUSTERS", 2)
    assert "--exact" in evaluate(x=X, group="aabbcc")["omitted"]["dunn"]
    assert evaluate("--exact", x=X, group="aabbcc")["omitted"] == {}


@pytest.mark.usefixtures("low_limits")
@pytest.mark.parametrize("case", ["penguins", "semicolons", "sampled"])
def test_the_file_of_a_run_has_that_runs_indices(result, table, tmp_path, case):
    path, method, shared = PENGUINS, "kmedoids", ["--truth", "species", "--metric", "manhattan"]
    if case == "semicolons":
        rows = "".join(f"{'-=+'[i % 3]}x;{i * i % 17},5;{i % 4}\n" for i in range(40))
        path, method, shared = table(f"A title\n\nsign;mass;cluster\n{rows}Approximate\n"), "kmeans", []
    elif case == "sampled":
        path, method, shared = (
            table(**dict(zip("abcde", blobs(1500)[0].T, strict=True))),
            "kmeans",
            ["--seed", 5],
        )
    out, labels = tmp_path / "out.csv", "cluster_2" if case == "semicolons" else "cluster"
    run = result("cluster", path, "-k", 11, "--method", method, "--out", out, *shared)
    again = result("evaluate", out, "--labels", labels, *shared)
    assert (len(run["internal"]), run["estimated"] is None) == (5, case != "sampled")
    for key in ("sizes", "cluster_ids", "estimated"):
        assert again[key] == run[key]
    for key in ("internal", "external"):
        assert again[key] == pytest.approx(run[key], rel=1e-12)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "--labels"),
        (["--labels", "specis"], "did you mean 'species'"),
        (["--labels", "species", "--truth", "Species"], "both name 'species'"),
        (["--labels", "species", "--columns", "species,sex"], "held out by --labels"),
        (["--labels", "species", "--metric", "minkovdm"], "name a column of those with --classes"),
        (["--labels", "species", "--metric", "magic"], "euclidean, sqeuclidean"),
        (["--labels", "species", "--metric", "mahalanobis"], "no categories"),
        (["--labels", "species", "--metric", "cosine", "--columns", "body_mass_g"], "two columns"),
        (["--labels", "species", "-k", "2"], "-k"),
    ],
)
def test_a_mistake_gets_one_line(refusal, options, cause):
    assert cause in refusal("evaluate", PENGUINS, *options)


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("x,group\n1.5,\n2.5,\n", [], "No row has a value in 'group'"),
        ("group\na\nb\na\n1\n", [], "No column is left"),
        ("x,group\n1.5,\n2.5,a\ninf,b\n", [], "data row 3"),
        ("x,y,group\n9,9,\n1.5,3.5,a\n2.5,2.5,a\n3.5,1.5,b\n", ["--metric", "cosine"], "Data row 3 has no"),
    ],
)
def test_a_table_that_cannot_be_scored(refusal, table, text, options, cause):
    assert cause in refusal("evaluate", table(text), "--labels", "group", *options)


def test_a_skewed_column_has_legible_medians(command, result, table):
    spend = [0.01, 0.02, 0.04, 0.05] * 3 + [200, 300, 361, 400, 90_000] + [7, 8, 30]
    path = table(spend=spend, age=np.arange(20) % 7 + 0.5, group=[0] * 12 + [1] * 5 + [-1] * 3)
    found = result("evaluate", path, "--labels", "group")["profile"]["spend"]
    assert [*found["medians"], found["noise_median"], found["overall_median"]] == [0.03, 361, 8, 0.05]
    lines = [
        " ".join(line.split()) for line in command("evaluate", path, "--labels", "group")[1].splitlines()
    ]
    assert "spend (median) 0.0300 361 8 0.0500" in lines
    assert [*found["means"], found["noise_mean"]] == pytest.approx([0.03, 18_252.2, 15])
    assert not any(line.startswith("age (") for line in lines)
