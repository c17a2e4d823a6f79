from dataclasses import replace

import pytest
from rich.cells import cell_len

from julei._messages import Message
from julei.report import (
    INTERNAL,
    AnalysisSummary,
    CategoryProfile,
    ClusterRule,
    ColumnUse,
    Condition,
    Described,
    MemberNames,
    NumberProfile,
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


def section(text, title):
    return next(each for each in text.split("\n\n") if each.startswith(title)).splitlines()


def test_the_layout_allows_for_wide_letters():
    profile = {
        "密度": NumberProfile([1.5, None], 1.5, 2),
        "c": CategoryProfile(["a", None], [1, 0.6], "a", 0.7),
    }
    assert section(format_summary(summary(profile), 80), "Profiles")[1:] == [
        "  cluster       0             1     all",
        "  密度       1.50       missing    1.50",
        "  c        a 100%  missing  60%  a  70%",
    ]


@pytest.mark.parametrize(
    ("mean", "spread", "shown"),
    [
        (1.7e9 + 0.25, 1, "1,700,000,000.25"),
        (4201.75, 800, "4,202"),
        (1968.84, 12, "1968.8"),
        (-1e-17, 1, "0.00"),
        (1.234e-20, 1e-20, "1.23e-20"),
        (1e300, 1e300, "1.00e+300"),
    ],
)
def test_numbers_are_shown_to_the_precision_of_their_spread(mean, spread, shown):
    text = format_summary(summary({"x": NumberProfile([mean] * 2, mean, spread)}), 200)
    assert section(text, "Profiles")[-1].split()[-1] == shown


@pytest.mark.parametrize("width", [72, 80, 200])
@pytest.mark.parametrize(("n_clusters", "n_columns"), [(2, 500), (143, 3), (143, 500), (9, 12)])
@pytest.mark.parametrize("word", ["x", "很长的名字 and more " * 30], ids=["short", "long"])
def test_any_summary_fits_in_sixty_lines_with_its_warnings(width, n_clusters, n_columns, word):
    k, names = n_clusters, [f"{word}{index}" for index in range(n_columns)]
    numbers = NumberProfile([1e7] * k, 1e7, 1e3)
    classes = CategoryProfile(
        [word] * k,
        [1] * k,
        word,
        1,
        word,
        1,
        levels=names,
        counts=[[1] * n_columns] * k,
        noise_counts=[0] * n_columns,
    )
    plain = summary(dict.fromkeys(names, numbers), k)
    full = replace(
        plain,
        structure="overlapping",
        n_rows=10 * k + 2,
        n_noise=1,
        n_left_out=1,
        cluster_names=[f"{word}{cluster}" for cluster in range(k)],
        columns=plain.columns | {"class": ColumnUse("truth", Message("why", "why"))},
        described=dict.fromkeys(names, Described(classes, "cramers_v", 0.2, "chi_squared", 0.5)),
        truth_profile=classes,
        rules=[ClusterRule([Condition(name, 1, 2) for name in names[:3]], 1, 1, 1)] * k,
        members=[MemberNames(names, names[:3], names[:3], [0, 0, 0])] * k,
        noise_members=names[:1],
        stability=[1] * k,
        internal=dict.fromkeys(INTERNAL, 0.5),
        external={"adjusted_rand": 0.5, "matched_accuracy": 0.5},
        warnings=[Message("first", "A warning."), Message("second", "Another.")],
    )
    lines = format_summary(full, width).splitlines()
    assert len(lines) + 3 <= 60
    assert max(map(cell_len, lines)) <= width


def test_of_many_clusters_the_largest_are_shown_and_of_many_columns_the_most_different():
    profile = {f"c{index}": NumberProfile([0.0] * 39 + [index], 0, 100) for index in range(100)}
    text = format_summary(replace(summary(profile, 40), sizes=[9, 9, *[10] * 38], n_rows=398), 80)
    title, _, first, *_ = section(text, "Clusters")
    assert (title, first.split()[0]) == ("Clusters (the 20 largest of 40)", "2")
    assert [line.split()[0] for line in section(text, "Profiles")[2:]] == [
        f"c{index}" for index in range(80, 100)
    ]
    assert "numbers (100)" in text


@pytest.mark.parametrize(
    ("levels", "counts", "row"),
    [
        (["0", "1"], [[7, 3], [10, 0]], "x = 1 30% 0% 15%"),
        (["No", "Yes", None], [[4, 4, 2], [0, 0, 10]], "x = Yes 50% missing 50%"),
        (["✓", None], [[2, 8], [6, 4]], "x = ✓ 20% 60% 40%"),
    ],
)
def test_a_column_of_yes_and_no_has_its_share_of_yes(levels, counts, row):
    profile = CategoryProfile(
        [None] * 2, [1, 1], None, 1, levels=levels, counts=counts, noise_counts=[0] * len(levels)
    )
    assert section(format_summary(summary({"x": profile}), 80), "Profiles")[-1].split() == row.split()


def test_each_cluster_has_its_stability_and_other_levels_are_mentioned():
    text = format_summary(replace(summary({}), stability=[1, 0.416], other_levels=[5]), 80)
    assert section(text, "Clusters")[1:4] == [
        "  cluster  rows  share  stability",
        "  0          10    50%       1.00",
        "  1          10    50%       0.42",
    ]
    assert "A finer answer has 5 clusters." in text


def test_a_users_text_is_neither_markup_nor_an_escape():
    text = format_summary(
        summary({"[/b]\x1b[2J": CategoryProfile(["\x9b1m", "a\rb"], [1, 1], ":smile:", 1)}), 80
    )
    assert all(shown in text for shown in (r"[/b]\x1b[2J", r"\x9b1m", r"a\rb", ":smile:"))
    assert text.replace("\n", "").isprintable()
