"""Every row comes out in its place, and a model reads a new row alike in any file, however a table is spelled."""

import csv
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from julei import load
from julei.cli import main

HEADER = ["name", "income", "ratio", "change", "plan"]
K_MEANS = ["-k", "3", "--method", "kmeans"]


@dataclass(frozen=True)
class Spelling:
    separator: str = ","
    decimal: str = "."
    has_thousands: bool = False
    currency: str = ""
    missing: str = ""
    case: str = "lower"
    encoding: str = "utf-8"
    line_end: str = "\n"
    title: str = ""

    def cells(self, row):
        if row is None:
            return [""] * len(HEADER)
        name, income, ratio, change, plan = row
        numbers = [f"{income:,}" if self.has_thousands else str(income), f"{ratio:.3f}", f"{change:.1f}"]
        if self.decimal == ",":
            numbers = [cell.translate(str.maketrans(",.", ".,")) for cell in numbers]
        income, ratio, change = (self.missing if cell == "nan" else cell for cell in numbers)
        return [name, self.currency + income, ratio, change, getattr(plan, self.case)()]

    def write(self, path, rows):
        with path.open("w", encoding=self.encoding, newline="") as file:
            file.write(self.title and self.title + self.line_end)
            writer = csv.writer(file, delimiter=self.separator, lineterminator=self.line_end)
            writer.writerows([HEADER, *map(self.cells, rows)])
        return str(path)


SPELLINGS = st.builds(
    Spelling,
    separator=st.sampled_from(",;\t"),
    decimal=st.sampled_from(".,"),
    has_thousands=st.booleans(),
    currency=st.sampled_from(["", "$", "€"]),
    missing=st.sampled_from(["", "NA", "#N/A"]),
    case=st.sampled_from(["lower", "upper", "title"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    line_end=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Customers this year"]),
)


def generate(seed, n_rows):
    random = np.random.default_rng(seed)
    return [
        (
            f"{random.choice(['Ann', 'Bo Li', 'Zoë', 'Ray, Jr'])} {i}",
            int([600, 9_000, 52_000][group] * random.uniform(0.8, 1.2)),
            round(1 + 2 * group + random.random(), 3),
            np.nan if i % 9 == 8 else round(random.normal(5 * group - 5), 1),
            ["basic", "plus", "gold"][(group + (random.random() < 0.2)) % 3],
        )
        for i, group in enumerate(random.permutation(np.arange(n_rows) % 3))
    ]


def written(path):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file, delimiter="\t"))


@settings(max_examples=30, phases=[Phase.generate])  # shrinking would run the command for minutes
@given(
    st.integers(0, 999), st.integers(24, 60), SPELLINGS, st.lists(st.integers(1, 23), max_size=3), st.data()
)
def test_every_row_comes_out_and_is_predicted_alike_in_any_company(seed, n_rows, spelling, gaps, data):
    rows = generate(seed, n_rows)
    with_gaps = list(rows)
    for gap in gaps:
        with_gaps.insert(gap, None)
    with TemporaryDirectory() as name:
        folder = Path(name)
        out, model = str(folder / "out.tsv"), str(folder / "model.julei")
        assert main(["cluster", Spelling().write(folder / "clean.csv", rows), *K_MEANS, "--out", out]) == 0
        clusters = dict(zip(rows, (line[-1] for line in written(out)[1:]), strict=True)) | {None: ""}

        typed = spelling.write(folder / "typed.csv", with_gaps)
        assert main(["cluster", typed, *K_MEANS, "--out", out, "--save", model]) == 0
        assert written(out) == [
            [*HEADER, "cluster"],
            *([*spelling.cells(row), clusters[row]] for row in with_gaps),
        ]

        some = data.draw(st.lists(st.sampled_from(rows), min_size=1, max_size=4))
        other = Spelling(**vars(spelling) | {"separator": data.draw(st.sampled_from(",;\t")), "title": ""})
        new = other.write(folder / "new.csv", some)
        assert main(["predict", model, new, "--out", out]) == 0
        assert written(out)[1:] == [[*spelling.cells(row), clusters[row]] for row in some]
        assert load(model).labels.max() == 2
