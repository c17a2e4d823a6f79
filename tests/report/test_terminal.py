from dataclasses import replace

import pytest

from julei.report import CategoryProfile, ColumnUse, NumberProfile, Summary, format_summary


def summary(profile, n_clusters=2):
    return Summary(
        n_rows=10 * n_clusters,
        method="kmeans",
        metric="euclidean",
        unit="in standard deviations",
        seed=0,
        cluster_ids=[*map(str, range(n_clusters))],
        n_clusters=n_clusters,
        sizes=[10] * n_clusters,
        n_noise=0,
        columns={name: ColumnUse("number", "why") for name in profile},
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
    assert " ".join(note) == "These are the 30 largest clusters; --json has all 32."


def test_a_users_text_is_neither_markup_nor_an_escape():
    text = format_summary(
        summary({"[/b]\x1b[2J": CategoryProfile(["\x9b1m", "a\rb"], [1, 1], ":smile:", 1)}), 80
    )
    assert all(shown in text for shown in (r"[/b]\x1b[2J", r"\x9b1m", r"a\rb", ":smile:"))
    assert text.replace("\n", "").isprintable()
