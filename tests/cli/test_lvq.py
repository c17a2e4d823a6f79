"""`julei lvq`."""

from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from julei import GLVQ
from julei.analysis import Input, Options
from julei.analysis._lvq import Training, assign_folds, classify_file

PENGUINS = Path(__file__).parents[2] / "examples" / "penguins.csv"
FRUIT = {
    "grams": [118, 119, 120, 121, 122, 120, 1_490, 1_500, 1_510, 1_500],
    "skin": ["smooth"] * 6 + ["rough"] * 4,
    "fruit": ["apple"] * 6 + ["melon"] * 4,
}


def test_the_penguins(result):
    found = result("lvq", PENGUINS, "--target", "Species", "--relevance", "diagonal")
    assert (found["target"], found["columns"]["species"]["role"]) == ("species", "truth")
    assert [(each["name"], each["n_rows"]) for each in found["classes"]] == [
        ("Adelie", 152),
        ("Chinstrap", 68),
        ("Gentoo", 124),
    ]
    assert found["baseline"] == 152 / 344
    assert found["accuracy"] > 0.97
    assert found["prototypes"][2]["values"]["body_mass_g"] == pytest.approx(5076, abs=300)
    assert max(found["relevances"], key=found["relevances"].get) == "bill_length_mm"
    assert sum(found["relevances"].values()) == pytest.approx(1)
    assert (found["n_clusters"], sum(found["sizes"]), found["warnings"]) == (3, 344, [])


def test_the_printed_summary(command, table):
    path = table(**FRUIT | {"grams": [119.5, 120.5] * 3 + [1499.5, 1500.5] * 2})
    status, output, messages = command("lvq", path, "--target", "fruit", "--variant", "LVQ1")
    assert (status, output.splitlines()) == (0, EXPECTED.splitlines())
    assert messages == ["julei: warning: The accuracy of a class with under 5 rows means little: 'melon'."]


EXPECTED = """\
10 rows in 2 classes of fruit; 2 prototypes, by lvq1

Columns
  grams  number    standardised
  skin   category  text with 2 values
  fruit  truth     holds the classes to learn

Prototypes (a number in its column's unit; the nearest category)
  class          apple  melon
  nearest rows       6      4
  grams            120  1,500
  skin          smooth  rough

Accuracy on rows held out (5-fold cross-validation)
  class                   rows   right
  apple                      6  100.0%
  melon                      4  100.0%
  all                       10  100.0%
  baseline: always apple    10   60.0%
"""


def test_accuracy_is_of_rows_held_out(result, table):
    """With a prototype on every row, the fitted rows would all be right. Neighbours are of the other class."""
    path = table(x=np.arange(40) + 0.5, kind=["a", "b"] * 20)
    found = result("lvq", path, "--target", "kind", "--prototypes-per-class", "99", "--variant", "lvq1")
    assert found["accuracy"] < 0.3
    assert found["sizes"] == [1] * 40
    assert "under 99 distinct rows" in found["warnings"][0]
    assert "no better" in found["warnings"][1]


def test_rows_held_out_have_no_say_in_the_encoding(result, table):
    """scikit-learn fits a pipeline anew in each fold. While the far row is held out, `x` keeps its weight."""
    random = np.random.default_rng(0)
    kinds = np.arange(60) % 2
    cells = {"x": kinds + random.normal(size=60) / 9, "noise": random.normal(size=60)}
    cells["x"][0] = 1e4
    found = result("lvq", table(**cells, kind=kinds), "--target", "kind", "--scale", "standard")
    X, folds = np.column_stack(list(cells.values())), PredefinedSplit(assign_folds(kinds, 5, 0))
    honest = cross_val_score(make_pipeline(StandardScaler(), GLVQ()), X, kinds, cv=folds).mean()
    leaky = cross_val_score(GLVQ(), StandardScaler().fit_transform(X), kinds, cv=folds).mean()
    assert found["accuracy"] == pytest.approx(honest)
    assert found["accuracy"] != pytest.approx(leaky)


def test_a_fold_whose_columns_are_constant_names_its_largest_class(result, table):
    found = result("lvq", table(x=[0.5] * 9 + [7.5], kind="aaaaaaabbb"), "--target", "kind")
    assert [each["accuracy"] for each in found["classes"]] == [1, 0]


def test_folds_share_out_every_class():
    classes = np.repeat([0, 1, 2, 3], [23, 2, 1, 9])
    counts = np.zeros((4, 5), int)
    np.add.at(counts, (classes, assign_folds(classes, 5, 0)), 1)
    assert np.ptp(counts, axis=1).max() == 1
    assert counts.sum(axis=0).tolist() == [7] * 5


def test_rows_with_no_class_are_left_out_and_a_lone_one_counts_as_wrong(result, command, table):
    path = table(x=[0.1, 0.2, 0.3, 5.1, 5.2, 5.3, 99.5, 1e6, 2e6], kind=[*"aaabbbc", "", "NA"])
    found = result("lvq", path, "--target", "kind", "--scale", "standard")
    assert (found["n_rows"], found["n_left_out"], found["accuracy"]) == (9, 2, 6 / 7)
    assert [each["accuracy"] for each in found["classes"]] == [1, 1, 0]
    assert found["warnings"][0] == "2 rows have no 'kind', so they are left out."
    assert found["warnings"][1].endswith("counts as wrong: 'c'.")
    assert "2 of the rows (22%) are left out" in command("lvq", path, "--target", "kind")[1]


