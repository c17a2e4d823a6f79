"""Tables to report on, and a reader of the pages."""

import csv
from collections import defaultdict
from html.parser import HTMLParser

import numpy as np

from julei.cli import main

# Short enough to stand whole in a figure. Nothing here names a host.
HEADERS = [
    "<img src=x onerror=f()>",
    "</style></svg><script>",
    r"$\frac{1}{$ or $2$",
    "=SUM(A1:A9)",
    "{{ 7 * 7 }}",
]
CELLS = ["<b>&amp;</b>", "'; DROP t; --", r"$\nope$"]
ROWS = ["</script><img src=x>", "' onclick='f()", '"&quot;\\', r"$\bad{$", "北京"]


def blobs(n_rows=90, n_columns=3, k=3):
    """Return rows around corners far apart, and their corners."""
    labels = np.arange(n_rows) % k
    return 12 * np.eye(k, n_columns)[labels] + np.random.default_rng(0).normal(
        size=(n_rows, n_columns)
    ), labels


def awkward_columns():
    X, labels = blobs(n_columns=4)
    return dict(zip(HEADERS, [*X.T, np.take(CELLS, labels)], strict=True)) | {"<i>": np.take(CELLS, labels)}


def row_names(n_rows):
    return [*ROWS, *(f"row-{row}" for row in range(len(ROWS), n_rows))]


def write_report(folder, columns, verb, *options, name="table.csv"):
    """Run a command on a table, and return the path of its report."""
    table, report = folder / name, folder / "report.html"
    with table.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])
    assert main([verb, str(table), *options, "--report", str(report)]) == 0
    return report


class Page(HTMLParser):
    """A page's tags and attributes, its pieces of text, and those of each figure's drawing."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.figures, self.styles, self.scripts = defaultdict(list), [], []
        self._figure = self._into = None
        self.feed(html)
        self.text = " ".join(" ".join(self.texts).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes += attributes
        if tag == "figure":
            self._figure = dict(attributes)["class"]
        code = {"style": self.styles, "script": self.scripts}
        self._into = self.figures[self._figure] if tag == "text" else code.get(tag)

    def handle_endtag(self, tag):
        self._into = None

    def handle_data(self, data):
        (self.texts if self._into is None else self._into).append(data)
