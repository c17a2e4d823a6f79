"""Every row comes out, and one that can't be placed changes no other."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from julei import analyze, load

KMEANS = ("--method", "kmeans", "-k", 2)
ROWS = [f"s{i},{1 + i % 2 * 4 + i / 100},{40 + i % 9}.5" for i in range(1, 40)]


def save(path, rows, header="sample,lead,zinc"):
    path.write_text("\n".join([header, *rows]) + "\n", "utf-8-sig")
    return path


def lines(path):
    return [line.rsplit(",", 1) for line in path.read_text("utf-8-sig").splitlines()[1:]]


@pytest.mark.parametrize(
    "others",
    [{0: "s0,<0.1,<0.5", 20: ",,"}, {3: ",,", 4: "lost,NA,", 30: "sample,lead,zinc"}],
    ids=["limits", "gaps"],
)
def test_out_lines_up_with_the_input(result, tmp_path, others):
    rows, out, model = list(ROWS), tmp_path / "out.csv", tmp_path / "model.julei"
    for place, row in others.items():
        rows.insert(place, row)
    clean = result("cluster", save(tmp_path / "clean.csv", ROWS), *KMEANS, "--out", out)
    expected = dict(lines(out))
    found = result("cluster", save(tmp_path / "lab.csv", rows), *KMEANS, "--out", out, "--save", model)
    assert lines(out) == [[row, expected.get(row, "")] for row in rows]
    assert (found["columns"], found["internal"]) == (clean["columns"], clean["internal"])
    medoids = [ROWS[row - 1] for row in clean["statistics"]["medoid_rows"]]
    assert [rows[row - 1] for row in found["statistics"]["medoid_rows"]] == medoids
    result("predict", model, tmp_path / "lab.csv", "--out", tmp_path / "again.csv")
    assert lines(tmp_path / "again.csv") == lines(out)


def test_a_mistake_names_the_row_of_the_file(refusal, result, tmp_path):
    result("cluster", save(tmp_path / "a.csv", ROWS), *KMEANS, "--save", model := tmp_path / "model.julei")
    path = save(tmp_path / "b.csv", [*ROWS[:3], "", ",,", "s,inf,4", *ROWS[3:]])
    assert "data row 6" in refusal("cluster", path, *KMEANS)
    assert "data row 6" in refusal("predict", model, path, "--out", tmp_path / "out.csv")


def test_an_empty_row_of_a_workbook_comes_out(result, tmp_path):
    book, rows = openpyxl.Workbook(), [*ROWS[:5], ",,", *ROWS[5:]]
    for row in ["sample,lead,zinc", *rows]:
        book.active.append([cell or None for cell in row.split(",")])
    book.save(tmp_path / "lab.xlsx")
    result("cluster", tmp_path / "lab.xlsx", *KMEANS, "--out", tmp_path / "out.csv")
    assert [(row, bool(cluster)) for row, cluster in lines(tmp_path / "out.csv")] == [
        (row, row != ",,") for row in rows
    ]


@pytest.mark.parametrize("n_empty", [1, 8, 70])
def test_rows_with_only_a_name_change_no_role_or_cluster(tmp_path, n_empty):
    frame = pd.DataFrame([row.split(",") for row in ROWS], columns=["sample", "lead", "zinc"])
    frame.loc[:17, "zinc"] = None  # so that a few more gaps would leave the column out
    whole = pd.concat([pd.DataFrame({"sample": [f"e{i}" for i in range(n_empty)]}), frame])
    whole.to_parquet(tmp_path / "lab.parquet", index=False)
    clean = analyze(frame, k=2, method="kmeans")
    for table in (whole, tmp_path / "lab.parquet"):
        found = analyze(table, k=2, method="kmeans")
        assert found.labels.tolist() == [-2] * n_empty + clean.labels.tolist()
        assert found.to_dict()["columns"] == clean.to_dict()["columns"]
    with pytest.warns(UserWarning, match="(has|have) no|(is|are) missing"):
        np.testing.assert_array_equal(found.predict(whole), found.labels)


@pytest.mark.filterwarnings("ignore:.*are missing")
def test_a_blank_among_ticks_is_an_answer():
    table = {"name": list("abcdefgh"), "tea": ["x", None] * 4, "milk": ["x", None, None, None] * 2}
    found = analyze(table, k=2, method="kmeans", columns=["tea", "milk"])
    assert found.labels.min() == 0
    np.testing.assert_array_equal(found.predict(table), found.labels)


def test_a_classifier_leaves_an_empty_row_out(result, tmp_path):
    rows = [f"{row},{'ab'[i % 2]}" for i, row in enumerate([*ROWS, "lost,,"])]
    path, model = save(tmp_path / "lab.csv", rows, "sample,lead,zinc,kind"), tmp_path / "model.julei"
    assert result("lvq", path, "--target", "kind", "--save", model)["n_left_out"] == 1
    assert result("predict", model, path, "--out", tmp_path / "out.csv")["n_left_out"] == 1
    with pytest.warns(UserWarning, match="(has|have) no|(is|are) missing"):
        assert load(model).predict(path)[-2:].tolist() == ["a", None]


@pytest.mark.parametrize("spelling", ["{} °C", "{}kg"])
def test_the_commands_read_their_own_output(result, tmp_path, spelling):
    rows = [
        f"{spelling.format(i % 2 * 27 + i % 5 / 2 - 12)},{i % 7 / 3:.2f},-{'abc'[i % 3]}" for i in range(80)
    ]
    path, out, model = (
        save(tmp_path / "air.csv", rows, "t,+/-,=kind"),
        tmp_path / "out.csv",
        tmp_path / "m.julei",
    )
    first = result("cluster", path, *KMEANS, "--out", out, "--save", model)
    assert result("evaluate", out, "--labels", "cluster")["internal"] == pytest.approx(first["internal"])
    result("predict", model, out, "--out", tmp_path / "again.csv")
    assert lines(tmp_path / "again.csv") == [[f"{row},{cluster}", cluster] for row, cluster in lines(out)]
