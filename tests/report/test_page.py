"""What the page says and holds."""

import re
from dataclasses import replace
from pathlib import Path

import matplotlib as mpl
import numpy as np
import pytest
from sklearn.datasets import make_circles

from julei import analyze
from julei._messages.numerals import format_number, format_share, format_skewed
from julei.report import Candidate, Search, render_page
from tests.interpreter import run_python
from tests.report.pages import CELLS, HEADERS, Page, awkward_columns, blobs, row_names, write_report


@pytest.fixture(scope="module")
def penguins():
    return analyze(Path(__file__).parents[2] / "examples/penguins.csv", k=3, method="kmeans", truth="species")


def evaluated(folder, X, labels, *options):
    columns = (X if isinstance(X, dict) else {f"x{i}": each for i, each in enumerate(X.T)}) | {
        "group": labels
    }
    return Page(write_report(folder, columns, "evaluate", "--labels", "group", *options).read_text("utf-8"))


def test_the_verdict_comes_first_and_the_command_last(penguins):
    page = Page(penguins.to_html())
    parts = [
        "344 rows in 3 clusters The clusters are separate groups",
        "They match “species” in large part.",
        "124 rows · 36% flipper_length_mm is high mean 217.2, against 200.9 overall",
        "island is “Biscoe” in 100% of the rows against 49% overall species is “Gentoo” in 100% of the rows Rule",
        "Columns that were not clustered species Paired one to one",
        "Gentoo 0 124 (100%) 0 124 (36%)",
        "Adjusted Rand index 0.7",
        "Found by k-means, on 7 of the table's 8 columns",
        "species truth held out",
        "julei cluster ",
    ]
    assert re.search(".*".join(map(re.escape, parts)), page.text), page.text
    assert list(page.figures) == ["map", "silhouettes"]


def test_the_search_and_the_stability_are_shown(penguins):
    tried = [("gmm", 3, 0.9), ("kmeans", 2, 0.8), ("gmm", 2, 0.7)]
    search = Search(
        [Candidate(name, {}, k, score, {"evidence": score}) for name, k, score in tried], 100, "A rule."
    )
    summary = replace(penguins._summary, search=search, stability=[0.9, 1.0, 0.4])
    page = Page(render_page(summary, penguins._figures, title="", command=""))
    assert "Of the 3, 1 does not come back reliably" in page.text
    assert "The search tried 3 candidates, on a sample of 100 rows." in page.text
    assert "chosen gmm 3 0.900 0.900 runner-up kmeans 2 0.800 0.800 A rule." in page.text
    assert {"a Gaussian mixture", "k-means"} <= set(page.figures["search"])


def test_the_verdict_does_not_praise_slices_of_one_cloud():
    found = analyze(np.random.default_rng(0).random((400, 1)), k=2, method="kmeans")
    assert found.to_dict()["internal"]["silhouette"] > 0.6
    text = Page(found.to_html()).text
    assert "400 rows in 2 segments of one cloud The rows form one cloud" in text
    assert "Before you rely on this" not in text
    assert "distinct" not in text


def test_the_verdict_does_not_blame_separate_rings_for_their_silhouette():
    found = analyze(make_circles(600, noise=0.03, factor=0.4, random_state=0)[0])
    assert found.to_dict()["internal"]["silhouette"] < 0.25
    text = Page(found.to_html()).text
    assert "600 rows in 2 clusters The clusters are separate groups" in text
    assert "Separation is how much of the ground" in text


def test_a_users_text_stays_text(tmp_path, penguins):
    columns = awkward_columns()
    names = np.take([*CELLS[1:], "<u>"], np.arange(90) % 3)
    options = "--labels", "<a>", "--truth", "<i>"
    path = write_report(tmp_path, columns | {"<a>": names}, "evaluate", *options, name="<img src=y>.csv")
    page, plain = Page(path.read_text("utf-8")), Page(penguins.to_html())
    assert page.tags <= plain.tags
    assert {name for name, _ in page.attributes} <= {name for name, _ in plain.attributes}
    assert all(text in page.text for text in [*HEADERS, *CELLS, "“<a>”", "“<i>”", "<img src=y>.csv"])
    assert page.scripts == plain.scripts
    assert all(set(names) <= set(texts) for texts in page.figures.values())


def test_long_names_that_start_alike_stay_apart(tmp_path):
    X, labels = blobs()
    questions = [f"How satisfied are you with our {what}?" for what in ("prices", "delivery", "support")]
    names = np.char.add("Customers of the northern region, tier ", ["A", "B", "C"])
    page = evaluated(tmp_path, dict(zip(questions, X.T, strict=True)), names[labels])
    assert all(question in page.text for question in questions)
    assert all({f"Custo…on, tier {tier}" for tier in "ABC"} <= set(texts) for texts in page.figures.values())
    assert all(name in page.text.partition("Widths")[2] for name in names)


