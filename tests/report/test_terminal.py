from dataclasses import replace

import pytest

from julei._messages import Message
from julei.report import (
    AnalysisSummary,
    Candidate,
    CategoryProfile,
    ColumnUse,
    NumberProfile,
    Search,
    Statistics,
    format_summary,
)


def summary(profile, n_clusters=2):
    return AnalysisSummary(
        n_rows=10 * n_clusters,
        method="kmeans",
        metric="euclidean",
        unit="in standard deviations",
        seed=0,
        cluster_ids=[*map(str, range(n_clusters))],
        n_clusters=n_clusters,
        sizes=[10] * n_clusters,
        n_noise=0,
        columns={name: ColumnUse("number", Message("why", "why")) for name in profile},
        profile=profile,
        internal={},
        external={},
        warnings=[],
    )


def test_the_layout_allows_for_wide_letters():
    profile = {
        "密度": NumberProfile([1.5, None], 1.5, 2),
        "c": CategoryProfile(["a", None], [1, 0.6], "a", 0.7),
    }
    assert format_summary(summary(profile), 80).split("\n\n")[2].splitlines()[1:] == [
        "  cluster         0             1        all",
        "  rows     10 (50%)      10 (50%)  20 (100%)",
        "  密度         1.50       missing       1.50",
        "  c          a 100%  missing  60%     a  70%",
    ]


@pytest.mark.parametrize(
    ("mean", "spread", "shown"),
    [
        (1.7e9 + 0.25, 1, "1,700,000,000.25"),
        (4201.75, 800, "4,202"),
        (-1e-17, 1, "0.00"),
        (1.234e-20, 1e-20, "1.23e-20"),
        (1e300, 1e300, "1.00e+300"),
    ],
)
def test_numbers_are_shown_to_the_precision_of_their_spread(mean, spread, shown):
    text = format_summary(summary({"x": NumberProfile([mean] * 2, mean, spread)}), 200)
    assert text.split("\n\n")[2].split()[-1] == shown


def test_many_clusters_are_split_to_fit_the_width():
    lines = format_summary(summary({"x": NumberProfile([1.0] * 30, 1, 1)}, 30), 60).splitlines()
    assert max(map(len, lines)) <= 60
    shown = [cell for line in lines if line.startswith("  cluster") for cell in line.split()[1:]]
    assert shown == [*map(str, range(30)), "all"]


def test_only_the_largest_of_very_many_clusters_are_shown():
    many = replace(summary({}, 32), sizes=[9, 9, *[10] * 30], n_rows=319, n_noise=1)
    lines = format_summary(many, 999).splitlines()
    header, sizes, note = (line.split() for line in lines[7:10])
    assert header == ["cluster", *map(str, range(2, 32)), "noise", "all"]
    assert sizes[-4:] == ["1", "(<1%)", "319", "(100%)"]
    assert " ".join(note) == "These are the 30 largest clusters; --json or to_dict() has all 32."


def test_the_runners_up_are_at_other_counts_or_by_other_methods():
    tried = [("kmeans", 2), ("gmm", 2), ("gmm", 2), *(("kmeans", k) for k in range(3, 9))]
    candidates = [
        Candidate(name, {"seed": 0}, k, 1 - i / 10, {"gap": k}) for i, (name, k) in enumerate(tried)
    ]
    text = format_summary(replace(summary({}), search=Search(candidates, 15, "A rule.")), 80)
    assert text.split("\n\n")[1].splitlines() == [
        "Search (the best of 9 candidates, on a sample of 15 rows)",
        "             method  clusters  score    gap",
        "  chosen     kmeans         2  1.000  2.000",
        "  runner-up  gmm            2  0.900  2.000",
        "  runner-up  kmeans         3  0.700  3.000",
        "  runner-up  kmeans         4  0.600  4.000",
        "  runner-up  kmeans         5  0.500  5.000",
        "  A rule.",
    ]


def test_each_cluster_has_its_stability():
    statistics = Statistics([1, 11], [2.0, 3.0], [1.0, 1.5], [0.5, None])
    text = format_summary(replace(summary({}), statistics=statistics, stability=[1, 0.416]), 80)
    assert text.split("\n\n")[3].splitlines()[1:4] == [
        "  cluster  rows  diameter  average distance  silhouette  stability  medoid's data row",
        "  0          10      2.00              1.00       0.500       1.00                  1",
        "  1          10      3.00              1.50           -       0.42                 11",
    ]


def test_a_users_text_is_neither_markup_nor_an_escape():
    text = format_summary(
        summary({"[/b]\x1b[2J": CategoryProfile(["\x9b1m", "a\rb"], [1, 1], ":smile:", 1)}), 80
    )
    assert all(shown in text for shown in (r"[/b]\x1b[2J", r"\x9b1m", r"a\rb", ":smile:"))
    assert text.replace("\n", "").isprintable()
