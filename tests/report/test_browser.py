"""The report as a browser shows it."""

import pytest

from tests.report.browser import CHROMIUM, open_tab
from tests.report.pages import HEADERS, awkward_columns, write_report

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
        (["--method", "agglomerative"], ["search", "tree"]),
        (["--method", "dbscan", "--eps", "1"], ["k_distances"]),
    ],
    ids=["agglomerative", "dbscan"],
)
def report(request, tmp_path_factory):
    options, figures = request.param
    path = write_report(
        tmp_path_factory.mktemp("report"), awkward_columns(), "cluster", "--truth", "<i>", *options
    )
    return path, ["map", "profiles", "silhouettes", *figures]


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


def test_errors_and_requests_would_be_seen(tab, tmp_path):
    (path := tmp_path / "broken.html").write_text("<img src=absent.png><script>nothing()</script>")
    tab.visit(path)
    assert tab.requests == [path.as_uri(), (tmp_path / "absent.png").as_uri()]
    assert len(tab.errors) == 2
