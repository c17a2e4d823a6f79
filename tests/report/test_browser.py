"""The report as a browser shows it."""

from dataclasses import replace

import pytest

from julei import analyze
from tests.report.browser import CHROMIUM, open_tab
from tests.report.pages import CELLS, HEADERS, ROWS, awkward_columns, row_names, write_report

pytestmark = [pytest.mark.subprocess, pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")]

# The figures that are visible and hold shapes, each with the texts that stick out of it.
FIGURES = """Object.fromEntries([...document.querySelectorAll("figure > svg")]
    .filter(svg => svg.getBoundingClientRect().height > 40 && svg.querySelector("path").getBBox().width)
    .map(svg => [svg.parentNode.className, [...svg.querySelectorAll("text")].filter(text => {
        const inner = text.getBoundingClientRect(), outer = svg.getBoundingClientRect();
        return inner.left < outer.left - 10 || inner.right > outer.right + 10;
    }).map(text => text.textContent)]))"""
DANGLING = (
    """[...document.querySelectorAll("use")].filter(use => !document.querySelector(use.href.baseVal))"""
)


@pytest.fixture(scope="module")
def tab(tmp_path_factory):
    with open_tab(tmp_path_factory.mktemp("profile")) as tab:
        yield tab


@pytest.fixture(
    scope="module",
    params=[
        (["--method", "agglomerative"], ["elbow", "search", "silhouette_by_k", "tree"]),
        (["--method", "dbscan", "--eps", "1"], ["k_distances"]),
    ],
    ids=["agglomerative", "dbscan"],
)
def report(request, tmp_path_factory):
    options, figures = request.param
    path = write_report(
        tmp_path_factory.mktemp("report"), awkward_columns(), "cluster", "--truth", "<i>", *options
    )
    return path, ["map", "silhouettes", *figures]


@pytest.mark.parametrize("width", [1000, 360])
def test_the_report_has_every_figure_and_no_error_or_request(report, tab, width):
    path, figures = report
    tab.visit(path, width)
    assert tab.errors == []
    assert tab.requests == [path.as_uri()]
    assert tab.evaluate(FIGURES) == {name: [] for name in figures}
    assert tab.evaluate(DANGLING) == []
    assert tab.evaluate("document.documentElement.scrollWidth") <= width
    shown = tab.evaluate("document.body.innerText")
    assert [header for header in HEADERS if header not in shown] == []


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    """An analysis with awkward names for its rows and clusters and a coarser level, and its page."""
    table = awkward_columns() | {"name": row_names(90)}
    coarse, fine = (analyze(table, k=k, method="kmeans", row_names="name") for k in (2, 3))
    found = replace(fine.rename(dict(enumerate(CELLS))), _others=(coarse,))
    found.to_html(path := tmp_path_factory.mktemp("named") / "report.html")
    return found, path


@pytest.fixture(params=[1000, 360])
def page(named, tab, request):
    tab.visit(named[1], request.param)
    yield tab
    assert tab.errors == []
    assert tab.requests == [named[1].as_uri()]
    assert tab.evaluate("document.documentElement.scrollWidth") <= request.param


def test_the_levels_switch(page):
    assert page.each("h1") == ["90 rows in 3 clusters"]
    page.click("[data-show='0']")
    assert page.each("h1") == ["90 rows in 2 clusters"]
    assert len(page.each(".card")) == len(page.each(".legend button")) == 2
    assert page.evaluate(DANGLING) == []


def test_a_picked_cluster_lights_up_everywhere(page):
    page.click(".card [data-pick='1']")
    for part in (".cards", ".map svg", ".sortable", ".heat_map", ".silhouettes"):
        assert set(page.each(f"{part} [data-cluster]:not(.dim)", "dataset.cluster")) == {"1"}
        assert set(page.each(f"{part} .dim", "dataset.cluster")) >= {"0", "2"}
    page.click(".legend [data-pick='1']")
    assert page.each(".dim") == []


def test_the_profiles_sort(page):
    def keys():
        return [*map(float, page.each(".sortable td[data-cluster='2']", "dataset.key"))]

    before = keys()
    for order in (sorted(before, reverse=True), sorted(before), before):
        assert keys() != order
        page.click(".sortable th[data-cluster='2'] button")
        assert keys() == order


def test_pointing_at_a_dot_names_its_row(named, page):
    drawn = named[0]._figures.map
    page.point(*page.center(".map svg [data-cluster='2'] g > use"))
    assert page.each(".tip b") == [drawn.row_names[drawn.labels.tolist().index(2)]]
    assert page.each(".tip small") == [f"2 · {CELLS[2]}"]
    page.point(1, 1)
    assert page.each(".tip") == []


def test_a_row_is_found_by_its_awkward_name(named, page):
    page.click(".find input")
    for row, name in enumerate(ROWS):
        page.evaluate("document.activeElement.select()")
        page.type(name)
        assert page.each(".tip b") == [name]
        assert page.each(".tip small")[0].endswith(CELLS[named[0].labels[row]])
    assert page.each(".find small") == []
    page.type("?")
    assert (page.each(".tip"), page.each(".find small", "innerText.trim()")) == (
        [],
        ["No dot has that name."],
    )


@pytest.mark.parametrize("how", [{"scripts": False}, {"media": "print"}], ids=["no scripts", "printed"])
def test_the_page_reads_without_its_controls(named, tab, how):
    tab.visit(named[1], 700, **how)
    assert tab.each(".control") == []
    assert tab.each("h1") == ["90 rows in 3 clusters"]
    assert [*tab.evaluate(FIGURES)] == ["map", "heat_map", "silhouettes"]
    assert len(tab.each(".card .members")) == 3


def test_errors_and_requests_would_be_seen(tab, tmp_path):
    (path := tmp_path / "broken.html").write_text("<img src=absent.png><script>nothing()</script>")
    tab.visit(path)
    assert tab.requests == [path.as_uri(), (tmp_path / "absent.png").as_uri()]
    assert len(tab.errors) == 2