def test_hdbscans_tree_is_of_its_branches_and_not_of_its_outliers():
    X, _ = blobs()
    strays = 40 * np.random.default_rng(0).normal(size=(40, 3))
    found = analyze(np.vstack([X, strays]), method="hdbscan", min_cluster_size=20, scale="none")
    assert found.to_dict()["n_clusters"] == 3
    texts = Page(found.to_html()).figures["tree"]
    assert len([text for text in texts if re.fullmatch(r"\(3\d\)", text)]) == 3


def test_the_page_refers_only_to_itself(penguins):
    page = Page(html := penguins.to_html())
    assert page.tags.isdisjoint(["img", "image", "iframe", "a"])
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links + re.findall(r"url\((.)", html))


def test_a_fragment_styles_only_itself(penguins):
    page = Page(penguins._repr_html_())
    assert page.tags.isdisjoint(["html", "body", "meta", "link"])
    sheet = re.sub(r"/\*.*?\*/|:is\(.*?\)", "", "".join(page.styles))
    rules = [rule.strip() for rule in re.findall(r"([^{}]+)\{", sheet)]
    selectors = [each.strip() for rule in rules if not rule.startswith("@") for each in rule.split(",")]
    assert len(selectors) > 20
    assert [each for each in selectors if not re.match(r"\.julei\b", each)] == []


def test_the_page_neither_follows_nor_changes_matplotlibs_settings(penguins):
    page = penguins.to_html()
    with mpl.rc_context({"text.usetex": True, "axes.facecolor": "black", "svg.fonttype": "path"}):
        before = mpl.rcParams.copy()
        assert penguins.to_html() == page
        assert dict.items(mpl.rcParams) == dict.items(before)


def test_chinese_headers_are_text_in_the_figures(shared_data):
    page = Page(analyze(shared_data / "tables/watermelon_3.0_gbk.csv", k=2, method="kmeans").to_html())
    assert {"密度", "含糖率"} <= set(page.figures["heat_map"])
    assert "含糖率 number" in page.text


def test_a_median_that_a_few_rows_move_sets_no_cluster_apart(tmp_path):
    deals = np.repeat([1, 2, 3, 40] * 2, [52, 37, 10, 1, 44, 45, 10, 1]) + 0.5
    page = evaluated(tmp_path, {"deals": deals, "x": np.linspace(0, 1, 200)}, np.repeat([0, 1], 100))
    assert "x is " in page.text
    assert "deals is " not in page.text


def test_a_skewed_column_is_described_by_its_median(tmp_path):
    spend = np.geomspace([5, 500], [20, 2000], 51).ravel()
    page = evaluated(tmp_path, {"spend": np.append(spend, 1e8)}, [*[0, 1] * 51, 2])
    assert "spend is low median 10, against 500 overall" in page.text
    assert "spend is high median 1,000, against 500 overall" in page.text
    assert "spend (median) 10 1,000 100,000,000 500" in page.text
    assert "spend mean 10.9 1,085" in page.text


def test_zeros_and_markers_are_described_as_they_were_clustered(tmp_path):
    labels, amounts = np.arange(300) % 2, np.exp(2 * np.random.default_rng(0).normal(size=(2, 300)))
    page = evaluated(
        tmp_path, {"spend": labels * amounts[0], "days": np.where(labels, 9 + amounts[1] % 9, -1)}, labels
    )
    assert "spend is 0 in 100% of the rows against 50% overall" in page.text
    assert "days is -1 in 100% of the rows against 50% overall" in page.text
    assert "days is not -1 in 100% of the rows" in page.text


def test_counts_that_are_mostly_zero_have_a_share_where_the_median_tells_nothing(tmp_path):
    claims = [*[0] * 299, 1, *[0, 0, 0, 0, 6, 12] * 4, *[100, 400] * 6]
    page = evaluated(tmp_path, {"claims": claims}, np.repeat([0, 1, 2], [300, 24, 12]))
    assert "claims is 0 in >99% of the rows against 94% overall" in page.text
    assert "claims is not 0 in 33% of the rows against 6% overall" in page.text
    assert "claims is very high median 250, against 0 overall" in page.text


X, LABELS = blobs()
ALL = ["map", "silhouettes"]