def test_classes_keep_their_spelling_and_are_in_natural_order(result, table):
    path = table(x=[0.1, 0.2, 5.1, 5.2, 9.1, 9.2], code=[10, 10, -1, -1, "007", "007"])
    found = result("lvq", path, "--target", "code")
    assert [each["label"] for each in found["prototypes"]] == ["-1", "007", "10"]


@pytest.mark.parametrize("relevance", ["diagonal", "matrix"])
@pytest.mark.parametrize("scale", ["auto", "none"])
def test_relevance_is_by_the_tables_columns(result, table, relevance, scale):
    random = np.random.default_rng(0)
    colour = random.choice(["red", "green", "blue"], 90)
    path = table(noise=random.normal(size=90) / 10, colour=colour, ripe=colour == "red")
    found = result("lvq", path, "--target", "ripe", "--relevance", relevance, "--scale", scale)
    assert list(found["relevances"]) == ["noise", "colour"]
    assert found["relevances"]["colour"] > 0.95


def test_running_away_is_said_in_the_commands_terms(result):
    (warning,) = result("lvq", PENGUINS, "--target", "species", "--variant", "lvq2.1")["warnings"]
    assert "ran away" in warning
    assert "--prototypes-per-class" in warning


def test_a_prototype_beyond_the_rows_is_pointed_out(result, table):
    """A rare class amid a common one costs least if its prototype leaves."""
    x = np.random.default_rng(0).uniform(size=200)
    found = result("lvq", table(x=x, kind=["rare"] * 20 + ["common"] * 180), "--target", "kind")
    assert not -0.1 < found["prototypes"][1]["values"]["x"] < 1.1
    assert found["warnings"][-1].endswith("beyond every row in 'x'.")


def test_equal_values_are_printed_plainly(command, table):
    path = table(**FRUIT | {"seeds": [2.5, 4.5] * 5})
    output = command("lvq", path, "--target", "fruit", "--variant", "lvq2.1")[1]
    assert ["seeds", "3.5", "3.5"] in [
        [cell.rstrip("0") for cell in line.split()] for line in output.splitlines()
    ]


def test_a_saved_model_predicts_a_file(command, table, tmp_path):
    model, out = tmp_path / "fruit.julei", tmp_path / "out.csv"
    assert (
        command("lvq", table(**FRUIT), "--target", "fruit", "--relevance", "matrix", "--save", model)[0] == 0
    )
    assert command("predict", model, table(skin=["rough", "smooth"], grams=[1400, 130]), "--out", out)[0] == 0
    assert out.read_text().split() == ["skin,grams,predicted", "rough,1400,melon", "smooth,130,apple"]


def test_only_the_largest_are_printed(command, table):
    path = table(x=np.arange(35).repeat(5) + 0.5, kind=[f"k{code}" for code in np.arange(35).repeat(5)])
    output = command("lvq", path, "--target", "kind")[1]
    assert output.count("--json has all 35.") == 2
    assert ("k29" in output, "k30" in output) == (True, False)


def test_a_class_name_cannot_steer_the_terminal(command, table):
    path = table(**{"x": [0.1, 0.2, 5.1, 5.2], "\x1b[1mk": ["\x1b[2Ja"] * 2 + ["b"] * 2})
    status, output, messages = command("lvq", path, "--target", "\x1b[1mk")
    assert (status, "\x1b" in output + "".join(messages)) == (0, False)


def test_new_rows_get_the_classes_names(table):
    classifier = classify_file(Input(table(**FRUIT)), "fruit", Training(), Options())
    new = {"skin": ["rough", "smooth"], "grams": [1400, 130]}
    assert classifier.predict(new).tolist() == ["melon", "apple"]
    with pytest.warns(UserWarning, match="'hairy'"):
        assert classifier.predict({"skin": ["hairy"], "grams": [90]}).tolist() == ["apple"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "--target"),
        (["--target", "specie"], "--target"),
        (["--target", "body_mass_g"], "94 values in 342 rows, like an id or a measurement"),
        (["--target", "species", "--columns", "species,year"], "'species' is the --target"),
        (["--target", "species", "--variant", "lvq4"], "--variant takes glvq, lvq1"),
        (["--target", "species", "--relevance", "full"], "--relevance takes diagonal or matrix"),
        (["--target", "species", "--variant", "lvq1", "--relevance", "matrix"], "is for --variant glvq"),
        (["--target", "species", "--prototypes-per-class", "0"], "--prototypes-per-class"),
        (["--target", "species", "--save", PENGUINS], "overwrite the input"),
    ],
)
def test_mistaken_options(refusal, arguments, words):
    assert words in refusal("lvq", PENGUINS, *arguments)


@pytest.mark.parametrize(
    ("kinds", "words"),
    [("aaaa", "only the class 'a'"), ("aaab", "two classes of two rows"), (["NA"] * 4, "No row has a value")],
)
def test_targets_with_nothing_to_learn(refusal, table, kinds, words):
    assert words in refusal("lvq", table(x=[0.5, 1.5, 2.5, 3.5], kind=kinds), "--target", "kind")
