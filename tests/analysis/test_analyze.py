import json

import numpy as np
import pytest

from julei.analysis import Options, analyze_file
from julei.tables import InputError

TWO_GROUPS = """\
mass,colour,depth,kind
1000.5,red,,a
10.5,blue,1.5,b
11.5,blue,2.5,b
1002.5,red,,a
12.5,,3.5,NA
"""


@pytest.fixture
def run(tmp_path):
    def run(text, **options):
        (tmp_path / "table.csv").write_text(text)
        return analyze_file(tmp_path / "table.csv", Options(**options))

    return run


def test_clusters_are_numbered_by_size_and_profiled_in_original_units(run):
    analysis = run(TWO_GROUPS, k=2, columns=["mass", "colour"])
    assert analysis.labels.tolist() == [1, 0, 0, 1, 0]
    assert analysis.summary.sizes == [3, 2]
    mass, colour = analysis.summary.profile.values()
    assert mass.means == pytest.approx([11.5, 1001.5])
    assert (colour.modes, colour.shares) == (["blue", "red"], [2 / 3, 1])


def test_filled_in_values_are_no_part_of_a_profile(run):
    result = run(TWO_GROUPS, k=2, columns=["mass", "colour", "depth"]).to_dict()
    assert result["profile"]["depth"]["means"] == [2.5, None]
    assert json.loads(json.dumps(result, allow_nan=False)) == result


def test_rows_without_truth_are_clustered_but_not_scored(run):
    summary = run(TWO_GROUPS, k=2, columns=["mass"], truth="kind").summary
    assert sum(summary.sizes) == 5
    assert summary.external == pytest.approx(dict.fromkeys(summary.external, 1))
    assert len(summary.external) == 10
    assert summary.warnings == ["1 row(s) have no 'kind', so they are left out of the agreement with it."]


@pytest.mark.parametrize("classes", [["1.1", "1.10"], [*"012345", "X"], [2**60, 2**60 + 1]])
def test_classes_are_names_and_not_numbers(run, classes):
    rows = (f"{10 * i}.{j},{name}\n" for i, name in enumerate(classes) for j in range(3))
    summary = run("x,Kind\n" + "".join(rows), k=len(classes), truth="kind").summary
    assert (summary.external["adjusted_rand"], summary.warnings) == (1, [])


def test_fewer_distinct_rows_than_clusters(run):
    summary = run("x\n1.5\n1.5\n2.5\n2.5\n", k=3).summary
    assert (summary.n_clusters, summary.sizes) == (2, [2, 2])
    assert "too few distinct rows" in summary.warnings[0]


def test_doubts_about_rows_and_truth(run):
    blank, truth = run("x,t\n1.5,a\n2.5,b\nNA,c\n7.5,d\n", k=2, truth="t").summary.warnings
    assert "no value in any used column" in blank
    assert "too many to be classes" in truth


def test_more_clusters_than_rows(run):
    with pytest.raises(InputError, match="-k 6 is more than the table's 5"):
        run(TWO_GROUPS, k=6)


def test_the_seed_decides_the_result(run):
    text = "x,y\n" + "".join(f"{x},{y}\n" for x, y in np.random.default_rng(0).random((300, 2)))
    first, again, other = (run(text, k=25, seed=seed).labels.tolist() for seed in (1, 1, 2))
    assert first == again != other


@pytest.mark.parametrize(
    ("name", "k", "truth", "floor"),
    [
        ("penguins_raw", 3, "Species", 0.94),
        ("mushrooms", 2, "type", 0.6),
        ("wholesale_customers", 2, "Channel", 0.5),
    ],
)
def test_real_tables_recover_their_classes(shared_data, name, k, truth, floor):
    analysis = analyze_file(shared_data / "tables" / f"{name}.csv", Options(k=k, truth=truth))
    assert analysis.summary.external["adjusted_rand"] >= floor


@pytest.mark.parametrize(
    ("name", "n_rows", "excluded"),
    [
        ("airports", 3376, {"iata", "name", "city", "state"}),
        ("bank", 4521, set()),
        ("letter", 20000, set()),
        ("mushrooms", 8124, {"veil_type"}),
        ("old_faithful", 272, set()),
        ("penguins_raw", 344, {"Sample Number", "Region", "Stage", "Individual ID", "Date Egg", "Comments"}),
        ("watermelon_3.0_gbk", 17, {"编号"}),
        ("wholesale_customers", 440, set()),
    ],
)
def test_real_tables_lose_no_measurement(shared_data, name, n_rows, excluded):
    summary = analyze_file(shared_data / "tables" / f"{name}.csv", Options(k=2)).summary
    assert summary.n_rows == n_rows
    assert {name for name, use in summary.columns.items() if use.role == "excluded"} == excluded