@pytest.mark.parametrize(
    ("columns", "labels", "options", "figures", "words"),
    [
        (X, 0 * LABELS, [], ["map"], "90 rows in 1 cluster The rows form a single group."),
        (X, 0 * LABELS - 1, [], ["map"], "No cluster in 90 rows"),
        (X, np.minimum(LABELS - 1, 0), [], ["map"], "30 (33%) are in no cluster"),
        (X[:, :1], LABELS, [], ALL, "There is only one column"),
        (
            np.where(X[:, :2] > 13, np.nan, X[:, :2]),
            LABELS,
            [],
            ALL,
            "a row with a missing value is left out",
        ),
        (
            {"c": np.take(["u", "v", ""], LABELS), "d": np.take(["p", "q", "q"], LABELS)},
            LABELS,
            [],
            ALL,
            "c is missing in 100% of the rows",
        ),
        (
            {"c": np.take(["u", "v", "w"], LABELS), "x": X[:, 0]},
            LABELS,
            ["--metric", "gower"],
            ALL,
            "scaling",
        ),
        ({"lat": X[:, 0], "lon": X[:, 1]}, LABELS, ["--metric", "haversine"], ALL, "lat is around 1"),
    ],
    ids=["one cluster", "only noise", "one and noise", "one column", "gaps", "categories", "gower", "places"],
)
def test_unusual_results_get_the_figures_that_they_have(tmp_path, columns, labels, options, figures, words):
    page = evaluated(tmp_path, columns, labels, *options)
    assert list(page.figures) == figures
    assert words in page.text
    assert "The clusters are those of the column “group”" in page.text


def test_the_page_is_small_for_many_rows_columns_and_clusters(tmp_path):
    rows = np.random.default_rng(0).normal(size=(4000, 70)).round(3)
    page = evaluated(tmp_path, rows, np.arange(4000) % 500)
    assert "names the 20 largest clusters" in page.text
    assert "These are 60 of 70 columns" in page.text
    assert (tmp_path / "report.html").stat().st_size < 600_000


def test_the_page_does_not_grow_with_the_rows():
    def page(n_rows):
        X, _ = blobs(n_rows)
        table = dict(zip("xyz", X.T, strict=True)) | {"name": [f"row {row:07}" for row in range(n_rows)]}
        return analyze(table, method="kmeans", k=3, row_names="name")._repr_html_()

    small, large = page(3000), page(12_000)
    assert len(large) < 1.05 * len(small) < 1_000_000  # so three levels are under 3 MB
    assert re.search(r"No dot has that name\. The map has 2,5\d\d of the 12,000 rows", Page(large).text)


def test_halves_round_as_in_a_spreadsheet():
    means = np.nextafter(12.165, [0, 12.165, 99])
    assert [format_number(mean, 4) for mean in [*means, -12.165, 12.1649]] == [
        *["12.17"] * 3,
        "-12.17",
        "12.16",
    ]
    assert [format_skewed(median, 25_000) for median in (77_362.5, 22.5, 2.0)] == ["77,363", "22.5", "2"]
    assert format_share(1 / 8) == "13%"


@pytest.mark.subprocess
def test_nothing_heavy_is_imported_before_it_is_needed():
    script = """
        import sys
        import julei.report
        print(sorted({"jinja2", "matplotlib", "numba", "numpy"} & set(sys.modules)))
        result = julei.analyze("examples/penguins.csv", k=3, method="kmeans")
        print(sorted({"jinja2", "matplotlib"} & set(sys.modules)))
        result.to_html()
        print("matplotlib.pyplot" in sys.modules)
    """
    assert run_python(script).split() == ["[]", "[]", "False"]


def test_the_verdict_does_not_praise_a_cut_across_real_groups():
    found = analyze(make_circles(600, noise=0.03, factor=0.4, random_state=0)[0], k=2, method="kmeans")
    text = Page(found.to_html()).text
    assert "600 rows in 2 clusters The rows form groups that overlap" in text
    assert f"Before you rely on this {found.warnings[0]}" in text


def test_named_rows_are_in_the_cards_the_map_and_the_heat_map():
    X, labels = blobs(30)
    names = row_names(30)
    table = {
        "name": names,
        "a": X[:, 0],
        "b": X[:, 1],
        "c": X[:, 2],
        "won": np.take(["yes", "no", "no"], labels),
    }
    found = analyze(table, k=3, method="kmeans", row_names="name", describe=["won"])
    page = Page(found.rename(dict(enumerate(CELLS))).to_html())
    cards, _, rest = page.text.partition("Map of the rows")
    assert all(f"Members {' · '.join(members)}" in cards for members in found.members)
    assert all(f"Rule {rule} It finds all of these rows, and no others." in cards for rule in found.rules)
    assert set(names) <= set(page.figures["heat_map"])
    assert len(set(names) & set(page.figures["map"])) > 8
    assert all(name in cards and name in page.figures["map"] for name in CELLS)
    assert "won differs greatly between the clusters" in rest
    assert re.search(r"yes (0 )*10 \(100%\) (0 )*10 \(33%\)", rest)
    assert "img" not in page.tags
    assert "onclick" not in dict(page.attributes)


def test_the_full_profiles_are_a_spreadsheets(tmp_path):
    page = evaluated(tmp_path, {"x": [1.5, 2.5, 8, 21, 22, 45]}, [0, 0, 0, 1, 1, 1])
    assert (
        "x mean 4.0 29.3 16.7 median 2.5 22.0 14.5 standard deviation 3.5 13.6 16.5 "
        "share of the total 12% 88% 100% rows with a value 3 3 6"
    ) in page.text
